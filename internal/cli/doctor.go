package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/doctor"
)

const managerNamespaceHelp = "the manager's namespace (default that of its Lease)"

func newDoctorCommand(global *globalFlags) *cobra.Command {
	var namespace, output string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that pitcrew can do its work on a cluster",
		Long: "Check the manager, its CRDs, permissions and webhooks, other operators, and what would\n" +
			"hold a rollout up. It changes nothing. The exit code is 1 if a check fails; a warning\n" +
			"does not count, nor does a check that you may not make.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := textOrJSON(output); err != nil {
				return err
			}
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			report, err := doctor.Run(cmd.Context(), config, namespace)
			if err != nil {
				return err
			}
			if output == "json" {
				err = writeIndentedJSON(cmd.OutOrStdout(), report)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), doctorText(report))
			}
			if err == nil && !report.Healthy {
				return errors.New("a check has failed")
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", managerNamespaceHelp)
	cmd.Flags().StringVarP(&output, "output", "o", "text", "text or json")
	return cmd
}

func doctorText(report doctor.Report) string {
	var text strings.Builder
	for _, check := range report.Checks {
		result := string(check.Result)
		if check.Result == doctor.Failed || check.Result == doctor.Warning {
			result = strings.ToUpper(result)
		}
		fmt.Fprintf(&text, "%-8s %-19s %s\n", result, check.Name, check.Message)
		if check.Advice != "" {
			fmt.Fprintf(&text, "%-28s → %s\n", "", check.Advice)
		}
	}
	return text.String()
}
