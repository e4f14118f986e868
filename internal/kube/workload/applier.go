package workload

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// StackLabel says which Applier an object belongs to.
	StackLabel = "pitcrew.dev/stack"
	// SetLabel says which of that Applier's sets.
	SetLabel = "pitcrew.dev/set"
	// OwnerLabel has the UID of the set's owner.
	OwnerLabel = "pitcrew.dev/owner"
	// appliedAnnotation has a hash of what was applied, which shows when a field is no longer wanted.
	appliedAnnotation = "pitcrew.dev/applied"
)

// Options describe an Applier.
type Options struct {
	// Stack names what is applied, such as "nic".
	Stack string
	// Namespace is the one in which namespaced objects are. Empty means any.
	Namespace string
	// Kinds has an empty object of each kind that sets may have. The manager
	// needs to list, watch, create, patch and delete them.
	Kinds []client.Object
	// Also has kinds to cache by other rules, such as the workloads' pods.
	Also map[client.Object]cache.ByObject
}

// Applier keeps sets of objects applied. It has a cache of its own, with only
// those objects, so it makes no request while they are as they should be.
type Applier struct {
	// Cache holds the stack's objects, and the kinds of Options.Also.
	Cache cache.Cache

	client  client.Client
	options Options

	mu      sync.Mutex
	settled map[types.UID]settled
}

// NewApplier adds an Applier's cache to the manager.
func NewApplier(mgr manager.Manager, options Options) (*Applier, error) {
	own, err := cluster.New(mgr.GetConfig(), func(o *cluster.Options) {
		o.Scheme, o.HTTPClient = mgr.GetScheme(), mgr.GetHTTPClient()
		o.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return mgr.GetRESTMapper(), nil }
		o.Client = kube.ManagerOptions().Client
		o.Cache = cache.Options{
			DefaultLabelSelector: labels.SelectorFromSet(labels.Set{StackLabel: options.Stack}),
			DefaultTransform:     cache.TransformStripManagedFields(),
			ByObject:             options.Also,
		}
		if options.Namespace != "" {
			o.Cache.DefaultNamespaces = map[string]cache.Config{options.Namespace: {}}
		}
	})
	if err != nil {
		return nil, fmt.Errorf("the cache of stack %s: %w", options.Stack, err)
	}
	return &Applier{Cache: own.GetCache(), client: own.GetClient(), options: options, settled: map[types.UID]settled{}}, mgr.Add(own)
}

// Sources hand every event of the stack's objects to a controller.
func (a *Applier) Sources(events handler.EventHandler) []source.Source {
	sources := make([]source.Source, len(a.options.Kinds))
	for i, kind := range a.options.Kinds {
		sources[i] = source.Kind(a.Cache, kind, events)
	}
	return sources
}

// Set is objects that come and go together.
type Set struct {
	// Owner controls the objects, which are deleted with it. A namespaced owner
	// cannot control any outside its namespace: sync an empty set before it goes.
	Owner client.Object
	// Name tells the set from the owner's others. It must be a label value.
	Name string
	// Labels go on every object.
	Labels map[string]string
	// Objects are applied in order.
	Objects []client.Object
	// MoreKinds are pruned as Options.Kinds are. They are for kinds that not every cluster serves.
	MoreKinds []client.Object
	// Spare keeps an object that is not among Objects as it is. It may be nil.
	Spare func(client.Object) bool
}

// Outcome is how a set stands.
type Outcome struct {
	// Live has the server's version of each of the set's objects.
	Live []client.Object
	// Leaving names the objects that are being deleted.
	Leaving []string
}

// Sync applies the set's objects that differ from the server's, and then deletes
// those that it no longer has. After a failure it deletes nothing.
func (a *Applier) Sync(ctx context.Context, set Set) (Outcome, error) {
	var outcome Outcome
	membership := client.MatchingLabels{SetLabel: set.Name, OwnerLabel: string(set.Owner.GetUID())}
	for _, object := range set.Objects {
		object, _ = object.DeepCopyObject().(client.Object)
		object.SetLabels(kube.Merged(object.GetLabels(), set.Labels, membership))
		if home := set.Owner.GetNamespace(); home == "" || home == object.GetNamespace() {
			if err := controllerutil.SetControllerReference(set.Owner, object, a.client.Scheme()); err != nil {
				return outcome, err
			}
		}
		live, err := a.Apply(ctx, object)
		if err != nil {
			return outcome, err
		}
		outcome.Live = append(outcome.Live, live)
		if live.GetDeletionTimestamp() != nil {
			outcome.Leaving = append(outcome.Leaving, a.describe(live))
		}
	}

	var errs []error
	for _, kind := range slices.Concat(a.options.Kinds, set.MoreKinds) {
		existing, err := a.list(ctx, kind, membership)
		errs = append(errs, err)
		for _, object := range existing {
			wanted := slices.ContainsFunc(outcome.Live, func(live client.Object) bool { return live.GetUID() == object.GetUID() })
			if wanted || (set.Spare != nil && set.Spare(object)) {
				continue
			}
			outcome.Leaving = append(outcome.Leaving, a.describe(object))
			errs = append(errs, a.delete(ctx, object))
		}
	}
	return outcome, errors.Join(errs...)
}

// Get reads one of the stack's objects, as of the Applier's latest write.
func (a *Applier) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return a.client.Get(ctx, key, object, options...)
}

// List is Get for many. With it an Applier is a client.Reader.
func (a *Applier) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return a.client.List(ctx, list, options...)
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

func (a *Applier) describe(object client.Object) string {
	gvk, _ := a.client.GroupVersionKindFor(object) // Only objects of known kinds come this far.
	return gvk.Kind + " " + object.GetName()
}

func empty[T runtime.Object](scheme *runtime.Scheme, gvk schema.GroupVersionKind) (T, error) {
	object, err := scheme.New(gvk)
	typed, _ := object.(T)
	return typed, err
}
