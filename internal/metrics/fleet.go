package metrics

import (
	"cmp"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
)

// hostPhases are exported even at zero, so that a graph of them has no gaps.
var hostPhases = []string{
	string(fleet.HostIdle), string(fleet.HostReady), string(fleet.HostPending), string(maintenancev1.PhaseWaiting), string(maintenancev1.PhaseDraining),
	string(maintenancev1.PhaseChanging), string(maintenancev1.PhaseRebooting), string(maintenancev1.PhaseVerifying), string(maintenancev1.PhaseFailed),
}

func (s samples) addFleet(o fleet.Objects, now time.Time) {
	snapshot := fleet.Summarize(o)
	for _, phase := range hostPhases {
		s.add(hosts, 0, phase)
	}
	s.add(hostsStopped, 0)
	s.add(longestStop, 0)
	s.add(hostsStalled, float64(snapshot.Totals.HostsStalled))
	for _, host := range snapshot.Hosts {
		s.add(hosts, 1, string(host.Phase))
		s.add(hostsStopped, count(host.Stopped))
		for _, dpu := range host.DPUs {
			s.add(dpus, 1, dpu.Phase)
		}
	}
	for _, blocker := range snapshot.Blockers {
		s.add(unconverged, 1, blocker.Kind, strconv.FormatBool(blocker.Failed))
	}
	for _, device := range o.Devices {
		state := "Unknown"
		if ready := meta.FindStatusCondition(device.Status.Conditions, provisioningv1.DPUDeviceCondReady); ready != nil {
			if state = ready.Reason; ready.Status == metav1.ConditionTrue {
				state = provisioningv1.DPUDeviceCondReady
			}
		}
		s.add(devices, 1, state)
	}
	// The order is fixed, so that if there are too many series, the same are left out at every scrape.
	for _, object := range o.All() {
		switch object := object.(type) {
		case *maintenancev1.HostMaintenance:
			if !object.Settled() {
				s.addMaintenance(object, now)
			}
		case *maintenancev1.MaintenancePolicy:
			s.addPolicy(object)
		}
	}
}

func (s samples) addMaintenance(m *maintenancev1.HostMaintenance, now time.Time) {
	if wait := m.Status.Wait; wait != nil {
		s.add(hostsWaiting, 1, string(wait.Reason))
		s.raise(longestWait, now.Sub(wait.Since.Time).Seconds(), string(wait.Reason))
	}
	offer := func(pool maintenancev1.Pool) {
		s.raise(limitMax, float64(pool.Max), pool.Name)
		s.add(limitUsed, 0, pool.Name)
	}
	for i := range m.Spec.Changes {
		change := &m.Spec.Changes[i]
		if change.State == maintenancev1.ChangeConfirmed {
			continue
		}
		s.add(changes, 1, string(change.Stage), string(change.State))
		for _, limit := range change.Limits {
			offer(limit.Pool)
		}
		if change.Slot != nil {
			offer(*change.Slot)
		}
	}
	stop := m.Status.Stop
	if stop == nil || m.SetAside() {
		return
	}
	s.raise(longestStop, now.Sub(stop.Started.Time).Seconds())
	for _, held := range stop.Limits {
		s.add(limitUsed, count(!stop.NodeGone)*float64(max(1, len(held.Changes))), held.Name)
	}
	for _, answer := range m.Status.Changes {
		if answer.Slot != "" {
			s.add(limitUsed, 1, answer.Slot)
		}
	}
}

func (s samples) addPolicy(policy *maintenancev1.MaintenancePolicy) {
	name, status := policy.Name, &policy.Status
	if admitting := meta.FindStatusCondition(status.Conditions, maintenancev1.ConditionAdmitting); policy.Spec.Paused {
		s.add(policyHolding, 1, name, string(maintenancev1.WaitPaused))
	} else if admitting != nil && admitting.Status == metav1.ConditionFalse {
		s.add(policyHolding, 1, name, admitting.Reason)
	}
	if status.Window != nil {
		s.add(windowOpen, count(status.Window.Open), name)
	}
	for _, topology := range policy.Spec.Topology {
		s.add(domainsMax, float64(cmp.Or(topology.MaxDomains, 1)), name, topology.Key)
	}
	budget := status.Budget
	if budget == nil {
		return
	}
	s.add(budgetDown, float64(budget.Stopped), name, string(maintenancev1.DownStopped))
	s.add(budgetDown, float64(budget.NotReady), name, string(maintenancev1.DownNotReady))
	s.add(budgetDown, float64(budget.Cordoned), name, string(maintenancev1.DownCordoned))
	if budget.MaxUnavailable != nil {
		s.add(budgetMax, float64(*budget.MaxUnavailable), name)
	}
	for _, topology := range budget.Topology {
		s.add(domainsDown, float64(len(topology.Domains)), name, topology.Key)
	}
}
