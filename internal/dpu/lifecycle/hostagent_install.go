package lifecycle

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
)

// AttemptID names the DPU's latest attempt, for its host's agent.
func AttemptID(dpu *provisioningv1.DPU) string {
	return fmt.Sprintf("%s/%d", dpu.UID, dpu.Status.Progress.Install.Number)
}

// prepareForHost is prepare without a BMC to survey. Storing the attempt is
// what sets the host's agent going, so the DPU's agent gets its rights first.
func (v *visit) prepareForHost(ctx context.Context) (outcome, error) {
	if result, err := v.checkInterface(ctx); err != nil || result.kind != kindDone {
		return result, err
	}
	if err := install.Grant(ctx, v.Direct, v.dpu, v.Inputs); err != nil {
		v.comeBackIn(retryInterval)
		return waiting("APIServerError", "%v", err), nil
	}
	v.survey = &reply{}
	return v.prepare(ctx)
}

// installByHost follows the flash by the host's agent, and is done when the new OS's agent reports in.
func (v *visit) installByHost(context.Context) (outcome, error) {
	attempt := v.dpu.Status.Progress.Install
	switch {
	case v.installed():
		v.conditions().True(provisioningv1.DPUCondBFBTransferred)
		attempt.Over = true
		v.Server.Forget(v.key)
		return done, nil
	case attempt.Over:
		return v.tryAgain(), nil
	}

	var report provisioningv1.HostInstallReport
	if card := v.card(); card != nil && card.Install != nil && card.Install.ID == AttemptID(v.dpu) {
		report = *card.Install
	}
	switch report.State {
	case provisioningv1.HostInstallFailed:
		return v.attemptFailed(report.Message), nil
	case provisioningv1.HostInstallCancelled:
		// One that was called off for taking too long stays failed, as any timeout does, until a retry.
		if cause := meta.FindStatusCondition(v.stored.Status.Conditions, provisioningv1.DPUCondError); cause != nil && v.dpu.DeletionTimestamp == nil {
			return failing(cause.Reason, "%s", cause.Message), nil
		}
		attempt.Over = true
		return detour(provisioningv1.DPUNodeEffect), nil
	case provisioningv1.HostInstallUnsure:
		// As with a BMC that has lost its task, the whole timeout passes before another attempt.
		if v.overdue(v.Settings.InstallTimeout) {
			return v.attemptFailed(report.Message), nil
		}
		return waiting("TransferInDoubt", "%s; waiting to see whether the install completes before trying again", report.Message), nil
	case provisioningv1.HostInstallWritten:
		v.conditions().True(provisioningv1.DPUCondBFBTransferred)
	default:
	}
	return v.whileHostInstalls(report), nil
}

// whileHostInstalls says what an attempt that is under way waits for.
func (v *visit) whileHostInstalls(report provisioningv1.HostInstallReport) outcome {
	host := v.dpu.Spec.DPUNodeName
	if v.Node != nil && v.Settings.Host != nil {
		if reason, message := node.HostProblem(v.Node, v.Settings.Host.Bridge); reason == node.ReasonHostAgentNotRunning {
			return waiting(reason, "DPUNode %s: %s", host, message)
		}
	}
	switch {
	case meta.IsStatusConditionTrue(v.dpu.Status.Conditions, provisioningv1.DPUCondBFBTransferred):
		return waiting("Installing", "the image has been written; waiting for the DPU's agent to report in")
	case report.Message != "":
		return waiting(reasonTransferring, "the agent on host %s: %s", host, report.Message)
	}
	return waiting(reasonTransferring, "the agent on host %s is writing BFB %s over rshim", host, v.dpu.Status.Progress.Install.BFB)
}

// MayFlash reports whether the host's agent may still begin the DPU's attempt.
func MayFlash(dpu *provisioningv1.DPU, host *maintenancev1.HostMaintenance) bool {
	return dpu.DeletionTimestamp == nil && dpu.Status.Phase == provisioningv1.DPUOSInstalling && (&visit{dpu: dpu, host: host}).hasTurn()
}
