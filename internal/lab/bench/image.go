package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
)

// DefaultImageMiB is for Options.ImageMiB.
const DefaultImageMiB = 2048

const (
	maxImageMiB    = 4095
	largeImageFile = "large.bfb"
	// transferPerCard keeps the first transfer going until the last has begun. A real one takes minutes.
	transferPerCard = 500 * time.Millisecond
	// slowestCopy, in MiB a second, is for timeouts.
	slowestCopy = 100
)

var largeImage = bfb.Versions{DOCA: "3.3.0", BSP: "4.14.0.13878", UEFI: "4.14.0-8", ATF: "4.14.0-5"}

// Image is what a large image cost the manager in memory.
type Image struct {
	SizeMiB int `json:"sizeMiB"`
	// TransfersAtOnce is the most BMCs that were fetching it at one time.
	TransfersAtOnce int `json:"transfersAtOnce"`
	// RSSBeforeMiB is from before the manager downloaded it, and RSSGrowthMiB from there to its peak.
	RSSBeforeMiB float64 `json:"rssBeforeMiB"`
	RSSGrowthMiB float64 `json:"rssGrowthMiB"`
}

func imageScenario() *Scenario {
	var (
		found     Image
		manifests *lab.Manifests
		transfer  time.Duration
		atOnce    int
	)
	return &Scenario{
		Name: "image", Summary: "send one large image to many BMCs at once", Instant: true, calm: true,
		configure: func(o *lab.Options) {
			transfer = max(o.HardwareTime/5, time.Duration(min(o.Hosts*o.DPUsPerHost, 50))*transferPerCard)
			o.Card = func(_, _ int, c *bmc.Config) { c.TransferTime = transfer }
		},
		extraTime: func(r *run) time.Duration { return time.Duration(len(r.cards())*r.ImageMiB/slowestCopy) * time.Second },
		// All but the image and the DPUs is there beforehand.
		prepare: func(ctx context.Context, r *run) error {
			image, err := bfb.BuildLarge(largeImage, int64(r.ImageMiB)<<20)
			if err != nil {
				return err
			}
			manifests = r.lab.Manifests()
			manifests.BFB.Spec.URL = r.lab.Origin().PublishFrom(largeImageFile, image, largeImage.DOCA)
			site := *manifests
			site.BFB, site.DPUSet = nil, nil
			if err := r.lab.Apply(ctx, &site); err != nil {
				return err
			}
			return awaitFleet(ctx, r)
		},
		apply: func(ctx context.Context, r *run) (time.Duration, error) {
			limit := manifests.Config.Spec.ProvisioningController.MaxUnavailableDPUNodes
			if limit == nil {
				return 0, errors.New("maxUnavailableDPUNodes has no default")
			}
			atOnce = min(r.hosts, int(*limit))
			before, err := r.sampleManager()
			if err != nil {
				return 0, err
			}
			found = Image{SizeMiB: r.ImageMiB, RSSBeforeMiB: mebibytes(before.RSS)}
			return timeLimit(r.hosts, atOnce, transfer+r.Lab.HardwareTime*4/5), r.lab.Apply(ctx, &lab.Manifests{BFB: manifests.BFB, DPUSet: manifests.DPUSet})
		},
		converge: func(ctx context.Context, r *run) error {
			err := retry(ctx, 200*time.Millisecond, func() error {
				active, completed := transfers(r)
				if found.TransfersAtOnce = max(found.TransfersAtOnce, active); completed < len(r.cards()) {
					return fmt.Errorf("%d BMCs have the image, and %d are fetching it", completed, active)
				}
				return nil
			})
			if err != nil {
				return err
			}
			return awaitFleet(ctx, r)
		},
		check: func(_ context.Context, r *run) error {
			ledger := r.lab.Ledger()
			for _, host := range ledger.Hosts {
				if slices.ContainsFunc(host.Cards, func(c lab.CardRecord) bool { return !slices.Equal(c.Flashed, []bfb.Versions{largeImage}) }) {
					return fmt.Errorf("%s did not get the large image once: %+v", host.Name, host.Cards)
				}
			}
			return ledger.CheckOneStop()
		},
		extend: func(_ context.Context, _ *run, result *Result) error {
			found.RSSGrowthMiB = round(result.ManagerRSSMiB - found.RSSBeforeMiB)
			result.Image = &found
			if found.TransfersAtOnce < atOnce {
				return fmt.Errorf("only %d transfers ran at once, not %d", found.TransfersAtOnce, atOnce)
			}
			return nil
		},
		// The manager's copy is of no use even to someone who keeps the lab's files.
		tidy: func(r *run) { _ = os.RemoveAll(r.lab.Path(lab.StateDir, "manager")) },
	}
}

// transfers counts by what the BMCs say.
func transfers(r *run) (active, completed int) {
	for _, card := range r.cards() {
		stats := card.BMC.Stats()
		active += stats.InstallsStarted - stats.InstallsCompleted - stats.TransfersCut
		completed += stats.InstallsCompleted
	}
	return active, completed
}
