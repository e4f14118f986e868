package fanout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// report is what a cluster has of one parent.
type report struct {
	// id is that of the intent that was carried out.
	id string
	// present says that the cluster has a copy, or may have.
	present bool
	// pending, retrying and failure say why the cluster lacks the current copy.
	pending, retrying, failure string
	// unready says why the copy is not ready, or why one that is not wanted is still there.
	unready string
}

// underWay is the id of a report that says only that a copy may be in the making.
const underWay = "under way"

// copier keeps the copies of one kind of parent in one cluster.
type copier[P client.Object] struct {
	*parents[P]
	cluster    *remote.Cluster
	controller controller.Controller
	wake       kube.Waker

	// reports is guarded by parents.mu.
	reports map[client.ObjectKey]report
	// watched holds the names of the CRDs whose objects are watched.
	watched sync.Map
}

func crdMetadata() client.Object {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	return object
}

// noParent is a request that names no parent. It starts the watches of a cluster
// that has only orphans.
var noParent = reconcile.Request{}

// copyTo runs a cluster's copier for as long as the link lasts.
func (p *parents[P]) copyTo(ctx context.Context, cluster *remote.Cluster) error {
	c := &copier[P]{parents: p, cluster: cluster, reports: map[client.ObjectKey]report{}}
	all := func(ctx context.Context) []reconcile.Request {
		return append(kube.Requests(ctx, p.Cache, Clone(p.kind.List)), noParent)
	}
	atStart := source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		// Only now can the copier be woken, so it must not be found sooner.
		err := c.wake.Start(ctx, queue)
		p.mu.Lock()
		p.copiers[cluster] = c
		p.mu.Unlock()
		for _, request := range all(ctx) {
			queue.Add(request)
		}
		return err
	})
	definitions := source.Kind(cluster.Cache, crdMetadata(), kube.Map(func(ctx context.Context, crd client.Object) []reconcile.Request {
		for _, kind := range p.kind.Copies {
			if name, _ := kind.definition(); name == crd.GetName() {
				return all(ctx)
			}
		}
		return nil
	}))
	var err error
	if c.controller, err = NewController(ctx, p.name()+"-copies", c, atStart, definitions); err != nil {
		return err
	}
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.copiers, cluster)
	}()
	return c.controller.Start(ctx)
}

// Reconcile gives the cluster what it should have of one parent, and reports on that.
func (c *copier[P]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	if request == noParent {
		_, err := c.served(ctx)
		return reconcile.Result{}, err
	}
	goal, state, err := c.decide(ctx, key)
	if err != nil || state == leaveAlone {
		return reconcile.Result{}, err
	}
	outcome, err := c.carryOut(ctx, key, goal)
	if Raced(err) {
		return reconcile.Result{RequeueAfter: firstRetry}, nil
	}
	if outcome.id = goal.id; err != nil {
		outcome.present = true
		if kube.Refused(err) {
			outcome.failure = err.Error()
		} else {
			outcome.retrying = err.Error()
		}
	}

	c.mu.Lock()
	previous, known := c.reports[key]
	if c.reports[key] = outcome; state == orphaned {
		delete(c.reports, key)
	}
	c.mu.Unlock()
	if state != orphaned && (!known || previous != outcome) {
		c.changed.Wake(key)
	}
	return reconcile.Result{}, err
}

type parentState int

const (
	leaveAlone parentState = iota
	owned
	orphaned
)

// decide reads what is stored about a parent. It excludes the parents' own
// reconciler, which could otherwise give away what this cluster is about to use.
func (c *copier[P]) decide(ctx context.Context, key client.ObjectKey) (intent, parentState, error) {
	c.deciding.RLock()
	defer c.deciding.RUnlock()
	cluster, err := kube.Find[provisioningv1.DPUCluster](ctx, c.Cache, c.cluster.Key.Namespace, c.cluster.Key.Name)
	if cluster == nil {
		return intent{}, leaveAlone, err
	}
	parent := Clone(c.kind.Parent)
	if err := c.Client.Get(ctx, key, parent); apierrors.IsNotFound(err) {
		return intent{}, orphaned, nil
	} else if err != nil {
		return intent{}, leaveAlone, err
	}
	goal := c.kind.intent(parent, cluster)
	if goal.wanted != nil && !controllerutil.ContainsFinalizer(parent, c.kind.Finalizer) {
		return intent{}, leaveAlone, nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if goal.wanted != nil && c.reports[key].id != goal.id {
		c.reports[key] = report{id: underWay, present: true}
	}
	return goal, owned, nil
}

// served returns the kinds of copy that the cluster has a CRD for, and sees that they are watched.
func (c *copier[P]) served(ctx context.Context) ([]CopyKind, error) {
	var kinds []CopyKind
	for _, kind := range c.kind.Copies {
		name, _ := kind.definition()
		if err := c.cluster.Cache.Get(ctx, client.ObjectKey{Name: name}, crdMetadata()); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		object, _ := kind.empty()
		informer, err := c.cluster.Cache.GetInformer(ctx, object)
		if err != nil {
			return nil, fmt.Errorf("watching %s: %w", name, err)
		}
		if _, watched := c.watched.LoadOrStore(name, true); !watched {
			if err := c.controller.Watch(&source.Informer{Informer: informer, Handler: kube.Map(c.parentsOf)}); err != nil {
				c.watched.Delete(name)
				return nil, err
			}
		}
		kinds = append(kinds, kind)
	}
	return kinds, nil
}

// parentsOf returns an object's parent, and those that may be waiting for its name.
func (c *copier[P]) parentsOf(_ context.Context, object client.Object) []reconcile.Request {
	var requests []reconcile.Request
	if parent, ok := c.kind.Owner.Of(object.GetLabels()); ok {
		requests = kube.Request(parent.Namespace, parent.Name)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, outcome := range c.reports {
		if key.Namespace == object.GetNamespace() && (outcome.failure != "" || outcome.pending != "" || outcome.id == underWay) {
			requests = append(requests, reconcile.Request{NamespacedName: key})
		}
	}
	return requests
}

func (c *copier[P]) carryOut(ctx context.Context, key client.ObjectKey, goal intent) (report, error) {
	if goal.fault != nil {
		return report{present: true}, nil
	}
	served, err := c.served(ctx)
	if err != nil {
		return report{}, err
	}
	leaving, err := c.prune(ctx, served, key, goal.wanted)
	if err != nil || goal.wanted == nil {
		return report{present: leaving != "", unready: leaving}, err
	}
	isWanted := func(kind CopyKind) bool { return kind.is(goal.wanted) }
	kind := c.kind.Copies[slices.IndexFunc(c.kind.Copies, isWanted)]
	if !slices.ContainsFunc(served, isWanted) {
		crd, provider := kind.definition()
		return report{failure: fmt.Sprintf("the CRD %s is missing; it comes with %s", crd, provider)}, nil
	}
	if leaving != "" {
		// Two pools with the same addresses must not exist side by side.
		return report{present: true, pending: leaving}, nil
	}
	return c.apply(ctx, kind, key, goal.wanted)
}

// prune deletes a parent's copies but for the wanted one, and describes those that are still there.
func (c *copier[P]) prune(ctx context.Context, kinds []CopyKind, parent client.ObjectKey, wanted client.Object) (string, error) {
	var leaving []string
	var errs []error
	for _, kind := range kinds {
		_, list := kind.empty()
		copies, err := Items[client.Object](ctx, c.cluster.Client, list, client.InNamespace(parent.Namespace), client.MatchingLabels(c.kind.Owner.Labels(parent)))
		errs = append(errs, err)
		for _, object := range copies {
			if wanted == nil || !kind.is(wanted) || object.GetName() != wanted.GetName() {
				errs = append(errs, Delete(ctx, c.cluster, Clone(object)))
				leaving = append(leaving, beingDeleted(kind, object))
			}
		}
	}
	return kube.Some(leaving), errors.Join(errs...)
}

func beingDeleted(kind CopyKind, object client.Object) string {
	text := fmt.Sprintf("%s %s is being deleted", KindOf(object), object.GetName())
	if cause := kind.unready(object); cause != "" && object.GetDeletionTimestamp() != nil {
		text += ": " + cause
	}
	return text
}

func (c *copier[P]) apply(ctx context.Context, kind CopyKind, parent client.ObjectKey, wanted client.Object) (report, error) {
	current, _ := kind.empty()
	err := c.cluster.Client.Get(ctx, client.ObjectKeyFromObject(wanted), current)
	if apierrors.IsNotFound(err) {
		current = Clone(wanted)
		SyncMetadata(current, wanted.GetLabels(), wanted.GetAnnotations())
		err = Create(ctx, c.cluster, current)
		return report{present: true, unready: kind.unready(current)}, err
	}
	if err != nil {
		return report{}, err
	}

	before := Clone(current)
	kind.assign(current, wanted)
	if !c.mayTake(parent, before, current) {
		return report{failure: fmt.Sprintf("%s %s exists and belongs to something else; delete it, or use another name",
			KindOf(current), client.ObjectKeyFromObject(current))}, nil
	}
	if current.GetDeletionTimestamp() != nil {
		return report{present: true, pending: beingDeleted(kind, before)}, nil
	}
	SyncMetadata(current, wanted.GetLabels(), wanted.GetAnnotations())
	err = kube.Patch(ctx, c.cluster.Client, before, current)
	return report{present: true, unready: kind.unready(current)}, err
}

// mayTake reports whether overwriting an object loses nobody's work: it is this
// parent's, or was until its labels were taken off, or has the wanted spec anyway.
func (c *copier[P]) mayTake(parent client.ObjectKey, found, respecified client.Object) bool {
	if owner, ok := c.kind.Owner.Of(found.GetLabels()); ok && owner == parent {
		return true
	}
	record := found.GetAnnotations()[provisioningv1.LastAppliedLabelsAnnotation]
	if strings.Contains(record, fmt.Sprintf("%q:%q", c.kind.Owner.NameLabel, parent.Name)) {
		return true
	}
	return found.GetLabels()[c.kind.Owner.NameLabel] == "" && equality.Semantic.DeepEqual(found, respecified)
}
