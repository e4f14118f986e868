package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/hardware/vfpool"
)

func newVFConfigCommand() *cobra.Command {
	var sysfs, file string
	cmd := &cobra.Command{
		Use:   "vf-config RANGES",
		Short: "Write the SR-IOV device plugin's configuration for this host",
		Long: `Write the SR-IOV device plugin's configuration for this host.

The manager runs this before the plugin, with the ranges of the host's
NodeSRIOVDevicePluginConfigs as JSON. It waits until their functions exist.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var ranges []vfpool.Range
			if err := json.Unmarshal([]byte(args[0]), &ranges); err != nil {
				return fmt.Errorf("reading the ranges: %w", err)
			}
			for told := ""; ; {
				config, err := vfpool.Render(os.DirFS(sysfs), ranges)
				if err == nil {
					return os.WriteFile(file, config, 0o644) //nolint:gosec // The plugin's container reads it.
				}
				if err.Error() != told {
					told = err.Error()
					cmd.PrintErrln("Waiting:", told)
				}
				select {
				case <-cmd.Context().Done():
					return err
				case <-time.After(2 * time.Second):
				}
			}
		},
	}
	cmd.Flags().StringVar(&sysfs, "sysfs", "/sys", "where the host's sysfs is mounted")
	cmd.Flags().StringVar(&file, "file", "/etc/pcidp/config.json", "file to write")
	return cmd
}
