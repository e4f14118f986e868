package cli

import "github.com/spf13/cobra"

func newDoctorCommand(_ *globalFlags) *cobra.Command { return &cobra.Command{Use: "doctor"} }
