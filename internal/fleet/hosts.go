package fleet

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// NeedsRetry reports whether a host has failed, is past a deadline or has a failed change.
func NeedsRetry(m *maintenancev1.HostMaintenance) bool {
	return m.Status.Phase == maintenancev1.PhaseFailed ||
		meta.IsStatusConditionTrue(m.Status.Conditions, maintenancev1.ConditionStalled) ||
		slices.ContainsFunc(m.Spec.Changes, func(c maintenancev1.Change) bool { return c.State == maintenancev1.ChangeFailed })
}

func (s *summary) addMaintenance(m *maintenancev1.HostMaintenance) {
	host := s.host(m.Name)
	if m.Settled() {
		host.Phase = HostReady
		return
	}
	phase := m.Status.Phase
	if phase == "" || phase == maintenancev1.PhaseDone {
		phase = maintenancev1.PhaseWaiting
	}
	host.Phase, host.Stopped = HostPhase(Printable(string(phase))), m.Status.Stop != nil

	host.Wait = &Hold{Reason: KindMaintenance, Message: "the coordinator has not taken the next step yet"}
	if wait := m.Status.Wait; wait != nil {
		host.Wait = &Hold{Reason: Printable(string(wait.Reason)), Message: Printable(wait.Message), Since: wait.Since.UTC()}
		if wait.Deadline != nil {
			host.Wait.Deadline = wait.Deadline.UTC()
		}
	}
	s.block(KindMaintenance, m, m.Name, &lag{message: string(phase) + ": " + host.Wait.Message, since: host.Wait.Since, failed: NeedsRetry(m)})
}

func (s *summary) addDPUNode(node *provisioningv1.DPUNode, kubeNodes sets.Set[string]) {
	s.host(node.Name)
	s.block(KindDPUNode, node, node.Name, unready(node, node.Status.Conditions))
	hostless := false
	for _, listed := range node.Spec.DPUs {
		hostless = hostless || node.Name == provisioningv1.HostlessDPUNodeName(listed.Name)
		device := s.devices[types.NamespacedName{Namespace: node.Namespace, Name: listed.Name}]
		s.block(KindDevice, &metav1.ObjectMeta{Namespace: node.Namespace, Name: listed.Name}, node.Name, unattached(device, node))
	}
	if !hostless && !kubeNodes.Has(node.Name) {
		s.Unlinked = append(s.Unlinked, keyOf(node).String())
	}
}

// unattached returns nil once a device carries its host's name. Only then can a DPUSet select it.
func unattached(device *provisioningv1.DPUDevice, node *provisioningv1.DPUNode) *lag {
	switch {
	case device == nil:
		return &lag{message: "DPUNode " + node.Name + " lists it, but it does not exist"}
	case device.DeletionTimestamp != nil:
		return deleting(device, device.Status.Conditions)
	case device.Labels[provisioningv1.DPUNodeNameLabel] != node.Name:
		l := cmp.Or(unready(device, device.Status.Conditions), &lag{})
		l.message = join("not attached to DPUNode "+node.Name+" yet", l.message)
		return l
	default:
		return nil
	}
}

// join adds a detail to a message, if there is one.
func join(message, detail string) string {
	if detail == "" {
		return message
	}
	return message + ": " + detail
}
