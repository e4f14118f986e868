package sets

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/fanout"
)

// family serves one kind of set in one cluster, with two controllers. One has a
// request for each node, so that a change of a node costs only that node's work.
// The other has one for each set, and keeps its finalizer and status.
type family[S client.Object] struct {
	cluster           *remote.Cluster
	set               S
	list              client.ObjectList
	finalizer         string
	reconciled, ready string
	view              func(S) view
	validate          func(S) field.ErrorList
	// annotate and settle, if set, make a choice for the set's whole life: the first
	// puts it in the metadata, and the second copies it from there to the status.
	annotate func(context.Context, S) error
	settle   func(S)
	carriers []carrier[S]

	clock            clock.Clock
	written, scanned kube.Pacer
	faulted          kube.Waker

	mu sync.Mutex
	// faults says, by node and set, why the last write failed.
	faults map[string]map[client.ObjectKey]string
}

// view is what both kinds of set have. Its pointers lead into the set's status.
type view struct {
	selector *metav1.LabelSelector
	// settled says that the choice for the set's life is stored.
	settled        bool
	conditions     *[]metav1.Condition
	observed       *int64
	applied, ready *int32
}

// carrier is one way to put a set's template on a node.
type carrier[S client.Object] interface {
	// kind is an empty object of the kind that it writes.
	kind() client.Object
	// about returns the node and the sets that such an object concerns.
	about(object client.Object) (node string, sets []client.ObjectKey)
	// place carries out a node's plan.
	place(ctx context.Context, p *plan[S])
	// observe returns what nodes have of a set.
	observe(ctx context.Context, set S) ([]placement, error)
}

// placement is what one node has of a set.
type placement struct {
	node string
	// current says that it matches the template, and is not on its way out.
	current bool
	// unready is why the node does not report it ready.
	unready string
}

// plan is what one node should have, and what went wrong on the way there.
type plan[S client.Object] struct {
	node string
	// gone says that the Node does not exist, so that nothing there can let go of anything.
	gone   bool
	wanted []S
	// held are the sets whose placements are left as they are. Any other is removed.
	held map[client.ObjectKey]bool

	faults map[client.ObjectKey]string
	errs   []error
}

// note records the outcome of a step that was taken for some sets.
func (p *plan[S]) note(err error, sets ...client.ObjectKey) {
	if err == nil {
		return
	}
	p.errs = append(p.errs, err)
	if !fanout.Raced(err) {
		for _, set := range sets {
			p.faults[set] = err.Error()
		}
	}
}

// The cache indexes of each carrier's kind.
const byNode, bySet = "sets.node", "sets.set"

func (f *family[S]) run(ctx context.Context, clock clock.Clock) error {
	f.clock, f.faults = clock, map[string]map[client.ObjectKey]string{}
	cache := f.cluster.Cache
	relabelled := kube.Changed(func(old, updated *corev1.Node) bool { return !maps.Equal(old.Labels, updated.Labels) })
	replanned := kube.Changed(func(old, updated S) bool {
		return old.GetGeneration() != updated.GetGeneration() || f.prepared(old) != f.prepared(updated) ||
			old.GetLabels()[svcv1.VPCProvisionerLabel] != updated.GetLabels()[svcv1.VPCProvisionerLabel]
	})
	ofNodes := []source.Source{
		source.Kind[client.Object](cache, &corev1.Node{}, &handler.EnqueueRequestForObject{}, relabelled),
		source.Kind[client.Object](cache, f.set, kube.All(cache, &corev1.NodeList{}), replanned),
	}
	ofSets := []source.Source{
		&f.faulted,
		source.Kind[client.Object](cache, f.set, &handler.EnqueueRequestForObject{}),
		source.Kind[client.Object](cache, &corev1.Node{}, kube.Gathered(moment, func(ctx context.Context, _ client.Object) []reconcile.Request {
			return kube.Requests(ctx, cache, fanout.Clone(f.list))
		}), relabelled),
	}
	for _, c := range f.carriers {
		if err := addIndexes(ctx, cache, c); err != nil {
			return err
		}
		ofNodes = append(ofNodes, source.Kind(cache, c.kind(), kube.Map(func(_ context.Context, object client.Object) []reconcile.Request {
			node, _ := c.about(object)
			return kube.Request("", node)
		})))
		ofSets = append(ofSets, source.Kind(cache, c.kind(), kube.Gathered(moment, func(_ context.Context, object client.Object) (requests []reconcile.Request) {
			_, sets := c.about(object)
			for _, set := range sets {
				requests = append(requests, reconcile.Request{NamespacedName: set})
			}
			return requests
		})))
	}

	name := strings.ToLower(fanout.KindOf(f.set))
	nodes, nodesErr := fanout.NewController(ctx, name+"-nodes", reconcile.Func(f.reconcileNode), ofNodes...)
	sets, setsErr := fanout.NewController(ctx, name, reconcile.Func(f.reconcileSet), ofSets...)
	if err := errors.Join(nodesErr, setsErr); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return nodes.Start(ctx) })
	group.Go(func() error { return sets.Start(ctx) })
	return group.Wait()
}

func addIndexes[S client.Object](ctx context.Context, indexer client.FieldIndexer, c carrier[S]) error {
	return errors.Join(
		indexer.IndexField(ctx, c.kind(), byNode, func(object client.Object) []string {
			node, _ := c.about(object)
			return []string{node}
		}),
		indexer.IndexField(ctx, c.kind(), bySet, func(object client.Object) (keys []string) {
			_, sets := c.about(object)
			for _, set := range sets {
				keys = append(keys, set.String())
			}
			return keys
		}),
	)
}

// prepared reports whether nodes may be given a set's template.
func (f *family[S]) prepared(set S) bool {
	return controllerutil.ContainsFinalizer(set, f.finalizer) && f.view(set).settled
}

// reconcileNode gives one node what the sets have for it, and takes away the rest.
func (f *family[S]) reconcileNode(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	sets, err := fanout.Items[S](ctx, f.cluster.Cache, f.list)
	if err != nil {
		return reconcile.Result{}, err
	}
	node := f.cluster.Node(request.Name)
	p := &plan[S]{node: request.Name, gone: node == nil, held: map[client.ObjectKey]bool{}, faults: map[client.ObjectKey]string{}}
	for _, set := range sets {
		switch {
		case p.gone || set.GetDeletionTimestamp() != nil:
		case !f.prepared(set) || len(f.validate(set)) > 0:
			p.held[client.ObjectKeyFromObject(set)] = true
		case kube.Matches(f.view(set).selector, node):
			p.wanted = append(p.wanted, set)
		}
	}
	for _, c := range f.carriers {
		c.place(ctx, p)
	}
	f.recordFaults(p.node, p.faults)
	return reconcile.Result{}, errors.Join(p.errs...)
}

func (f *family[S]) recordFaults(node string, faults map[client.ObjectKey]string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if maps.Equal(f.faults[node], faults) {
		return
	}
	for _, changed := range []map[client.ObjectKey]string{f.faults[node], faults} {
		for set := range changed {
			f.faulted.Wake(set)
		}
	}
	if f.faults[node] = faults; len(faults) == 0 {
		delete(f.faults, node)
	}
}

func (f *family[S]) faultsOf(set client.ObjectKey) (faults []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for node, bySet := range f.faults {
		if fault := bySet[set]; fault != "" {
			faults = append(faults, "node "+node+": "+fault)
		}
	}
	return faults
}

// moment is how long requests are held, so that a thousand nodes' events are summed up a few times.
const moment = 100 * time.Millisecond
