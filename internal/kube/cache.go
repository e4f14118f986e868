package kube

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// cacheOptions say how much of Kubernetes' own kinds the manager keeps in memory.
func cacheOptions() cache.Options {
	return cache.Options{
		DefaultTransform: Compact,
		NewInformer:      NewInformer,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Node{}: {Transform: TrimNode},
			&batchv1.Job{}: {Label: labels.SelectorFromSet(labels.Set{maintenancev1.ManagedLabel: "true"})},
		},
	}
}

// TrimNode is Compact, and also drops the bulky parts of a Node that no controller reads.
func TrimNode(object any) (any, error) {
	if node, ok := object.(*corev1.Node); ok {
		node.Status.Images = nil
	}
	return Compact(object)
}
