package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/lab"
)

func newLabDemoCommand() *cobra.Command {
	var flags labFlags
	var keep bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Start a lab, watch it provision its DPUs, and stop it",
		Long:  "Start a lab, watch it provision its DPUs, and stop it.\nThe exit code is 0 only if the fleet converged.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.withTemporaryLab(keep, cmd.ErrOrStderr(), func(options lab.Options) error {
				return runDemo(cmd.Context(), inWaves(options), cmd.OutOrStdout())
			})
		},
	}
	flags.addTo(cmd, lab.DefaultHardwareTime)
	cmd.Flags().BoolVar(&keep, "keep", false, "keep the lab's directory, with its logs")
	return cmd
}

func runDemo(ctx context.Context, options lab.Options, out io.Writer) error {
	fmt.Fprintln(out, "Starting Kubernetes, the manager and the simulated hosts.")
	l, err := lab.Start(ctx, options)
	if err != nil {
		return err
	}
	defer l.Stop()

	fmt.Fprintf(out, "Applying dpu.yaml: each host is drained, flashed and rebooted, %d of %d at a time.\n\n", options.MaxUnavailable, options.Hosts)
	began := time.Now()
	if err := l.Apply(ctx, l.Manifests()); err != nil {
		return err
	}
	// Several times what the waves need, so that only a stuck fleet meets it.
	timeout := 5*time.Minute + 10*options.HardwareTime
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	if err = followFleet(ctx, l.Config(), out); err == nil {
		fmt.Fprint(out, "\nApplying services.yaml: a chart runs on every DPU, chained between its host and its uplink.\n\n")
		if err = l.ApplyManifest(ctx, lab.ServicesManifest); err == nil {
			err = followFleet(ctx, l.Config(), out)
		}
	}
	took := time.Since(began)

	fmt.Fprintf(out, "\nWhat the hardware and the API server saw:\n\n%s", ledgerTable(l.Ledger()))
	if err != nil {
		return errors.Join(err, l.Err(), l.ManagerCrash())
	}
	_, err = fmt.Fprintf(out, "\nThe fleet converged in %.0f s.\n", took.Seconds())
	return err
}
