package workload

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// setKey identifies a set.
type setKey struct {
	owner types.UID
	name  string
}

// Sources hand every event of the stack's objects to a controller. With them, a
// set that had nothing to prune is not searched again until an object joins the stack.
func (a *Applier) Sources(events handler.EventHandler) []source.Source {
	a.forgetTidy()
	// Predicates run before the controller hears of the event.
	arrivals := predicate.Funcs{
		CreateFunc: func(event.CreateEvent) bool {
			a.forgetTidy()
			return true
		},
		UpdateFunc: func(e event.UpdateEvent) bool {
			if !maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels()) || e.ObjectOld.GetUID() != e.ObjectNew.GetUID() {
				a.forgetTidy()
			}
			return true
		},
	}
	sources := make([]source.Source, len(a.options.Kinds))
	for i, kind := range a.options.Kinds {
		sources[i] = source.Kind[client.Object](a.Cache, kind, events, arrivals)
	}
	return sources
}

func (a *Applier) forgetTidy() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tidy = map[setKey][]types.UID{}
}

// prune deletes the set's objects that are not among those kept, and names them.
func (a *Applier) prune(ctx context.Context, set Set, kept []client.Object) ([]string, error) {
	key, uids := setKey{set.Owner.GetUID(), set.Name}, make([]types.UID, len(kept))
	for i, object := range kept {
		uids[i] = object.GetUID()
	}
	// An arrival during the search replaces the map, and so drops what is noted in this one.
	a.mu.Lock()
	tidy := a.tidy
	known, searched := tidy[key]
	a.mu.Unlock()
	kinds := set.MoreKinds
	if !searched || !slices.Equal(known, uids) {
		kinds = slices.Concat(a.options.Kinds, kinds)
	}

	var leaving []string
	var errs []error
	strays := false
	for _, kind := range kinds {
		existing, err := a.list(ctx, kind, set.membership())
		errs = append(errs, err)
		for _, object := range existing {
			if slices.Contains(uids, object.GetUID()) {
				continue
			}
			if strays = true; set.Spare == nil || !set.Spare(object) {
				leaving, errs = append(leaving, a.describe(object)), append(errs, a.delete(ctx, object))
			}
		}
	}
	err := errors.Join(errs...)
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(tidy, key)
	if tidy != nil && err == nil && !strays {
		tidy[key] = uids
	}
	return leaving, err
}

func (a *Applier) list(ctx context.Context, kind client.Object, membership client.MatchingLabels) ([]client.Object, error) {
	gvk, err := a.client.GroupVersionKindFor(kind)
	if err != nil {
		return nil, err
	}
	list, err := empty[client.ObjectList](a.client.Scheme(), gvk.GroupVersion().WithKind(gvk.Kind+"List"))
	if err != nil {
		return nil, err
	}
	if err := a.client.List(ctx, list, membership); err != nil {
		return nil, err
	}
	var objects []client.Object
	err = meta.EachListItem(list, func(item runtime.Object) error {
		if object, ok := item.(client.Object); ok {
			objects = append(objects, object)
		}
		return nil
	})
	return objects, err
}

func (a *Applier) delete(ctx context.Context, object client.Object) error {
	a.mu.Lock()
	delete(a.settled, object.GetUID())
	a.mu.Unlock()
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	err := a.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", a.describe(object), err)
	}
	return nil
}
