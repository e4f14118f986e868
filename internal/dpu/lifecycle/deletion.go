package lifecycle

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// finalize lets a deleted DPU go once it serves no volume, no flash is under way and its Node has
// left the cluster. It reports whether the status is to be saved.
func (v *visit) finalize(ctx context.Context) (bool, error) {
	if !controllerutil.ContainsFinalizer(v.dpu, provisioningv1.DPUFinalizer) {
		return false, nil
	}
	abandoned := v.dpu.Annotations[provisioningv1.AbandonAnnotation] == "true"
	blocker := done
	var err error
	switch {
	case abandoned:
	case controllerutil.ContainsFinalizer(v.dpu, storagev1.InUseFinalizer):
		blocker = waiting("VolumesAttached", "it serves volumes; delete the DPUVolumeAttachments with spec.dpuNodeName=%s, or the pods that use them", v.dpu.Spec.DPUNodeName)
	default:
		blocker, err = v.awaitFlash(ctx)
	}
	if err == nil && blocker.kind == kindDone {
		v.dpu.Status.Phase = provisioningv1.DPUDeleting
		blocker, err = v.leaveCluster(ctx)
	}
	switch {
	case abandoned:
	case err != nil || blocker.kind == kindBusy:
		return false, err
	case blocker.kind != kindDone:
		message := fmt.Sprintf("deletion waits: %s; to give up, annotate the DPU with %s=true", blocker.message, provisioningv1.AbandonAnnotation)
		v.conditions().Set(provisioningv1.DPUCondDeleting, true, blocker.reason, message)
		v.conditions().False(provisioningv1.DPUCondReady, blocker.reason, blocker.message)
		return true, nil
	}
	released := v.stored.DeepCopy()
	controllerutil.RemoveFinalizer(released, provisioningv1.DPUFinalizer)
	return false, client.IgnoreNotFound(kube.Patch(ctx, v.Client, v.stored, released))
}

// awaitFlash is done once the card is known not to be mid-install, or the install's time is up.
// Until then the DPU's change stays on the host, and keeps it from being rebooted.
func (v *visit) awaitFlash(ctx context.Context) (outcome, error) {
	if result, err := v.awaitUpload(ctx); err != nil || result.kind != kindDone {
		return result, err
	}
	if !Touched(v.dpu) || v.dpu.Status.Progress.Install.Over || v.overdue(v.Settings.InstallTimeout) {
		return done, nil
	}
	installing, _ := v.row(provisioningv1.DPUOSInstalling)
	result, err := installing.step(v, ctx)
	if v.dpu.Status.Progress.Install.Over {
		return done, err
	}
	return result, err
}

func (v *visit) leaveCluster(ctx context.Context) (outcome, error) {
	key := cluster.Of(v.dpu)
	found, err := kube.Find[provisioningv1.DPUCluster](ctx, v.Cache, key.Namespace, key.Name)
	if err != nil || found == nil || !Touched(v.dpu) {
		return done, err
	}
	connection, result, err := v.connect(ctx)
	if connection == nil {
		return result, err
	}
	if err := connection.Remove(ctx, v.dpu.Name); err != nil {
		return outcome{}, err
	}
	return done, v.uninvite(ctx, connection)
}
