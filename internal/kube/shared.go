package kube

import (
	"context"
	"errors"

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
	store, err := StoreOf(informer)
	if err != nil {
		return nil, err
	}
	items := store.List()
	objects := make([]P, 0, len(items))
	for _, item := range items {
		if object, ok := item.(P); ok && (namespace == "" || object.GetNamespace() == namespace) {
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// StoreOf returns the store that holds an informer's objects.
func StoreOf(informer cache.Informer) (toolscache.Store, error) {
	if single, ok := informer.(interface{ GetStore() toolscache.Store }); ok {
		return single.GetStore(), nil
	}
	return nil, errors.New("a cache that is split by namespace has no single store")
}
