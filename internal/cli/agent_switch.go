package cli

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/chain/agent"
	"github.com/pitcrew/pitcrew/internal/chain/bridge"
)

func newSwitchAgentCommand() *cobra.Command {
	var (
		f   ovsAgentFlags
		mtu int
	)
	cmd := &cobra.Command{
		Use:   "switch",
		Short: "Carry this DPU's service chains on its Open vSwitch",
		Long: `Carry this DPU's service chains on its Open vSwitch.

It needs the DPU cluster's kubeconfig, and Open vSwitch's sockets and tools. It runs
until it is stopped, and traffic goes on flowing after that.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if mtu < 0 || mtu > math.MaxUint16 {
				return fmt.Errorf("--uplink-mtu must be from 0 to %d, not %d", math.MaxUint16, mtu)
			}
			config, err := f.start(cmd)
			if err != nil {
				return err
			}
			return agent.Run(cmd.Context(), config, agent.Options{
				Node: f.node, Bridge: bridge.Bridge{OVS: f.ovs, Sysfs: f.sysfs, PortType: f.portType, UplinkMTU: mtu},
			})
		},
	}
	f.addTo(cmd)
	cmd.Flags().IntVar(&mtu, "uplink-mtu", 0, "raise the MTU of physical ports to at least this")
	return cmd
}
