package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	listedHosts  = 32
	listedTrials = 16
)

// Report is how the fleet stands against one policy, before the decision's own grants.
type Report struct {
	// Status has neither a generation nor conditions.
	Status maintenancev1.MaintenancePolicyStatus
	// Reason and Message say why the policy admits no host until time passes or someone acts, if that is so.
	Reason  maintenancev1.WaitReason
	Message string
}

func (d *decider) report(p *Policy, waiting []*queue) Report {
	r := Report{Status: maintenancev1.MaintenancePolicyStatus{Failures: count32(d.failures)}}
	for _, verdict := range []Verdict{p.barrier(d.failures), d.reportCanaries(p, &r.Status), d.reportBudget(p, waiting, &r.Status), d.reportWindow(p, &r.Status)} {
		if r.Reason == "" {
			r.Reason, r.Message = verdict.Reason, verdict.Message
		}
	}
	return r
}

func (d *decider) reportWindow(p *Policy, status *maintenancev1.MaintenancePolicyStatus) Verdict {
	spans := spansOf(p.windows, d.Now)
	if len(spans) == 0 {
		return Verdict{}
	}
	next := spans[0]
	status.Window = &maintenancev1.WindowStatus{Open: !next.from.After(d.Now)}
	if !next.endless(d.Now) {
		status.Window.Closes = new(kube.Seconds(next.to))
	}
	if status.Window.Open {
		d.recheckAt(next.to)
		return Verdict{}
	}
	status.Window.Opens = new(kube.Seconds(next.from))
	d.recheckAt(next.from)
	return Verdict{Reason: maintenancev1.WaitWindow, Message: "no window is open"}
}

func (d *decider) reportCanaries(p *Policy, status *maintenancev1.MaintenancePolicyStatus) Verdict {
	var verdict Verdict
	for _, t := range slices.SortedFunc(maps.Values(d.trials), func(a, b *trial) int { return cmp.Compare(a.id.name, b.id.name) }) {
		if t.policy != p {
			continue
		}
		if len(t.failed) > 0 && verdict.Reason == "" {
			verdict = t.failure()
		}
		if len(status.Canaries) == listedTrials {
			continue
		}
		entry := maintenancev1.CanaryStatus{Requestor: t.requestor, Hosts: listed(t.hosts), Failed: listed(t.failed)}
		if !t.soakEnds.IsZero() {
			entry.SoakEnds = new(kube.Seconds(t.soakEnds))
		}
		status.Canaries = append(status.Canaries, entry)
	}
	return verdict
}

func listed(names []string) []string {
	return slices.Sorted(slices.Values(names))[:min(listedHosts, len(names))]
}

func (d *decider) reportBudget(p *Policy, waiting []*queue, status *maintenancev1.MaintenancePolicyStatus) Verdict {
	if !p.hasBudget() {
		return Verdict{}
	}
	sum := &maintenancev1.BudgetStatus{Hosts: count32(d.fleetSize(p))}
	status.Budget = sum
	byCause := map[maintenancev1.DownCause]*int32{
		maintenancev1.DownStopped: &sum.Stopped, maintenancev1.DownNotReady: &sum.NotReady, maintenancev1.DownCordoned: &sum.Cordoned,
	}
	var lasting []string
	for _, o := range d.outages {
		if !o.counts(p, d.Machines[o.host]) {
			sum.Excluded++
			continue
		}
		sum.Unavailable++
		*byCause[o.cause]++
		if sum.Down = append(sum.Down, maintenancev1.DownHost{Name: o.host, Cause: o.cause}); o.lasting {
			lasting = append(lasting, fmt.Sprintf("%s (%s)", o.host, o.cause))
		}
	}
	// Stopped is the last of the causes in the alphabet.
	slices.SortFunc(sum.Down, func(a, b maintenancev1.DownHost) int {
		return cmp.Or(cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Name, b.Name))
	})
	sum.Down = sum.Down[:min(listedHosts, len(sum.Down))]

	var verdict Verdict
	for i := range d.budgets {
		b, id := &d.budgets[i], poolID{downPool, d.budgets[i].Name}
		if b.policy != p {
			continue
		}
		used := len(d.lasting.pools[id].units)
		if b.key == "" {
			if sum.MaxUnavailable = &b.Max; used >= int(b.Max) {
				verdict = Verdict{Reason: maintenancev1.WaitBudget, Message: fmt.Sprintf("%d hosts are down and stay so, of %d allowed", used, b.Max)}
			}
			continue
		}
		sum.Topology = append(sum.Topology, maintenancev1.TopologyStatus{Key: b.key, Domains: listed(slices.Collect(maps.Keys(d.taken.pools[id].units)))})
		if used > int(b.Max) || (used == int(b.Max) && d.allOutside(b, d.lasting.pools[id], waiting)) {
			verdict = Verdict{Reason: maintenancev1.WaitTopology, Message: fmt.Sprintf("%d values of %s have a host that stays down, of %d allowed", used, b.key, b.Max)}
		}
	}
	if verdict.Reason != "" && len(lasting) > 0 {
		verdict.Message += ": " + kube.Some(lasting) + ". Bring them back, or add them to spec.exclude"
	}
	return verdict
}

// allOutside reports whether some hosts are ready to stop, and none of them is in a domain that stays open.
func (d *decider) allOutside(b *budget, open pool, waiting []*queue) bool {
	found := false
	for _, q := range waiting {
		if len(q.ready) == 0 || q.Obstacle != "" {
			continue
		}
		if open.units[b.member(q.Name, d.Machines[q.Name])] > 0 {
			return false
		}
		found = true
	}
	return found
}
