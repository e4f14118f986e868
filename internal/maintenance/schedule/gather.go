package schedule

import (
	"fmt"
	"slices"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// leastQuietAfterStart holds even past the cap. It is short, so that a manager that keeps dying still admits hosts.
const leastQuietAfterStart = time.Second

func (d *decider) noteRegistrations(q *queue) {
	for _, change := range q.changes {
		if d.Now.Sub(change.registered) < d.Rules.Quiet && change.registered.After(d.registering[change.Requestor]) {
			d.registering[change.Requestor] = change.registered
		}
	}
}

// gather returns until when a host waits for changes to meet, and the verdict for the meantime.
func (d *decider) gather(q *queue) (Verdict, time.Time) {
	for _, change := range q.changes {
		if until := d.Retracting[change.Requestor]; until.After(d.Now) {
			return Verdict{Reason: maintenancev1.WaitGathering, Message: change.Requestor.String() + " is taking changes back, and may take this one too"}, until
		}
	}
	if slices.ContainsFunc(q.changes, func(c queued) bool { return c.Effects.Immediate && Ready(c.Change) }) {
		return Verdict{}, time.Time{}
	}

	var prepared time.Time
	for _, change := range q.changes {
		if change.State == maintenancev1.ChangePreparing {
			prepared = later(prepared, change.registered.Add(d.Rules.Preparing))
		}
	}
	if prepared.After(d.Now) {
		return Verdict{Reason: maintenancev1.WaitPreparing, Message: q.describe(maintenancev1.ChangePreparing), Deadline: prepared}, prepared
	}

	for _, change := range q.changes {
		siblings := change.ExpectSiblings
		if siblings == nil || q.countStage(change.Stage) >= int(siblings.Count) {
			continue
		}
		if until := change.registered.Add(siblings.Timeout.Duration); until.After(d.Now) {
			message := fmt.Sprintf("%s expects %d changes of its kind on this host", Describe(change.Change), siblings.Count)
			return Verdict{Reason: maintenancev1.WaitGathering, Message: message, Deadline: until}, until
		}
	}

	return Verdict{Reason: maintenancev1.WaitGathering, Message: "waiting for further changes, so that they share the stop"}, later(d.quietAt(q), d.WorkDue)
}

// quietAt is when a host can expect no further change: its own have been quiet
// for long enough, and so has every requestor that has not reached it. A
// requestor that has reached it does not hold it back by going on to other hosts,
// unless a policy chooses among the hosts and so must know them all.
func (d *decider) quietAt(q *queue) time.Time {
	// The last manager may have died between two registrations. The time since then was not quiet, only unwatched.
	latest := d.Began
	for _, change := range q.changes {
		latest = later(latest, change.registered)
	}
	for requestor, registered := range d.registering {
		if d.Rules.choosy() || !slices.ContainsFunc(q.changes, func(c queued) bool { return c.Requestor == requestor }) {
			latest = later(latest, registered)
		}
	}
	quiet, capped := latest.Add(d.Rules.Quiet), q.oldest.Add(d.Rules.MaxGather)
	if capped.Before(quiet) {
		return later(capped, d.Began.Add(min(d.Rules.Quiet, leastQuietAfterStart)))
	}
	return quiet
}

// countStage counts confirmed changes too: a sibling that needs nothing is not worth waiting for.
func (q *queue) countStage(stage maintenancev1.Stage) int {
	count := 0
	for i := range q.Spec.Changes {
		if q.Spec.Changes[i].Stage == stage {
			count++
		}
	}
	return count
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// sooner takes the zero time for none.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
