package cli

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/ui"
)

func newUICommand(global *globalFlags) *cobra.Command {
	var options ui.Options
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a live, read-only page of the fleet on loopback",
		Long: "Serve a page with the racks as a live map of hosts, a timeline of stops, and what holds\n" +
			"each host up. It reads the cluster with your kubeconfig, and changes nothing.\n\n" +
			"The address that is printed holds a token: whoever has it can see the page.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := global.restConfig()
			if err != nil {
				return err
			}
			source, err := fleet.NewSource(config)
			if err != nil {
				return err
			}
			if address, err := url.Parse(config.Host); err == nil {
				options.Cluster = address.Host
			}
			server, err := ui.Listen(options)
			if err != nil {
				return err
			}
			// No browser is started, since other users could read the token in its arguments.
			return server.Run(cmd.Context(), source, func() { _, _ = fmt.Fprintf(cmd.OutOrStdout(), "Open %s\nCtrl-C ends the server.\n", server.URL()) })
		},
	}
	cmd.Flags().StringVar(&options.Address, "address", "127.0.0.1:0", "loopback address to listen on; port 0 takes a free one")
	cmd.Flags().StringVar(&options.RackLabel, "rack-label", "", "Node label that groups the hosts (default a policy's topology key, a rack label or the zone)")
	return cmd
}
