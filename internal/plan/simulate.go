package plan

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/forecast"
	"github.com/pitcrew/pitcrew/internal/kube/replica"
	"github.com/pitcrew/pitcrew/internal/maintenance"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
	"github.com/pitcrew/pitcrew/internal/maintenance/work"
)

// host is one host's course through a simulation.
type host struct {
	schedule.Host
	node *corev1.Node
	pods []*corev1.Pod
	// items are what the requestors said of its changes, by name.
	items map[string]forecast.Item
	// pending are the changes that it began with.
	pending []maintenancev1.Change
	stops   []*stop
	// touched is true if it has been admitted since the lines were formed.
	touched bool
	// verdict is why it was still waiting at the end.
	verdict schedule.Verdict
}

// stop is one that a simulation opens, or finds open.
type stop struct {
	host *host
	// wave is zero for one that was under way.
	wave int
	// ends is zero for one that is stuck.
	begins, ends time.Time
	changes      []maintenancev1.Change
	estimate     schedule.Estimate
}

// simulation plays the coordinator's decisions forward, with every stop taking its usual time.
type simulation struct {
	schedule.Snapshot
	hosts []*host
	// lines have the hosts with something pending, and settled the others that a policy may go by.
	lines   []*line
	settled []*host
	// admitted counts the stops since the lines were formed.
	admitted int
	// canaries is the most that any policy asks for.
	canaries int
	// exhaustive has every decision see every host.
	exhaustive bool
	// jobs are known even if the order does not go by them.
	jobs    map[string][]string
	running []*stop
	waves   int
	// waited has, for each limit or rule, the seconds that all hosts together have waited for it.
	waited map[Limit]float64
}

func newSimulation(w *world, f *forecast.Forecast, rules schedule.Rules, now time.Time) *simulation {
	s := &simulation{Snapshot: schedule.Snapshot{Now: now, Rules: rules, Machines: map[string]schedule.Machine{}}, waited: map[Limit]float64{}}
	nodes, dpuNodes := kube.ByName(every[corev1.Node](w)), kube.ByName(every[provisioningv1.DPUNode](w))
	for name, dpuNode := range dpuNodes {
		s.Machines[name] = maintenance.Machine(nil, dpuNode)
	}
	for name, node := range nodes {
		s.Machines[name] = maintenance.Machine(node, nil)
	}
	index, pods := work.NewIndex(rules.JobLabels), map[string][]*corev1.Pod{}
	for _, pod := range every[corev1.Pod](w) {
		index.Observe(pod, false)
		pods[pod.Spec.NodeName] = append(pods[pod.Spec.NodeName], pod)
	}
	if s.jobs = index.Work(); rules.JobAware {
		s.Work = s.jobs
	}

	var past []schedule.Host
	hosts := register(every[maintenancev1.HostMaintenance](w), f.Items)
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		h := hosts[name]
		h.node, h.pods = nodes[name], pods[name]
		past = append(past, schedule.Host{HostMaintenance: &maintenancev1.HostMaintenance{Status: maintenancev1.HostMaintenanceStatus{History: slices.Clone(h.Status.History)}}})
		maintenance.Register(h.HostMaintenance, now)
		h.Host = maintenance.Candidate(h.HostMaintenance, h.node, dpuNodes[name], slices.ContainsFunc(h.pods, replica.Is))
		h.pending = slices.DeleteFunc(slices.Clone(h.Spec.Changes), func(c maintenancev1.Change) bool { return c.State == maintenancev1.ChangeConfirmed })
		s.hosts = append(s.hosts, h)
		if h.node != nil && schedule.Down(h.node) == "" && !h.Settled() {
			// It is no canary yet, so nothing else is asked of its Node, and each decision is spared a look at it.
			s.Machines[name] = schedule.Machine{Labels: h.node.Labels}
		}
	}
	s.Estimates = schedule.NewEstimates(past, rules)
	for _, h := range s.hosts {
		if h.Status.Stop != nil {
			s.resume(h)
		}
	}
	return s
}

// register gives the hosts the changes of a forecast. The others stay as they are.
func register(existing []*maintenancev1.HostMaintenance, items []forecast.Item) map[string]*host {
	hosts := map[string]*host{}
	add := func(m *maintenancev1.HostMaintenance) {
		hosts[m.Name] = &host{Host: schedule.Host{HostMaintenance: m}, items: map[string]forecast.Item{}}
	}
	for _, m := range existing {
		add(m.DeepCopy())
	}
	for _, item := range items {
		if hosts[item.Host] == nil {
			if item.Change == nil {
				continue
			}
			add(&maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: item.Host}})
		}
		h := hosts[item.Host]
		h.items[item.Name] = item
		if was := h.Change(item.Name); h.InStop(item.Name) && (item.Change == nil || was == nil || was.Revision != item.Change.Revision) {
			// A new revision, or a revert, is what a stop that is stuck waits for.
			h.Status.Phase, h.Status.Conditions = maintenancev1.PhaseChanging, nil
		}
		h.Spec.Changes = slices.DeleteFunc(h.Spec.Changes, func(c maintenancev1.Change) bool { return c.Name == item.Name })
		if item.Change != nil {
			h.Spec.Changes = append(h.Spec.Changes, *item.Change)
		}
	}
	return hosts
}

// resume takes in a stop that is open already.
func (s *simulation) resume(h *host) {
	open := &stop{host: h, begins: h.Status.Stop.Started.Time}
	h.stops = append(h.stops, open)
	s.measure(open)
	if h.Status.Phase == maintenancev1.PhaseFailed || meta.IsStatusConditionTrue(h.Status.Conditions, maintenancev1.ConditionStalled) {
		open.ends = time.Time{}
		if wait := h.Status.Wait; wait != nil {
			h.verdict = schedule.Verdict{Reason: wait.Reason, Message: wait.Message}
		}
		return
	}
	s.running = append(s.running, open)
}

func (s *simulation) measure(open *stop) {
	var changes []*maintenancev1.Change
	open.changes = nil
	for i := range open.host.Spec.Changes {
		if change := &open.host.Spec.Changes[i]; open.host.InStop(change.Name) {
			changes, open.changes = append(changes, change), append(open.changes, *change)
		}
	}
	open.estimate = s.Estimates.Of(changes)
	if open.ends = open.begins.Add(open.estimate.Typical); !open.ends.After(s.Now) {
		open.ends = s.Now.Add(time.Second)
	}
}

// run goes on until no host will be admitted any more.
func (s *simulation) run() {
	// No window or soak keeps a host waiting for longer than this, if it lets it in at all.
	patience := s.Rules.KeepHistory() + s.Rules.Preparing + s.Rules.MaxGather + 24*time.Hour
	for i := range s.Rules.Policies {
		if canary := s.Rules.Policies[i].Canary; canary != nil {
			s.canaries = max(s.canaries, int(canary.Count))
		}
	}
	if s.canaries > 0 {
		s.settled = slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return !h.Settled() })
	}
	s.lineUp()
	defer s.explain()
	for progress := s.Now; ; {
		decision, seen := s.decide()
		waiting := s.admit(decision, seen)
		next := decision.Recheck
		for _, open := range s.running {
			if progress = s.Now; next.IsZero() || open.ends.Before(next) {
				next = open.ends
			}
		}
		if (len(s.running) == 0 && len(waiting) == 0) || !next.After(s.Now) || next.Sub(progress) > patience+longest(s.running) {
			return
		}
		for limit, hosts := range waiting {
			s.waited[limit] += float64(hosts) * next.Sub(s.Now).Seconds()
		}
		s.Now = next
		s.running = slices.DeleteFunc(s.running, s.complete)
	}
}

func longest(stops []*stop) (length time.Duration) {
	for _, open := range stops {
		length = max(length, open.estimate.Typical)
	}
	return length
}

// explain notes why each host that is left waits.
func (s *simulation) explain() {
	s.Hosts = s.Hosts[:0]
	for _, h := range s.hosts {
		s.Hosts = append(s.Hosts, h.Host)
	}
	decision := schedule.Decide(s.Snapshot)
	for _, h := range s.hosts {
		if h.Status.Stop == nil {
			h.verdict = decision.Verdicts[h.Name]
		}
	}
}

// admit opens the stops that a decision grants, and counts the hosts that wait for each limit.
func (s *simulation) admit(decision schedule.Decision, seen map[*host]int) map[Limit]int {
	waiting, opened := map[Limit]int{}, false
	for h, standsFor := range seen {
		verdict, inService := decision.Verdicts[h.Name], h.Status.Stop == nil
		switch {
		case verdict.Grant != nil && inService:
			if !opened {
				s.waves, opened = s.waves+1, true
			}
			maintenance.Admit(h.HostMaintenance, verdict.Grant, s.Now)
			h.touched, s.admitted = true, s.admitted+1
			open := &stop{host: h, wave: s.waves, begins: s.Now}
			h.Status.Phase, h.stops, s.running = maintenancev1.PhaseDraining, append(h.stops, open), append(s.running, open)
			s.measure(open)
		case verdict.Grant != nil:
			maintenance.Admit(h.HostMaintenance, verdict.Grant, s.Now)
			if open := h.stops[len(h.stops)-1]; !open.ends.IsZero() {
				s.measure(open)
			}
		case verdict.Reason != "":
			waiting[limitOf(verdict)] += standsFor
		}
	}
	delete(waiting, Limit{})
	return waiting
}

// limitOf returns what a wait is put down to, or nothing for one that is the host's own affair.
func limitOf(verdict schedule.Verdict) Limit {
	switch verdict.Reason {
	case maintenancev1.WaitLimitReached, maintenancev1.WaitBudget, maintenancev1.WaitTopology:
		return Limit{Reason: verdict.Reason, Name: verdict.Limit.Name, Max: verdict.Limit.Max}
	case maintenancev1.WaitChangeRefused, maintenancev1.WaitHostNotSupported, maintenancev1.WaitSkipped:
		return Limit{}
	default:
		return Limit{Reason: verdict.Reason}
	}
}

// complete ends a stop if its time has come.
func (s *simulation) complete(open *stop) bool {
	if open.ends.After(s.Now) {
		return false
	}
	h := open.host
	maintenance.Complete(h.HostMaintenance, s.Now)
	// The host is taken to come back healthy, but a cordon that is not the stop's stays.
	if machine, known := s.Machines[h.Name]; known && (!cordonedByOthers(h.node) || open.wave == 0) {
		s.Machines[h.Name] = schedule.Machine{Labels: machine.Labels}
	}
	return true
}

func cordonedByOthers(node *corev1.Node) bool {
	return schedule.Down(node) == maintenancev1.DownCordoned && !metav1.HasAnnotation(node.ObjectMeta, maintenancev1.UndoAnnotation)
}
