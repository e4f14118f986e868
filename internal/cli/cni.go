package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/chain/cni"
)

// Run is the whole program: the CNI plugin under that plugin's name, and otherwise Main.
func Run() int {
	if filepath.Base(os.Args[0]) == cni.Name {
		return cni.Main()
	}
	return Main()
}

func newInstallCNICommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "install-cni",
		Short: "Install this program as the CNI plugin " + cni.Name,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			path, err := cni.Install(self, dir)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "Installed", path)
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "/opt/cni/bin", "directory of the node's CNI plugins")
	return cmd
}
