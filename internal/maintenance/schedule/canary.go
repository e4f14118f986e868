package schedule

import (
	"fmt"
	"slices"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// Nothing is stored about canaries: the hosts' histories say whether a change has been proven.

// proof is a host that was last stopped for a change with success.
type proof struct {
	host           Host
	revision       string
	started, ended time.Time
}

// proofs are one requestor's.
type proofs struct {
	newestFirst []proof
	byRevision  map[string][]proof
}

// NeedsNoNode reports whether a change may have been made on a host that has neither a Node nor a DPUNode.
// After any other, such a host has left the fleet.
func NeedsNoNode(past maintenancev1.PastChange) bool {
	return past.Stage == maintenancev1.StagePlaybook
}

func (d *decider) readProofs() {
	d.proofs = map[maintenancev1.Requestor]*proofs{}
	for _, host := range d.Hosts {
		_, exists := d.Machines[host.Name]
		var seen []string
		for i := len(host.Status.History) - 1; i >= 0; i-- {
			stop := &host.Status.History[i]
			for _, past := range stop.Changes {
				if !past.Confirmed || past.Requestor == nil || slices.Contains(seen, past.Name) {
					continue
				}
				seen = append(seen, past.Name)
				current := host.Change(past.Name)
				stands := (current == nil && (exists || NeedsNoNode(past))) || (current != nil && current.Revision == past.Revision)
				if stop.Outcome != maintenancev1.OutcomeSucceeded || !stands || host.Skips(past.Name, past.Revision) {
					continue
				}
				all := d.proofs[*past.Requestor]
				if all == nil {
					all = &proofs{byRevision: map[string][]proof{}}
					d.proofs[*past.Requestor] = all
				}
				p := proof{host, past.Revision, stop.Started.Time, stop.Ended.Time}
				all.newestFirst, all.byRevision[p.revision] = append(all.newestFirst, p), append(all.byRevision[p.revision], p)
			}
		}
	}
	for _, all := range d.proofs {
		slices.SortFunc(all.newestFirst, func(a, b proof) int { return b.started.Compare(a.started) })
	}
}

// standing is how the canaries that have returned speak for a change.
type standing struct {
	passed              int
	returned, unhealthy []string
	soakEnds            time.Time
}

// standingOf goes by the hosts that have the same revision. Since a requestor's revisions
// may differ from host to host, it also takes those that stopped after the change was registered.
func (d *decider) standingOf(p *Policy, change queued) (s standing, proven bool) {
	if d.proofs == nil {
		d.readProofs()
	}
	all := d.proofs[change.Requestor]
	if all == nil {
		return s, false
	}
	var recheck time.Time
	weigh := func(e proof) (enough bool) {
		if slices.Contains(s.returned, e.host.Name) {
			return false
		}
		s.returned = append(s.returned, e.host.Name)
		since, healthy := d.Machines[e.host.Name].healthySince(p.HealthGate)
		if e.host.Status.Stop != nil {
			since, healthy = time.Time{}, true // It is down for another change.
		}
		soaked := later(since, e.ended).Add(p.soak())
		if p.soak() > 0 {
			soaked = soaked.Add(time.Second) // Those times are stored in whole seconds.
		}
		switch {
		case !healthy:
			s.unhealthy = append(s.unhealthy, e.host.Name)
		case p.soak() > 0 && soaked.After(d.Now):
			s.soakEnds, recheck = later(s.soakEnds, soaked), sooner(recheck, soaked)
		default:
			s.passed++
		}
		return s.passed >= int(p.Canary.Count)
	}
	if slices.ContainsFunc(all.byRevision[change.Revision], weigh) {
		return s, true
	}
	for _, e := range all.newestFirst {
		if e.started.Before(change.registered.Truncate(time.Second)) {
			break
		}
		if weigh(e) {
			return s, true
		}
	}
	d.recheckAt(recheck)
	return s, false
}

// trial is one policy's test of one requestor's changes.
type trial struct {
	policy    *Policy
	requestor maintenancev1.Requestor
	id        poolID
	// hosts are the canaries so far, failed those that have failed, and preferred the waiting hosts that should be next.
	hosts, failed, preferred []string
	soakEnds                 time.Time
	waiting                  string
}

type trialKey struct {
	policy    *Policy
	requestor maintenancev1.Requestor
}

// trialsOf returns the trials that some changes have yet to pass.
func (d *decider) trialsOf(changes []queued) []*trial {
	var open []*trial
	for i := range d.Rules.Policies {
		p := &d.Rules.Policies[i]
		if p.Canary == nil {
			continue
		}
		for _, change := range changes {
			s, proven := d.standingOf(p, change)
			if proven {
				continue
			}
			t := d.trial(p, change.Requestor)
			for _, host := range s.returned {
				d.addCanary(t, host, slices.Contains(s.unhealthy, host))
			}
			if t.soakEnds = later(t.soakEnds, s.soakEnds); !slices.Contains(open, t) {
				open = append(open, t)
			}
		}
	}
	return open
}

func (d *decider) trial(p *Policy, requestor maintenancev1.Requestor) *trial {
	key := trialKey{p, requestor}
	if d.trials[key] == nil {
		d.trials[key] = &trial{
			policy: p, requestor: requestor, id: poolID{canaryPool, p.Name + " " + requestor.String()},
			waiting: fmt.Sprintf("%s spec.canary: the change of %s goes to its canaries first", p, requestor),
		}
	}
	return d.trials[key]
}

func (d *decider) addCanary(t *trial, host string, failed bool) {
	if !slices.Contains(t.hosts, host) {
		t.hosts = append(t.hosts, host)
		// A canary's place is not freed for another: the trial ends instead.
		d.taken.add(t.id, host)
		d.lasting.add(t.id, host)
	}
	if failed && !slices.Contains(t.failed, host) {
		t.failed = append(t.failed, host)
	}
}

// countCanaries notes the trials that a host is part of, and those that its ready changes wait for.
func (d *decider) countCanaries(q *queue) {
	if !d.Rules.HasCanaries() || q.SetAside() {
		return
	}
	if stop := q.Status.Stop; stop != nil {
		for _, t := range d.trialsOf(q.inStop()) {
			d.addCanary(t, q.Name, q.failed())
		}
	}
	q.trials = d.trialsOf(slices.DeleteFunc(slices.Clone(q.changes), func(c queued) bool { return !Ready(c.Change) }))
}

// notePreferred keeps the canaries' places for a host that the policy prefers.
func (d *decider) notePreferred(q *queue) {
	for _, t := range q.trials {
		if t.policy.canaries.has(q.Name, d.Machines[q.Name]) {
			t.preferred, q.preferred = append(t.preferred, q.Name), true
		}
	}
}

// untried says why a host's changes must wait for their canaries. If it can be one itself, the verdict has no reason.
func (d *decider) untried(taken *tally, q *queue) Verdict {
	for _, t := range q.trials {
		if len(t.failed) > 0 && !slices.Contains(t.failed, q.Name) {
			return t.failure()
		}
	}
	for _, t := range q.trials {
		places := taken.pools[t.id]
		yields := !t.policy.canaries.has(q.Name, d.Machines[q.Name]) && slices.ContainsFunc(t.preferred, func(host string) bool { return places.units[host] == 0 })
		if places.units[q.Name] == 0 && (yields || len(places.units) >= int(t.policy.Canary.Count)) {
			return Verdict{Reason: maintenancev1.WaitCanary, Message: t.waiting}
		}
	}
	return Verdict{}
}

func (t *trial) failure() Verdict {
	return Verdict{Reason: maintenancev1.WaitCanaryFailed, Message: fmt.Sprintf(
		"%s spec.canary: the change of %s has failed on %s; correct or revert it, or retry or skip the host", t.policy, t.requestor, kube.Some(t.failed))}
}
