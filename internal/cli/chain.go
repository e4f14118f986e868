package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/show"
)

func newChainCommand(global *globalFlags) *cobra.Command {
	chain := &cobra.Command{
		Use:   "chain",
		Short: "Inspect service chains",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	chain.AddCommand(newChainShowCommand(global))
	return chain
}

func newChainShowCommand(global *globalFlags) *cobra.Command {
	var (
		options  show.Options
		counters bool
		output   string
	)
	cmd := &cobra.Command{
		Use:   "show NAME",
		Short: "Show each switch of a chain with its ports and counters, or why a port is unresolved",
		Long: `Show each switch of a chain with its ports and counters, or why a port is unresolved.

On the management cluster, NAME is a DPUServiceChain or a DPUDeployment. On a DPU
cluster it is a ServiceChainSet or one node's ServiceChain.

Nodes read their counters only when asked, which this command does by annotating
their ServiceChains. With --counters=false it writes nothing.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch options.Name = args[0]; {
			case output != "text" && output != "json":
				return fmt.Errorf("--output must be text or json, not %q", output)
			case options.Counters <= 0:
				return errors.New("--timeout must be positive")
			case options.Namespace == "":
				return errors.New("--namespace must not be empty")
			case !counters:
				options.Counters = 0
			}
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			report, err := show.Read(cmd.Context(), config, options)
			if err != nil {
				return err
			}
			if output == "json" {
				encoder := json.NewEncoder(cmd.OutOrStdout())
				encoder.SetIndent("", "  ")
				err = encoder.Encode(report)
			} else {
				_, err = io.WriteString(cmd.OutOrStdout(), report.Text())
			}
			if err == nil && len(report.Unreadable) > 0 {
				err = fmt.Errorf("%s could not be read", countOf(len(report.Unreadable), "DPU cluster"))
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.Namespace, "namespace", "n", operatorv1.DefaultNamespace, "namespace of the chain")
	flags.StringVar(&options.Node, "node", "", "show only this DPU node")
	flags.BoolVar(&counters, "counters", true, "ask the nodes for their counters")
	flags.DurationVar(&options.Counters, "timeout", 5*time.Second, "how long to wait for a node's counters")
	flags.StringVarP(&output, "output", "o", "text", "text or json")
	return cmd
}
