package schedule

import (
	"fmt"
	"slices"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// pools counts what is taken of each limit and each kind of slot.
type pools struct {
	// limits has, for each pool, the units that each host takes.
	limits map[string]map[string]int
	totals map[string]int
	slots  map[string]int
}

func newPools() pools {
	return pools{limits: map[string]map[string]int{}, totals: map[string]int{}, slots: map[string]int{}}
}

// NoRoom is the message for a wait on a pool.
func NoRoom(pool maintenancev1.Pool) string {
	return fmt.Sprintf("no room under %s, which allows %d", pool.Name, pool.Max)
}

// add gives a host one more unit of a pool, or its only one in a pool that counts hosts.
func (p pools) add(pool, host string, perChange bool) {
	if p.limits[pool] == nil {
		p.limits[pool] = map[string]int{}
	}
	if perChange || p.limits[pool][host] == 0 {
		p.limits[pool][host]++
		p.totals[pool]++
	}
}

// count enters what a host takes as things stand.
func (p pools) count(q *queue) {
	if stop := q.Status.Stop; stop != nil && !stop.NodeGone {
		for _, held := range stop.Limits {
			for range max(1, len(held.Changes)) {
				p.add(held.Name, q.Name, true)
			}
		}
	}
	for _, answer := range q.Status.Changes {
		if answer.Slot != "" {
			p.slots[answer.Slot]++
		}
	}
	for _, change := range q.changes {
		for _, limit := range change.Limits {
			if limit.Unavailable {
				p.add(limit.Name, q.Name, limit.PerChange)
			}
		}
	}
}

// take enters a grant.
func (p pools) take(q *queue, grant *Grant) {
	for _, name := range grant.Admit {
		for _, limit := range q.Change(name).Limits {
			if !limit.Unavailable {
				p.add(limit.Name, q.Name, limit.PerChange)
			}
		}
	}
	for _, name := range grant.Slots {
		p.slots[q.Change(name).Slot.Name]++
	}
}

// fullLimit returns the smallest limit that has no room for these changes, or nil.
func (p pools) fullLimit(q *queue, changes []*maintenancev1.Change) *maintenancev1.Pool {
	var limits []maintenancev1.Limit
	for _, change := range changes {
		limits = append(limits, change.Limits...)
	}
	var full *maintenancev1.Pool
	for i, limit := range limits {
		if !p.hasRoom(q.Name, limit, limits) && (full == nil || limit.Max < full.Max) {
			full = &limits[i].Pool
		}
	}
	return full
}

// hasRoom reports whether one of the limits that a host asks for at once lets it in.
func (p pools) hasRoom(host string, limit maintenancev1.Limit, all []maintenancev1.Limit) bool {
	// Something on the host is out of service and must be worked on. Holding the
	// host back for its other changes would leave two such hosts waiting on each other.
	if slices.ContainsFunc(all, func(l maintenancev1.Limit) bool { return l.Name == limit.Name && l.Unavailable }) {
		return true
	}
	own := p.limits[limit.Name][host]
	others := p.totals[limit.Name] - own
	need := 1
	if limit.PerChange {
		need = own
		for _, l := range all {
			if l.Name == limit.Name {
				need++
			}
		}
	}
	return others == 0 || need <= own || others+need <= int(limit.Max)
}

// freeSlots returns the changes for which there is a slot, in order.
func (p pools) freeSlots(changes []*maintenancev1.Change) []string {
	var granted []string
	taken := map[string]int{}
	for _, change := range changes {
		if pool := change.Slot; p.slots[pool.Name]+taken[pool.Name] < int(pool.Max) {
			taken[pool.Name]++
			granted = append(granted, change.Name)
		}
	}
	return granted
}
