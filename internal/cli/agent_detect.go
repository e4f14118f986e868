package cli

import "github.com/spf13/cobra"

func newDetectCommand(_ *globalFlags) *cobra.Command { return &cobra.Command{Use: "detect"} }
