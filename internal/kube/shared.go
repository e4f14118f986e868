package kube

import (
	"context"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Shared returns the cache's own objects of a kind, in one namespace or with "" in all. They must not be
// modified. A list copies each object even when told to share it, which is most of the cost of a pass over a fleet.
func Shared[T any, P interface {
	*T
	client.Object
}](ctx context.Context, informers cache.Informers, namespace string) ([]P, error) {
	informer, err := informers.GetInformer(ctx, P(new(T)))
	if err != nil {
		return nil, err
	}
	stored, ok := informer.(interface{ GetStore() toolscache.Store })
	if !ok {
		return nil, fmt.Errorf("the informer of %T has no single store", P(nil))
	}
	items := stored.GetStore().List()
	objects := make([]P, 0, len(items))
	for _, item := range items {
		if object, ok := item.(P); ok && (namespace == "" || object.GetNamespace() == namespace) {
			objects = append(objects, object)
		}
	}
	return objects, nil
}
