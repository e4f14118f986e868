package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pitcrew/pitcrew/internal/plan"
)

var planFormats = map[string]func(*plan.Plan, io.Writer) error{
	"text": (*plan.Plan).WriteText, "markdown": (*plan.Plan).WriteMarkdown, "md": (*plan.Plan).WriteMarkdown,
	"json": func(p *plan.Plan, out io.Writer) error {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(p)
	},
}

func newPlanCommand(global *globalFlags) *cobra.Command {
	var (
		files                plan.Files
		options              plan.Options
		output, fieldManager string
		serverSide           bool
	)
	cmd := &cobra.Command{
		Use:   "plan [-f FILE...]",
		Short: "Show what an apply would do to the hosts, and change nothing",
		Long: "Show what kubectl apply would do to the hosts: which stop and why, in what waves, what would block them, and for how long.\n" +
			"The plan includes all that is pending already. Without files it shows only that.",
		RunE: func(cmd *cobra.Command, more []string) error {
			write := planFormats[output]
			if write == nil {
				return fmt.Errorf("--output must be text, json or markdown, not %q", output)
			}
			if len(more) > 0 && len(files.Paths) == 0 {
				return errors.New("name the files with -f")
			}
			// A shell turns -f *.yaml into one flag and further arguments.
			files.Paths, files.Stdin = append(files.Paths, more...), cmd.InOrStdin()
			manifests, err := readManifests(cmd.Context(), files)
			if err != nil {
				return err
			}
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			if options.Namespace == "" {
				if options.Namespace, err = global.contextNamespace(); err != nil {
					return err
				}
			}
			if serverSide {
				options.ServerSide = fieldManager
			}
			p, err := plan.Make(cmd.Context(), config, manifests, options)
			if err != nil {
				return err
			}
			return write(p, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVarP(&files.Paths, "filename", "f", nil, "a file, a folder, or - for standard input; may be repeated")
	flags.BoolVarP(&files.Recursive, "recursive", "R", false, "read the folders within a folder too")
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "namespace of the objects that name none (default the context's)")
	flags.BoolVar(&serverSide, "server-side", false, "plan for kubectl apply --server-side --force-conflicts")
	flags.StringVar(&fieldManager, "field-manager", "kubectl", "field manager of a server-side apply")
	flags.StringVarP(&output, "output", "o", "text", "text, json or markdown")
	return cmd
}

// readManifests reads in the background, since nothing interrupts the read of a pipe or a terminal.
func readManifests(ctx context.Context, files plan.Files) ([]plan.Manifest, error) {
	if len(files.Paths) == 0 {
		return nil, nil
	}
	var manifests []plan.Manifest
	done := make(chan error, 1)
	go func() {
		var err error
		manifests, err = files.Read()
		done <- err
	}()
	select {
	case err := <-done:
		return manifests, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (g *globalFlags) contextNamespace() (string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = g.kubeconfig
	namespace, _, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: g.context}).Namespace()
	return namespace, err
}
