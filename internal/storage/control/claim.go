package control

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

const (
	claimSuffix = "-pvc"
	// volumeAnnotation, on a claim, names the DPUVolume that may use and delete it.
	volumeAnnotation = "pitcrew.dev/volume"
)

func (v *volumeVisit) claimKey() client.ObjectKey {
	if ref := v.volume.Status.State.PersistentVolumeClaimRef; ref != nil {
		return keyOf(*ref)
	}
	return client.ObjectKey{Namespace: v.volume.Namespace, Name: v.volume.Name + claimSuffix}
}

// owns also takes a claim that another controller has bound for the volume.
func (v *volumeVisit) owns(claim *corev1.PersistentVolumeClaim) bool {
	info := v.volume.Status.State.VolumeInfo
	return claim.Annotations[volumeAnnotation] == v.volume.Name || info != nil && info.VolumeName == claim.Spec.VolumeName
}

func (v *volumeVisit) notOurs(cluster *remote.Cluster, claim *corev1.PersistentVolumeClaim) error {
	return failuref("DPUCluster %s has a claim %s that is not this volume's; to use it, annotate it with %s=%s", cluster.Key, claim.Name, volumeAnnotation, v.volume.Name)
}

func (v *volumeVisit) removeClaim(ctx context.Context, cluster *remote.Cluster) error {
	key := v.claimKey()
	claim, err := kube.Find[corev1.PersistentVolumeClaim](ctx, cluster.Direct, key.Namespace, key.Name)
	if claim == nil || !v.owns(claim) {
		return err
	}
	released := claim.DeepCopy()
	controllerutil.RemoveFinalizer(released, storagev1.DPUVolumeFinalizer)
	if err := kube.Patch(ctx, cluster.Client, claim, released); err != nil {
		return client.IgnoreNotFound(err)
	}
	return remove[corev1.PersistentVolumeClaim](ctx, cluster, key)
}
