package control

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kubestoragev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

type attachmentReconciler struct {
	shared
	placer *placer
}

type attachmentVisit struct {
	shared
	attachment *storagev1.DPUVolumeAttachment
	key        client.ObjectKey
	// volume is nil if it does not exist.
	volume *storagev1.DPUVolume
}

// Reconcile has the vendor let the DPU in, and then the DPU present the volume. A deletion undoes that in reverse.
func (r *attachmentReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	attachment, err := kube.Find[storagev1.DPUVolumeAttachment](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || attachment == nil {
		return reconcile.Result{}, err
	}
	v := &attachmentVisit{shared: r.shared, attachment: attachment, key: request.NamespacedName}
	if v.volume, err = kube.Find[storagev1.DPUVolume](ctx, r.Cache, request.Namespace, attachment.Spec.DPUVolumeName); err != nil {
		return reconcile.Result{}, err
	}
	deleted := attachment.DeletionTimestamp != nil
	if !deleted {
		if err := r.setFinalizer(ctx, attachment, storagev1.DPUVolumeAttachmentFinalizer, controllerutil.AddFinalizer); err != nil {
			return reconcile.Result{}, err
		}
	}
	var failure error
	if attachment.Status.Placement == nil && (!deleted || attachment.Status.ControllerAttached) {
		if failure = cmp.Or(r.served(attachment), v.attachable()); failure == nil {
			failure = r.placer.place(ctx, attachment, v.volume)
		}
	}

	before, status := attachment.DeepCopy(), &attachment.Status
	visit, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	stage := storagev1.ConditionDPUVolumeAttachmentReconciled
	stages := r.stages(attachment, &status.Conditions, stage, storagev1.ConditionControllerAttached, storagev1.ConditionDPUAttached)
	switch {
	case deleted && (failure == nil || abandoned(attachment)):
		if failure = v.detach(visit); failure == nil {
			return reconcile.Result{}, r.setFinalizer(ctx, attachment, storagev1.DPUVolumeAttachmentFinalizer, controllerutil.RemoveFinalizer)
		}
	case failure == nil:
		stages.Success(stage)
		if stage, failure = storagev1.ConditionControllerAttached, v.publish(visit); failure == nil {
			stages.Success(stage)
			stage, failure = storagev1.ConditionDPUAttached, v.present(visit)
		}
	}
	if r.connecting(failure) {
		return reconcile.Result{RequeueAfter: connectGrace}, nil
	}
	if status.Message = ""; failure != nil {
		status.Message = kube.Truncate(failure.Error())
	}
	failure = report(stages, stage, failure)
	stages.Summarize()
	status.ObservedGeneration = attachment.Generation
	return retryAfter(failure, kube.UpdateStatus(ctx, r.Client, before, attachment))
}

func (v *attachmentVisit) attachable() error {
	name := v.attachment.Spec.DPUVolumeName
	switch {
	case v.volume == nil:
		return pendingf("DPUVolume %s does not exist", name)
	case v.volume.DeletionTimestamp != nil && !v.attachment.Status.ControllerAttached:
		return failuref("DPUVolume %s is being deleted", name)
	case v.volume.Spec.VolumeMode != corev1.PersistentVolumeBlock && !v.attachment.Spec.HotplugFunction:
		return failuref("DPUVolume %s is a Filesystem, which needs functionType pf and hotplugFunction", name)
	case v.volume.Status.Phase != storagev1.DPUVolumePhaseBound:
		return pendingf("DPUVolume %s: %s", name, kube.Unmet(v.volume.Status.Conditions, v.volume.Generation, storagev1.ConditionReady))
	}
	return nil
}

// publish has the vendor's driver, in the cluster of the claim, let the DPU in.
func (v *attachmentVisit) publish(ctx context.Context) error {
	if !scheduled(v.volume) || v.volume.Status.State.VolumeInfo == nil {
		return failuref("DPUVolume %s is gone", v.attachment.Spec.DPUVolumeName)
	}
	state, status := v.volume.Status.State, &v.attachment.Status
	cluster, err := v.reach(*state.DPUCluster)
	if err != nil {
		return err
	}
	driver, err := driverNamed(ctx, cluster, state.CSIDriverName)
	if err != nil {
		return err
	}
	if ptr.Deref(driver.Spec.AttachRequired, true) {
		published, err := ensure(ctx, cluster, &storagev1.SVVolumeAttachment{ObjectMeta: v.meta(), Spec: kubestoragev1.VolumeAttachmentSpec{
			Attacher: driver.Name, NodeName: status.Placement.DPU, Source: kubestoragev1.VolumeAttachmentSource{PersistentVolumeName: &state.VolumeInfo.VolumeName},
		}})
		switch {
		case err != nil:
			return err
		case published.Spec.NodeName != status.Placement.DPU || ptr.Deref(published.Spec.Source.PersistentVolumeName, "") != state.VolumeInfo.VolumeName:
			return failuref("DPUCluster %s has an SVVolumeAttachment %s of another volume or DPU", cluster.Key, v.key.Name)
		case !published.Status.Attached && published.Status.AttachError != nil:
			return pendingf("%s", published.Status.AttachError.Message)
		case !published.Status.Attached:
			return pendingf("waiting for the attacher of %s to serve SVVolumeAttachment %s in DPUCluster %s", driver.Name, v.key.Name, cluster.Key)
		}
		status.AttachmentMetadata = published.Status.AttachmentMetadata
	}
	status.ControllerAttached = true
	return nil
}

func (v *attachmentVisit) meta() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: v.key.Namespace, Name: v.key.Name}
}

// ensure returns the object that a cluster has under that name, which is the wanted one if it had none.
func ensure[T any, P interface {
	*T
	client.Object
}](ctx context.Context, cluster *remote.Cluster, wanted P) (P, error) {
	existing, err := kube.Find[T, P](ctx, cluster.Client, wanted.GetNamespace(), wanted.GetName())
	if err != nil || existing != nil {
		return existing, err
	}
	return wanted, cluster.Client.Create(ctx, wanted)
}

// present has the node driver, in the cluster of the DPU, make the device.
func (v *attachmentVisit) present(ctx context.Context) error {
	status := &v.attachment.Status
	cluster, err := v.reach(status.Placement.DPUCluster)
	if err != nil {
		return err
	}
	volume, err := kube.Find[storagev1.Volume](ctx, cluster.Client, v.key.Namespace, v.volume.Name)
	if err != nil {
		return err
	}
	if volume == nil || volume.Status.State != storagev1.VolumeStateAvailable {
		return pendingf("DPUCluster %s does not have the volume; it must be among those of DPUStorageVendor %s", cluster.Key, v.volume.Status.State.SelectedDPUStorageVendorName)
	}
	wanted := &storagev1.VolumeAttachment{ObjectMeta: v.meta(), Spec: storagev1.VolumeAttachmentSpec{
		NodeName:           status.Placement.DPU,
		Source:             storagev1.VolumeSource{VolumeRef: &storagev1.ObjectRef{Namespace: volume.Namespace, Name: volume.Name}},
		Parameters:         status.AttachmentMetadata,
		FunctionTypeConfig: v.attachment.Spec.FunctionTypeConfig,
	}}
	if v.volume.Status.State.DPUCluster.Name == cluster.Key.Name && len(status.AttachmentMetadata) > 0 {
		wanted.Spec.VolumeAttachmentRef = &storagev1.ObjectRef{Namespace: v.key.Namespace, Name: v.key.Name}
	}
	device, err := ensure(ctx, cluster, wanted)
	if err != nil {
		return err
	}
	if device.Spec.NodeName != status.Placement.DPU || ptr.Deref(device.Spec.Source.VolumeRef, storagev1.ObjectRef{}).Name != volume.Name {
		return failuref("DPUCluster %s has a VolumeAttachment %s of another volume or DPU", cluster.Key, v.key.Name)
	}
	before := device.DeepCopy()
	device.Status.StorageAttached = true
	if err := kube.UpdateStatus(ctx, cluster.Client, before, device); err != nil {
		return err
	}
	switch v.mirror(device.Status.DPU); {
	case device.Status.Message != "":
		return pendingf("DPU %s: %s", status.Placement.DPU, device.Status.Message)
	case !status.DPUAttached:
		return pendingf("waiting for the node driver on DPU %s", status.Placement.DPU)
	}
	return nil
}

func (v *attachmentVisit) mirror(record storagev1.VolumeAttachmentStatusDPU) {
	status := &v.attachment.Status
	if status.DPUAttached = record.Attached; !record.Attached {
		return
	}
	status.DPU = &storagev1.AttachmentStatusDPU{PCIAddress: record.PCIDeviceAddress, DeviceName: record.DeviceName}
	if v.volume.Spec.VolumeMode == corev1.PersistentVolumeBlock {
		status.DPU.NVMEAttrs = &storagev1.NVMEAttrs{NamespaceID: record.BdevAttrs.NVMeNsID, NamespaceUUID: record.BdevAttrs.NVMeUUID}
	} else {
		status.DPU.VirtioFSAttrs = &storagev1.VirtioFSAttrs{FilesystemTag: record.FSdevAttrs.FilesystemTag}
	}
}

func (v *attachmentVisit) detach(ctx context.Context) error {
	status := &v.attachment.Status
	if status.Placement == nil {
		return nil
	}
	dpu, err := kube.Find[provisioningv1.DPU](ctx, v.Cache, v.key.Namespace, status.Placement.DPU)
	if err != nil {
		return err
	}
	cluster, err := v.reachToClean(ctx, status.Placement.DPUCluster)
	if cluster != nil {
		err = v.withdraw(ctx, cluster, dpu == nil || abandoned(dpu) || abandoned(v.attachment))
	}
	if err != nil {
		return err
	}
	status.DPUAttached = false
	if !scheduled(v.volume) {
		return nil
	}
	if cluster, err = v.reachToClean(ctx, *v.volume.Status.State.DPUCluster); cluster == nil {
		return err
	}
	err = remove[storagev1.SVVolumeAttachment](ctx, cluster, v.key)
	if !errors.As(err, &obstacle{}) {
		return err
	}
	why := "the vendor's attacher has not shut the DPU out yet"
	if published, _ := kube.Find[storagev1.SVVolumeAttachment](ctx, cluster.Client, v.key.Namespace, v.key.Name); published != nil && published.Status.DetachError != nil {
		why = published.Status.DetachError.Message
	}
	return leavingf("%s; if it never will, remove the finalizers of SVVolumeAttachment %s in DPUCluster %s", why, v.key.Name, cluster.Key)
}

// withdraw deletes the VolumeAttachment. If no node driver will answer, it does not wait for one.
func (v *attachmentVisit) withdraw(ctx context.Context, cluster *remote.Cluster, dead bool) error {
	waiting := remove[storagev1.VolumeAttachment](ctx, cluster, v.key)
	if !errors.As(waiting, &obstacle{}) {
		return waiting
	}
	device, err := kube.Find[storagev1.VolumeAttachment](ctx, cluster.Client, v.key.Namespace, v.key.Name)
	if err != nil || device == nil {
		return cmp.Or(err, waiting)
	}
	if dead {
		released := device.DeepCopy()
		released.Finalizers = slices.DeleteFunc(released.Finalizers, func(name string) bool { return name == storagev1.VolumeAttachmentFinalizer })
		return cmp.Or(client.IgnoreNotFound(kube.Patch(ctx, cluster.Client, device, released)), waiting)
	}
	return leavingf("DPU %s: %s; if it is dead, annotate the attachment with %s=true", device.Spec.NodeName,
		cmp.Or(device.Status.Message, "its node driver has not detached the volume yet"), provisioningv1.AbandonAnnotation)
}
