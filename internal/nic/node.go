package nic

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/nic/upgrade"
)

// nodeReconciler does for one node what package upgrade decides.
type nodeReconciler struct {
	kube.Env
	pods  client.Reader
	waker kube.Waker
	// rollout is nil until the policy reconciler has had its first look.
	rollout atomic.Pointer[upgrade.Rollout]
	// deleted has, by node, the UID of the pod that was last deleted. It spares a second request while the cache lags.
	deleted sync.Map
}

// publish replaces the rollout, and has every node that it may concern looked at again.
func (r *nodeReconciler) publish(ctx context.Context, rollout *upgrade.Rollout) {
	r.rollout.Store(rollout)
	for _, request := range slices.Concat(
		kube.Requests(ctx, r.Cache, &corev1.NodeList{}), kube.Requests(ctx, r.Cache, &maintenancev1.HostMaintenanceList{}),
	) {
		r.waker.Wake(request.NamespacedName)
	}
}

// Reconcile takes one node's driver a step further.
func (r *nodeReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	in := upgrade.Observation{Rollout: r.rollout.Load()}
	if in.Rollout == nil {
		return reconcile.Result{}, nil
	}
	var err error
	if in.Host, err = kube.Find[maintenancev1.HostMaintenance](ctx, r.Client, "", request.Name); err != nil {
		return reconcile.Result{}, err
	}
	if in.Node, err = kube.Find[corev1.Node](ctx, r.Client, "", request.Name); err != nil {
		return reconcile.Result{}, err
	}
	if in.Node == nil {
		r.deleted.Delete(request.Name)
		return reconcile.Result{}, kube.WithdrawChange(ctx, r.Client, request.Name, nicv1.DriverChange)
	}
	if in.Pods, err = driverPods(ctx, r.pods, client.MatchingFields{indexByNode: request.Name}); err != nil {
		return reconcile.Result{}, err
	}

	decision := upgrade.Decide(in)
	if decision.AskEmpty {
		empty, err := r.isEmpty(ctx, request.Name, in.Rollout.Users)
		if err != nil {
			return reconcile.Result{}, err
		}
		in.Empty = &empty
		decision = upgrade.Decide(in)
	}
	return reconcile.Result{}, r.act(kube.For(ctx, in.Host), in.Node, decision)
}

func (r *nodeReconciler) act(ctx context.Context, node *corev1.Node, decision upgrade.Decision) error {
	if !maps.Equal(node.Labels, decision.Node.Labels) || !maps.Equal(node.Annotations, decision.Node.Annotations) {
		if err := r.Client.Patch(ctx, decision.Node, metadataPatch(node, decision.Node)); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	var err error
	if decision.Change != nil {
		err = kube.ApplyChange(ctx, r.Client, node.Name, *decision.Change)
	} else {
		err = kube.WithdrawChange(ctx, r.Client, node.Name, nicv1.DriverChange)
	}
	pod := decision.Delete
	if last, _ := r.deleted.Load(node.Name); err != nil || pod == nil || last == pod.UID {
		return err
	}
	if err := r.Direct.Delete(ctx, pod.DeepCopy(), client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting driver pod %s: %w", pod.Name, err)
	}
	r.deleted.Store(node.Name, pod.UID)
	return nil
}

// isEmpty reports whether a stop would find nothing to clear on a node.
func (r *nodeReconciler) isEmpty(ctx context.Context, node string, users *maintenancev1.DeviceUsers) (bool, error) {
	var pods corev1.PodList
	if err := r.Direct.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node}); err != nil {
		return false, fmt.Errorf("listing the pods of Node %s: %w", node, err)
	}
	return !slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		// Pods with that label select on the wait label, and are on their way out.
		leaves := pod.Labels[nicv1.UsesDriverLabel] == "true" && pod.Labels[nicv1.StateLabel] != ""
		return !kube.PodEnded(&pod) && !leaves && (!kube.BelongsToNode(&pod) || users.Use(&pod) != "")
	}), nil
}

// driverPods returns the cache's own objects, which must not be modified.
func driverPods(ctx context.Context, cache client.Reader, options ...client.ListOption) ([]*corev1.Pod, error) {
	var list corev1.PodList
	if err := cache.List(ctx, &list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, err
	}
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &list.Items[i]
	}
	return pods, nil
}

// metadataPatch changes single labels and annotations. It needs no lock, since
// it names only keys that this controller owns, and so never conflicts with a kubelet.
func metadataPatch(before, after *corev1.Node) client.Patch {
	var patch struct {
		Metadata struct {
			Labels      map[string]*string `json:"labels,omitempty"`
			Annotations map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
	}
	patch.Metadata.Labels, patch.Metadata.Annotations = changes(before.Labels, after.Labels), changes(before.Annotations, after.Annotations)
	body, _ := json.Marshal(patch) //nolint:errchkjson // Maps of strings always encode.
	return client.RawPatch(types.MergePatchType, body)
}

// changes returns the new value of each key that differs, or nil for one that is gone.
func changes(before, after map[string]string) map[string]*string {
	changed := map[string]*string{}
	for key := range before {
		if _, kept := after[key]; !kept {
			changed[key] = nil
		}
	}
	for key, value := range after {
		if old, had := before[key]; !had || old != value {
			changed[key] = &value
		}
	}
	return changed
}
