package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/pitcrew/pitcrew/internal/lab"
)

// Downtime is what an upgrade cost the average host, by the ledger.
type Downtime struct {
	DrainsPerHost      float64 `json:"drainsPerHost"`
	RebootsPerHost     float64 `json:"rebootsPerHost"`
	DownSecondsPerHost float64 `json:"downSecondsPerHost"`
	// WallSeconds is for the whole fleet.
	WallSeconds float64 `json:"wallSeconds"`
}

func (d *Downtime) String() string {
	return fmt.Sprintf("drains %g, reboots %g and %.1f s down for each host; %.1f s in all", d.DrainsPerHost, d.RebootsPerHost, d.DownSecondsPerHost, d.WallSeconds)
}

func downtimeOf(ledger lab.Ledger, wallSeconds float64) *Downtime {
	var drains, reboots, down float64
	for _, host := range ledger.Hosts {
		drains, reboots, down = drains+float64(host.Drains), reboots+float64(host.Reboots), down+host.DownSeconds
	}
	hosts := float64(len(ledger.Hosts))
	return &Downtime{round(drains / hosts), round(reboots / hosts), round(down / hosts), round(wallSeconds)}
}

func oneStop() *Scenario {
	var before, upgrade lab.Ledger
	return &Scenario{
		Name: "one-stop", Summary: "upgrade DPU, NIC and GPU together, and in a second lab one by one",
		configure: func(o *lab.Options) {
			if tenth := o.Hosts / 10; tenth > lab.NICUpgradesAtOnce {
				o.MaxUnavailable = min(tenth, installsAtOnce)
			}
		},
		prepare: installAll,
		apply: func(ctx context.Context, r *run) (time.Duration, error) {
			before = r.lab.Ledger()
			return r.upgradeLimit(), r.lab.ApplyManifest(ctx, lab.UpgradeManifest)
		},
		check: func(_ context.Context, r *run) error {
			upgrade = r.lab.Ledger().Since(before)
			return errors.Join(upgrade.CheckOneStop(), r.lab.CheckUpgraded())
		},
		compare: func(ctx context.Context, r *run, result *Result) (err error) {
			result.Together = downtimeOf(upgrade, result.WallSeconds)
			if !r.TogetherOnly {
				result.OneByOne, err = oneByOne(ctx, r.Options)
			}
			return err
		},
	}
}

// installsAtOnce is the default of maxDPUParallelInstallations.
const installsAtOnce = 50

// upgradeLimit is the time for the smallest of the manifests' limits: a third of the cards, and the drivers' own.
func (r *run) upgradeLimit() time.Duration {
	cardsPerHost := len(r.lab.Hosts()[0].Cards)
	cards := (r.hosts*cardsPerHost*33 + 99) / 100
	return timeLimit(r.hosts, max(1, min(cards/cardsPerHost, cmp.Or(r.Lab.MaxUnavailable, lab.NICUpgradesAtOnce))), r.Lab.HardwareTime)
}

func installAll(ctx context.Context, r *run) error {
	if err := r.lab.Apply(ctx, r.lab.Manifests()); err != nil {
		return err
	}
	if err := awaitFleet(ctx, r); err != nil {
		return err
	}
	if err := errors.Join(r.lab.ApplyManifest(ctx, lab.NICManifest), r.lab.ApplyManifest(ctx, lab.GPUManifest)); err != nil {
		return err
	}
	return awaitFleet(ctx, r)
}

// oneByOne makes the three changes in a lab of its own, each once the last has converged.
func oneByOne(ctx context.Context, options Options) (*Downtime, error) {
	fmt.Fprintln(options.Progress, "Starting a second lab, for the same changes one by one.")
	options.Lab.Dir = filepath.Join(options.Lab.Dir, "one-by-one")
	l, err := lab.Start(ctx, options.Lab)
	if err != nil {
		return nil, err
	}
	defer l.Stop()
	r := &run{Options: options, lab: l, hosts: len(l.Hosts())}
	timeout := patience(r.hosts) + 3*r.upgradeLimit()
	if err := within(ctx, timeout, r, installAll); err != nil {
		return nil, errors.Join(err, l.ManagerCrash())
	}

	before, began := l.Ledger(), time.Now()
	for _, manifest := range []string{lab.DPUUpgradeManifest, lab.NICUpgradeManifest, lab.GPUUpgradeManifest} {
		fmt.Fprintf(options.Progress, "Applying %s.\n", manifest)
		if err := l.ApplyManifest(ctx, manifest); err != nil {
			return nil, err
		}
		if err := within(ctx, timeout, r, awaitFleet); err != nil {
			return nil, errors.Join(err, l.ManagerCrash())
		}
	}
	wall := time.Since(began)
	if err := errors.Join(l.Err(), l.ManagerCrash(), l.CheckUpgraded()); err != nil {
		return nil, err
	}
	return downtimeOf(l.Ledger().Since(before), wall.Seconds()), nil
}
