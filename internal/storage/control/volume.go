package control

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

type volumeReconciler struct {
	shared
	// scheduling has each choice see the one before.
	scheduling sync.Mutex
}

type volumeVisit struct {
	*volumeReconciler
	volume, stored *storagev1.DPUVolume
}

// Reconcile gives a volume its claim, and tells the vendor's clusters about it.
func (r *volumeReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	volume, err := kube.Find[storagev1.DPUVolume](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || volume == nil {
		return reconcile.Result{}, err
	}
	if volume.DeletionTimestamp == nil {
		if err := r.setFinalizer(ctx, volume, storagev1.DPUVolumeFinalizer, controllerutil.AddFinalizer); err != nil {
			return reconcile.Result{}, err
		}
	}
	v := &volumeVisit{r, volume, volume.DeepCopy()}
	visit, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	stages := r.stages(volume, &volume.Status.Conditions, storagev1.ConditionDPUVolumeReconciled, storagev1.ConditionScheduled, storagev1.ConditionBound)
	stage, failure := storagev1.ConditionDPUVolumeReconciled, r.served(volume)
	switch {
	case volume.DeletionTimestamp != nil:
		if failure = v.release(visit); failure == nil {
			return reconcile.Result{}, r.setFinalizer(ctx, volume, storagev1.DPUVolumeFinalizer, controllerutil.RemoveFinalizer)
		}
	case failure == nil:
		stages.Success(stage)
		if stage, failure = storagev1.ConditionScheduled, v.schedule(visit); failure == nil {
			stages.Success(stage)
			stage, failure = storagev1.ConditionBound, v.bind(visit)
		}
	}
	if r.connecting(failure) {
		return reconcile.Result{RequeueAfter: connectGrace}, nil
	}
	failure = report(stages, stage, failure)
	stages.Summarize()
	volume.Status.Phase, volume.Status.ObservedGeneration = cmp.Or(volume.Status.Phase, storagev1.DPUVolumePhasePending), volume.Generation
	return retryAfter(failure, kube.UpdateStatus(ctx, r.Client, v.stored, volume))
}

func (v *volumeVisit) bind(ctx context.Context) error {
	state := v.volume.Status.State
	cluster, err := v.reach(*state.DPUCluster)
	if err != nil {
		return err
	}
	key := v.claimKey()
	state.PersistentVolumeClaimRef = &storagev1.ObjectReference{Namespace: key.Namespace, Name: key.Name}
	claim, err := kube.Find[corev1.PersistentVolumeClaim](ctx, cluster.Client, key.Namespace, key.Name)
	if err != nil {
		return err
	}
	if claim == nil && state.VolumeInfo != nil {
		v.volume.Status.Phase = storagev1.DPUVolumePhasePending
		return failuref("claim %s is gone from DPUCluster %s, and a new one would be empty; restore it, bound to PersistentVolume %s", key, cluster.Key, state.VolumeInfo.VolumeName)
	}
	if claim == nil {
		spec := v.volume.Spec
		claim = &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: key.Namespace, Name: key.Name,
				Annotations: map[string]string{volumeAnnotation: v.volume.Name}, Finalizers: []string{storagev1.DPUVolumeFinalizer},
			},
			Spec: corev1.PersistentVolumeClaimSpec{StorageClassName: &state.StorageClassName, AccessModes: spec.AccessModes, Resources: spec.Resources, VolumeMode: &spec.VolumeMode},
		}
		if err := cluster.Client.Create(ctx, claim); err != nil {
			return err
		}
	}
	if !v.owns(claim) {
		return v.notOurs(cluster, claim)
	}
	// No pod uses the claim, so Kubernetes would let it be deleted under a host.
	if before := claim.DeepCopy(); claim.DeletionTimestamp == nil && controllerutil.AddFinalizer(claim, storagev1.DPUVolumeFinalizer) {
		if err := kube.Patch(ctx, cluster.Client, before, claim); err != nil {
			return err
		}
	}
	if claim.Status.Phase != corev1.ClaimBound {
		v.volume.Status.Phase = storagev1.DPUVolumePhasePending
		return pendingf("claim %s in DPUCluster %s is %s; its events there have what %s says", key, cluster.Key, claim.Status.Phase, state.CSIDriverName)
	}
	if state.VolumeInfo == nil || state.VolumeInfo.VolumeName != claim.Spec.VolumeName {
		var bound corev1.PersistentVolume
		if err := cluster.Direct.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, &bound); err != nil {
			return err
		}
		if bound.Spec.CSI == nil {
			return failuref("PersistentVolume %s is not a CSI volume", bound.Name)
		}
		state.VolumeInfo = &storagev1.VolumeInfo{
			VolumeName: bound.Name, Capacity: bound.Spec.Capacity, AccessModes: bound.Spec.AccessModes,
			VolumeMode: *bound.Spec.VolumeMode, VolumeAttributes: bound.Spec.CSI.VolumeAttributes,
		}
	}
	v.volume.Status.Phase = storagev1.DPUVolumePhaseBound

	refs, err := v.clustersOf(ctx)
	for _, ref := range refs {
		// One that is away gets it when it is back, and holds up no attachment elsewhere.
		if cluster := v.clusters.Get(keyOf(ref)); cluster != nil {
			err = errors.Join(err, v.announce(ctx, cluster))
		}
	}
	return err
}

// clustersOf returns the clusters whose DPUs can attach the volume.
func (v *volumeVisit) clustersOf(ctx context.Context) ([]storagev1.ObjectReference, error) {
	state := v.volume.Status.State
	vendor, err := kube.Find[storagev1.DPUStorageVendor](ctx, v.Cache, v.volume.Namespace, state.SelectedDPUStorageVendorName)
	var refs []storagev1.ObjectReference
	if vendor != nil {
		refs = slices.DeleteFunc(vendor.Status.DPUClusters, func(ref storagev1.ObjectReference) bool { return ref == *state.DPUCluster })
	}
	return append(refs, *state.DPUCluster), err
}

// announce keeps a cluster's Volume true.
func (v *volumeVisit) announce(ctx context.Context, cluster *remote.Cluster) error {
	announced, err := kube.Find[storagev1.Volume](ctx, cluster.Client, v.volume.Namespace, v.volume.Name)
	if err != nil {
		return err
	}
	if announced == nil {
		announced = &storagev1.Volume{ObjectMeta: metav1.ObjectMeta{Namespace: v.volume.Namespace, Name: v.volume.Name}, Spec: volumeSpec(v.volume)}
		err = cluster.Client.Create(ctx, announced)
	} else {
		before := announced.DeepCopy()
		announced.Spec = volumeSpec(v.volume)
		err = kube.Patch(ctx, cluster.Client, before, announced)
	}
	if err != nil {
		return err
	}
	before := announced.DeepCopy()
	announced.Status.State = storagev1.VolumeStateAvailable
	return kube.UpdateStatus(ctx, cluster.Client, before, announced)
}

func volumeSpec(volume *storagev1.DPUVolume) storagev1.VolumeSpec {
	state, claim := volume.Status.State.DeepCopy(), volume.Status.State.PersistentVolumeClaimRef
	request := storagev1.VolumeRequest{AccessModes: volume.Spec.AccessModes, VolumeMode: volume.Spec.VolumeMode}
	request.CapacityRange.Request = volume.Spec.Resources.Requests.Storage()
	if limit, ok := volume.Spec.Resources.Limits[corev1.ResourceStorage]; ok {
		request.CapacityRange.Limit = &limit
	}
	return storagev1.VolumeSpec{
		StorageParameters: state.Parameters,
		Request:           request,
		StoragePolicyRef:  &storagev1.ObjectRef{Namespace: volume.Namespace, Name: volume.Spec.DPUStoragePolicyName},
		VolumeSpecDPU: storagev1.VolumeSpecDPU{
			ID: claim.Name, Capacity: state.VolumeInfo.Capacity.Storage(), AccessModes: state.VolumeInfo.AccessModes,
			ReclaimPolicy: corev1.PersistentVolumeReclaimDelete, VolumeAttributes: state.VolumeInfo.VolumeAttributes,
			StorageVendorName: state.SelectedDPUStorageVendorName, StorageVendorPluginName: state.StorageVendorPluginName,
			CSIReference: storagev1.CSIReference{
				CSIDriverName: state.CSIDriverName, StorageClassName: state.StorageClassName,
				PVCRef: &storagev1.ObjectRef{Namespace: claim.Namespace, Name: claim.Name},
			},
		},
	}
}

// release deletes the volume's objects once no attachment holds it. None can come to, since it is being deleted.
func (v *volumeVisit) release(ctx context.Context) error {
	state := v.volume.Status.State
	if !scheduled(v.volume) {
		return nil
	}
	var attachments storagev1.DPUVolumeAttachmentList
	if err := v.Client.List(ctx, &attachments, client.InNamespace(v.volume.Namespace), client.MatchingFields{indexByVolume: v.volume.Name}); err != nil {
		return err
	}
	if len(attachments.Items) > 0 {
		first := slices.MinFunc(attachments.Items, func(a, b storagev1.DPUVolumeAttachment) int { return cmp.Compare(a.Name, b.Name) })
		return leavingf("it is in use by DPUVolumeAttachment %s", first.Name)
	}
	refs, err := v.clustersOf(ctx)
	if err != nil {
		return err
	}
	for _, ref := range refs {
		cluster, err := v.reachToClean(ctx, ref)
		if cluster != nil {
			err = remove[storagev1.Volume](ctx, cluster, client.ObjectKeyFromObject(v.volume))
		}
		if cluster != nil && err == nil && ref == *state.DPUCluster {
			err = v.removeClaim(ctx, cluster)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
