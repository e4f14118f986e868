package control

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// placementGrace lets a new manager finish a placement that the last one began, before it undoes that.
const placementGrace = 8 * time.Second

// placer lets one attachment at a time take a volume and a DPU, and keeps the
// DPUs that serve any from being deleted, which comes before every flash.
type placer struct {
	shared
	mu sync.Mutex
}

// place stores an attachment's placement. The DPU is protected first, which the API server refuses for one that is being deleted.
func (p *placer) place(ctx context.Context, attachment *storagev1.DPUVolumeAttachment, volume *storagev1.DPUVolume) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var others storagev1.DPUVolumeAttachmentList
	if err := p.Client.List(ctx, &others, client.InNamespace(attachment.Namespace), client.MatchingFields{indexByVolume: volume.Name}); err != nil {
		return err
	}
	if err := conflict(attachment, volume.Spec.Shareable(), others.Items); err != nil {
		return err
	}
	dpu, err := p.dpuFor(ctx, attachment)
	if err != nil {
		return err
	}
	if err := p.setFinalizer(ctx, dpu, storagev1.InUseFinalizer, controllerutil.AddFinalizer); err != nil {
		return err
	}
	placed := attachment.DeepCopy()
	placed.Status.Placement = &storagev1.Placement{
		DPU: dpu.Name, DPUCluster: storagev1.ObjectReference{Namespace: dpu.Spec.Cluster.Namespace, Name: dpu.Spec.Cluster.Name},
	}
	if err := p.Client.Status().Update(ctx, placed); err != nil {
		return err
	}
	*attachment = *placed
	return nil
}

// conflict returns an obstacle if another attachment keeps this one from the volume, also while it is being detached.
func conflict(attachment *storagev1.DPUVolumeAttachment, shareable bool, others []storagev1.DPUVolumeAttachment) error {
	slices.SortFunc(others, func(a, b storagev1.DPUVolumeAttachment) int { return cmp.Compare(a.Name, b.Name) })
	for i := range others {
		// Another controller's attachment has no placement until it is taken over.
		switch other := &others[i]; {
		case other.Name == attachment.Name || attachment.Status.ControllerAttached || other.Status.Placement == nil && !other.Status.ControllerAttached:
		case other.Spec.DPUNodeName == attachment.Spec.DPUNodeName:
			return pendingf("DPUVolumeAttachment %s already has the volume on this host", other.Name)
		case !shareable:
			return pendingf("the volume takes one writer, and DPUVolumeAttachment %s has it on host %s", other.Name, other.Spec.DPUNodeName)
		}
	}
	return nil
}

// dpuFor returns the first of the host's DPUs that is in service.
func (p *placer) dpuFor(ctx context.Context, attachment *storagev1.DPUVolumeAttachment) (*provisioningv1.DPU, error) {
	host := attachment.Spec.DPUNodeName
	var dpus provisioningv1.DPUList
	if err := p.Client.List(ctx, &dpus, client.InNamespace(attachment.Namespace), client.MatchingFields{kube.IndexDPUByNode: host}); err != nil {
		return nil, err
	}
	if len(dpus.Items) == 0 {
		return nil, pendingf("DPUNode %s has no DPU", host)
	}
	slices.SortFunc(dpus.Items, func(a, b provisioningv1.DPU) int { return cmp.Compare(a.Name, b.Name) })
	for i := range dpus.Items {
		if dpu := &dpus.Items[i]; dpu.DeletionTimestamp == nil && dpu.Status.Phase == provisioningv1.DPUReady && dpu.Spec.Cluster.Name != "" {
			return dpu, nil
		}
	}
	return nil, pendingf("DPU %s is not Ready", dpus.Items[0].Name)
}

func abandoned(object client.Object) bool {
	return object.GetDeletionTimestamp() != nil && object.GetAnnotations()[provisioningv1.AbandonAnnotation] == "true"
}

func protectionChanged(old, updated *provisioningv1.DPU) bool {
	return abandoned(old) != abandoned(updated) || !slices.Equal(old.Finalizers, updated.Finalizers)
}

// Reconcile keeps a DPU's finalizer true.
func (p *placer) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	early := placementGrace - p.Clock.Since(p.started())
	dpu, err := kube.Find[provisioningv1.DPU](ctx, p.Client, request.Namespace, request.Name)
	if err != nil || dpu == nil {
		return reconcile.Result{}, err
	}
	var served storagev1.DPUVolumeAttachmentList
	if err := p.Client.List(ctx, &served, client.InNamespace(dpu.Namespace), client.MatchingFields{indexByDPU: dpu.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	switch {
	case len(served.Items) == 0 && early > 0 && slices.Contains(dpu.Finalizers, storagev1.InUseFinalizer):
		return reconcile.Result{RequeueAfter: early}, nil
	case len(served.Items) == 0 || abandoned(dpu):
		err = p.setFinalizer(ctx, dpu, storagev1.InUseFinalizer, controllerutil.RemoveFinalizer)
	case dpu.DeletionTimestamp == nil:
		err = p.setFinalizer(ctx, dpu, storagev1.InUseFinalizer, controllerutil.AddFinalizer)
	}
	return reconcile.Result{}, err
}
