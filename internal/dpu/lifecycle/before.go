package lifecycle

import (
	"context"

	"k8s.io/utils/ptr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/version"
)

// This file has the steps that come before the card is touched.

func blockedBy(problem *preflight.Problem) outcome {
	result := waiting(problem.Reason, "%s", problem.Message)
	if problem.Refusal {
		result.kind = kindFail
	}
	result.condition = problem.Condition
	return result
}

func (v *visit) initialize(ctx context.Context) (outcome, error) {
	if Skipped(v.dpu) {
		return detour(provisioningv1.DPUReady), nil
	}
	if problem := v.Hardware(); problem != nil {
		return blockedBy(problem), nil
	}
	if v.Device.Labels[provisioningv1.HostlessLabel] == "true" && !node.RebootsItself(v.Node) {
		// Nothing is drained for a hostless card, so its host must not be rebooted.
		return failing("HostlessConflict", "DPUDevice %s is labelled hostless, and DPUNode %s is a host that reboots; undo one of the two", v.Device.Name, v.Node.Name), nil
	}
	if result, err := v.checkCluster(ctx); err != nil || result.kind != kindDone {
		return result, err
	}
	status, device := &v.dpu.Status, v.Device.Status
	status.DPUType, status.DPUMode, status.SecureBoot = device.DPUType, device.DPUMode, device.SecureBoot
	status.DeploymentMode, status.DPUInstallInterface = provisioningv1.DeploymentModeZeroTrust, provisioningv1.InstallViaRedfish
	status.Hostless = v.Device.Labels[provisioningv1.HostlessLabel] == "true"
	status.Firmware = ptr.Deref(device.Firmware, provisioningv1.Firmware{})
	if status.IdentityMode == "" {
		status.IdentityMode = v.IdentityMode()
	}
	if status.DPFVersion == "" {
		status.DPFVersion = version.Version
	}
	return done, nil
}

// checkCluster is done if the DPU's cluster is Ready.
func (v *visit) checkCluster(ctx context.Context) (outcome, error) {
	key := cluster.Of(v.dpu)
	if key.Name == "" {
		return waiting("NoDPUCluster", "%v", cluster.ErrNoRoom), nil
	}
	found, err := kube.Find[provisioningv1.DPUCluster](ctx, v.Cache, key.Namespace, key.Name)
	if err != nil || (found != nil && cluster.Usable(found)) {
		return done, err
	}
	return waiting("DPUClusterNotReady", "DPUCluster %s is not Ready", key), nil
}

// connect returns the connection to the DPU's cluster, or nil and the outcome for the meantime.
func (v *visit) connect(ctx context.Context) (*cluster.Connection, outcome, error) {
	if result, err := v.checkCluster(ctx); err != nil || result.kind != kindDone {
		return nil, result, err
	}
	// A Ready cluster has no connection for a moment after the manager starts.
	return v.Clusters.Get(cluster.Of(v.dpu)), busy, nil
}

// ready repeats the checks of Initializing and Pending, and reports whether they still hold.
func (v *visit) ready(ctx context.Context) (bool, error) {
	result, err := v.checkCluster(ctx)
	return result.kind == kindDone && !Skipped(v.dpu) && v.All() == nil, err
}

func (v *visit) awaitSoftware(ctx context.Context) (outcome, error) {
	if result, err := v.initialize(ctx); err != nil || result.kind != kindDone {
		return detour(provisioningv1.DPUInitializing), err
	}
	problem := v.Software()
	if problem != nil && problem.Condition != provisioningv1.DPUCondDPUFlavorExists {
		return blockedBy(problem), nil
	}
	if v.dpu.Spec.BlueFieldSoftware != "" {
		v.conditions().True(provisioningv1.DPUCondBlueFieldSoftwareReady)
	} else {
		v.conditions().True(provisioningv1.DPUCondBFBReady)
	}
	if problem != nil {
		return blockedBy(problem), nil
	}
	v.conditions().True(provisioningv1.DPUCondDPUFlavorExists)
	return done, nil
}

// awaitTurn does not repeat the coordinator's every message, which would double the writes of a rollout.
func (v *visit) awaitTurn(ctx context.Context) (outcome, error) {
	if ok, err := v.ready(ctx); err != nil || !ok {
		return detour(provisioningv1.DPUInitializing), err
	}
	if v.hasTurn() {
		return done, nil
	}
	if wait := v.hostWait(); wait != nil && wait.Reason == maintenancev1.WaitCustomActionFailed {
		return waiting(string(wait.Reason), "%s", wait.Message), nil
	}
	return waiting("WaitingForHost", "waiting for its turn in HostMaintenance %s", v.dpu.Spec.DPUNodeName), nil
}

func (v *visit) hostWait() *maintenancev1.Wait {
	if v.host == nil {
		return nil
	}
	return v.host.Status.Wait
}

// checkInterface is done while nothing stands in the way of a flash. Each step up to the flash begins with it.
func (v *visit) checkInterface(ctx context.Context) (outcome, error) {
	ok, err := v.ready(ctx)
	switch {
	case err != nil || !ok:
		return detour(provisioningv1.DPUInitializing), err
	case !v.hasTurn() && (v.stored.Status.Phase != provisioningv1.DPUError || v.phase == provisioningv1.DPUInitializeInterface):
		// A failure costs the turn. The step that failed goes on without one, short of
		// the flash, since asking for a new turn would clear a failure that has not passed.
		return detour(provisioningv1.DPUNodeEffect), nil
	}
	return done, nil
}
