package cli

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/chaos"
)

func newLabChaosCommand() *cobra.Command {
	var (
		seed   uint64
		hosts  int
		keep   bool
		output labOutput
	)
	cmd := &cobra.Command{
		Use:   "chaos",
		Short: "Upgrade a lab's fleet under random faults and edits, and judge it by the ledger",
		Long: "Upgrade the DPU image and both drivers together, while managers, agents, API servers and\n" +
			"etcd are killed, BMCs fail and specs are edited. The seed decides which, and when.\n\n" +
			"It exits 1 if a limit was exceeded, a host had a needless drain, flash or reboot, a flash\n" +
			"was cut, or the fleet did not end in service on the wanted versions. The lab's\n" +
			"directory is then kept.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("seed") {
				seed = uint64(rand.Uint32())
			}
			if hosts < 1 || hosts > chaos.MaxHosts {
				return fmt.Errorf("--hosts must be 1 to %d, not %d", chaos.MaxHosts, hosts)
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			dir, err := os.MkdirTemp("", fmt.Sprintf("pitcrew-chaos-%d-", seed))
			if err != nil {
				return err
			}
			result := chaos.Run(cmd.Context(), chaos.NewPlan(seed, hosts), chaos.Options{Dir: dir, ManagerBinary: self, Progress: cmd.ErrOrStderr()})
			if result.Passed && !keep {
				err = os.RemoveAll(dir)
			} else {
				result.Dir = dir
			}
			if !result.Passed {
				err = fmt.Errorf("seed %d failed; to repeat it: pitcrew lab chaos --seed %[1]d --hosts %d", seed, hosts)
			}
			return errors.Join(printAs(output, cmd.OutOrStdout(), result, chaosReport), err)
		},
	}
	cmd.Flags().Uint64Var(&seed, "seed", 0, "picks the fleet, the faults and the edits (default: a random one)")
	cmd.Flags().IntVar(&hosts, "hosts", chaos.DefaultHosts, "number of hosts")
	cmd.Flags().BoolVar(&keep, "keep", false, "keep the lab's directory even if the seed passes")
	output.addTo(cmd)
	return cmd
}

func chaosReport(r chaos.Result) string {
	var text strings.Builder
	var total lab.HostRecord
	for _, host := range r.Ledger.Hosts {
		total.Drains, total.Reboots, total.Flashes = total.Drains+host.Drains, total.Reboots+host.Reboots, total.Flashes+host.Flashes
	}
	verdict := "FAILED"
	if r.Passed {
		verdict = "passed"
	}
	fmt.Fprintf(&text, "Seed %d %s in %.0f s. Strikes %d of %d, drains %d, reboots %d, flashes %d, most hosts down %d.\n",
		r.Seed, verdict, r.WallSeconds, r.Landed, len(r.Strikes), total.Drains, total.Reboots, total.Flashes, r.Ledger.MaxHostsDown)
	for _, violation := range r.Violations {
		fmt.Fprintf(&text, "  %s\n", violation)
	}
	if r.Error != "" {
		fmt.Fprintf(&text, "  %s\n", strings.ReplaceAll(r.Error, "\n", "\n  "))
	}
	if r.Dir != "" {
		fmt.Fprintln(&text, "The lab's files are in", r.Dir)
	}
	return text.String()
}
