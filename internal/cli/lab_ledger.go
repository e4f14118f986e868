package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/supervisor"
)

func newLabLedgerCommand() *cobra.Command {
	var dir string
	var output labOutput
	cmd := &cobra.Command{
		Use:   "ledger --dir DIR",
		Short: "Show what happened to each host, whatever the controllers claim",
		Long: "Show each host's drains, as the API server saw them, and its reboots and completed\n" +
			"flashes, as the simulated hardware did. The ledger outlasts the lab.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ledger, err := supervisor.Ledger(cmd.Context(), dir)
			if err != nil {
				return err
			}
			return printAs(output, cmd.OutOrStdout(), ledger, ledgerTable)
		},
	}
	addLabDirFlag(cmd, &dir)
	output.addTo(cmd)
	return cmd
}

func ledgerTable(ledger lab.Ledger) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "HOST\tRACK\tDRAINS\tREBOOTS\tFLASHES\tDOWN")
	for _, h := range ledger.Hosts {
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%.1fs\n", h.Name, h.Rack, h.Drains, h.Reboots, h.Flashes, h.DownSeconds)
	}
	_ = table.Flush() // A strings.Builder cannot fail.
	fmt.Fprintf(&text, "\nMost hosts down at once: %d\nMost racks with a host down at once: %d\n", ledger.MaxHostsDown, ledger.MaxRacksDown)
	return text.String()
}
