package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/installer"
)

// maxValuesSize is far more than fits in a Helm release.
const maxValuesSize = 1 << 20

// valueFlags give the chart's values.
type valueFlags struct {
	files, set, families []string
	image, mirror        string
}

func newInstallCommand(global *globalFlags) *cobra.Command {
	var options installer.InstallOptions
	var values valueFlags
	var render bool
	command := &cobra.Command{
		Use:   "install",
		Short: "Install pitcrew in a cluster, or upgrade it",
		Long: `Install pitcrew in a cluster, or upgrade it to this binary's version, as a Helm release.

Nothing is changed if the new CRDs do not fit the stored objects, or if a vendor's
operator still serves one of the API families. An upgrade keeps the earlier values.`,
		Example: `  pitcrew install --image registry.example.com/pitcrew:v1
  pitcrew install --families nic --set nic.namespace=nvidia-network-operator
  pitcrew install --render -f site.yaml`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var err error
			if options.Values, err = values.read(command); err != nil {
				return err
			}
			if render {
				manifests, err := installer.Render(command.Context(), cmp.Or(options.Namespace, installer.DefaultNamespace), options.Values)
				if err != nil {
					return err
				}
				_, err = io.WriteString(command.OutOrStdout(), manifests)
				return err
			}
			i, err := newInstaller(command, global)
			if err != nil {
				return err
			}
			return i.Install(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "namespace of the manager (default: where it is installed, or "+installer.DefaultNamespace+")")
	flags.StringSliceVar(&values.families, "families", nil, "API families to serve, of "+config.AllFamilies().String()+" (default: as before, or all)")
	flags.StringVar(&values.image, "image", "", "pitcrew's image, as repository[:tag][@digest]; the default tag is this binary's version")
	flags.StringVar(&values.mirror, "image-mirror", "", "host[:port][/path] that replaces the registry of every container image")
	flags.StringArrayVarP(&values.files, "values", "f", nil, `file of values for the chart, or "-" for standard input`)
	flags.StringArrayVar(&values.set, "set", nil, "value for the chart, as in helm: key=value")
	flags.BoolVar(&options.ResetValues, "reset-values", false, "forget the values of earlier installs")
	flags.BoolVar(&options.DryRun, "dry-run", false, "make every check, and change nothing")
	flags.BoolVar(&render, "render", false, "print the manifests, and ask no cluster")
	flags.DurationVar(&options.Wait, "timeout", 10*time.Minute, "how long to wait for the manager to be ready; 0 does not wait")
	command.MarkFlagsMutuallyExclusive("dry-run", "render")
	cobra.CheckErr(command.MarkFlagFilename("values", "yaml", "yml", "json"))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("families", cobra.FixedCompletions(config.AllFamilies().Names(), cobra.ShellCompDirectiveNoFileComp)))
	command.AddCommand(newHookCommand(global))
	return command
}

// read merges the files, then --set, and then the flags that stand for values.
func (v *valueFlags) read(command *cobra.Command) (installer.Values, error) {
	values := installer.Values{}
	for _, path := range v.files {
		more, err := readValues(path, command.InOrStdin())
		if err != nil {
			return nil, fmt.Errorf("values in %s: %w", path, err)
		}
		values = loader.MergeMaps(values, more)
	}
	for _, setting := range v.set {
		if err := strvals.ParseInto(setting, values); err != nil {
			return nil, fmt.Errorf("--set: %w", err)
		}
	}
	if command.Flags().Changed("families") {
		families, err := config.ParseFamilies(v.families)
		if err != nil {
			return nil, fmt.Errorf("--families: %w", err)
		}
		values = loader.MergeMaps(values, installer.FamilyValues(families))
	}
	if v.image != "" {
		values = loader.MergeMaps(values, installer.ImageValues(v.image))
	}
	if command.Flags().Changed("image-mirror") {
		values["imageMirror"] = v.mirror
	}
	return values, nil
}

func readValues(path string, in io.Reader) (installer.Values, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(in, maxValuesSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxValuesSize {
		return nil, fmt.Errorf("it is larger than %d bytes", maxValuesSize)
	}
	return loader.LoadValues(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
}

func newInstaller(command *cobra.Command, global *globalFlags) (*installer.Installer, error) {
	cluster, err := global.restConfig()
	if err != nil {
		return nil, err
	}
	return installer.New(cluster, command.OutOrStdout())
}

func newUninstallCommand(global *globalFlags) *cobra.Command {
	var options installer.UninstallOptions
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove pitcrew from a cluster, and leave the fleet as it is",
		Long: `Remove the manager, its rights, its webhooks and its finalizers.

CRDs, their objects, address allocations and running drivers and services all stay.
It refuses while a host is in a stop, and waits for deletions that are under way.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Wait <= 0 {
				return fmt.Errorf("--timeout must be positive, not %s", options.Wait)
			}
			i, err := newInstaller(command, global)
			if err != nil {
				return err
			}
			return i.Uninstall(command.Context(), options)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "namespace of the manager (default: where it is installed, or "+installer.DefaultNamespace+")")
	flags.BoolVar(&options.Force, "force", false, "go ahead with hosts in a stop, and end deletions without their clean-up")
	flags.DurationVar(&options.Wait, "timeout", 5*time.Minute, "how long to wait for deletions under way, and for the manager's pods to end")
	return command
}
