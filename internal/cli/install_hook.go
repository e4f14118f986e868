package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/installer"
)

// hookTimeout leaves room for a Job's second try in the five minutes that Helm waits for it.
const hookTimeout = 2 * time.Minute

// newHookCommand is what the chart's Jobs run, so that helm makes the checks of "pitcrew install" and "pitcrew uninstall".
func newHookCommand(global *globalFlags) *cobra.Command {
	var scope installer.Scope
	var families []string
	command := &cobra.Command{
		Use:       "hook STEP",
		Short:     "Run one of the chart's hooks",
		Hidden:    true,
		ValidArgs: []string{"before-install", "after-install", "before-uninstall", "after-uninstall"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(command *cobra.Command, args []string) error {
			var err error
			if scope.Families, err = config.ParseFamilies(families); err != nil {
				return err
			}
			i, err := newInstaller(command, global)
			if err != nil {
				return err
			}
			switch ctx := command.Context(); args[0] {
			case "before-install":
				return i.BeforeInstall(ctx, scope)
			case "after-install":
				return i.AfterInstall(ctx, scope)
			case "before-uninstall":
				return i.BeforeUninstall(ctx, scope, hookTimeout)
			default:
				return i.AfterUninstall(ctx, scope, hookTimeout)
			}
		},
	}
	flags := command.Flags()
	flags.StringVar(&scope.Namespace, "namespace", installer.DefaultNamespace, "namespace of the manager")
	flags.StringSliceVar(&families, "families", config.AllFamilies().Names(), "API families that are on")
	flags.StringSliceVar(&scope.IgnoredOperators, "ignore-operator", nil, "namespace/name of a Deployment that only looks like a vendor's operator")
	flags.BoolVar(&scope.CSI, "csi", false, "the release has the CSI driver")
	return command
}
