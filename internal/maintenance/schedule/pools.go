package schedule

import (
	"fmt"
	"slices"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// This file has the requestors' own limits and slots.

// NoRoom is the message for a wait on a pool.
func NoRoom(pool maintenancev1.Pool) string {
	return fmt.Sprintf("no room under %s, which allows %d", pool.Name, pool.Max)
}

// noRoom is NoRoom for a queue of thousands.
func (d *decider) noRoom(reason maintenancev1.WaitReason, pool maintenancev1.Pool) Verdict {
	if d.messages[pool] == "" {
		if d.messages[pool] = NoRoom(pool); d.keeping {
			d.messages[pool] += "; earlier requests go first"
		}
	}
	return Verdict{Reason: reason, Message: d.messages[pool], Limit: pool}
}

// addLimit gives a host one more unit of a pool, or its only one in a pool that counts hosts.
func (t *tally) addLimit(name, host string, perChange bool) {
	if id := (poolID{limitPool, name}); perChange || t.pools[id].units[host] == 0 {
		t.add(id, host)
	}
}

// countHeld enters what a host's stop holds.
func (t *tally) countHeld(q *queue) {
	if stop := q.Status.Stop; stop != nil && !stop.NodeGone {
		for _, held := range stop.Limits {
			for range max(1, len(held.Changes)) {
				t.addLimit(held.Name, q.Name, true)
			}
		}
	}
	for i := range q.Status.Changes {
		if slot := q.Status.Changes[i].Slot; slot != "" {
			t.add(poolID{slotPool, slot}, q.Name)
		}
	}
}

// countUnavailable enters the changes that count while they wait.
func (t *tally) countUnavailable(q *queue) {
	for _, change := range q.changes {
		for _, limit := range change.Limits {
			if limit.Unavailable {
				t.addLimit(limit.Name, q.Name, limit.PerChange)
			}
		}
	}
}

func (t *tally) takeLimits(q *queue, grant *Grant) {
	for _, name := range grant.Admit {
		for _, limit := range q.Change(name).Limits {
			if !limit.Unavailable {
				t.addLimit(limit.Name, q.Name, limit.PerChange)
			}
		}
	}
	for _, name := range grant.Slots {
		t.add(poolID{slotPool, q.Change(name).Slot.Name}, q.Name)
	}
}

// fullLimit returns the smallest limit that has no room for these changes, or nil.
func (d *decider) fullLimit(t *tally, host string, changes []*maintenancev1.Change) *maintenancev1.Pool {
	if d.Rules.LimitsLifted {
		return nil
	}
	var full *maintenancev1.Pool
	for _, change := range changes {
		for i := range change.Limits {
			if limit := &change.Limits[i]; (full == nil || limit.Max < full.Max) && !t.hasRoom(host, limit, changes) {
				full = &limit.Pool
			}
		}
	}
	return full
}

// hasRoom reports whether one of the limits of a host's changes lets them all in.
func (t *tally) hasRoom(host string, limit *maintenancev1.Limit, changes []*maintenancev1.Change) bool {
	asked := 0
	for _, change := range changes {
		for _, other := range change.Limits {
			switch {
			case other.Name != limit.Name:
			case other.Unavailable:
				// Something on the host is out of service and must be worked on. Holding the
				// host back for its other changes would leave two such hosts waiting on each other.
				return true
			default:
				asked++
			}
		}
	}
	p := t.pools[poolID{limitPool, limit.Name}]
	own, need := p.units[host], 1
	if limit.PerChange {
		need = own + asked
	}
	others := p.total - own
	return others == 0 || need <= own || others+need <= int(limit.Max)
}

// freeSlots returns the changes for which there is a slot, in order.
func (t *tally) freeSlots(changes []*maintenancev1.Change) []string {
	var granted []string
	for i, change := range changes {
		taken := t.pools[poolID{slotPool, change.Slot.Name}].total
		for _, earlier := range changes[:i] {
			if earlier.Slot.Name == change.Slot.Name && slices.Contains(granted, earlier.Name) {
				taken++
			}
		}
		if taken < int(change.Slot.Max) {
			granted = append(granted, change.Name)
		}
	}
	return granted
}
