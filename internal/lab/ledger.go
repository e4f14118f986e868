package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// Ledger is what happened to the hosts, whatever the controllers claim.
// A host is down while it is drained or unreachable, and a rack while any of its hosts is.
type Ledger struct {
	Hosts        []HostRecord `json:"hosts"`
	MaxHostsDown int          `json:"maxHostsDown"`
	MaxRacksDown int          `json:"maxRacksDown"`
}

// HostRecord is what happened to one host.
type HostRecord struct {
	Name string `json:"name"`
	Rack string `json:"rack"`
	// Drains counts the episodes in which the Node was cordoned, or had a NoSchedule or NoExecute taint.
	Drains int `json:"drains"`
	// Reboots counts those that began.
	Reboots int `json:"reboots"`
	// Flashes counts those that completed, on all the host's cards.
	Flashes     int     `json:"flashes"`
	DownSeconds float64 `json:"downSeconds"`

	// ColdReboots counts the power cycles among Reboots.
	ColdReboots int `json:"-"`
	// FlashesBegun counts transfers that wiped a card.
	FlashesBegun int `json:"-"`
	// CutFlashes counts those that a reset ended, or that another flash followed before they completed.
	CutFlashes int `json:"-"`
	// Evictions counts the pods that left through the eviction API.
	Evictions int `json:"-"`
	// NICDriver is the version that is loaded now, if one is.
	NICDriver string `json:"-"`
	// NICUnloads counts the driver pods that were stopped, and NICUnloadsInUse those of them that a running pod still needed.
	NICUnloads      int `json:"-"`
	NICUnloadsInUse int `json:"-"`
	// Drained and Unreachable are the state now.
	Drained     bool         `json:"-"`
	Unreachable bool         `json:"-"`
	Cards       []CardRecord `json:"-"`
}

// CardRecord is what happened to one card.
type CardRecord struct {
	Serial string
	// Flashed has the image of each completed flash, oldest first.
	Flashed []bfb.Versions
	// Flashing is whether the last flash has neither completed nor been cut.
	Flashing bool
}

// CheckOneStop returns an error unless each host was drained once and rebooted
// once, and each card was flashed once and never cut short.
func (l Ledger) CheckOneStop() error {
	const listed = 5
	var problems []error
	for _, host := range l.Hosts {
		once := host.Drains == 1 && host.Reboots == 1 && host.CutFlashes == 0
		var flashes []int
		for _, card := range host.Cards {
			flashes = append(flashes, len(card.Flashed))
			once = once && len(card.Flashed) == 1 && !card.Flashing
		}
		if !once {
			problems = append(problems, fmt.Errorf("%s: drains %d, reboots %d, flashes begun %d, completed by card %v",
				host.Name, host.Drains, host.Reboots, host.FlashesBegun, flashes))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("%d of %d hosts did not have one drain, one reboot and one flash for each card:\n%w",
		len(problems), len(l.Hosts), errors.Join(problems[:min(listed, len(problems))]...))
}

// SavedLedger returns the JSON fields of the ledger that a lab left in dir.
func SavedLedger(dir string) (Ledger, error) {
	var ledger Ledger
	data, err := os.ReadFile(filepath.Join(dir, ledgerFile))
	if err == nil {
		err = json.Unmarshal(data, &ledger)
	}
	if err != nil {
		return Ledger{}, fmt.Errorf("reading the ledger of the lab in %s: %w", dir, err)
	}
	return ledger, nil
}

// startSavingLedger keeps the file at most a second old, in case the lab is killed.
func (l *Lab) startSavingLedger() {
	var saved []byte
	save := func() {
		data, err := json.Marshal(l.Ledger())
		if err == nil && !bytes.Equal(data, saved) {
			next := l.Path(StateDir, ledgerFile)
			if err = os.WriteFile(next, data, 0o600); err == nil {
				err = os.Rename(next, l.Path(ledgerFile))
			}
		}
		if err != nil {
			l.log.Error(err, "Saving the ledger")
			return
		}
		saved = data
	}
	save()
	l.onStop(save)
	l.tasks.run(func(ctx context.Context) {
		for kube.Sleep(ctx, time.Second, nil) {
			save()
		}
	})
}
