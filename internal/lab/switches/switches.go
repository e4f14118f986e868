// Package switches stands in for the reconciler that runs on each DPU and programs
// its switch, since the lab has no Open vSwitch. It keeps that reconciler's side of
// the API: finalizers, readiness and the release of entries. It moves no packets.
package switches

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// pollInterval is how often a node that is down, or a CRD that is missing, is looked at again.
	pollInterval = 500 * time.Millisecond
	workers      = 8
	byNode       = "node"
)

// Run serves every node of a DPU cluster until ctx ends, beginning once the manager has
// installed its CRDs there. It does nothing for a node while up is false for its name.
func Run(ctx context.Context, config *rest.Config, up func(node string) bool, log logr.Logger) error {
	config = rest.CopyConfig(config)
	config.QPS = -1
	options := kube.ManagerOptions()
	options.Logger, options.Client, options.Cache = log, client.Options{}, cache.Options{DefaultTransform: cache.TransformStripManagedFields()}
	mgr, err := manager.New(config, options)
	if err != nil {
		return err
	}
	b := builder.ControllerManagedBy(mgr).Named("switches").WithOptions(controller.Options{MaxConcurrentReconciles: workers})
	for _, kind := range []client.Object{&svcv1.ServiceChain{}, &svcv1.ServiceInterface{}, &svcv1.NodeServiceInterfaces{}, &corev1.Pod{}} {
		if wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
			return mgr.GetFieldIndexer().IndexField(ctx, kind, byNode, func(o client.Object) []string { return []string{nodeOf(o)} }) == nil, nil
		}) != nil {
			return nil // Only ctx ends the wait.
		}
		b = b.Watches(kind, kube.Map(func(_ context.Context, o client.Object) []reconcile.Request {
			if nodeOf(o) == "" {
				return nil
			}
			return kube.Request("", nodeOf(o))
		}))
	}
	r := &reconciler{client: mgr.GetClient(), up: up}
	if err := errors.Join(b.WatchesRawSource(&r.wake).Complete(kube.Quietly(r)), mgr.Add(manager.RunnableFunc(r.watchForReturns))); err != nil {
		return err
	}
	if err := mgr.Start(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

func nodeOf(object client.Object) string {
	switch object := object.(type) {
	case *svcv1.ServiceChain:
		return object.Spec.Node
	case *svcv1.ServiceInterface:
		return object.Spec.Node
	case *svcv1.NodeServiceInterfaces:
		return object.Spec.Node
	case *corev1.Pod:
		return object.Spec.NodeName
	}
	return ""
}

type reconciler struct {
	client client.Client
	up     func(node string) bool
	// down holds the keys of the nodes that have work waiting.
	down sync.Map
	wake kube.Waker
}

func (r *reconciler) watchForReturns(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(context.Context) {
		for key := range r.down.Range {
			if node := key.(client.ObjectKey); r.up(node.Name) {
				r.down.Delete(node)
				r.wake.Wake(node)
			}
		}
	}, pollInterval)
	return nil
}

// Reconcile reports on all that one node has.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var (
		chains  svcv1.ServiceChainList
		single  svcv1.ServiceInterfaceList
		grouped svcv1.NodeServiceInterfacesList
		pods    corev1.PodList
	)
	for _, list := range []client.ObjectList{&chains, &single, &grouped, &pods} {
		if err := r.client.List(ctx, list, client.MatchingFields{byNode: request.Name}); err != nil {
			return reconcile.Result{}, err
		}
	}
	if len(chains.Items)+len(single.Items)+len(grouped.Items) == 0 {
		return reconcile.Result{}, nil
	}
	if !r.up(request.Name) {
		r.down.Store(request.NamespacedName, nil)
		return reconcile.Result{}, nil
	}
	n := newNode(request.Name, single.Items, grouped.Items, pods.Items)
	var errs []error
	for i := range single.Items {
		if object := &single.Items[i]; object.Spec.VirtualNetworkName() == "" {
			errs = append(errs, serve(ctx, r.client, object, svcv1.ServiceInterfaceFinalizer, n.reportInterface))
		}
	}
	for i := range grouped.Items {
		if object := &grouped.Items[i]; object.Spec.Type == svcv1.NSITypeSFC {
			errs = append(errs, serve(ctx, r.client, object, svcv1.NodeServiceInterfacesFinalizer, n.reportEntries))
		}
	}
	for i := range chains.Items {
		errs = append(errs, serve(ctx, r.client, &chains.Items[i], svcv1.ServiceChainFinalizer, n.reportChain))
	}
	return reconcile.Result{}, errors.Join(errs...)
}

// serve holds an object by a finalizer until it is deleted, and keeps its status.
func serve[T client.Object](ctx context.Context, c client.Client, object T, finalizer string, report func(T)) error {
	before, deleting := object.DeepCopyObject().(T), object.GetDeletionTimestamp() != nil
	if deleting {
		controllerutil.RemoveFinalizer(object, finalizer)
	} else {
		controllerutil.AddFinalizer(object, finalizer)
	}
	if err := kube.Patch(ctx, c, before, object); err != nil || deleting {
		return client.IgnoreNotFound(err)
	}
	before = object.DeepCopyObject().(T)
	report(object)
	return client.IgnoreNotFound(kube.UpdateStatus(ctx, c, before, object))
}
