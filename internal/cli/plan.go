package cli

import "github.com/spf13/cobra"

func newPlanCommand(_ *globalFlags) *cobra.Command { return &cobra.Command{Use: "plan"} }
