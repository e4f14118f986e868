package cli

import "github.com/spf13/cobra"

func newInstallCommand(_ *globalFlags) *cobra.Command { return &cobra.Command{Use: "install"} }

func newUninstallCommand(_ *globalFlags) *cobra.Command { return &cobra.Command{Use: "uninstall"} }
