package cli

import "github.com/spf13/cobra"

func newHostAgentCommand(_ *globalFlags) *cobra.Command { return &cobra.Command{Use: "host"} }
