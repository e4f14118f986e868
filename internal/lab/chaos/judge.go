package chaos

import (
	"fmt"
	"slices"
	"time"

	"github.com/pitcrew/pitcrew/internal/lab"
)

// Rule is something that a run must keep to.
type Rule string

// The rules.
const (
	OverBudget     Rule = "over-budget"
	NeedlessDrain  Rule = "needless-drain"
	NeedlessReboot Rule = "needless-reboot"
	NeedlessFlash  Rule = "needless-flash"
	CutFlash       Rule = "cut-flash"
	Undrained      Rule = "undrained"
	LeftCordoned   Rule = "left-cordoned"
	NotConverged   Rule = "not-converged"
	// Incomplete means that the ledger may have missed something.
	Incomplete Rule = "incomplete"
)

// Violation is one breach of a rule.
type Violation struct {
	Rule    Rule   `json:"rule"`
	Host    string `json:"host,omitempty"`
	Message string `json:"message"`
}

func (v Violation) String() string {
	if v.Host == "" {
		return fmt.Sprintf("%s: %s", v.Rule, v.Message)
	}
	return fmt.Sprintf("%s: %s %s", v.Rule, v.Host, v.Message)
}

// Blow is a strike as it fell.
type Blow struct {
	Strike
	Host string
	// Began is before it had any effect. Ended is when a fault was over, or when an
	// edit had reached every host that was still in service. It is zero if that never was.
	Began, Ended time.Time
}

// HostState is what a simulated host really has.
type HostState struct {
	Name                 string
	Drained, Unreachable bool
	NICDriver, GPUDriver string
	// DOCA has an entry for each card.
	DOCA []string
}

// Evidence is all that the judge sees. It begins with every host in service on the old versions.
type Evidence struct {
	Limit   int
	Journal []lab.Event
	Blows   []Blow
	// Hosts are as they were at the end.
	Hosts []HostState
}

// Judge returns every breach of the rules.
func Judge(e Evidence) []Violation {
	violations := e.judgeBudget()
	byHost := map[string][]lab.Event{}
	for _, event := range e.Journal {
		byHost[event.Host] = append(byHost[event.Host], event)
	}
	if len(only(byHost[""], lab.HistoryLost)) > 0 {
		violations = append(violations, Violation{Rule: Incomplete, Message: "the watch on Nodes lost part of their history"})
	}
	for _, host := range e.Hosts {
		t := &trial{Evidence: e, host: host, events: byHost[host.Name], managerEnds: only(byHost[""], lab.ManagerEnded)}
		t.judgeWork()
		t.judgeHarm()
		violations = append(violations, t.violations...)
	}
	return append(violations, e.judgeEnd()...)
}

func only(events []lab.Event, kind lab.EventKind) []lab.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e lab.Event) bool { return e.Kind != kind })
}

// judgeBudget looks at each host as it goes down. A lower limit ends no stop that is under way.
func (e Evidence) judgeBudget() (violations []Violation) {
	// causes has, for each host that is down, whether it is drained, unreachable or both.
	causes := map[string]int{}
	for _, event := range e.Journal {
		switch event.Kind {
		case lab.Drained, lab.Unreachable:
			causes[event.Host]++
			if limit := e.limitAt(event.At); causes[event.Host] == 1 && len(causes) > limit {
				violations = append(violations, Violation{OverBudget, event.Host, fmt.Sprintf("made it %d hosts down, with a limit of %d", len(causes), limit)})
			}
		case lab.Released, lab.Reachable:
			if causes[event.Host]--; causes[event.Host] == 0 {
				delete(causes, event.Host)
			}
		default:
		}
	}
	return violations
}

// limitAt returns the limit in force, or the higher of two while an edit is on its way.
func (e Evidence) limitAt(at time.Time) int {
	edit := e.find(SetLimit)
	switch {
	case edit == nil || at.Before(edit.Began):
		return e.Limit
	case edit.pendingAt(at):
		return max(e.Limit, edit.Limit)
	}
	return edit.Limit
}

func (b *Blow) pendingAt(at time.Time) bool { return b.Ended.IsZero() || !at.After(b.Ended) }

// find returns the blow with one of the actions. A plan has at most one edit of its limit, and one of a version.
func (e Evidence) find(actions ...Action) *Blow {
	if i := slices.IndexFunc(e.Blows, func(b Blow) bool { return slices.Contains(actions, b.Action) }); i >= 0 {
		return &e.Blows[i]
	}
	return nil
}

// wanted returns the version of a part that was last asked for.
func (e Evidence) wanted(part Part) string {
	if edit := e.find(Revert, Advance); edit != nil && edit.Part == part {
		return edit.version()
	}
	return versionsOf[part].upgraded
}

// judgeEnd needs no journal.
func (e Evidence) judgeEnd() (violations []Violation) {
	for _, host := range e.Hosts {
		if host.Drained {
			violations = append(violations, Violation{LeftCordoned, host.Name, "is still cordoned or tainted"})
		}
		if host.Unreachable {
			violations = append(violations, Violation{NotConverged, host.Name, "is still unreachable"})
		}
		has := map[Part][]string{DPU: host.DOCA, NIC: {host.NICDriver}, GPU: {host.GPUDriver}}
		for _, part := range parts {
			if wanted := e.wanted(part); slices.ContainsFunc(has[part], func(version string) bool { return version != wanted }) {
				violations = append(violations, Violation{NotConverged, host.Name, fmt.Sprintf("has the %s version %q, not %q", part, has[part], wanted)})
			}
		}
	}
	return violations
}

// trial judges one host's events.
type trial struct {
	Evidence
	host                HostState
	events, managerEnds []lab.Event
	violations          []Violation
}

func (t *trial) breach(rule Rule, format string, args ...any) {
	t.violations = append(t.violations, Violation{rule, t.host.Name, fmt.Sprintf(format, args...)})
}

// installs has the event by which a host gets a version of each part.
var installs = map[Part]lab.EventKind{DPU: lab.Flashed, NIC: lab.NICLoaded, GPU: lab.GPULoaded}

// lacked reports whether, at any moment within a time, the host was without the version of a part that is wanted in the end.
func (t *trial) lacked(part Part, from, to time.Time) bool {
	has := []string{versionsOf[part].old}
	if part == DPU {
		has = slices.Repeat(has, len(t.host.DOCA))
	}
	lacks := func() bool {
		return slices.ContainsFunc(has, func(version string) bool { return version != t.wanted(part) })
	}
	for _, event := range only(t.events, installs[part]) {
		if event.At.After(to) || (event.At.After(from) && lacks()) {
			break
		}
		has[event.Card] = event.Version
	}
	return lacks()
}

// judgeWork allows one stop. An edit of a version that came too late for it allows that part's
// work once more, if the first drain or reboot did leave the host without that version.
func (t *trial) judgeWork() {
	drains, reboots := only(t.events, lab.Drained), only(t.events, lab.RebootBegun)
	edit := t.find(Revert, Advance)
	late := edit != nil && len(drains) > 0 && edit.pendingAt(drains[0].At)
	mostDrains, mostReboots := 1, 1
	if late && len(drains) > 1 && t.lacked(edit.Part, drains[1].At, drains[1].At) {
		mostDrains++
	}
	// A NIC driver is swapped without a reboot.
	if late && edit.Part != NIC && len(reboots) > 1 && t.lacked(edit.Part, reboots[0].At, reboots[1].At) {
		mostReboots++
	}
	if len(drains) > mostDrains {
		t.breach(NeedlessDrain, "was drained %d times, where %d would do", len(drains), mostDrains)
	}
	if len(reboots) > mostReboots {
		t.breach(NeedlessReboot, "was rebooted %d times, where %d would do", len(reboots), mostReboots)
	}

	// A card may have each of these once, in this order.
	allowed := []string{t.wanted(DPU)}
	switch {
	case edit == nil || edit.Part != DPU:
	case late:
		allowed = []string{versionsOf[DPU].upgraded, edit.version()}
	case edit.Action == Revert:
		allowed = nil
	}
	for card := range t.host.DOCA {
		var flashed []string
		for _, event := range only(t.events, lab.Flashed) {
			if event.Card == card {
				flashed = append(flashed, event.Version)
			}
		}
		if !isSubsequence(flashed, allowed) {
			t.breach(NeedlessFlash, "had card %d flashed with %v, where %v would do", card+1, flashed, allowed)
		}
	}
}

func isSubsequence(some, all []string) bool {
	for _, item := range some {
		i := slices.Index(all, item)
		if i < 0 {
			return false
		}
		all = all[i+1:]
	}
	return true
}

// judgeHarm looks for a flash that was spoiled, and for work on a host that was in service.
func (t *trial) judgeHarm() {
	var drainedAt time.Time
	var needsEmpty bool
	flashing, broken := map[int]bool{}, map[int]int{}
	drivers := map[lab.EventKind]string{lab.NICLoaded: versionsOf[NIC].old, lab.GPULoaded: versionsOf[GPU].old}
	for _, event := range t.events {
		disrupts := event.Kind == lab.FlashBegun || event.Kind == lab.RebootBegun
		if last, isDriver := drivers[event.Kind]; isDriver {
			disrupts, drivers[event.Kind] = event.Version != last, event.Version
		}
		// A stop for the GPU driver alone evicts only the GPU's users, and the workload is none.
		needsEmpty = needsEmpty || (disrupts && (event.Kind == lab.FlashBegun || event.Kind == lab.NICLoaded))
		switch {
		case disrupts && drainedAt.IsZero():
			t.breach(Undrained, "was in service at %s", event.Kind)
		case disrupts && needsEmpty && event.Occupied:
			t.breach(Undrained, "still ran its workload at %s", event.Kind)
		}
		switch event.Kind {
		case lab.Drained:
			drainedAt, broken = event.At, map[int]int{}
		case lab.Released:
			drainedAt, needsEmpty = time.Time{}, false
		case lab.FlashBegun:
			if flashing[event.Card] {
				if broken[event.Card]++; broken[event.Card] > t.feedersLost(drainedAt, event.At) {
					t.breach(CutFlash, "had a transfer to card %d break off, though nothing had struck its source", event.Card+1)
				}
			}
			flashing[event.Card] = true
		case lab.Flashed:
			delete(flashing, event.Card)
		case lab.FlashCut:
			delete(flashing, event.Card)
			t.breach(CutFlash, "had card %d reset or wiped while it was being flashed", event.Card+1)
		case lab.RebootBegun:
			if len(flashing) > 0 {
				t.breach(CutFlash, "was rebooted before a flash had completed")
			}
		default:
		}
	}
}

// feedersLost counts the deaths, within a time, of what carries an image to the host's cards. Each may break one transfer.
func (t *trial) feedersLost(from, to time.Time) int {
	count := 0
	for _, end := range t.managerEnds {
		if !end.At.Before(from) && !end.At.After(to) {
			count++
		}
	}
	for _, blow := range t.Blows {
		if slices.Contains(feederFaults, blow.Action) && blow.Host == t.host.Name && blow.pendingAt(from) && !blow.Began.After(to) {
			count++
		}
	}
	return count
}
