package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/pitcrew/pitcrew/internal/lab"
)

var nicUpgrade = Scenario{
	Name: "nic-upgrade", Summary: "move every host to a newer NIC driver, ten at once", Instant: true,
	prepare: func(ctx context.Context, r *run) error {
		if err := r.lab.ApplyManifest(ctx, lab.NICManifest); err != nil {
			return err
		}
		return awaitFleet(ctx, r)
	},
	apply: func(ctx context.Context, r *run) (time.Duration, error) {
		return timeLimit(r.hosts, lab.NICUpgradesAtOnce, lab.NICLoadTime(r.Lab.HardwareTime)), r.lab.ApplyManifest(ctx, lab.NICUpgradeManifest)
	},
	check: func(_ context.Context, r *run) error {
		ledger := r.lab.Ledger()
		if ledger.MaxHostsDown > lab.NICUpgradesAtOnce {
			return fmt.Errorf("%d hosts were down at once, and the limit is %d", ledger.MaxHostsDown, lab.NICUpgradesAtOnce)
		}
		for _, host := range ledger.Hosts {
			if host.NICDriver != lab.NewerNICDriver || host.Drains != 1 || host.Evictions != 1 || host.NICUnloads != 1 || host.NICUnloadsInUse+host.Reboots > 0 || host.Drained {
				return fmt.Errorf("%s did not get driver %s by one drain and one safe unload: %+v", host.Name, lab.NewerNICDriver, host)
			}
		}
		return nil
	},
}
