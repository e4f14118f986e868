package cli

import "github.com/spf13/cobra"

func newBundleCommand(_ *globalFlags) *cobra.Command { return &cobra.Command{Use: "support-bundle"} }
