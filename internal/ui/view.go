package ui

import (
	"cmp"
	"slices"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/why"
)

// maxStops bounds the timeline, which keeps the latest.
const maxStops = 5000

// rackLabels are tried in turn, after the topology keys of the policies.
var rackLabels = []string{"topology.pitcrew.dev/rack", "topology.kubernetes.io/rack", "topology.kubernetes.io/zone"}

// view is what the page draws. It is private to the two, and may change with any release.
type view struct {
	Cluster string `json:"cluster"`
	// Problem says why the rest may be out of date.
	Problem   string         `json:"problem,omitempty"`
	Converged bool           `json:"converged"`
	RackLabel string         `json:"rackLabel,omitempty"`
	PausedBy  []string       `json:"pausedBy"`
	Policies  []fleet.Policy `json:"policies,omitempty"`
	Hosts     []host         `json:"hosts"`
	// Causes has each host's first cause once, and the causes that need a person and hold up no host.
	Causes []why.Cause `json:"causes"`
	Stops  []stop      `json:"stops"`
}

// state is how a host is drawn.
type state string

const (
	// stateBlocked needs a person, and stateHeld waits behind a host or a policy that does.
	stateBlocked state = "blocked"
	stateHeld    state = "held"
	stateStopped state = "stopped"
	stateQueued  state = "queued"
	stateDone    state = "done"
	stateIdle    state = "idle"
)

type host struct {
	Name  string `json:"name"`
	Rack  string `json:"rack"`
	State state  `json:"state"`
	Phase string `json:"phase"`
	// Cause is an index of view.Causes.
	Cause *int `json:"cause,omitempty"`
}

type stop struct {
	// Host is an index of view.Hosts.
	Host int `json:"host"`
	// Start and End are in Unix seconds. An open stop has no end.
	Start  int64 `json:"start"`
	End    int64 `json:"end,omitempty"`
	Failed bool  `json:"failed,omitempty"`
}

// builder is a view in the making.
type builder struct {
	view
	causes map[causeKey]int
}

type causeKey struct {
	why.Ref
	reason string
}

func newView(w *why.World, rackLabel string) view {
	labels := hostLabels(w)
	b := builder{causes: map[causeKey]int{}, view: view{
		Converged: w.Snapshot.Converged, PausedBy: w.Snapshot.PausedBy, Policies: w.Snapshot.Policies,
		RackLabel: cmp.Or(rackLabel, guessRackLabel(w, labels)), Hosts: []host{}, Causes: []why.Cause{}, Stops: []stop{},
	}}
	known := make(map[string]fleet.Host, len(w.Snapshot.Hosts))
	for _, h := range w.Snapshot.Hosts {
		known[h.Name] = h
	}
	for i, name := range w.Hosts() {
		summary, cause := known[name], w.First(why.Host(name))
		h := host{Name: name, Rack: labels[name][b.RackLabel], Phase: string(cmp.Or(summary.Phase, fleet.HostIdle)), State: stateOf(summary, cause)}
		if cause != nil {
			h.Cause = new(b.index(*cause))
		}
		b.Hosts = append(b.Hosts, h)
		for _, s := range stopsOf(w.Maintenance(name)) {
			entry := stop{Host: i, Start: s.Started.Unix(), Failed: s.Failure != "" || (s.Ended.IsZero() && h.State == stateBlocked)}
			if !s.Ended.IsZero() {
				entry.End = s.Ended.Unix()
			}
			b.Stops = append(b.Stops, entry)
		}
	}
	for _, blocker := range w.Snapshot.Blockers {
		if blocker.Host != "" {
			continue
		}
		if cause := w.First(why.Ref{Kind: blocker.Kind, Namespace: blocker.Namespace, Name: blocker.Name}); cause != nil && cause.Blocked {
			b.index(*cause)
		}
	}
	// Open stops count as the latest, so that they are never left out.
	latest := func(s stop) int64 { return cmp.Or(s.End, 1<<62) }
	slices.SortStableFunc(b.Stops, func(x, y stop) int { return cmp.Compare(latest(x), latest(y)) })
	b.Stops = b.Stops[max(0, len(b.Stops)-maxStops):]
	return b.view
}

func (b *builder) index(cause why.Cause) int {
	key := causeKey{cause.Ref, cause.Reason}
	if _, seen := b.causes[key]; !seen {
		cause.Path = nil
		b.causes[key], b.Causes = len(b.Causes), append(b.Causes, cause)
	}
	return b.causes[key]
}

func stateOf(h fleet.Host, cause *why.Cause) state {
	switch {
	case cause == nil && h.Phase == fleet.HostReady:
		return stateDone
	case cause == nil:
		return stateIdle
	case h.Stalled:
		return stateBlocked
	case cause.Blocked && !queuesFor(cause):
		return stateBlocked
	case h.Stopped:
		return stateStopped
	case cause.Blocked:
		return stateHeld
	default:
		return stateQueued
	}
}

// queuesFor reports whether a cause reaches a host only through a rule of the whole fleet, or through another host.
func queuesFor(cause *why.Cause) bool {
	return slices.ContainsFunc(append(slices.Clone(cause.Path), cause.Step), func(s why.Step) bool {
		return s.Kind == why.KindLimit || s.Kind == fleet.KindPolicy || s.Kind == why.KindManager || s.Reason == string(maintenancev1.WaitGoesLast)
	})
}

// hostLabels returns the labels of each host's Node, or else of its DPUNode.
func hostLabels(w *why.World) map[string]map[string]string {
	labels := make(map[string]map[string]string, len(w.NodeStates))
	for _, node := range w.DPUNodes {
		labels[node.Name] = node.Labels
	}
	for name, node := range w.NodeStates {
		labels[name] = node.Labels
	}
	return labels
}

func guessRackLabel(w *why.World, labels map[string]map[string]string) string {
	var keys []string
	for _, policy := range w.Policies {
		for _, topology := range policy.Spec.Topology {
			keys = append(keys, topology.Key)
		}
	}
	slices.Sort(keys)
	for _, key := range append(keys, rackLabels...) {
		for _, of := range labels {
			if of[key] != "" {
				return key
			}
		}
	}
	return ""
}

// detail is one host, in full.
type detail struct {
	why.Explanation
	DPUs    []fleet.DPU  `json:"dpus,omitempty"`
	Changes []change     `json:"changes,omitempty"`
	Stops   []stopDetail `json:"stops,omitempty"`
}

type change struct {
	Requestor string `json:"requestor"`
	Name      string `json:"name"`
	State     string `json:"state"`
}

type stopDetail struct {
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Outcome string    `json:"outcome,omitempty"`
	Failure string    `json:"failure,omitempty"`
}

func newDetail(w *why.World, name string) detail {
	m := w.Maintenance(name)
	d := detail{Explanation: w.Explain(why.Host(name)), Stops: stopsOf(m)}
	if i := slices.IndexFunc(w.Snapshot.Hosts, func(h fleet.Host) bool { return h.Name == name }); i >= 0 {
		d.DPUs = w.Snapshot.Hosts[i].DPUs
	}
	if m != nil {
		for i := range m.Spec.Changes {
			if c := &m.Spec.Changes[i]; c.State != maintenancev1.ChangeConfirmed {
				d.Changes = append(d.Changes, change{fleet.Printable(c.Requestor.String()), fleet.Printable(c.Name), string(c.State)})
			}
		}
	}
	return d
}

// stopsOf returns a host's stops, oldest first. m may be nil.
func stopsOf(m *maintenancev1.HostMaintenance) []stopDetail {
	if m == nil {
		return nil
	}
	var stops []stopDetail
	for _, past := range m.Status.History {
		stops = append(stops, stopDetail{past.Started.UTC(), past.Ended.UTC(), string(past.Outcome), fleet.Printable(past.Failure)})
	}
	if open := m.Status.Stop; open != nil {
		stops = append(stops, stopDetail{Started: open.Started.UTC(), Failure: fleet.Printable(open.Failure)})
	}
	return stops
}
