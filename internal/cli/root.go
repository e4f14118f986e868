// Package cli holds pitcrew's commands and their output.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pitcrew/pitcrew/internal/version"
)

// Main runs the command that the process's arguments name, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return exitCode(adaptToName(newRootCommand(), os.Args).ExecuteContext(ctx))
}

func newRootCommand() *cobra.Command {
	var global globalFlags
	root := &cobra.Command{
		Use:           "pitcrew",
		Short:         "Provision and maintain the hardware under an accelerated fleet, one stop per host",
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&global.kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, then ~/.kube/config, then the pod's service account)")
	root.PersistentFlags().StringVar(&global.context, "context", "", "kubeconfig context to use")
	root.AddCommand(
		newManagerCommand(&global),
		newStatusCommand(&global),
		newWhyCommand(&global),
		newPlanCommand(&global),
		newUICommand(&global),
		newRolloutCommand(&global),
		newChainCommand(&global),
		newCompatCommand(&global),
		newLabCommand(),
		newAgentCommand(&global),
		newKMSCommand(),
		newStorageCommand(&global),
		newInstallCommand(&global),
		newUninstallCommand(&global),
		newDoctorCommand(&global),
		newBundleCommand(&global),
	)
	return root
}

// globalFlags choose the cluster that a command works on.
type globalFlags struct {
	kubeconfig string
	context    string
}

func (g *globalFlags) restConfig() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = g.kubeconfig
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: g.context}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// The API server's own fairness limits us, not the client's default of five requests a second.
	config.QPS = -1
	return config, nil
}
