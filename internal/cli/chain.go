package cli

import "github.com/spf13/cobra"

func newChainCommand(*globalFlags) *cobra.Command {
	return &cobra.Command{Use: "chain", Hidden: true}
}
