package schedule

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// cohortSpan is how much later a request may be and still count as part of the same rollout. Within a
// cohort any host may overtake another. Later ones may not, so every host has only so many ahead of it.
const cohortSpan = 10 * time.Minute

// class is how much it costs to stop a host.
type class int

const (
	// continuing hosts have a job that has just been interrupted elsewhere.
	continuing class = iota
	idle
	busy
	// grouped hosts go last, since their pods would come back on hosts that are still to stop.
	grouped
)

// unit is the hosts that are admitted together or not at all.
type unit struct {
	hosts  []*queue
	class  class
	oldest time.Time
	domain string
}

func (d *decider) newUnit(hosts ...*queue) unit {
	u := unit{hosts: hosts, class: grouped, oldest: hosts[0].oldest}
	for _, q := range hosts {
		u.oldest = sooner(u.oldest, q.oldest)
	}
	first := hosts[0]
	if len(d.budgets) > 0 && d.budgets[0].key != "" {
		u.domain = d.budgets[0].member(first.Name, d.Machines[first.Name])
	}
	if len(hosts) == 1 {
		switch jobs, works := d.Work[first.Name]; {
		case !works:
			u.class = idle
		case d.continues(jobs):
			u.class = continuing
		default:
			u.class = busy
		}
	}
	return u
}

func (d *decider) continues(jobs []string) bool {
	return slices.ContainsFunc(jobs, func(job string) bool { return d.interrupted[job] })
}

// units joins the hosts that share a job, however indirectly. The hosts are in the order of their requests.
func (d *decider) units(hosts []*queue) []unit {
	units := make([]unit, 0, len(hosts))
	byJob := map[string][]*queue{}
	for _, q := range hosts {
		if jobs := d.Work[q.Name]; !d.continues(jobs) {
			for _, job := range jobs {
				byJob[job] = append(byJob[job], q)
			}
		}
	}
	placed := map[*queue]bool{}
	for i, q := range hosts {
		if placed[q] {
			continue
		}
		members := hosts[i : i+1 : i+1]
		for next := 0; next < len(members) && !d.continues(d.Work[q.Name]); next++ {
			for _, job := range d.Work[members[next].Name] {
				for _, other := range byJob[job] {
					if other != q && !placed[other] {
						placed[other], members = true, append(members, other)
					}
				}
				delete(byJob, job)
			}
		}
		units = append(units, d.newUnit(members...))
	}
	return units
}

// split breaks up a unit that can never fit: into its jobs if it has several, and otherwise into hosts.
func (d *decider) split(u unit) []unit {
	byJob := map[string][]*queue{}
	for _, q := range u.hosts {
		job := d.Work[q.Name][0]
		byJob[job] = append(byJob[job], q)
	}
	var parts []unit
	if len(byJob) > 1 {
		for _, job := range slices.Sorted(maps.Keys(byJob)) {
			parts = append(parts, d.newUnit(byJob[job]...))
		}
		return parts
	}
	for _, q := range u.hosts {
		parts = append(parts, d.newUnit(q))
	}
	slices.SortStableFunc(parts, inPreference)
	return parts
}

// inPreference takes one domain after another, and within it what costs least. Of the jobs, the small fill what the large leave.
func inPreference(a, b unit) int {
	rank := func(u unit) int {
		if u.hosts[0].preferred {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.domain, b.domain), cmp.Compare(a.class, b.class), len(b.hosts)-len(a.hosts))
}

// admitAll decides for the hosts that nothing but room, or a job's other hosts, can hold back.
func (d *decider) admitAll(hosts []*queue) {
	for units := d.units(hosts); len(units) > 0; {
		end := slices.IndexFunc(units, func(u unit) bool { return u.oldest.Sub(units[0].oldest) > cohortSpan })
		if end < 0 {
			end = len(units)
		}
		cohort := units[:end]
		units = units[end:]
		if !slices.IsSortedFunc(cohort, inPreference) {
			slices.SortStableFunc(cohort, inPreference)
		}
		for _, u := range cohort {
			d.admit(u)
		}
		// The first in line at each full pool keeps its place in its other pools. Otherwise later
		// hosts that need only one of them could take turns at keeping it out for ever.
		for _, u := range d.firstInLine {
			for _, q := range u.hosts {
				d.take(d.taken, q, &Grant{Admit: names(q.ready)})
			}
		}
		if len(d.firstInLine) > 0 {
			d.keeping = true
			clear(d.firstInLine)
			clear(d.messages)
		}
	}
}
