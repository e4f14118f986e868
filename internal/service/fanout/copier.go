package fanout

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	// claim is the share noted on a copy that a fault leaves as it is.
	claim string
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
	definitions := source.Kind[client.Object](cluster.Cache, kube.PartialCRD(), kube.Map(func(ctx context.Context, crd client.Object) []reconcile.Request {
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
		return intent{onlyStamped: string(cluster.UID)}, orphaned, nil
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
		if err := c.cluster.Cache.Get(ctx, client.ObjectKey{Name: name}, kube.PartialCRD()); apierrors.IsNotFound(err) {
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
