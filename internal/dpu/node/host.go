package node

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// This file says what the report of a trusted host's agent means for its DPUNode.

// Reasons why a trusted host's cards cannot be installed yet.
const (
	ReasonHostAgentNotRunning = "HostAgentNotRunning"
	ReasonBridgeNotConfigured = "OOBBridgeNotConfigured"
	reasonCannotReboot        = "HostCannotReboot"
)

// RebootsByAgent reports whether the host's own agent reboots it.
func RebootsByAgent(node *provisioningv1.DPUNode) bool {
	method := node.Spec.NodeRebootMethod
	return method == nil || method.HostAgent != nil || method.GNOI != nil
}

func isTrusted(node *provisioningv1.DPUNode) bool {
	return node.Status.DPUInstallInterface == provisioningv1.InstallViaHostAgent
}

// HostProblem says why a trusted host cannot install cards with this out-of-band bridge, or returns an empty reason.
func HostProblem(node *provisioningv1.DPUNode, bridge string) (reason, message string) {
	running, report := meta.FindStatusCondition(node.Status.Conditions, provisioningv1.DPUNodeCondHostAgentRunning), node.Status.HostAgent
	switch {
	case running != nil && running.Status != metav1.ConditionTrue:
		return ReasonHostAgentNotRunning, running.Message
	case running == nil || !isTrusted(node) || report == nil:
		return ReasonHostAgentNotRunning, fmt.Sprintf("the agent in pod %s has not reported", provisioningv1.HostAgentPodName(node.Name))
	case BridgeProblem(report, bridge) != "":
		return ReasonBridgeNotConfigured, BridgeProblem(report, bridge)
	case RebootsByAgent(node) && report.ResetProblem != "":
		return reasonCannotReboot, report.ResetProblem
	}
	for i := range report.Cards {
		// A reset shuts every card down, selected or not, and only rshim shows that it has.
		if card := &report.Cards[i]; RebootsByAgent(node) && card.RshimProblem != "" && card.DPUMode != provisioningv1.NicMode {
			return "RshimNotAvailable", card.RshimProblem
		}
	}
	return "", ""
}

// BridgeProblem says why DPUs could not use the bridge, going by an agent's report.
func BridgeProblem(report *provisioningv1.HostAgentStatus, bridge string) string {
	if report.Bridge != bridge {
		return "the host agent has not looked for bridge " + bridge + " yet"
	}
	return report.BridgeProblem
}

// reportChanged reports whether the agent has said something new, or has come or gone.
func reportChanged(old, updated *provisioningv1.DPUNode) bool {
	running := func(node *provisioningv1.DPUNode) metav1.Condition {
		return *cmp.Or(meta.FindStatusCondition(node.Status.Conditions, provisioningv1.DPUNodeCondHostAgentRunning), &metav1.Condition{})
	}
	return isTrusted(old) != isTrusted(updated) || running(old).Status != running(updated).Status || running(old).Message != running(updated).Message ||
		!equality.Semantic.DeepEqual(old.Status.HostAgent, updated.Status.HostAgent)
}
