package cli

import (
	"errors"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/agent/host"
)

func newHostAgentCommand(global *globalFlags) *cobra.Command {
	var (
		options host.Options
		machine host.LocalMachine
	)
	cmd := &cobra.Command{
		Use:   "host",
		Short: "Find, install and connect the DPUs of the trusted host that this runs on",
		Long: `Find, install and connect the DPUs of the trusted host that this runs on, and
reboot the host when the coordinator asks.

In host-trusted mode the manager runs this command in a privileged pod on each
Node that has cards. It runs until it is stopped.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Node == "" {
				return errors.New("--node-name or $NODE_NAME must name this host's Node")
			}
			cluster, err := global.restConfig()
			if err != nil {
				return err
			}
			options.Log = logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			klog.SetLogger(options.Log)
			return host.Run(cmd.Context(), machine, cluster, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Node, "node-name", os.Getenv("NODE_NAME"), "this host's Node (default $NODE_NAME)")
	flags.StringVar(&options.Namespace, "namespace", operatorv1.DefaultNamespace, "the manager's namespace")
	flags.StringVar(&machine.Root, "host-root", config.HostRoot, "where the host's file system is mounted")
	return cmd
}
