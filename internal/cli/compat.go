package cli

import "github.com/spf13/cobra"

func newCompatCommand(*globalFlags) *cobra.Command {
	return &cobra.Command{Use: "compat", Hidden: true}
}
