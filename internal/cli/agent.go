package cli

import (
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/agent/dpu"
)

func newAgentCommand(global *globalFlags) *cobra.Command {
	agent := &cobra.Command{
		Use:   "agent",
		Short: "Run an agent on the hardware that pitcrew manages",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	agent.AddCommand(&cobra.Command{
		Use:   "dpu",
		Short: "Configure the DPU that this runs on, and join it to its cluster",
		Long: `Configure the DPU that this runs on, and join it to its cluster.

Provisioning installs this command as ` + config.Unit + `, with its
configuration in ` + config.Path + `. It runs until it is stopped.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log := logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return dpu.Run(cmd.Context(), dpu.LocalMachine{}, dpu.Options{Log: log})
		},
	})
	agent.AddCommand(newHostAgentCommand(global), newDetectCommand(global), newSwitchAgentCommand(), newVPCAgentCommand(), newInstallCNICommand(), newVFConfigCommand())
	return agent
}
