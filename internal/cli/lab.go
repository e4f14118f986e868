package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

func newLabCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lab",
		Short: "Run pitcrew on this machine, against simulated hardware",
		Long: "Run the whole product on this machine, on loopback, without root or Docker.\n" +
			"Kubernetes and the manager are real, and the hosts and DPUs are simulated.",
		// Without these two, a mistyped command would print the help and succeed.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		PersistentPreRun: func(*cobra.Command, []string) {
			// Simulated machines lose their connections all the time, and their libraries say so.
			klog.SetLogger(logr.Discard())
			ctrllog.SetLogger(logr.Discard())
		},
	}
	cmd.AddCommand(
		newLabUpCommand(), newLabDownCommand(), newLabSuperviseCommand(), newLabFaultCommand(), newLabLedgerCommand(),
		newLabBenchCommand(), newLabChaosCommand(), newLabDemoCommand(), newLabAssetsCommand(),
	)
	return cmd
}

func newLabAssetsCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "assets",
		Short: "Print the folder of the lab's Kubernetes binaries, building them if need be",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := controlplane.Assets(cmd.Context(), cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), dir)
			return err
		},
	}
}

func addLabDirFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "dir", "", "the lab's directory (required)")
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
}

// labFlags describe the fleet that a lab simulates.
type labFlags struct {
	lab.Options
	mode string
}

func (f *labFlags) addTo(cmd *cobra.Command, hardwareTime time.Duration) {
	flags := cmd.Flags()
	flags.IntVar(&f.Hosts, "hosts", lab.DefaultHosts, "number of hosts")
	flags.IntVar(&f.Racks, "racks", lab.DefaultRacks, "number of racks")
	flags.IntVar(&f.DPUsPerHost, "dpus-per-host", 1, "number of DPUs in each host")
	flags.StringVar(&f.mode, "mode", "zero-trust", "zero-trust to install cards through their BMCs, or host-trusted to do so from their hosts")
	flags.DurationVar(&f.HardwareTime, "hardware-time", hardwareTime, "how long a flash and a reboot take together")
}

// options checks the flags, and returns a lab in dir whose manager is this program.
func (f *labFlags) options(dir string) (lab.Options, error) {
	options := f.Options
	options.Dir = dir
	switch f.mode {
	case "zero-trust":
	case "host-trusted":
		options.HostTrusted = true
	default:
		return options, fmt.Errorf("--mode must be zero-trust or host-trusted, not %q", f.mode)
	}
	if err := options.Validate(); err != nil {
		return options, err
	}
	var err error
	options.ManagerBinary, err = os.Executable()
	return options, err
}

// inWaves has about a third of the hosts stop at once.
func inWaves(options lab.Options) lab.Options {
	options.MaxUnavailable = max(1, (options.Hosts+1)/3)
	return options
}

// withTemporaryLab calls run with options for a lab in a new directory, and then removes that unless told to keep it.
func (f *labFlags) withTemporaryLab(keep bool, progress io.Writer, run func(lab.Options) error) error {
	options, err := f.options(os.TempDir())
	if err != nil {
		return err
	}
	options.Progress = progress
	if options.Dir, err = os.MkdirTemp("", "pitcrew-lab-"); err != nil {
		return err
	}
	err = run(options)
	if keep {
		fmt.Fprintln(progress, "The lab's files are in", options.Dir)
		return err
	}
	if err != nil {
		fmt.Fprintln(progress, "Run again with --keep to keep the lab's logs.")
	}
	if removeErr := os.RemoveAll(options.Dir); err == nil {
		return removeErr
	}
	return err
}

// labOutput is the value of --output.
type labOutput string

func (o *labOutput) addTo(cmd *cobra.Command) {
	*o = "text"
	cmd.Flags().VarP(o, "output", "o", "text or json")
}

func (o *labOutput) String() string { return string(*o) }
func (o *labOutput) Type() string   { return "string" }

func (o *labOutput) Set(value string) error {
	if value != "text" && value != "json" {
		return fmt.Errorf("it must be text or json, not %q", value)
	}
	*o = labOutput(value)
	return nil
}

// printAs writes value as JSON, or else as text renders it.
func printAs[T any](output labOutput, out io.Writer, value T, text func(T) string) error {
	if output == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
	_, err := io.WriteString(out, text(value))
	return err
}
