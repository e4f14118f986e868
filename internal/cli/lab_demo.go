package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/lab"
)

func newLabDemoCommand() *cobra.Command {
	var flags labFlags
	var keep bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a lab set its hosts up, and then upgrade DPU, NIC and GPU in one stop",
		Long: "Start a lab, watch it set its hosts up and then upgrade DPU, NIC and GPU in one stop, and stop it.\n" +
			"The exit code is 0 only if the fleet converged.",
		Args: cobra.NoArgs,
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

	// Several times what the waves need, so that only a stuck fleet meets it.
	timeout := 10*time.Minute + 20*options.HardwareTime
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	began := time.Now()
	var before lab.Ledger
	for _, act := range []struct {
		manifests []string
		what      string
	}{
		{[]string{"dpu.yaml"}, fmt.Sprintf("each host is drained, flashed and rebooted, %d of %d at a time", options.MaxUnavailable, options.Hosts)},
		{[]string{lab.ServicesManifest}, "a chart runs on every DPU, chained between its host and its uplink"},
		{[]string{lab.NICManifest, lab.GPUManifest}, "the drivers are loaded for the first time, which stops no host"},
		{[]string{lab.UpgradeManifest}, "the DPU image, the NIC driver and the GPU driver change together"},
	} {
		fmt.Fprintf(out, "\nApplying %s: %s.\n\n", strings.Join(act.manifests, " and "), act.what)
		before = l.Ledger()
		if err := applyAndFollow(ctx, l, act.manifests, out); err != nil {
			fmt.Fprintf(out, "\nWhat the hardware and the API server saw:\n\n%s", ledgerTable(l.Ledger()))
			return errors.Join(err, l.Err(), l.ManagerCrash())
		}
	}

	fmt.Fprintf(out, "\nWhat the hardware and the API server saw of those three upgrades:\n\n%s", ledgerTable(l.Ledger().Since(before)))
	if err := l.CheckUpgraded(); err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "\nThe fleet converged in %.0f s. Every host runs DOCA %s, NIC driver %s and GPU driver %s.\n",
		time.Since(began).Seconds(), l.Images()[1].Versions.DOCA, lab.NewerNICDriver, lab.NewerGPUDriver)
	return err
}

func applyAndFollow(ctx context.Context, l *lab.Lab, manifests []string, out io.Writer) error {
	for _, manifest := range manifests {
		if err := l.ApplyManifest(ctx, manifest); err != nil {
			return err
		}
	}
	return followFleet(ctx, l.Config(), out)
}
