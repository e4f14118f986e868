// Package control has the manager's storage controllers. They turn a DPUVolume
// into a claim in a DPU cluster, and a DPUVolumeAttachment into work for a DPU.
package control

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	kubestoragev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// +kubebuilder:rbac:groups=storage.dpu.nvidia.com,resources=dpustoragevendors;dpustoragepolicies;dpuvolumes;dpuvolumeattachments,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=storage.dpu.nvidia.com,resources=dpustoragevendors/status;dpustoragepolicies/status;dpuvolumes/status;dpuvolumeattachments/status,verbs=update
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpuclusters,verbs=get;list;watch

const (
	indexByVolume = "storage.volume"
	indexByNode   = "storage.node"
	indexByDPU    = "storage.dpu"

	// workers lets a few wait for a cluster that hangs, while the others serve the rest.
	workers = 16
	// visitTimeout ends such a wait.
	visitTimeout = 2 * remote.RequestTimeout
	// connectGrace is what a new manager is given to connect to its clusters.
	connectGrace = 30 * time.Second
)

// shared is what the controllers have in common.
type shared struct {
	kube.Env
	clusters *remote.Clusters
	// started is when the first visit needed to know, which is soon after this manager took the lead.
	started func() time.Time
}

// Setup adds the storage controllers.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters) error {
	indexer := mgr.GetFieldIndexer()
	err := errors.Join(
		kube.Index(ctx, indexer, indexByVolume, func(a *storagev1.DPUVolumeAttachment) []string { return []string{a.Spec.DPUVolumeName} }),
		kube.Index(ctx, indexer, indexByNode, func(a *storagev1.DPUVolumeAttachment) []string { return []string{a.Spec.DPUNodeName} }),
		kube.Index(ctx, indexer, indexByDPU, func(a *storagev1.DPUVolumeAttachment) []string {
			if a.Status.Placement == nil {
				return nil
			}
			return []string{a.Status.Placement.DPU}
		}),
	)
	if err != nil {
		return err
	}
	s := shared{env, clusters, sync.OnceValue(env.Clock.Now)}
	named := func(name string, kind client.Object) *builder.Builder {
		return builder.ControllerManagedBy(mgr).Named(name).For(kind).WithOptions(controller.Options{MaxConcurrentReconciles: workers})
	}
	vendors, policies := &storagev1.DPUStorageVendorList{}, &storagev1.DPUStoragePolicyList{}
	volumes, attachments := &storagev1.DPUVolumeList{}, &storagev1.DPUVolumeAttachmentList{}
	deletions := builder.WithPredicates(predicate.NewPredicateFuncs(func(o client.Object) bool { return o.GetDeletionTimestamp() != nil }))
	fleet := kube.Changed(func(_, _ *provisioningv1.DPUCluster) bool { return false })
	placer := &placer{shared: s}

	return errors.Join(
		named("storage-vendor", &storagev1.DPUStorageVendor{}).
			Watches(&storagev1.DPUVolume{}, kube.All(env.Cache, vendors), deletions).
			Watches(&provisioningv1.DPUCluster{}, kube.All(env.Cache, vendors), builder.WithPredicates(fleet)).
			Watches(&operatorv1.DPFOperatorConfig{}, kube.All(env.Cache, vendors), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			// The node driver is checked whenever it is about to be needed.
			Watches(&storagev1.DPUVolumeAttachment{}, kube.All(env.Cache, vendors), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			WatchesRawSource(s.onConnection(vendors)).
			WatchesRawSource(onAny(s, &kubestoragev1.StorageClass{}, vendors)).
			WatchesRawSource(onAny(s, &kubestoragev1.CSIDriver{}, vendors)).
			Complete(kube.Quietly(&vendorReconciler{shared: s})),
		named("storage-policy", &storagev1.DPUStoragePolicy{}).
			Watches(&storagev1.DPUStorageVendor{}, kube.All(env.Cache, policies)).
			Watches(&storagev1.DPUVolume{}, kube.All(env.Cache, policies), deletions).
			Complete(kube.Quietly(policyReconciler{s})),
		named("storage-volume", &storagev1.DPUVolume{}).
			Watches(&storagev1.DPUStoragePolicy{}, kube.All(env.Cache, volumes)).
			Watches(&storagev1.DPUStorageVendor{}, kube.All(env.Cache, volumes)).
			Watches(&provisioningv1.DPUCluster{}, kube.All(env.Cache, volumes), builder.WithPredicates(fleet)).
			Watches(&storagev1.DPUVolumeAttachment{}, kube.Map(func(_ context.Context, a *storagev1.DPUVolumeAttachment) []reconcile.Request {
				return kube.Request(a.Namespace, a.Spec.DPUVolumeName)
			})).
			WatchesRawSource(s.onConnection(volumes)).
			WatchesRawSource(onNamesake(s, &storagev1.Volume{}, "")).
			WatchesRawSource(onNamesake(s, &corev1.PersistentVolumeClaim{}, claimSuffix)).
			Complete(kube.Quietly(&volumeReconciler{shared: s})),
		named("storage-attachment", &storagev1.DPUVolumeAttachment{}).
			Watches(&storagev1.DPUVolume{}, kube.ByIndex(env.Cache, attachments, indexByVolume)).
			Watches(&storagev1.DPUVolumeAttachment{}, kube.Map(func(ctx context.Context, a *storagev1.DPUVolumeAttachment) []reconcile.Request {
				return s.attachmentsBy(ctx, a.Namespace, indexByVolume, a.Spec.DPUVolumeName)
			}), deletions).
			Watches(&provisioningv1.DPU{}, kube.Map(func(ctx context.Context, dpu *provisioningv1.DPU) []reconcile.Request {
				return s.attachmentsBy(ctx, dpu.Namespace, indexByNode, dpu.Spec.DPUNodeName)
			})).
			Watches(&provisioningv1.DPUCluster{}, kube.All(env.Cache, attachments), builder.WithPredicates(fleet)).
			WatchesRawSource(s.onConnection(attachments)).
			WatchesRawSource(onNamesake(s, &storagev1.SVVolumeAttachment{}, "")).
			WatchesRawSource(onNamesake(s, &storagev1.VolumeAttachment{}, "")).
			WatchesRawSource(remote.Watch(clusters, &storagev1.Volume{}, func(ctx context.Context, _ client.ObjectKey, v *storagev1.Volume) []reconcile.Request {
				return s.attachmentsBy(ctx, v.Namespace, indexByVolume, v.Name)
			})).
			Complete(kube.Quietly(&attachmentReconciler{s, placer})),
		builder.ControllerManagedBy(mgr).Named("storage-dpu").
			Watches(&provisioningv1.DPU{}, &handler.EnqueueRequestForObject{}, builder.WithPredicates(kube.Changed(protectionChanged))).
			Watches(&storagev1.DPUVolumeAttachment{}, kube.Map(func(_ context.Context, a *storagev1.DPUVolumeAttachment) []reconcile.Request {
				if a.Status.Placement == nil {
					return nil
				}
				return kube.Request(a.Namespace, a.Status.Placement.DPU)
			})).
			Complete(kube.Quietly(placer)),
	)
}

func (s shared) attachmentsBy(ctx context.Context, namespace, index, value string) []reconcile.Request {
	return kube.Requests(ctx, s.Cache, &storagev1.DPUVolumeAttachmentList{}, client.InNamespace(namespace), client.MatchingFields{index: value})
}

func (s shared) all(ctx context.Context, empty client.ObjectList) []reconcile.Request {
	list, _ := empty.DeepCopyObject().(client.ObjectList)
	return kube.Requests(ctx, s.Cache, list)
}

func (s shared) onConnection(list client.ObjectList) source.Source {
	return s.clusters.Connections(func(ctx context.Context, _ client.ObjectKey) []reconcile.Request { return s.all(ctx, list) })
}

func onAny[T client.Object](s shared, kind T, list client.ObjectList) source.Source {
	return remote.Watch(s.clusters, kind, func(ctx context.Context, _ client.ObjectKey, _ T) []reconcile.Request { return s.all(ctx, list) })
}

func onNamesake[T client.Object](s shared, kind T, suffix string) source.Source {
	return remote.Watch(s.clusters, kind, func(_ context.Context, _ client.ObjectKey, object T) []reconcile.Request {
		return kube.Request(object.GetNamespace(), strings.TrimSuffix(object.GetName(), suffix))
	})
}
