package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/bench"
)

func newLabBenchCommand() *cobra.Command {
	var (
		flags   labFlags
		output  labOutput
		options bench.Options
		keep    bool
	)
	cmd := &cobra.Command{
		Use:   "bench SCENARIO",
		Short: "Measure the manager in a lab of its own",
		Long: "Measure the manager, on its shipped defaults, from the apply to convergence.\n" +
			"The run fails unless the lab shows that the work was done, and done once.\n\nScenarios:" + benchScenarios(),
		Args:      cobra.ExactArgs(1),
		ValidArgs: bench.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			scenario, err := bench.Find(args[0])
			if err != nil {
				return err
			}
			if scenario.Instant && (flags.HardwareTime == 0 || !cmd.Flags().Changed("hardware-time")) {
				flags.HardwareTime = time.Nanosecond // The least that a lab takes.
			}
			return flags.withTemporaryLab(keep, cmd.ErrOrStderr(), func(labOptions lab.Options) error {
				fmt.Fprintln(cmd.ErrOrStderr(), "Starting the lab.")
				options.Lab, options.Progress = labOptions, cmd.ErrOrStderr()
				result, err := scenario.Run(cmd.Context(), options)
				if err == nil {
					return printAs(output, cmd.OutOrStdout(), result, benchReport)
				}
				if result.Scenario != "" {
					fmt.Fprintf(cmd.ErrOrStderr(), "Measured before the run failed:\n%s\n", benchReport(result))
				}
				return err
			})
		},
	}
	flags.addTo(cmd, 15*time.Second)
	output.addTo(cmd)
	cmd.Flags().DurationVar(&options.IdleWindow, "idle-window", 30*time.Second, "how long to watch the converged fleet for writes")
	cmd.Flags().BoolVar(&keep, "keep", false, "keep the lab's directory, with its logs")
	cmd.Flags().StringVar(&options.ProfileDir, "profile-dir", "", "directory to save profiles of the manager and the lab in, for go tool pprof")
	cmd.Flags().BoolVar(&options.TogetherOnly, "together-only", false, "leave out the second lab, for the scenario one-stop")
	cmd.Flags().IntVar(&options.ImageMiB, "image-mib", bench.DefaultImageMiB, "size of the image, for the scenario image")
	cmd.Flags().IntVar(&options.Pods, "pods", bench.DefaultPods, "number of pods, for the scenario unrelated-pods")
	return cmd
}

func benchScenarios() string {
	var text strings.Builder
	for _, scenario := range bench.Scenarios() {
		fmt.Fprintf(&text, "\n  %-15s %s", scenario.Name, scenario.Summary)
	}
	return text.String()
}

func benchReport(r bench.Result) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Scenario     %s\nHosts        %d\n", r.Scenario, r.Hosts)
	fmt.Fprintf(&text, "Time         %.1f s, %.2f times the limit of %g s\n", r.WallSeconds, r.WallSeconds/r.LimitSeconds, r.LimitSeconds)
	fmt.Fprintf(&text, "Per host     %g writes, %g reads\n", r.WritesPerHost, r.ReadsPerHost)
	fmt.Fprintf(&text, "Hosts down   %d at most\n", r.MaxHostsDown)
	fmt.Fprintf(&text, "Idle writes  %g a minute\n", r.IdleWritesPerMinute)
	fmt.Fprintf(&text, "Manager      %.1f s of CPU, %.0f MiB at most\n", r.ManagerCPUSeconds, r.ManagerRSSMiB)
	if r.Together != nil {
		fmt.Fprintf(&text, "Together     %s\n", r.Together)
	}
	if r.OneByOne != nil {
		fmt.Fprintf(&text, "One by one   %s\n", r.OneByOne)
	}
	if rest := r.AtRest; rest != nil {
		fmt.Fprintf(&text, "Services     %.1f s\nAt rest      %s\n", rest.ServicesSeconds, rest.Before)
		fmt.Fprintf(&text, "Restart      at work after %.1f s; %d writes, %.1f s of CPU, %.0f MiB at most\n", rest.RestartSeconds, rest.RestartWrites, rest.RestartCPUSeconds, rest.RestartRSSMiB)
		fmt.Fprintf(&text, "After that   %s\n", rest.After)
	}
	if image := r.Image; image != nil {
		fmt.Fprintf(&text, "Image        %d MiB to %d BMCs at once; the manager grew by %.1f MiB from %.1f\n", image.SizeMiB, image.TransfersAtOnce, image.RSSGrowthMiB, image.RSSBeforeMiB)
	}
	if scan := r.Discovery; scan != nil {
		fmt.Fprintf(&text, "Scan         %d addresses, %d BMCs that hang, %d found\n", scan.Addresses, scan.Hanging, scan.Found)
	}
	if pods := r.Pods; pods != nil {
		fmt.Fprintf(&text, "Pods         %d, and %d on DPUs\nResting      %s\nDraining     %s\n", pods.Unrelated, pods.OnDPUs, pods.Resting, pods.Draining)
	}
	fmt.Fprintln(&text, "\nSeconds of CPU until convergence:")
	for _, name := range slices.Sorted(maps.Keys(r.CPUSecondsByProcess)) {
		fmt.Fprintf(&text, "%7.1f  %s\n", r.CPUSecondsByProcess[name], name)
	}
	for _, part := range []struct {
		title string
		tally bench.Tally
	}{{"Requests", r.Work}, {"Requests while idle", r.Idle}} {
		if len(part.tally.ByKind) > 0 {
			fmt.Fprintf(&text, "\n%s:\n", part.title)
		}
		for _, kind := range part.tally.Kinds() {
			fmt.Fprintf(&text, "%7d  %s\n", part.tally.ByKind[kind], kind)
		}
	}
	return text.String()
}
