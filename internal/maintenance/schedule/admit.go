package schedule

import (
	"slices"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// hold says why a host cannot be admitted however much room there is. Otherwise the verdict has no reason.
func (d *decider) hold(q *queue) Verdict {
	switch {
	case len(q.ready) == 0:
		return q.nothingReady()
	case q.Obstacle != "":
		return Verdict{Reason: maintenancev1.WaitHostNotSupported, Message: q.Obstacle}
	case d.barrier.Reason != "":
		return d.barrier
	}
	if verdict := d.outsideWindow(q.ready); verdict.Reason != "" {
		return verdict
	}
	gathering, until := d.gather(q)
	if !until.After(d.Now) {
		return Verdict{}
	}
	d.recheckAt(until)
	if q.Critical || !gathering.Deadline.IsZero() {
		d.busy = d.busy || (!q.Critical && gathering.Reason == maintenancev1.WaitGathering)
		return gathering
	}
	// A host that only sits out the quiet period takes its place in the queue
	// now, so that those behind it hear at once what they will really wait for.
	q.early = gathering
	return Verdict{}
}

// admit opens a stop for all the ready changes of a unit's hosts, or says why not.
func (d *decider) admit(u unit) {
	if message := d.outOfOrder(u.hosts[0]); message != "" {
		d.answer(u, Verdict{Reason: maintenancev1.WaitGoesLast, Message: message})
		return
	}
	if len(u.hosts) > 1 && !d.couldFit(u) {
		for _, part := range d.split(u) {
			d.admit(part)
		}
		return
	}
	if i := slices.IndexFunc(u.hosts, func(q *queue) bool { return q.held.Reason != "" }); i >= 0 {
		held := u.hosts[i].held
		held.Message = "host " + u.hosts[i].Name + " runs the same job, and waits: " + held.Message
		d.answer(u, held)
		return
	}
	grants, refusal := d.try(d.taken, u)
	if refusal.Reason != "" {
		if _, known := d.firstInLine[refusal.Limit]; !known && !u.hosts[0].Critical && d.couldFit(u) {
			d.firstInLine[refusal.Limit], d.busy = u, true
		}
		d.answer(u, refusal)
		return
	}
	if first := u.hosts[0]; first.Critical {
		d.critical = first.Name
	} else {
		d.busy = true
	}
	if i := slices.IndexFunc(u.hosts, func(q *queue) bool { return q.early.Reason != "" }); i >= 0 {
		d.answer(u, u.hosts[i].early)
		return
	}
	for i, q := range u.hosts {
		d.Verdicts[q.Name] = Verdict{Grant: grants[i]}
	}
}

// answer gives a verdict to the hosts that have none of their own.
func (d *decider) answer(u unit, verdict Verdict) {
	for _, q := range u.hosts {
		if q.held.Reason == "" {
			d.Verdicts[q.Name] = verdict
		}
	}
}

// couldFit reports whether a unit will have room once the stops that are under way have ended.
func (d *decider) couldFit(u unit) bool {
	defer d.lasting.revert(d.lasting.mark())
	_, refusal := d.try(d.lasting, u)
	return refusal.Reason == ""
}

// try takes the places for all of a unit's hosts, or takes none and says what has no room.
func (d *decider) try(t *tally, u unit) ([]*Grant, Verdict) {
	var grants []*Grant
	mark := t.mark()
	for _, q := range u.hosts {
		grant, refusal := d.fit(t, q)
		if grant == nil {
			t.revert(mark)
			return nil, refusal
		}
		d.take(t, q, grant)
		grants = append(grants, grant)
	}
	return grants, Verdict{}
}

func (d *decider) fit(t *tally, q *queue) (*Grant, Verdict) {
	if verdict := d.untried(t, q); verdict.Reason != "" {
		return nil, verdict
	}
	if verdict := d.overBudget(t, q.Name); verdict.Reason != "" {
		return nil, verdict
	}
	full, lacking := d.fullLimit(t, q.Name, q.ready), q.lackingSlots(q.ready)
	slots := t.freeSlots(lacking)
	if len(lacking) > 0 && len(slots) == 0 && (full == nil || lacking[0].Slot.Max < full.Max) {
		full = lacking[0].Slot
	}
	if full != nil {
		return nil, d.noRoom(maintenancev1.WaitLimitReached, *full)
	}
	const mostJobs = 8
	jobs := d.Work[q.Name]
	return &Grant{Admit: names(q.ready), Slots: slots, Jobs: jobs[:min(mostJobs, len(jobs))]}, Verdict{}
}

// take enters a grant.
func (d *decider) take(t *tally, q *queue, grant *Grant) {
	t.takeLimits(q, grant)
	if q.Status.Stop == nil {
		d.enter(t, outage{host: q.Name, cause: maintenancev1.DownStopped})
	}
	if len(grant.Admit) > 0 {
		for _, trial := range q.trials {
			t.add(trial.id, q.Name)
		}
	}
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

// extend lets late changes join an open stop, and gives slots to those in it.
func (d *decider) extend(q *queue) {
	var joining []*maintenancev1.Change
	if d.mayJoin(q) {
		joining = q.ready
	}
	lacking := q.lackingSlots(joining)
	var grant Grant
	if len(joining) > 0 {
		grant.Admit = names(joining)
	}
	// A failed host cannot use a slot, unless the wait for one is what it has failed by.
	if wait := q.Status.Wait; q.Status.Phase != maintenancev1.PhaseFailed || (wait != nil && wait.Reason == maintenancev1.WaitSlot) {
		grant.Slots = d.taken.freeSlots(lacking)
	}
	switch {
	case len(grant.Admit)+len(grant.Slots) > 0:
		d.take(d.taken, q, &grant)
		d.Verdicts[q.Name] = Verdict{Grant: &grant}
	case len(q.changes)+len(lacking) > 0:
		d.Verdicts[q.Name] = Verdict{}
	}
}

// mayJoin lets changes in during a pause, whose purpose is that they share a stop.
func (d *decider) mayJoin(q *queue) bool {
	if len(q.ready) == 0 || q.Status.Stop.Closed || q.Obstacle != "" || q.DeletionTimestamp != nil || q.SetAside() {
		return false
	}
	return (d.barrier.Reason == "" || d.barrier.Reason == maintenancev1.WaitPaused) && d.outsideWindow(q.ready).Reason == "" &&
		d.untried(d.taken, q).Reason == "" && d.fullLimit(d.taken, q.Name, q.ready) == nil
}
