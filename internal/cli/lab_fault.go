package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/supervisor"
)

func newLabFaultCommand() *cobra.Command {
	var help strings.Builder
	help.WriteString("Make something go wrong in a running lab. A target is a host's name or a card's\n" +
		"serial number. Without one, a fault that takes a target strikes everywhere.\n\nFaults:")
	for _, fault := range lab.Faults() {
		fmt.Fprintf(&help, "\n  %-36s%s", fault.Name+" "+fault.Target, fault.Help)
	}
	var dir string
	cmd := &cobra.Command{
		Use:   "fault --dir DIR NAME [TARGET]",
		Short: "Make something go wrong in a running lab",
		Long:  help.String(),
		Args:  cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			target := ""
			if len(args) == 2 {
				target = args[1]
			}
			return supervisor.Fault(cmd.Context(), dir, args[0], target)
		},
	}
	addLabDirFlag(cmd, &dir)
	return cmd
}
