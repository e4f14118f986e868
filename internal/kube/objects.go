package kube

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// ByAge orders objects oldest first, and those of one second by name.
func ByAge(a, b metav1.Object) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
}

// Delete deletes an object unless it is going or gone, and never a later one of its name. It may be the cache's own.
func Delete(ctx context.Context, c client.Writer, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	doomed, _ := object.DeepCopyObject().(client.Object)
	return client.IgnoreNotFound(c.Delete(ctx, doomed, client.Preconditions{UID: new(object.GetUID())}))
}

// InheritedDPU reports whether DPF has worked on a DPU, and our controller not yet: that records its progress with every phase.
func InheritedDPU(dpu *provisioningv1.DPU) bool {
	return dpu.Status.Progress == nil && dpu.Status.Phase != "" && dpu.Status.Phase != provisioningv1.DPUInitializing
}

// NodeReady reports whether a Node's Ready condition is True.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
