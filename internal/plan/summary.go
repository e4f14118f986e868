package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/forecast"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

func (p *Plan) summarize(s *simulation, f *forecast.Forecast, budgets disruptionBudgets, now time.Time) {
	p.Hosts, p.Waves, p.Jobs, p.PastStops = []Host{}, make([]Wave, s.waves), []Job{}, -1
	interruptions := map[string]sets.Set[int]{}
	for _, h := range s.hosts {
		if len(h.pending)+len(h.stops) == 0 {
			continue
		}
		out := describe(h, f)
		for _, open := range h.stops {
			if open.ends.IsZero() {
				continue
			}
			count(open, &out)
			budgets.clearing(h, open.changes, &out)
			p.ExpectedSeconds = max(p.ExpectedSeconds, int64(open.ends.Sub(now).Seconds()))
			if p.PastStops < 0 || open.estimate.Samples < p.PastStops {
				p.PastStops = open.estimate.Samples
			}
			if open.wave > 0 {
				wave := &p.Waves[open.wave-1]
				wave.Number, wave.StartSeconds, wave.Hosts = open.wave, int64(open.begins.Sub(now).Seconds()), append(wave.Hosts, h.Name)
			}
			for _, job := range s.jobs[h.Name] {
				if len(out.Evictions)+out.Reboots > 0 {
					interruptions[job] = sets.New(open.wave).Union(interruptions[job])
				}
			}
		}
		if out.Wave > 0 && schedule.Down(h.node) == maintenancev1.DownNotReady {
			out.Blockers = append(out.Blockers, "its Node is not Ready, so its pods may never end; the waves and the time take it that the host comes back")
		}
		p.add(out, len(h.stops) > 0, f)
	}
	p.PastStops = max(p.PastStops, 0)
	for _, job := range slices.Sorted(maps.Keys(interruptions)) {
		p.Jobs = append(p.Jobs, Job{job, len(interruptions[job])})
	}
	p.Limit = binding(s)
	p.Refusals, p.Irreversible, p.Notes = findings(f.Refusals), findings(f.Irreversible), findings(f.Notes)
}

func (p *Plan) add(out Host, stops bool, f *forecast.Forecast) {
	out.Evictions, out.Blockers, out.Irreversible = distinct(out.Evictions), distinct(out.Blockers), distinct(out.Irreversible)
	for _, step := range out.Irreversible {
		f.Warn(out.Name, "%s", step)
	}
	p.Hosts = append(p.Hosts, out)
	if t := &p.Totals; stops {
		t.Hosts, t.Drains, t.Reboots, t.Flashes, t.Evictions = t.Hosts+1, t.Drains+out.Drains, t.Reboots+out.Reboots, t.Flashes+out.Flashes, t.Evictions+len(out.Evictions)
	}
}

// describe says why a host is wanted, and notes the changes that its requestors refuse.
func describe(h *host, f *forecast.Forecast) Host {
	out := Host{Name: h.Name, Changes: []Change{}}
	for i := range h.pending {
		change := &h.pending[i]
		out.Changes = append(out.Changes, Change{change.Name, change.Requestor.String(), cmp.Or(h.items[change.Name].Why, "it is pending already")})
		if !schedule.Ready(change) && !h.Skips(change.Name, change.Revision) {
			f.Refuse(h.Name, "%s: %s", change.Requestor, cmp.Or(change.Message, "its change is "+string(change.State)))
		}
	}
	if len(h.stops) > 0 {
		out.Wave, out.UnderWay = h.stops[0].wave, h.stops[0].wave == 0
	}
	if !h.Settled() {
		out.Held = h.verdict.Message
	}
	return out
}

// count adds what is still to happen in a stop.
func count(open *stop, out *Host) {
	h := open.host
	drains, reboots, further := false, false, 0
	for i := range open.changes {
		change := &open.changes[i]
		if !schedule.Ready(change) {
			continue
		}
		e, toBeMade := &change.Effects, change.State == maintenancev1.ChangePending
		drains = drains || e.Drain != nil || e.Cordon || e.WaitForCompletion != nil || (e.Taint != nil && keepsPodsOff(*e.Taint))
		reboots = reboots || (change.Reboot != maintenancev1.RebootNone && (toBeMade || change.ObservedReboots >= h.Status.Reboots))
		if toBeMade {
			item := h.items[change.Name]
			further, out.Irreversible = max(further, item.FurtherReboots), append(out.Irreversible, item.Irreversible...)
			if change.Stage == maintenancev1.StageFlash && change.Slot != nil {
				out.Flashes++
			}
		}
	}
	// A Node that shows an earlier stop will be in service again before this one.
	already := h.node != nil && h.node.Spec.Unschedulable
	if drains && (!already || (open.wave > 0 && out.UnderWay)) {
		out.Drains++
	}
	if out.Reboots += further; reboots {
		out.Reboots++
	}
}

func keepsPodsOff(taint corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }

// binding returns what the hosts waited for longest. Gathering is no limit.
func binding(s *simulation) *Limit {
	for _, h := range s.hosts {
		// What holds a host for good binds more than any wait that ends.
		if limit := limitOf(h.verdict); !h.Settled() && h.Status.Stop == nil && limit.Reason != "" {
			s.waited[limit] += 1e12
		}
	}
	maps.DeleteFunc(s.waited, func(l Limit, _ float64) bool {
		return l.Reason == maintenancev1.WaitGathering || l.Reason == maintenancev1.WaitPreparing
	})
	if len(s.waited) == 0 {
		return nil
	}
	return new(slices.MaxFunc(slices.Collect(maps.Keys(s.waited)), func(a, b Limit) int {
		return cmp.Or(cmp.Compare(s.waited[a], s.waited[b]), cmp.Compare(b.Name, a.Name), cmp.Compare(b.Reason, a.Reason))
	}))
}

// findings joins the remarks that say the same.
func findings(remarks []forecast.Remark) []Finding {
	hosts := map[string][]string{}
	for _, remark := range remarks {
		hosts[remark.Text] = append(hosts[remark.Text], remark.Host)
	}
	all := []Finding{}
	for _, text := range slices.Sorted(maps.Keys(hosts)) {
		all = append(all, Finding{text, slices.DeleteFunc(distinct(hosts[text]), func(host string) bool { return host == "" })})
	}
	return all
}
