package cli

import "github.com/spf13/cobra"

func newKMSCommand() *cobra.Command { return &cobra.Command{Use: "kms"} }
