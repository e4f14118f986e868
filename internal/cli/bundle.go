package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/pitcrew/pitcrew/internal/bundle"
	"github.com/pitcrew/pitcrew/internal/fleet"
)

func newBundleCommand(global *globalFlags) *cobra.Command {
	var (
		options bundle.Options
		output  string
	)
	cmd := &cobra.Command{
		Use:   "support-bundle",
		Short: "Collect the fleet's state in a file, with secrets removed",
		Long: "Collect pitcrew's objects, the Nodes, events and pitcrew's own logs in a .tar.gz file.\n" +
			"No Secret is read. Helm values, Ansible variables, files, scripts, environment variables and\n" +
			"credentials in URLs are removed. Names and addresses stay, so look before you share it.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			if output == "-" {
				return writeBundle(cmd, config, options, cmd.OutOrStdout())
			}
			if output == "" {
				output = "pitcrew-support-" + time.Now().UTC().Format("20060102-150405") + ".tar.gz"
			}
			file, err := os.OpenFile(output, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			if err := errors.Join(writeBundle(cmd, config, options, file), file.Close()); err != nil {
				return errors.Join(err, os.Remove(output))
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. It has names and addresses, so look through it before you share it.\n", output)
			return err
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", `a file that does not exist yet, or "-" for standard output (default pitcrew-support-TIME.tar.gz)`)
	cmd.Flags().StringVarP(&options.Namespace, "namespace", "n", "", managerNamespaceHelp)
	cmd.Flags().BoolVar(&options.NoLogs, "no-logs", false, "leave the logs out")
	return cmd
}

func writeBundle(cmd *cobra.Command, config *rest.Config, options bundle.Options, out io.Writer) error {
	collected, err := bundle.Collect(cmd.Context(), config, options)
	if err != nil {
		return err
	}
	for _, problem := range collected.Problems {
		cmd.PrintErrln("Left out:", fleet.Printable(problem))
	}
	return collected.Write(out)
}
