package fleet

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Cached returns what a manager's cache holds, but for the Nodes. The objects are the cache's own, and must not be changed.
func Cached(ctx context.Context, cache client.Reader, scheme *runtime.Scheme) (Objects, error) {
	objects := newObjects()
	for _, k := range kinds {
		gvk, err := apiutil.GVKForObject(k.example, scheme)
		if err != nil {
			return Objects{}, err
		}
		empty, err := scheme.New(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
		list, ok := empty.(client.ObjectList)
		if !ok {
			return Objects{}, fmt.Errorf("%s has no list: %w", gvk.Kind, err)
		}
		if err = cache.List(ctx, list, client.UnsafeDisableDeepCopy); err == nil {
			err = meta.EachListItem(list, func(item runtime.Object) error {
				object, err := meta.Accessor(item)
				k.add(&objects, object)
				return err
			})
		}
		if err != nil && !meta.IsNoMatchError(err) {
			return Objects{}, fmt.Errorf("listing %s: %w", k.resource, err)
		}
	}
	return objects, nil
}
