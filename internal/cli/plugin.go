package cli

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
)

// adaptToName lets one binary be kubectl's plugin, and that plugin's completion, under the names that kubectl looks for.
func adaptToName(root *cobra.Command, argv []string) *cobra.Command {
	switch filepath.Base(argv[0]) {
	case "kubectl-pitcrew":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl pitcrew"}
	case "kubectl_complete-pitcrew":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, argv[1:]...))
	}
	cobra.CheckErr(root.RegisterFlagCompletionFunc("context", completeContexts))
	return root
}

func completeContexts(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = command.Flag("kubeconfig").Value.String()
	kubeconfig, err := rules.Load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	return slices.Sorted(maps.Keys(kubeconfig.Contexts)), cobra.ShellCompDirectiveNoFileComp
}
