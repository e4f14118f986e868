package cli

import (
	"errors"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/agent/detect"
)

func newDetectCommand(global *globalFlags) *cobra.Command {
	var (
		options detect.Options
		root    string
		without []string
	)
	cmd := &cobra.Command{
		Use:   "detect",
		Short: "Label this host's Node with its DPUs, NICs and GPUs",
		Long: `Label this host's Node with its DPUs, NICs and GPUs.

The manager runs this on every host. Where Node Feature Discovery looks after the
Node, only the label for a DPU is added. No label is ever taken off.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.Node == "" {
				return errors.New("--node-name or $NODE_NAME must name this host's Node")
			}
			if _, err := os.ReadDir(root); err != nil {
				return err
			}
			cluster, err := global.restConfig()
			if err != nil {
				return err
			}
			if options.Without, err = config.ParseFamilies(without); err != nil {
				return err
			}
			options.Root, options.Log = os.DirFS(root), logr.FromSlogHandler(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return detect.Run(cmd.Context(), cluster, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Node, "node-name", os.Getenv("NODE_NAME"), "this host's Node (default $NODE_NAME)")
	flags.StringVar(&root, "root", "/", "directory with the host's sys, proc and etc/os-release")
	flags.StringSliceVar(&without, "without", nil, "API families whose labels are not to be set")
	flags.BoolVar(&options.Once, "once", false, "look once and exit")
	return cmd
}
