package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
)

// pastStop is a row of the history.
type pastStop struct {
	Host string `json:"host"`
	maintenancev1.PastStop
}

func newHistoryCommand(run rolloutRunner) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "history [HOST...]",
		Short: "List the stops that have ended, oldest first",
		Long:  fmt.Sprintf("List the stops that have ended, oldest first. Each host keeps its last %d.", maintenancev1.HistoryLength),
		PreRunE: func(*cobra.Command, []string) error {
			if output != "text" && output != "json" {
				return fmt.Errorf("--output must be text or json, not %q", output)
			}
			return nil
		},
		RunE: run(func(r rollout, ctx context.Context, hosts []string) error {
			stops, err := r.history(ctx, hosts)
			switch {
			case err != nil:
				return err
			case output == "json":
				encoder := json.NewEncoder(r.out)
				encoder.SetIndent("", "  ")
				return encoder.Encode(map[string][]pastStop{"stops": stops})
			}
			return writeHistory(r.out, stops)
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	return cmd
}

func (r rollout) history(ctx context.Context, names []string) ([]pastStop, error) {
	var list maintenancev1.HostMaintenanceList
	if err := r.client.List(ctx, &list); err != nil {
		return nil, err
	}
	stops, unknown := []pastStop{}, slices.Clone(names)
	for i := range list.Items {
		if host := &list.Items[i]; len(names) == 0 || slices.Contains(names, host.Name) {
			unknown = slices.DeleteFunc(unknown, func(name string) bool { return name == host.Name })
			for _, stop := range host.Status.History {
				stops = append(stops, pastStop{host.Name, stop})
			}
		}
	}
	if len(unknown) > 0 {
		return nil, fmt.Errorf("there is no HostMaintenance for host %q, and so no history", unknown[0])
	}
	slices.SortStableFunc(stops, func(a, b pastStop) int { return cmp.Or(a.Started.Compare(b.Started.Time), cmp.Compare(a.Host, b.Host)) })
	return stops, nil
}

func writeHistory(out io.Writer, stops []pastStop) error {
	if len(stops) == 0 {
		_, err := fmt.Fprintln(out, "No stop has ended yet.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "HOST\tSTARTED\tTOOK\tOUTCOME\tREBOOTS\tFOR") // Flush returns the error.
	for _, stop := range stops {
		var reasons []string
		for _, change := range stop.Changes {
			reason := change.Name + " (withdrawn)"
			if change.Requestor != nil {
				reason = change.Requestor.String()
			}
			if !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
		text := cmp.Or(strings.Join(reasons, ", "), "-")
		if stop.Failure != "" {
			text += "; failed on the way: " + stop.Failure
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%d\t%s\n",
			stop.Host, stop.Started.UTC().Format(time.RFC3339), stop.Ended.Sub(stop.Started.Time), stop.Outcome, stop.Reboots, fleet.Printable(text))
	}
	return table.Flush()
}
