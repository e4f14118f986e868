package lifecycle

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file says what a DPU's status means in the maintenance protocol.

const changePrefix = "dpu/"

// ChangeName names the change of a device's DPU. It is the same for each DPU that the device has in turn.
func ChangeName(device client.ObjectKey) string { return changePrefix + device.String() }

// DeviceOf reverses ChangeName.
func DeviceOf(change string) (client.ObjectKey, bool) {
	key, isDPU := strings.CutPrefix(change, changePrefix)
	namespace, name, ok := strings.Cut(key, "/")
	return client.ObjectKey{Namespace: namespace, Name: name}, isDPU && ok
}

// Revision identifies what a DPU has installed on its card. Whether a DPU is
// outdated is judged by the fields and not by this, so a new way of hashing flashes nothing.
func Revision(spec *provisioningv1.DPUSpec) string {
	return kube.JSONHash(provisioningv1.DPUSpec{
		BFB: spec.BFB, BlueFieldSoftware: spec.BlueFieldSoftware, DPUFlavor: spec.DPUFlavor, SecureBoot: spec.SecureBoot,
	})
}

// InService reports whether a DPU has been installed and checked.
func InService(dpu *provisioningv1.DPU) bool {
	phase := dpu.Status.Phase
	if phase == provisioningv1.DPUError {
		phase = dpu.Status.PreviousPhase
	}
	return phase == provisioningv1.DPUReady || phase == provisioningv1.DPUNodeEffectRemoval
}

// Touched reports whether an install on the card has been attempted.
func Touched(dpu *provisioningv1.DPU) bool {
	return dpu.Status.Progress != nil && dpu.Status.Progress.Install != nil
}

// changingCard reports whether the DPU is rebooting for a change that comes before the flash.
func changingCard(dpu *provisioningv1.DPU) bool {
	return dpu.Status.Progress != nil && dpu.Status.Progress.Card != nil && dpu.Status.RebootStatus != nil
}

// Skipped reports whether a DPU is to be taken as Ready without being installed.
func Skipped(dpu *provisioningv1.DPU) bool {
	value, ok := dpu.Labels[provisioningv1.SkipDPUProvisioningLabel]
	return ok && value != "false" && !Touched(dpu)
}

// Report writes a DPU's progress into its Pending change.
func Report(dpu *provisioningv1.DPU, change *maintenancev1.Change) {
	status := dpu.Status
	var cause string
	if ready := meta.FindStatusCondition(status.Conditions, provisioningv1.DPUCondReady); ready != nil {
		cause = ready.Message
	}
	switch status.Phase {
	case provisioningv1.DPUError:
		change.State, change.Message = maintenancev1.ChangeFailed, cause
		if InService(dpu) {
			// The card is sound, and the host is released as soon as the others let go.
			change.State, change.Message = maintenancev1.ChangeConfirmed, ""
		}
	case provisioningv1.DPUInitializing, provisioningv1.DPUPending:
		change.State, change.Message = maintenancev1.ChangePreparing, cause
	case provisioningv1.DPUNodeEffectRemoval, provisioningv1.DPUReady:
		change.State = maintenancev1.ChangeConfirmed
	case provisioningv1.DPUConfig:
		if status.RebootStatus != nil {
			stage(status, change)
		}
	case provisioningv1.DPURebooting:
		// A card that cycles its own power before the flash keeps its turn.
		if !changingCard(dpu) || isHostReboot(status.RebootStatus.Method) {
			stage(status, change)
		}
	case provisioningv1.DPUHostNetworkConfiguration, provisioningv1.DPUClusterConfig, provisioningv1.DPUHostOSInitRelease:
		stage(status, change)
	default: // It waits for its turn, or is using it.
	}
}

func stage(status provisioningv1.DPUStatus, change *maintenancev1.Change) {
	change.State, change.Reboot = maintenancev1.ChangeStaged, maintenancev1.RebootNone
	if reboot := status.RebootStatus; reboot != nil && isHostReboot(reboot.Method) {
		change.Reboot, change.ObservedReboots = maintenancev1.RebootMethod(reboot.Method), status.Progress.ObservedReboots
	}
}

func isHostReboot(method provisioningv1.RebootMethodType) bool {
	return method == provisioningv1.RebootMethodPowerCycle ||
		method == provisioningv1.RebootMethodSystemLevelReset ||
		method == provisioningv1.RebootMethodSystemReboot
}

func (v *visit) changeName() string {
	return ChangeName(client.ObjectKey{Namespace: v.dpu.Namespace, Name: v.dpu.Spec.DPUDeviceName})
}

// hasTurn reports whether the host is clear and this DPU may be flashed.
func (v *visit) hasTurn() bool { return v.hasTurnFor(Revision(&v.dpu.Spec)) }

func (v *visit) hasTurnFor(revision string) bool {
	if v.host == nil || !v.host.HasTurn(v.changeName(), revision) {
		return false
	}
	// Of two DPUs for one device, only the one that the change speaks for may act.
	subject := v.host.Change(v.changeName()).DPU
	return subject != nil && subject.Name == v.dpu.Name
}
