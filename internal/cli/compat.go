package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/pitcrew/pitcrew/internal/compat"
	"github.com/pitcrew/pitcrew/internal/compat/crd"
	"github.com/pitcrew/pitcrew/internal/compat/live"
	"github.com/pitcrew/pitcrew/internal/compat/source"
)

type compatOptions struct {
	global            *globalFlags
	config            string
	output            string
	live              bool
	allowDeprecations bool
	allowList         bool
}

func newCompatCommand(global *globalFlags) *cobra.Command {
	options := compatOptions{global: global}
	cmd := &cobra.Command{
		Use:   "compat OLD NEW",
		Short: "Find the breaking changes between two sets of CRDs",
		Long: "Find the changes from OLD to NEW that can break stored objects or clients. Each is one of:\n\n" +
			"  PATH or file://PATH    a file or a folder\n" +
			"  -                      standard input\n" +
			"  git://REF?path=PATH    a committed file or folder\n" +
			"  kube://NAME            a CRD in the cluster\n" +
			"  kube://                as OLD, the cluster's copies of the CRDs in NEW\n\n" +
			"The exit code is 0 if they are compatible, 1 if a finding is an error, and 2 if\n" +
			"they could not be checked.",
		Example: "  pitcrew compat 'git://origin/main?path=config/crd' config/crd\n" +
			"  pitcrew compat kube:// config/crd --live",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return couldNotCheck(fmt.Errorf("compat takes two sources, OLD and NEW, and got %d", len(args)))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return options.run(cmd, args[0], args[1]) },
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return couldNotCheck(err) })
	flags := cmd.Flags()
	flags.StringVar(&options.config, "config", "", "config file, in crdify's format")
	flags.StringVarP(&options.output, "output", "o", compat.Formats[0], "one of "+strings.Join(compat.Formats, ", "))
	flags.BoolVar(&options.live, "live", false, "also find the objects in the cluster that NEW would reject or prune")
	flags.BoolVar(&options.allowDeprecations, "allow-removal-deprecations", false, `only warn of a removed field whose description said "Deprecated:"`)
	flags.BoolVar(&options.allowList, "enable-allow-list", true, "apply the config's allow lists")
	return cmd
}

// couldNotCheck keeps a failure apart from a finding, whose exit code is 1.
func couldNotCheck(err error) error { return &exitError{code: 2, err: err} }

func (o compatOptions) run(cmd *cobra.Command, oldSource, newSource string) error {
	report, checked, err := o.check(cmd, oldSource, newSource)
	if err == nil {
		err = report.Write(cmd.OutOrStdout(), o.output)
	}
	if err != nil {
		return couldNotCheck(err)
	}
	errorCount := report.Count(compat.Error)
	summary := fmt.Sprintf("%s and %s in %s", countOf(errorCount, "error"), countOf(report.Count(compat.Warn), "warning"), checked)
	if errorCount > 0 {
		return errors.New("not compatible: " + summary)
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "compatible:", summary)
	return nil
}

// check returns the report, and in words what was checked.
func (o compatOptions) check(cmd *cobra.Command, oldSource, newSource string) (report *compat.Report, checked string, err error) {
	if !slices.Contains(compat.Formats, o.output) {
		return nil, "", fmt.Errorf("--output must be one of %s, not %q", strings.Join(compat.Formats, ", "), o.output)
	}
	var config compat.Config
	if o.config != "" {
		if config, err = compat.LoadConfig(o.config); err != nil {
			return nil, "", err
		}
	}
	config.AllowRemovalDeprecations = o.allowDeprecations
	if !o.allowList {
		config.AllowList = nil
	}
	before, after, err := source.Loader{Stdin: cmd.InOrStdin(), Cluster: o.global.restConfig}.Pair(cmd.Context(), oldSource, newSource)
	if err != nil {
		return nil, "", err
	}
	report, checked = compat.Compare(before, after, config), countOf(len(before), "CRD")
	if !o.live {
		return report, checked, nil
	}
	result, err := o.checkStoredObjects(cmd.Context(), after)
	if err != nil {
		return nil, "", err
	}
	report.AddLive(result, config)
	return report, checked + " and " + countOf(result.Objects, "stored object"), nil
}

func (o compatOptions) checkStoredObjects(ctx context.Context, crds []*crd.CRD) (live.Result, error) {
	cluster, err := o.global.restConfig()
	if err != nil {
		return live.Result{}, err
	}
	objects := make([]*apiextensionsv1.CustomResourceDefinition, len(crds))
	for i, c := range crds {
		if objects[i], err = c.Object(); err != nil {
			return live.Result{}, err
		}
	}
	return live.Check(ctx, cluster, objects)
}
