// Package schedule decides which hosts may stop. It is one pure function of a
// snapshot: it reads no clock and makes no request.
package schedule

import (
	"cmp"
	"slices"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// Snapshot is the fleet at one moment.
type Snapshot struct {
	Now time.Time
	// Began is when this manager began to decide.
	Began time.Time
	Rules Rules
	Hosts []Host
	// Retracting has the requestors that are taking changes back, and until when their others wait.
	Retracting map[maintenancev1.Requestor]time.Time
}

// Host is a HostMaintenance and what is known of its machine. Decide does not modify it.
type Host struct {
	*maintenancev1.HostMaintenance
	// Critical marks a host that runs the manager or a control plane.
	Critical bool
	// Obstacle says why the host cannot be stopped in the way its changes ask, if it cannot.
	Obstacle string
	// Granted is a grant that the host's status may be about to record. It is
	// counted as taken, and returned again.
	Granted *Grant
}

// Grant lets changes into a stop, which it opens if there is none, and hands out slots.
type Grant struct {
	Admit []string
	Slots []string
}

// Verdict is the answer for a host that has something queued or lacks a slot.
// With a stop open, it may have neither a Grant nor a Reason.
type Verdict struct {
	Grant   *Grant
	Reason  maintenancev1.WaitReason
	Message string
	// Deadline is when a wait for a Preparing change ends.
	Deadline time.Time
}

// Decision holds the verdicts by host name.
type Decision struct {
	Verdicts map[string]Verdict
	// Recheck is the next moment at which time alone changes a verdict, or zero.
	Recheck time.Time
}

// Decide admits as many hosts as the limits allow, oldest request first.
func Decide(snapshot Snapshot) Decision {
	d := decider{
		Snapshot:    snapshot,
		Decision:    Decision{Verdicts: map[string]Verdict{}},
		pools:       newPools(),
		registering: map[maintenancev1.Requestor]time.Time{},
	}
	var stopped, waiting []*queue
	for _, host := range snapshot.Hosts {
		q := newQueue(host, snapshot.Now)
		d.pools.count(q)
		d.noteRegistrations(q)
		if host.Status.Stop != nil || host.Granted != nil {
			d.noteStop(host)
		}
		switch {
		case host.Granted != nil:
			d.pools.take(q, host.Granted)
			d.Verdicts[host.Name] = Verdict{Grant: host.Granted}
		case host.Status.Stop != nil:
			stopped = append(stopped, q)
		case len(q.changes) > 0:
			waiting = append(waiting, q)
		}
	}

	// A host that is already down has first call on whatever is free.
	slices.SortFunc(stopped, inOrder)
	for _, q := range stopped {
		d.extend(q)
	}
	slices.SortFunc(waiting, inOrder)
	for _, q := range waiting {
		d.Verdicts[q.Name] = d.admit(q)
	}
	return d.Decision
}

type decider struct {
	Snapshot
	Decision
	pools pools
	// registering has the time of each requestor's latest registration, for
	// those that may still be working their way through the fleet.
	registering map[maintenancev1.Requestor]time.Time
	// busy is true while an ordinary host is stopping or about to.
	busy bool
	// critical names the critical host that is in a stop.
	critical       string
	criticalFailed bool
}

func inOrder(a, b *queue) int {
	last := func(q *queue) int {
		if q.Critical {
			return 1
		}
		return 0
	}
	return cmp.Or(last(a)-last(b), a.oldest.Compare(b.oldest), cmp.Compare(a.Name, b.Name))
}

func (d *decider) noteStop(host Host) {
	failed := host.Status.Phase == maintenancev1.PhaseFailed
	switch {
	case host.Critical:
		d.critical, d.criticalFailed = host.Name, failed
	case !failed:
		d.busy = true
	}
}

// extend lets late changes join an open stop, and gives slots to those in it.
func (d *decider) extend(q *queue) {
	var grant Grant
	joinable := !q.Status.Stop.Closed && q.Obstacle == "" && q.DeletionTimestamp == nil
	if ready := q.ready(); joinable && len(ready) > 0 && d.pools.fullLimit(q, ready) == nil {
		grant.Admit = names(ready)
	}
	lacking := q.lackingSlots(grant.Admit)
	// A failed host cannot use a slot, unless the wait for one is what it has failed by.
	if wait := q.Status.Wait; q.Status.Phase != maintenancev1.PhaseFailed || (wait != nil && wait.Reason == maintenancev1.WaitSlot) {
		grant.Slots = d.pools.freeSlots(lacking)
	}
	switch {
	case len(grant.Admit)+len(grant.Slots) > 0:
		d.pools.take(q, &grant)
		d.Verdicts[q.Name] = Verdict{Grant: &grant}
	case len(q.changes)+len(lacking) > 0:
		d.Verdicts[q.Name] = Verdict{}
	}
}

// admit opens a stop for all of a host's ready changes, or says why not.
func (d *decider) admit(q *queue) Verdict {
	ready := q.ready()
	if len(ready) == 0 {
		return q.nothingReady()
	}
	if q.Obstacle != "" {
		return Verdict{Reason: maintenancev1.WaitHostNotSupported, Message: q.Obstacle}
	}
	if d.Rules.PausedBy != "" {
		return Verdict{Reason: maintenancev1.WaitPaused, Message: "MaintenancePolicy " + d.Rules.PausedBy + " is paused"}
	}
	gathering, until := d.gather(q)
	early := until.After(d.Now)
	if early {
		d.recheckAt(until)
		// A host that only sits out the quiet period takes its place in the queue
		// now, so that those behind it hear at once what they will really wait for.
		if q.Critical || !gathering.Deadline.IsZero() {
			d.busy = d.busy || (!q.Critical && gathering.Reason == maintenancev1.WaitGathering)
			return gathering
		}
	}
	if message := d.outOfOrder(q); message != "" {
		return Verdict{Reason: maintenancev1.WaitGoesLast, Message: message}
	}

	grant := Grant{Admit: names(ready)}
	full := d.pools.fullLimit(q, ready)
	lacking := q.lackingSlots(grant.Admit)
	grant.Slots = d.pools.freeSlots(lacking)
	if len(lacking) > 0 && len(grant.Slots) == 0 && (full == nil || lacking[0].Slot.Max < full.Max) {
		full = lacking[0].Slot
	}
	if full != nil {
		return Verdict{Reason: maintenancev1.WaitLimitReached, Message: NoRoom(*full)}
	}
	d.pools.take(q, &grant)
	if q.Critical {
		d.critical = q.Name
	} else {
		d.busy = true
	}
	if early {
		return gathering
	}
	return Verdict{Grant: &grant}
}

// outOfOrder keeps critical hosts last and alone: stopping one can interrupt
// the manager, and with it the transfers to every other host.
func (d *decider) outOfOrder(q *queue) string {
	switch {
	case d.critical != "" && (q.Critical || !d.criticalFailed):
		return "host " + d.critical + " runs the manager or a control plane, and stops alone"
	case q.Critical && d.busy:
		return "this host runs the manager or a control plane, and goes after the others"
	}
	return ""
}

func (d *decider) recheckAt(t time.Time) {
	if d.Recheck.IsZero() || t.Before(d.Recheck) {
		d.Recheck = t
	}
}
