package cli

import (
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/supervisor"
)

func newLabUpCommand() *cobra.Command {
	var flags labFlags
	cmd := &cobra.Command{
		Use:   "up --dir DIR",
		Short: "Start a lab, and leave it running",
		Long: "Start a lab, and return once it is ready. DIR gets its kubeconfigs, a kubectl, the\n" +
			"audit log, the programs' logs, and manifests that provision and upgrade the fleet.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := flags.options(flags.Dir)
			if err != nil {
				return err
			}
			dir, err := filepath.Abs(options.Dir)
			if err != nil {
				return err
			}
			quoted, err := syntax.Quote(dir, syntax.LangBash)
			if err != nil {
				return err
			}
			err = supervisor.Spawn(cmd.Context(), cmd.ErrOrStderr(), options.ManagerBinary, "lab", "supervise", "--dir", dir,
				"--hosts", strconv.Itoa(options.Hosts), "--racks", strconv.Itoa(options.Racks), "--dpus-per-host", strconv.Itoa(options.DPUsPerHost),
				"--bluefield-4-hosts", strconv.Itoa(options.BlueField4Hosts), "--mode", flags.mode, "--hardware-time", options.HardwareTime.String())
			if err != nil {
				return err
			}
			manifest := "dpu.yaml"
			if options.BlueField4Hosts > 0 {
				manifest = lab.MixedManifest
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), `The lab is ready. To provision its DPUs, and then stop it:

  export KUBECONFIG=%[1]s/%[2]s
  %[1]s/%[3]s apply -f %[1]s/%[4]s/%[5]s
  pitcrew status --wait
  pitcrew lab ledger --dir %[1]s
  pitcrew lab down --dir %[1]s
`, quoted, lab.KubeconfigFile, lab.KubectlFile, lab.ManifestDir, manifest)
			return err
		},
	}
	addLabDirFlag(cmd, &flags.Dir)
	flags.addTo(cmd, lab.DefaultHardwareTime)
	cmd.Flags().IntVar(&flags.BlueField4Hosts, "bluefield-4-hosts", 0, "how many of the hosts have BlueField-4 cards; apply mixed.yaml then, in place of dpu.yaml")
	return cmd
}

// newLabSuperviseCommand is the process that "lab up" leaves behind.
func newLabSuperviseCommand() *cobra.Command {
	var flags labFlags
	cmd := &cobra.Command{
		Use:    "supervise",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := flags.options(flags.Dir)
			if err != nil {
				return err
			}
			return supervisor.Run(cmd.Context(), inWaves(options))
		},
	}
	addLabDirFlag(cmd, &flags.Dir)
	flags.addTo(cmd, lab.DefaultHardwareTime)
	cmd.Flags().IntVar(&flags.BlueField4Hosts, "bluefield-4-hosts", 0, "how many of the hosts have BlueField-4 cards; apply mixed.yaml then, in place of dpu.yaml")
	return cmd
}

func newLabDownCommand() *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "down --dir DIR",
		Short: "Stop a lab, and leave its logs and ledger",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			wasRunning, err := supervisor.Down(cmd.Context(), dir)
			if err != nil {
				return err
			}
			message := "The lab is down."
			if !wasRunning {
				message = "The lab was already down."
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), message)
			return err
		},
	}
	addLabDirFlag(cmd, &dir)
	return cmd
}
