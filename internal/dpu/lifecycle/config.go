package lifecycle

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
)

// agentTrouble returns the failure or the failing step that the agent reports, if there is one.
func (v *visit) agentTrouble() (outcome, bool) {
	agent := v.dpu.Status.AgentStatus
	if agent == nil {
		return waiting("WaitingForAgent", "the agent has not reported"), true
	}
	if failed := meta.FindStatusCondition(agent.Conditions, provisioningv1.AgentCondFailed); failed != nil && failed.Status == metav1.ConditionTrue {
		return failing("AgentFailed", "the agent has given up: %s", failed.Message), true
	}
	for _, condition := range agent.Conditions {
		if condition.Reason == provisioningv1.ReasonFailedToExecute {
			return waiting("AgentStepFailing", "the agent's step %s is failing: %s", condition.Type, condition.Message), true
		}
	}
	return outcome{}, false
}

// awaitConfig waits for the agent to say what reboot its changes need.
func (v *visit) awaitConfig(context.Context) (outcome, error) {
	// What fails after NoAction is for the later phases to show: only they renew the join token.
	decided := v.dpu.Status.AgentStatus != nil && v.dpu.Status.AgentStatus.RebootMethod == provisioningv1.RebootMethodNoAction
	if trouble, ok := v.agentTrouble(); ok && !decided {
		return trouble, nil
	}
	status, agent := &v.dpu.Status, v.dpu.Status.AgentStatus
	status.AgentLastStartupTime = agent.LastStartupTime
	switch {
	case agent.RebootMethod == provisioningv1.RebootMethodNoAction:
		return done, nil
	case !isHostReboot(agent.RebootMethod):
		return waiting("Configuring", "the agent is configuring the DPU").briefly(), nil
	case v.host == nil:
		return waiting("WaitingForHost", "HostMaintenance %s does not exist", v.dpu.Spec.DPUNodeName), nil
	}

	status.Progress.BootID, status.Progress.ObservedReboots = agent.BootID, v.host.Status.Reboots
	status.RebootStatus = &provisioningv1.RebootStatus{Method: agent.RebootMethod}
	v.setReboot(provisioningv1.RebootStatusPending, reasonWaitingForHost)
	if node.RebootsItself(v.Node) {
		status.RebootStatus.Method = provisioningv1.RebootMethodHostlessDPUReboot
		v.setReboot(provisioningv1.RebootStatusPending, reasonArmIntended)
	}
	return detour(provisioningv1.DPURebooting), nil
}
