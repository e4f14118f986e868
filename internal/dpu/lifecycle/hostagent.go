package lifecycle

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file has the phases in which a trusted host differs from a BMC. They give the host's
// agent no orders: those follow from the DPU's status, once that is stored. See package hostagent.

// row returns what a phase is for this DPU.
func (v *visit) row(name provisioningv1.DPUPhase) (phase, bool) {
	if name == provisioningv1.DPUHostNetworkConfiguration {
		return phase{step: (*visit).awaitHostNetwork, condition: provisioningv1.DPUCondHostNetworkReady, next: provisioningv1.DPUClusterConfig, timeout: agentWait}, true
	}
	row, ok := phases[name]
	if !v.onTrustedHost(name) {
		return row, ok
	}
	switch name {
	case provisioningv1.DPUInitializing:
		row.step = describingHost(row.step)
	case provisioningv1.DPUPending:
		row.step = describingHost((*visit).awaitSoftwareOnHost)
	case provisioningv1.DPUInitializeInterface:
		row.step, row.next = (*visit).checkInterface, provisioningv1.DPUConfigFWParameters
	case provisioningv1.DPUConfigFWParameters:
		// Rshim is the host's already.
		row.step, row.next = (*visit).checkInterface, provisioningv1.DPUPrepareBFB
	case provisioningv1.DPUPrepareBFB:
		row.step = describingHost((*visit).prepareForHost)
	case provisioningv1.DPUOSInstalling:
		row.step = (*visit).installByHost
	case provisioningv1.DPUConfig:
		row.step, row.next = (*visit).awaitConfigOnHost, provisioningv1.DPUHostNetworkConfiguration
	case provisioningv1.DPUReady:
		row.step = (*visit).stayReadyOnHost
	default:
	}
	return row, ok
}

// onTrustedHost follows the config up to the flash. An install that has begun ends in the mode in which it began.
func (v *visit) onTrustedHost(name provisioningv1.DPUPhase) bool {
	if name == provisioningv1.DPUOSInstalling || name == provisioningv1.DPUConfig || name == provisioningv1.DPUReady {
		return v.dpu.Status.DeploymentMode == provisioningv1.DeploymentModeHostTrusted
	}
	return v.Settings.Host != nil
}

// describingHost notes, after a step, how the card is reached.
func describingHost(step func(*visit, context.Context) (outcome, error)) func(*visit, context.Context) (outcome, error) {
	return func(v *visit, ctx context.Context) (outcome, error) {
		result, err := step(v, ctx)
		status := &v.dpu.Status
		status.DeploymentMode, status.DPUInstallInterface = provisioningv1.DeploymentModeHostTrusted, provisioningv1.InstallViaHostAgent
		if card := v.card(); card != nil {
			status.PCIDevice = card.PCIAddress
		}
		return result, err
	}
}

// card returns what the host's agent says of the DPU's card, or nil.
func (v *visit) card() *provisioningv1.HostCard {
	if v.Node == nil {
		return nil
	}
	return v.Node.Status.HostAgent.Card(v.dpu.Spec.SerialNumber)
}

// awaitSoftwareOnHost is awaitSoftware, and refuses a cold boot that the host could not do.
func (v *visit) awaitSoftwareOnHost(ctx context.Context) (outcome, error) {
	result, err := v.awaitSoftware(ctx)
	if err == nil && result.kind == kindDone && v.wantsColdBoot() {
		if report := v.Node.Status.HostAgent; report != nil && report.PowerCycleProblem != "" {
			return failing("HostCannotPowerCycle", "annotation %s asks for a power cycle: %s", provisioningv1.HostPowerCycleRequiredAnnotation, report.PowerCycleProblem), nil
		}
	}
	return result, err
}

// awaitConfigOnHost is awaitConfig, with the cold boot that the DPU's annotation asks for.
func (v *visit) awaitConfigOnHost(ctx context.Context) (outcome, error) {
	status := &v.dpu.Status
	first := status.RebootStatus == nil
	result, err := v.awaitConfig(ctx)
	switch {
	case first && status.RebootStatus != nil && isHostReboot(status.RebootStatus.Method) && v.wantsColdBoot():
		status.RebootStatus.Method = provisioningv1.RebootMethodPowerCycle
	case result.kind == kindWait && status.AgentStatus != nil && status.AgentStatus.RebootMethod == provisioningv1.RebootMethodNoAction &&
		v.hostNetwork().kind != kindDone:
		// Whatever fails on the card fails for lack of a network, and the next phase says why there is none.
		return done, err
	}
	return result, err
}

func (v *visit) wantsColdBoot() bool {
	value, ok := v.dpu.Annotations[provisioningv1.HostPowerCycleRequiredAnnotation]
	return ok && value != "false" && v.Node != nil && node.RebootsByAgent(v.Node)
}

// DropSpentAnnotations takes the request for a cold boot out of a DPU's annotations, or those wanted for it, once it has been met.
func DropSpentAnnotations(dpu *provisioningv1.DPU, annotations map[string]string) {
	if dpu.Status.DeploymentMode == provisioningv1.DeploymentModeHostTrusted && Touched(dpu) && InService(dpu) {
		delete(annotations, provisioningv1.HostPowerCycleRequiredAnnotation)
	}
}

// stayReadyOnHost is stayReady. It drops the spent annotations of a DPU that has no DPUSet to do so.
func (v *visit) stayReadyOnHost(ctx context.Context) (outcome, error) {
	if metav1.GetControllerOfNoCopy(v.dpu) == nil {
		tidied := v.stored.DeepCopy()
		if DropSpentAnnotations(tidied, tidied.Annotations); len(tidied.Annotations) != len(v.stored.Annotations) {
			return busy, kube.Patch(ctx, v.Client, v.stored, tidied)
		}
	}
	return v.stayReady(ctx)
}

// awaitHostNetwork waits for the VFs and the bridge, through which the DPU reaches its cluster.
func (v *visit) awaitHostNetwork(context.Context) (outcome, error) { return v.hostNetwork(), nil }

func (v *visit) hostNetwork() outcome {
	card := v.card()
	switch {
	case card == nil || card.Network == nil || card.Network.ID != string(v.dpu.UID):
		return waiting("WaitingForHostAgent", "waiting for the agent on host %s to create the card's VFs", v.dpu.Spec.DPUNodeName).briefly()
	case card.Network.Problem != "":
		return waiting("HostNetworkFailing", "the agent on host %s: %s", v.dpu.Spec.DPUNodeName, card.Network.Problem)
	}
	return done
}
