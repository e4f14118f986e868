package cli

import "github.com/spf13/cobra"

func newUICommand(_ *globalFlags) *cobra.Command { return &cobra.Command{Use: "ui"} }
