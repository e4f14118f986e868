package lifecycle

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
)

// awaitTurnAndOldAgent is the step of Node Effect. Once the host is clear, it lets the agent of the OS that
// is about to be replaced stage the new firmware settings, so that any reset from here on applies them.
func (v *visit) awaitTurnAndOldAgent(ctx context.Context) (outcome, error) {
	result, err := v.awaitTurn(ctx)
	condition := meta.FindStatusCondition(v.dpu.Status.Conditions, provisioningv1.DPUCondPreInstall)
	if err != nil || result.kind != kindDone || v.dpu.Annotations[provisioningv1.PreInstallAnnotation] == "" || Touched(v.dpu) ||
		condition != nil && condition.Status == metav1.ConditionTrue {
		return result, err
	}
	finish := func(reason, message string) (outcome, error) {
		v.conditions().Set(provisioningv1.DPUCondPreInstall, true, reason, message)
		return done, nil
	}
	if agent := v.dpu.Status.AgentStatus; agent != nil && agent.PreInstall != nil {
		for _, step := range agent.PreInstall.Conditions {
			if step.Status != metav1.ConditionTrue {
				// The firmware that comes with the new image may know the setting.
				return finish("NotStaged", "the old OS could not stage the firmware settings: "+step.Message)
			}
		}
		return finish("Staged", "")
	}

	left := v.PreInstallTimeout()
	if condition != nil {
		left = condition.LastTransitionTime.Add(left).Sub(v.now)
	}
	if left <= 0 {
		return finish("Timeout", "the agent of the old OS did not report within "+v.PreInstallTimeout().String())
	}
	if condition == nil {
		// Until now that agent has had no rights, so it cannot have touched a host that is in service.
		if err := install.Grant(ctx, v.Direct, v.dpu, v.Inputs); err != nil {
			return outcome{}, err
		}
	}
	const reason, message = "WaitingForOldAgent", "waiting for the agent of the old OS to stage the firmware settings"
	v.conditions().False(provisioningv1.DPUCondPreInstall, reason, message)
	v.comeBackIn(left)
	return waiting(reason, message), nil
}
