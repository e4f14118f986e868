package maintenance

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// This file lets a plan take hosts through the coordinator's own bookkeeping, in memory.

// Machine returns what a decision needs of a host's Node and DPUNode. One of them may be nil.
func Machine(node *corev1.Node, dpuNode *provisioningv1.DPUNode) schedule.Machine {
	if node == nil {
		return schedule.Machine{Labels: dpuNode.Labels}
	}
	return schedule.Machine{Labels: node.Labels, Node: node}
}

// Candidate returns a host as the admitter would see it. The Node and the DPUNode may be nil.
func Candidate(host *maintenancev1.HostMaintenance, node *corev1.Node, dpuNode *provisioningv1.DPUNode, hasReplica bool) schedule.Host {
	m := machine{node: node, dpuNode: dpuNode}
	return schedule.Host{HostMaintenance: host, Critical: hasReplica || (node != nil && isControlPlane(node)), Obstacle: m.obstacle(host)}
}

// Register answers the changes that are new on a host.
func Register(host *maintenancev1.HostMaintenance, now time.Time) { track(host, now) }

// Admit records a grant, and opens a stop for it if there is none.
func Admit(host *maintenancev1.HostMaintenance, grant *schedule.Grant, now time.Time) {
	if host.Status.Stop == nil {
		openStop(host, grant, now)
	}
	accept(host, grant)
}

// Complete ends a host's stop as if all its changes had been made.
func Complete(host *maintenancev1.HostMaintenance, now time.Time) {
	for _, m := range active(host) {
		m.State, m.ConfirmedReboots, m.answer.Started = maintenancev1.ChangeConfirmed, nil, true
	}
	track(host, now)
	closeStop(host, now)
	host.Status.Phase, host.Status.Wait, host.Status.Conditions = maintenancev1.PhaseDone, nil, nil
}
