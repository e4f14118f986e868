package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/client-go/rest"

	"github.com/pitcrew/pitcrew/internal/fleet"
)

type statusOptions struct {
	wait    bool
	timeout time.Duration
	output  string
}

func newStatusCommand(global *globalFlags) *cobra.Command {
	var options statusOptions
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the fleet, or wait for it to converge",
		Long: "Show each host, what it waits for and since when, and the images and DPUSets.\n\n" +
			"With --wait, follow the fleet until all that is applied has converged: as a live\n" +
			"board on a terminal, and otherwise as one line for each change. The exit code is\n" +
			"then 0 if it has converged and 1 if not.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := textOrJSON(options.output); err != nil {
				return err
			}
			if options.timeout < 0 {
				return errors.New("--timeout must not be negative")
			}
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			return options.run(cmd.Context(), config, cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&options.wait, "wait", false, "follow the fleet until it has converged")
	cmd.Flags().DurationVar(&options.timeout, "timeout", 0, "give up after this long, such as 90s or 2h (default no limit)")
	cmd.Flags().StringVarP(&options.output, "output", "o", "text", "text or json")
	return cmd
}

func (o statusOptions) run(ctx context.Context, config *rest.Config, out io.Writer) error {
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("timed out after %s", o.timeout))
		defer cancel()
	}
	if o.wait && o.output == "text" {
		return followFleet(ctx, config, out)
	}
	if o.wait {
		var last *fleet.Snapshot
		err := fleet.Wait(ctx, config, func(s fleet.Snapshot) { last = &s })
		if last == nil {
			return err
		}
		return errors.Join(err, writeIndentedJSON(out, *last))
	}

	snapshot, err := fleet.Read(ctx, config)
	if err != nil {
		return err
	}
	if o.output == "json" {
		return writeIndentedJSON(out, snapshot)
	}
	_, err = io.WriteString(out, fleetReport(snapshot, time.Now()))
	return err
}

func textOrJSON(output string) error {
	if output != "text" && output != "json" {
		return fmt.Errorf("--output must be text or json, not %q", output)
	}
	return nil
}

func writeIndentedJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// followFleet shows the fleet's progress until it has converged: as a live board
// if out is a terminal, and otherwise as one line for each change. If ctx ends
// first, the error lists the blockers.
func followFleet(ctx context.Context, config *rest.Config, out io.Writer) error {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return runBoard(ctx, config, file)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var changes changeLog
	return fleet.Wait(ctx, config, func(s fleet.Snapshot) {
		if _, err := io.WriteString(out, changes.update(s, time.Now())); err != nil {
			stop(err)
		}
	})
}
