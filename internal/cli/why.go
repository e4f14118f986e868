package cli

import "github.com/spf13/cobra"

func newWhyCommand(_ *globalFlags) *cobra.Command { return &cobra.Command{Use: "why"} }
