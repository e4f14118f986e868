package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// A rollout of one host at a time takes as many decisions as there are hosts. If each
// looked at them all, a plan would take quadratic time. So hosts that no rule tells apart stand
// in a line, and a decision sees only its head: while one of them is refused, so are those behind.

// line is parties that are alike, in the order of their admission. A party is the hosts that share jobs, or one host.
type line struct {
	// waiting have not been touched, and a decision sees the first shown of them.
	waiting [][]*host
	shown   int
	// begun has the hosts of the other parties that are not done, and done the first few that are, as canaries.
	begun, done []*host
}

// regroupAfter is how many hosts are admitted before the lines are formed anew. What is left of parties is often alike again.
const regroupAfter = 24

// lineUp sorts the hosts into lines.
func (s *simulation) lineUp() {
	for _, l := range s.lines {
		s.prune(l)
		s.settled = append(s.settled, l.done...)
	}
	s.lines, s.admitted = nil, 0
	byKind := map[string]*line{}
	for _, party := range s.parties() {
		var kind strings.Builder
		for _, h := range party {
			kind.WriteString(s.likeness(h, party) + "\n")
		}
		l := byKind[kind.String()]
		if l == nil {
			l = &line{shown: 2}
			byKind[kind.String()], s.lines = l, append(s.lines, l)
		}
		l.waiting = append(l.waiting, party)
	}
}

// parties returns the hosts that have something pending, oldest request first.
func (s *simulation) parties() [][]*host {
	var pending []*host
	byJob := map[string][]*host{}
	for _, h := range s.hosts {
		if h.touched = false; h.Settled() {
			continue
		}
		pending = append(pending, h)
		for _, job := range s.Work[h.Name] {
			byJob[job] = append(byJob[job], h)
		}
	}
	inOrder := func(a, b *host) int { return cmp.Or(a.oldest().Compare(b.oldest()), cmp.Compare(a.Name, b.Name)) }
	slices.SortFunc(pending, inOrder)
	var parties [][]*host
	placed := map[*host]bool{}
	for _, first := range pending {
		if placed[first] {
			continue
		}
		party := []*host{first}
		placed[first] = true
		for i := 0; i < len(party); i++ {
			for _, job := range s.Work[party[i].Name] {
				for _, other := range byJob[job] {
					if !placed[other] {
						placed[other], party = true, append(party, other)
					}
				}
				delete(byJob, job)
			}
		}
		slices.SortFunc(party, inOrder)
		parties = append(parties, party)
	}
	return parties
}

func (h *host) oldest() (oldest time.Time) {
	for _, answer := range h.Status.Changes {
		if oldest.IsZero() || answer.Registered.Time.Before(oldest) {
			oldest = answer.Registered.Time
		}
	}
	return oldest
}

// likeness is the same for two hosts only if a decision would treat them the same.
func (s *simulation) likeness(h *host, party []*host) string {
	machine, known := s.Machines[h.Name]
	jobs, busy := s.Work[h.Name]
	// These bear on the other hosts even while they wait.
	alone := s.exhaustive || h.Status.Stop != nil || len(h.Spec.Skip) > 0 || len(jobs) > 1 || (!known && slices.ContainsFunc(s.Rules.Policies, hasPercentage))
	var b strings.Builder
	for i := range h.Spec.Changes {
		c := &h.Spec.Changes[i]
		if c.State == maintenancev1.ChangeConfirmed {
			continue
		}
		alone = alone || slices.ContainsFunc(c.Limits, func(l maintenancev1.Limit) bool { return l.Unavailable })
		fmt.Fprintln(&b, c.Requestor, c.Revision, c.Stage, c.State, c.Limits, c.Slot, c.ExpectSiblings, c.Effects.Immediate)
	}
	if alone {
		return party[0].Name
	}
	fmt.Fprint(&b, busy, len(jobs), h.Critical, h.Obstacle != "", h.oldest().Truncate(time.Minute), s.Rules.Traits(h.Name, machine))
	return b.String()
}

func hasPercentage(p schedule.Policy) bool {
	return p.MaxUnavailable != nil && p.MaxUnavailable.StrVal != ""
}

// decide returns a decision that holds for the whole fleet, and the pending hosts that it saw, each with the number that it stands for.
func (s *simulation) decide() (schedule.Decision, map[*host]int) {
	if s.admitted >= regroupAfter {
		s.lineUp()
	}
	for {
		seen := map[*host]int{}
		s.Hosts = s.Hosts[:0]
		for _, h := range s.settled {
			s.Hosts = append(s.Hosts, h.Host)
		}
		for _, l := range s.lines {
			s.show(l, seen)
		}
		decision, enough := schedule.Decide(s.Snapshot), true
		for _, l := range s.lines {
			if l.shown < len(l.waiting) && slices.ContainsFunc(l.waiting[l.shown-1], func(h *host) bool { return decision.Verdicts[h.Name].Grant != nil }) {
				l.shown, enough = 2*l.shown, false
			}
		}
		if enough {
			return decision, seen
		}
	}
}

// prune moves a line on past the parties that have begun, and the hosts that are done.
func (s *simulation) prune(l *line) {
	shown := min(l.shown, len(l.waiting))
	untouched := slices.DeleteFunc(slices.Clone(l.waiting[:shown]), func(party []*host) bool {
		touched := slices.ContainsFunc(party, func(h *host) bool { return h.touched })
		if touched {
			l.begun = append(l.begun, party...)
		}
		return touched
	})
	l.waiting = l.waiting[shown-len(untouched):]
	copy(l.waiting, untouched)
	l.begun = slices.DeleteFunc(l.begun, func(h *host) bool {
		if h.Settled() && len(l.done) < s.canaries {
			l.done = append(l.done, h)
		}
		return h.Settled()
	})
}

func (s *simulation) show(l *line, seen map[*host]int) {
	s.prune(l)
	for _, h := range l.done {
		s.Hosts = append(s.Hosts, h.Host)
	}
	for _, h := range l.begun {
		s.Hosts, seen[h] = append(s.Hosts, h.Host), 1
	}
	for i, party := range l.waiting[:min(l.shown, len(l.waiting))] {
		for _, h := range party {
			if s.Hosts, seen[h] = append(s.Hosts, h.Host), 1; i == l.shown-1 {
				seen[h] = len(l.waiting) - i
			}
		}
	}
}
