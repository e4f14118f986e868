package lab

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Since returns what has happened after an earlier ledger of the same lab. The maxima stay those of the whole run.
func (l Ledger) Since(earlier Ledger) Ledger {
	l.Hosts = slices.Clone(l.Hosts)
	for i := range earlier.Hosts {
		now, then := &l.Hosts[i], &earlier.Hosts[i]
		now.Drains, now.Reboots, now.Flashes = now.Drains-then.Drains, now.Reboots-then.Reboots, now.Flashes-then.Flashes
		now.ColdReboots, now.FlashesBegun, now.CutFlashes = now.ColdReboots-then.ColdReboots, now.FlashesBegun-then.FlashesBegun, now.CutFlashes-then.CutFlashes
		now.Evictions, now.DownSeconds = now.Evictions-then.Evictions, now.DownSeconds-then.DownSeconds
		now.Cards = slices.Clone(now.Cards)
		for j := range then.Cards {
			now.Cards[j].Flashed = now.Cards[j].Flashed[len(then.Cards[j].Flashed):]
		}
	}
	return l
}

// CheckUpgraded returns an error unless every host really runs all that upgrade.yaml asks for.
func (l *Lab) CheckUpgraded() error {
	var problems []error
	for i, record := range l.Ledger().Hosts {
		if image := l.KMM().Host(record.Name).Image; !strings.HasSuffix(image, "-"+NewerGPUDriver) {
			problems = append(problems, fmt.Errorf("%s has the GPU driver %q", record.Name, image))
		}
		if record.NICDriver != NewerNICDriver {
			problems = append(problems, fmt.Errorf("%s has the NIC driver %q", record.Name, record.NICDriver))
		}
		for _, card := range l.hosts[i].Cards {
			if versions := card.Arm.Versions(); versions != l.images[1].Versions {
				problems = append(problems, fmt.Errorf("card %s of %s has DOCA %q", card.Serial, record.Name, versions.DOCA))
			}
		}
	}
	const listed = 5
	return errors.Join(problems[:min(listed, len(problems))]...)
}
