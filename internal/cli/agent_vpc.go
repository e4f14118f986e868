package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/vpc/node"
)

func newVPCAgentCommand() *cobra.Command {
	var (
		f       ovsAgentFlags
		options node.Options
	)
	cmd := &cobra.Command{
		Use:   "vpc",
		Short: "Make this DPU's Open vSwitch a chassis of its VPC",
		Long: `Make this DPU's Open vSwitch a chassis of its VPC.

It needs the DPU cluster's kubeconfig, the DPU's network namespace, and Open vSwitch's
sockets and tools. It configures ovn-controller, and does not run it. It runs until it
is stopped, and traffic goes on flowing after that.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := f.start(cmd)
			if err != nil {
				return err
			}
			options.Node, options.Sysfs, options.PortType = f.node, f.sysfs, f.portType
			if options.OVS.RunDir, err = filepath.Abs(f.ovs.RunDir); err != nil {
				return err
			}
			return node.Run(cmd.Context(), config, options)
		},
	}
	f.addTo(cmd)
	cmd.Flags().StringVar(&options.DHCPPlugin, "dhcp-plugin", "", "path of the CNI plugin dhcp, whose daemon it then runs for pods")
	cmd.Flags().StringVar(&options.DHCPSocket, "dhcp-socket", vpcv1.DHCPSocket, "where that daemon listens")
	return cmd
}
