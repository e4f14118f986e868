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
	var (
		dir, runDir string
		stay        bool
	)
	cmd := &cobra.Command{
		Use:   "install-cni",
		Short: "Install this program as the CNI plugin " + cni.Name,
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			self, err := os.Executable()
			if err != nil {
				return err
			}
			if err := cni.SetRunDir(dir, runDir); err != nil {
				return err
			}
			path, err := cni.Install(self, dir)
			if err != nil {
				return err
			}
			if _, err = fmt.Fprintln(cmd.OutOrStdout(), "Installed", path); err == nil && stay {
				<-cmd.Context().Done()
			}
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "/opt/cni/bin", "directory of the node's CNI plugins")
	cmd.Flags().StringVar(&runDir, "ovs-run-dir", "", "the node's directory of Open vSwitch's sockets, if not the usual one")
	cmd.Flags().BoolVar(&stay, "stay", false, "keep running afterwards, as a DaemonSet's container must")
	return cmd
}
