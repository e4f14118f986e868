package schedule

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// drainTaints are how the tools that do not cordon mark a Node that they are emptying.
var drainTaints = []string{"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption", corev1.TaintNodeOutOfService}

// Machine is a member of the fleet, whether or not anything is pending on it.
type Machine struct {
	// Labels are the Node's, or without one the DPUNode's.
	Labels map[string]string
	// Node may be nil. It is not modified.
	Node *corev1.Node
}

// Down says why a Node is out of service, or returns "".
func Down(node *corev1.Node) maintenancev1.DownCause {
	switch {
	case node == nil:
	case !kube.NodeReady(node):
		return maintenancev1.DownNotReady
	case node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(drainTaints, t.Key) }):
		return maintenancev1.DownCordoned
	}
	return ""
}

// marked reports whether the Node shows a stop. If the host has none, the Node has been read a moment too early.
func (m Machine) marked() bool {
	return m.Node != nil && metav1.HasAnnotation(m.Node.ObjectMeta, maintenancev1.UndoAnnotation)
}

// domain returns the value of a topology's label. No label can have the value that stands in for a missing one.
func (m Machine) domain(key, host string) string {
	if value, ok := m.Labels[key]; ok {
		return value
	}
	return "host " + host
}

// healthySince returns since when the Node has been Ready and has had the gate's condition. The gate may be nil.
func (m Machine) healthySince(gate *maintenancev1.HealthGate) (since time.Time, healthy bool) {
	if m.Node == nil || m.marked() {
		return time.Time{}, true
	}
	wanted := []maintenancev1.NodeConditionGate{{Type: string(corev1.NodeReady), Status: corev1.ConditionTrue}}
	if gate != nil && gate.NodeCondition != nil {
		wanted = append(wanted, *gate.NodeCondition)
	}
	for _, w := range wanted {
		condition := NodeCondition(m.Node, w.Type)
		if condition == nil || condition.Status != w.Status {
			return time.Time{}, false
		}
		since = later(since, condition.LastTransitionTime.Time)
	}
	return since, true
}

// NodeCondition returns a Node's condition, or nil.
func NodeCondition(node *corev1.Node, conditionType string) *corev1.NodeCondition {
	for i := range node.Status.Conditions {
		if string(node.Status.Conditions[i].Type) == conditionType {
			return &node.Status.Conditions[i]
		}
	}
	return nil
}
