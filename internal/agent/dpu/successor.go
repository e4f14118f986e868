package dpu

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// This file has what the agent does for the DPU that replaces its own, before this OS is erased.

// awaitDPU returns the DPU of the agent's name as soon as it is as wanted.
func (a *agent) awaitDPU(ctx context.Context, opened func() error, wanted func(*provisioningv1.DPU) bool) (*provisioningv1.DPU, error) {
	for {
		if dpu, err := a.api.watchDPU(ctx, opened, wanted); dpu != nil || err != nil {
			return dpu, err
		}
		a.pause(ctx, firstPause)
	}
}

// awaitSuccessor returns the next DPU once it is known whether that wants anything of this agent, or nil if ctx ends.
// Between the two DPUs the agent has no rights, but a watch that is open stays so.
func (a *agent) awaitSuccessor(ctx context.Context) (next *provisioningv1.DPU) {
	_ = a.retry(ctx, "WatchDPU", func() (err error) { // It fails only when ctx ends.
		next, err = a.awaitDPU(ctx, nil, func(dpu *provisioningv1.DPU) bool {
			return dpu.UID != a.config.UID && (dpu.Annotations[provisioningv1.PreInstallAnnotation] == "" ||
				meta.FindStatusCondition(dpu.Status.Conditions, provisioningv1.DPUCondPreInstall) != nil)
		})
		return err
	}, a.pause)
	return next
}

func awaitsPreInstall(dpu *provisioningv1.DPU) bool {
	return dpu != nil && meta.IsStatusConditionFalse(dpu.Status.Conditions, provisioningv1.DPUCondPreInstall) &&
		(dpu.Status.AgentStatus == nil || dpu.Status.AgentStatus.PreInstall == nil)
}

// preInstall stages the next DPU's firmware settings, and reports how that went. It does nothing once the manager has moved on.
func (a *agent) preInstall(ctx context.Context) error {
	next, err := a.api.getDPU(ctx)
	if err != nil || next.UID == a.config.UID || !awaitsPreInstall(next) {
		return err
	}
	flavor, err := a.api.getFlavor(ctx, next.Spec.DPUFlavor)
	if err != nil {
		return err
	}
	var outcome state
	now := a.clock.Now()
	if err := a.stageNVConfig(ctx, flavor); err != nil {
		outcome.setCondition(ConditionNVConfigApplied, false, provisioningv1.ReasonFailedToExecute, err.Error(), now)
	} else {
		outcome.setCondition(ConditionNVConfigApplied, true, ConditionNVConfigApplied, "", now)
	}
	_, err = a.api.patchStatus(ctx, next, &provisioningv1.AgentStatus{PreInstall: &provisioningv1.AgentPreInstallStatus{
		AgentReported: new(metav1.NewTime(now.Truncate(time.Second))), Conditions: outcome.Status.Conditions,
	}})
	return err
}
