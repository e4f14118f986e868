package cli

import (
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/snap"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/storage/attacher"
	"github.com/pitcrew/pitcrew/internal/storage/csi"
	"github.com/pitcrew/pitcrew/internal/storage/node"
)

var errNoNodeName = errors.New("--node-name or $NODE_NAME is required")

func newStorageCommand(global *globalFlags) *cobra.Command {
	storage := &cobra.Command{
		Use:   "storage",
		Short: "Run a part of the storage stack",
		Args:  cobra.NoArgs,
		PersistentPreRun: func(command *cobra.Command, _ []string) {
			log.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(command.ErrOrStderr(), nil)))
		},
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	storage.AddCommand(newStorageNodeCommand(global), newAttacherCommand(global), newCSIControllerCommand(global), newCSINodeCommand())
	return storage
}

func newStorageNodeCommand(global *globalFlags) *cobra.Command {
	var options node.Options
	command := &cobra.Command{
		Use:   "node",
		Short: "Present volumes to the host of the DPU that this runs on",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.NodeName == "" {
				return errNoNodeName
			}
			if options.CheckInterval <= 0 {
				return errors.New("--check-interval must be above zero")
			}
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			return node.Run(command.Context(), config, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.NodeName, "node-name", os.Getenv("NODE_NAME"), "the DPU's Node (default $NODE_NAME)")
	flags.StringVar(&options.Namespace, "namespace", operatorv1.DefaultNamespace, "namespace of the VolumeAttachments")
	flags.StringVar(&options.Dir, "snap-dir", snap.DefaultDir, "directory with the sockets of SNAP and of the vendors' plugins")
	flags.DurationVar(&options.CheckInterval, "check-interval", 10*time.Second, "time between checks of each device")
	return command
}

func newAttacherCommand(global *globalFlags) *cobra.Command {
	var options attacher.Options
	command := &cobra.Command{
		Use:   "attacher",
		Short: "Have a vendor's CSI controller, in a DPU cluster, serve SVVolumeAttachments",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			return attacher.Run(command.Context(), config, options)
		},
	}
	command.Flags().StringVar(&options.Socket, "csi-address", "/csi/csi.sock", "socket of the vendor's CSI controller")
	command.Flags().BoolVar(&options.LeaderElection, "leader-election", false, "let one of several replicas work, by a lease in the pod's namespace")
	return command
}

func csiFlags(command *cobra.Command, options *csi.Options) {
	command.Flags().StringVar(&options.Socket, "csi-address", "/csi/csi.sock", "socket to serve on")
	command.Flags().StringVar((*string)(&options.Mode), "mode", string(csi.NVMe), "kind of device: nvme or virtiofs")
}

func newCSIControllerCommand(global *globalFlags) *cobra.Command {
	var options csi.Options
	command := &cobra.Command{
		Use:   "csi-controller",
		Short: "Serve the controller of the hosts' CSI driver, " + csi.Name,
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			if options.API, err = client.New(config, client.Options{Scheme: kube.NewScheme()}); err != nil {
				return err
			}
			return csi.Run(command.Context(), options)
		},
	}
	csiFlags(command, &options)
	command.Flags().StringVar(&options.Namespace, "namespace", operatorv1.DefaultNamespace, "the manager's namespace")
	return command
}

func newCSINodeCommand() *cobra.Command {
	var options csi.Options
	var root string
	command := &cobra.Command{
		Use:   "csi-node",
		Short: "Serve the CSI driver of the host that this runs on",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.NodeName == "" {
				return errNoNodeName
			}
			options.Host = csi.LocalHost(root)
			return csi.Run(command.Context(), options)
		},
	}
	csiFlags(command, &options)
	command.Flags().StringVar(&options.NodeName, "node-name", os.Getenv("NODE_NAME"), "the host's Node (default $NODE_NAME)")
	command.Flags().StringVar(&root, "host-root", "/", "where the host's filesystem is, whose mkfs is used")
	return command
}
