package workload

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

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
	// Guarded has the kinds of which someone else's object is never taken over. The manager needs to get them.
	Guarded []client.Object
	// Also has kinds to cache by other rules, such as the workloads' pods.
	Also map[client.Object]cache.ByObject
}

// Applier keeps sets of objects applied. It has a cache of its own, with only
// those objects, so it makes no request while they are as they should be.
type Applier struct {
	// Cache holds the stack's objects, and the kinds of Options.Also.
	Cache cache.Cache

	client  client.Client
	direct  client.Reader
	options Options

	mu      sync.Mutex
	settled map[types.UID]settled
	// tidy has the objects of each set that is known to have no others. It is nil without Sources.
	tidy map[setKey][]types.UID
}

// NewApplier adds an Applier's cache to the manager.
func NewApplier(mgr manager.Manager, options Options) (*Applier, error) {
	own, err := cluster.New(mgr.GetConfig(), func(o *cluster.Options) {
		o.Scheme, o.HTTPClient = mgr.GetScheme(), mgr.GetHTTPClient()
		o.MapperProvider = func(*rest.Config, *http.Client) (meta.RESTMapper, error) {
			return &quickMapper{RESTMapper: mgr.GetRESTMapper()}, nil
		}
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
	return &Applier{Cache: own.GetCache(), client: own.GetClient(), direct: own.GetAPIReader(), options: options, settled: map[types.UID]settled{}}, mgr.Add(own)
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

func (s Set) membership() client.MatchingLabels {
	return client.MatchingLabels{SetLabel: s.Name, OwnerLabel: string(s.Owner.GetUID())}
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
	for _, object := range set.Objects {
		object, _ = object.DeepCopyObject().(client.Object)
		object.SetLabels(kube.Merged(object.GetLabels(), set.Labels, set.membership()))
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

	leaving, err := a.prune(ctx, set, outcome.Live)
	outcome.Leaving = append(outcome.Leaving, leaving...)
	return outcome, err
}

// Get reads one of the stack's objects, as of the Applier's latest write.
func (a *Applier) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	return a.client.Get(ctx, key, object, options...)
}

// List is Get for many. With it an Applier is a client.Reader.
func (a *Applier) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return a.client.List(ctx, list, options...)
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
