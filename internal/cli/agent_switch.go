package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/chain/agent"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

func newSwitchAgentCommand() *cobra.Command {
	var (
		options  agent.Options
		portType string
	)
	cmd := &cobra.Command{
		Use:   "switch",
		Short: "Carry this DPU's service chains on its Open vSwitch",
		Long: `Carry this DPU's service chains on its Open vSwitch.

It needs the DPU cluster's kubeconfig, and Open vSwitch's sockets and tools. It runs
until it is stopped, and traffic goes on flowing after that.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Node == "" {
				return errors.New("--node-name or $NODE_NAME must name this DPU's Node")
			}
			if !slices.Contains([]string{"auto", "system", "dpdk", "doca"}, portType) {
				return fmt.Errorf("--port-type must be auto, system, dpdk or doca, not %q", portType)
			}
			if mtu := options.Bridge.UplinkMTU; mtu < 0 || mtu > math.MaxUint16 {
				return fmt.Errorf("--uplink-mtu must be from 0 to %d, not %d", math.MaxUint16, mtu)
			}
			if portType != "auto" {
				options.Bridge.PortType = portType
			}
			global := globalFlags{kubeconfig: cmd.Flag("kubeconfig").Value.String(), context: cmd.Flag("context").Value.String()}
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			logger := logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			log.SetLogger(logger)
			klog.SetLogger(logger)
			return agent.Run(cmd.Context(), config, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Node, "node-name", os.Getenv("NODE_NAME"), "this DPU's Node in its cluster (default $NODE_NAME)")
	flags.StringVar(&options.Bridge.OVS.RunDir, "ovs-run-dir", ovs.DefaultRunDir, "directory of Open vSwitch's sockets")
	flags.StringVar((*string)(&options.Bridge.Sysfs), "sysfs", "/sys", "where the DPU's sysfs is mounted")
	flags.StringVar(&portType, "port-type", "auto", "type of the device ports that it adds: system, dpdk, doca, or auto for dpdk where the switch has it")
	flags.IntVar(&options.Bridge.UplinkMTU, "uplink-mtu", 0, "raise the MTU of physical ports to at least this")
	return cmd
}
