package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
)

// ovsAgentFlags are those of the agents that program a DPU's Open vSwitch.
type ovsAgentFlags struct {
	node  string
	ovs   ovs.Client
	sysfs switchdev.Sysfs
	// portType is empty for auto, once start has run.
	portType string
}

func (f *ovsAgentFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.node, "node-name", os.Getenv("NODE_NAME"), "this DPU's Node in its cluster (default $NODE_NAME)")
	flags.StringVar(&f.ovs.RunDir, "ovs-run-dir", ovs.DefaultRunDir, "directory of Open vSwitch's sockets")
	flags.StringVar((*string)(&f.sysfs), "sysfs", "/sys", "where the DPU's sysfs is mounted")
	flags.StringVar(&f.portType, "port-type", "auto", "type of the device ports that it adds: system, dpdk, doca, or auto for dpdk where the switch has it")
}

// start checks the flags, sets up the log, and returns the way to the DPU cluster.
func (f *ovsAgentFlags) start(cmd *cobra.Command) (*rest.Config, error) {
	if f.node == "" {
		return nil, errors.New("--node-name or $NODE_NAME must name this DPU's Node")
	}
	if !slices.Contains([]string{"auto", "system", "dpdk", "doca"}, f.portType) {
		return nil, fmt.Errorf("--port-type must be auto, system, dpdk or doca, not %q", f.portType)
	}
	if f.portType == "auto" {
		f.portType = ""
	}
	logger := logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	global := globalFlags{kubeconfig: cmd.Flag("kubeconfig").Value.String(), context: cmd.Flag("context").Value.String()}
	return global.restConfig()
}
