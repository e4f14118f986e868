package fleet

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

// Cached returns what a manager's cache holds, but for the Nodes. The objects are the stores' own, and must not be changed.
func Cached(storeOf func(example runtime.Object) (toolscache.Store, error)) (Objects, error) {
	objects := newObjects()
	for _, k := range kinds {
		store, err := storeOf(k.example)
		if meta.IsNoMatchError(err) {
			continue
		}
		if err != nil {
			return Objects{}, fmt.Errorf("listing %s: %w", k.resource, err)
		}
		for _, item := range store.List() {
			if object, ok := item.(metav1.Object); ok {
				k.add(&objects, object)
			}
		}
	}
	return objects, nil
}
