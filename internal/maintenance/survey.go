package maintenance

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// survey is what the admitter knows of the machines. A pass reads only those that have changed.
type survey struct {
	// facts are by host, and machines is nil while no policy needs it. Only a pass touches them.
	facts    map[string]machineFacts
	machines map[string]schedule.Machine

	mu sync.Mutex
	// changed names the machines that have changed since the last pass, unless all may have.
	changed sets.Set[string]
	all     bool
}

type machineFacts struct {
	resourceVersion string
	critical        bool
	obstacle        string
}

// note has a machine read again, or without a name every machine.
func (s *survey) note(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = sets.New[string]()
	}
	s.changed.Insert(name)
	s.all = s.all || name == ""
}

// refresh forgets the facts about what has changed, and brings the machines up to date if they are needed.
func (a *admitter) refresh(ctx context.Context, needed bool) error {
	s := &a.survey
	s.mu.Lock()
	changed, all := s.changed, s.all
	s.changed, s.all = nil, false
	s.mu.Unlock()
	if all || s.facts == nil {
		s.facts = map[string]machineFacts{}
	}
	// Whether the manager has somewhere to go depends on other Nodes.
	delete(s.facts, a.ownNode)
	for name := range changed {
		delete(s.facts, name)
	}

	known := s.machines
	if s.machines = nil; !needed {
		return nil
	}
	if known == nil {
		known, changed = map[string]schedule.Machine{}, sets.New[string]()
		for _, request := range slices.Concat(kube.Requests(ctx, a.Cache, &corev1.NodeList{}), kube.Requests(ctx, a.Cache, &provisioningv1.DPUNodeList{})) {
			changed.Insert(request.Name)
		}
	}
	for name := range changed {
		m, err := findMachine(ctx, a.Cache, a.Cache, name, client.UnsafeDisableDeepCopy)
		if err != nil {
			return err
		}
		if delete(known, name); m.node != nil || m.dpuNode != nil {
			known[name] = Machine(m.node, m.dpuNode)
		}
	}
	s.machines = known
	return nil
}

func (a *admitter) factsOf(ctx context.Context, host *maintenancev1.HostMaintenance) (machineFacts, error) {
	if facts, ok := a.survey.facts[host.Name]; ok && facts.resourceVersion == host.ResourceVersion {
		return facts, nil
	}
	m, err := findMachine(ctx, a.Cache, a.Cache, host.Name, client.UnsafeDisableDeepCopy)
	if err != nil {
		return machineFacts{}, err
	}
	m.runsManager = host.Name == a.ownNode && !a.replicas.relieved(ctx)
	critical := m.runsManager || a.replicas.on(ctx, host.Name) || (m.node != nil && isControlPlane(m.node))
	a.survey.facts[host.Name] = machineFacts{host.ResourceVersion, critical, m.obstacle(host)}
	return a.survey.facts[host.Name], nil
}

// concernsAdmission leaves out most of a stop's progress, which frees nothing and asks for nothing.
func concernsAdmission(old, updated *maintenancev1.HostMaintenance) bool {
	before, quiet := footprintOf(old)
	after, stillQuiet := footprintOf(updated)
	return !quiet || !stillQuiet || before != after
}

// footprint is what a decision reads of a host that is in a stop and waits for none.
type footprint struct {
	stop, changes, started, places, slots          int
	failed, hasFailed, stalled, nodeGone, setAside bool
	revisions                                      string
}

func footprintOf(host *maintenancev1.HostMaintenance) (f footprint, quiet bool) {
	stop := host.Status.Stop
	if stop == nil {
		return f, false
	}
	f = footprint{
		stop: int(host.Status.Stops), changes: len(host.Spec.Changes), failed: host.Status.Phase == maintenancev1.PhaseFailed,
		hasFailed: stop.Failure != "", stalled: isStalled(host), nodeGone: stop.NodeGone, setAside: host.SetAside(),
	}
	for i := range host.Spec.Changes {
		change := &host.Spec.Changes[i]
		answer := host.Status.ChangeStatus(change.Name)
		lacksSlot := change.Slot != nil && change.State == maintenancev1.ChangePending && (answer == nil || answer.Slot == "")
		if lacksSlot || schedule.Queued(host, change) {
			return f, false
		}
		f.revisions += change.Revision
	}
	for _, answer := range host.Status.Changes {
		if answer.Started {
			f.started++
		}
		if answer.Slot != "" {
			f.slots++
		}
	}
	for _, held := range stop.Limits {
		f.places += max(1, len(held.Changes))
	}
	return f, true
}
