// Package schedule decides which hosts may stop. It is one pure function of a
// snapshot: it reads no clock and makes no request.
package schedule

import (
	"cmp"
	"reflect"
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
	// Hosts must have the settled ones too, if there is a policy.
	Hosts []Host
	// Machines is the whole fleet, by name. It is read only if there is a policy.
	Machines map[string]Machine
	// Work has an entry for each host that is not idle, with the multi-node jobs that
	// have a pod there, in order. It is empty unless the order is job-aware.
	Work map[string][]string
	// Estimates may stand in for those that the histories of Hosts would give.
	Estimates *Estimates
	// WorkDue is until when hosts wait for Work, if it is still being read.
	WorkDue time.Time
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
	// Jobs are the multi-node jobs that a new stop interrupts.
	Jobs []string
}

// Verdict is the answer for a host that has something queued or lacks a slot.
// With a stop open, it may have neither a Grant nor a Reason.
type Verdict struct {
	Grant   *Grant
	Reason  maintenancev1.WaitReason
	Message string
	// Deadline is when a wait for a Preparing change, a sibling or a window ends.
	Deadline time.Time
	// Limit is the limit or budget that has no room, if that is the reason.
	Limit maintenancev1.Pool
}

// Equal reports whether two verdicts say the same.
func (v Verdict) Equal(other Verdict) bool {
	return v.Reason == other.Reason && v.Message == other.Message && v.Deadline.Equal(other.Deadline) &&
		(v.Grant == other.Grant || reflect.DeepEqual(v.Grant, other.Grant))
}

// Decision holds the verdicts by host name.
type Decision struct {
	Verdicts map[string]Verdict
	// Reports are by the name of their policy.
	Reports map[string]Report
	// Recheck is the next moment at which time alone changes a verdict, or zero.
	Recheck time.Time
}

// Decide admits as many hosts as the limits and policies allow, oldest request first.
func Decide(snapshot Snapshot) Decision {
	d := &decider{
		Snapshot: snapshot,
		Decision: Decision{Verdicts: make(map[string]Verdict, len(snapshot.Hosts)), Reports: map[string]Report{}},
		taken:    newTally(), lasting: newTally(),
		calendar:    newCalendar(snapshot.Rules.Policies, snapshot.Now),
		registering: map[maintenancev1.Requestor]time.Time{}, trials: map[trialKey]*trial{}, interrupted: map[string]bool{},
		firstInLine: map[maintenancev1.Pool]unit{}, messages: map[maintenancev1.Pool]string{},
	}
	if d.Estimates == nil {
		d.Estimates = NewEstimates(d.Hosts, d.Rules)
	}
	stopped, waiting := d.count()

	// A host that is already down has first call on whatever is free.
	slices.SortFunc(stopped, inOrder)
	for _, q := range stopped {
		d.extend(q)
	}

	slices.SortFunc(waiting, inOrder)
	var ordinary, critical []*queue
	for _, q := range waiting {
		if q.held = d.hold(q); q.held.Reason != "" {
			d.Verdicts[q.Name] = q.held
			// A hold with an end is worth waiting for, as a canary and as one host of a job.
			if q.held.Deadline.IsZero() || q.Critical {
				continue
			}
		}
		if d.notePreferred(q); q.Critical {
			critical = append(critical, q)
		} else {
			ordinary = append(ordinary, q)
		}
	}
	d.admitAll(ordinary)
	for _, q := range critical {
		d.admit(d.newUnit(q))
	}
	return d.Decision
}

type decider struct {
	Snapshot
	Decision
	// taken is what is in use now, and lasting the part of it that will stay so when the stops under way have ended.
	taken, lasting *tally
	budgets        []budget
	outages        []outage
	calendar       calendar
	proofs         map[maintenancev1.Requestor]*proofs
	trials         map[trialKey]*trial
	failures       int
	// barrier has a reason if some policy admits no host at all.
	barrier Verdict
	// registering has the time of each requestor's latest registration, for
	// those that may still be working their way through the fleet.
	registering map[maintenancev1.Requestor]time.Time
	// interrupted has the jobs that open stops have interrupted.
	interrupted map[string]bool
	// firstInLine has, for each full pool, the first unit of the cohort that waits for it.
	firstInLine map[maintenancev1.Pool]unit
	// keeping is true once a place has been kept for such a unit.
	keeping  bool
	messages map[maintenancev1.Pool]string
	// busy is true while an ordinary host is stopping or about to.
	busy bool
	// critical names the critical host that is in a stop.
	critical       string
	criticalFailed bool
}

// count takes stock of the fleet, and returns the hosts that there is something to decide for.
func (d *decider) count() (stopped, waiting []*queue) {
	d.budgets = d.newBudgets()
	queues := newQueues(d.Hosts, d.Now)
	d.countOutages(queues)
	for i := range queues {
		q := &queues[i]
		d.noteRegistrations(q)
		d.countCanaries(q)
		if !q.SetAside() {
			d.countPlaces(q)
		} else if q.Critical && d.critical == "" {
			// Skipped or not, a control plane that has lost one host must not lose another.
			d.critical, d.criticalFailed = q.Name, true
		}
		switch {
		case q.Granted != nil:
			d.taken.takeLimits(q, q.Granted)
			if len(q.Granted.Admit) > 0 {
				for _, t := range q.trials {
					d.addCanary(t, q.Name, false)
				}
			}
			d.Verdicts[q.Name] = Verdict{Grant: q.Granted}
		case q.Status.Stop != nil:
			stopped = append(stopped, q)
		default:
			waiting = append(waiting, q)
		}
	}
	for i := range d.Rules.Policies {
		p := &d.Rules.Policies[i]
		d.Reports[p.Name] = d.report(p, waiting)
		if verdict := p.barrier(d.failures); d.barrier.Reason == "" || (d.barrier.Reason == maintenancev1.WaitPaused && verdict.Reason == maintenancev1.WaitHalted) {
			d.barrier = verdict
		}
	}
	return stopped, waiting
}

func (d *decider) countPlaces(q *queue) {
	d.taken.countHeld(q)
	if q.stuck() {
		d.lasting.countHeld(q)
	}
	d.taken.countUnavailable(q)
	d.lasting.countUnavailable(q)

	var jobs []string
	switch stop := q.Status.Stop; {
	case stop != nil:
		jobs = stop.Jobs
		if q.failed() && !stop.NodeGone {
			d.failures++
		}
	case q.Granted != nil:
		jobs = q.Granted.Jobs
	default:
		return
	}
	// The job of a host that is stuck may have started over elsewhere, and is then worth keeping whole.
	for _, job := range jobs {
		d.interrupted[job] = d.interrupted[job] || !q.stuck()
	}
	switch failed := q.Status.Phase == maintenancev1.PhaseFailed; {
	case q.Critical:
		d.critical, d.criticalFailed = q.Name, failed
	case !failed:
		d.busy = true
	}
}

func inOrder(a, b *queue) int {
	switch {
	case a.Critical && !b.Critical:
		return 1
	case b.Critical && !a.Critical:
		return -1
	case !a.oldest.Equal(b.oldest):
		return a.oldest.Compare(b.oldest)
	}
	return cmp.Compare(a.Name, b.Name)
}

func (d *decider) recheckAt(t time.Time) { d.Recheck = sooner(d.Recheck, t) }
