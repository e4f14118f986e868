// Package inject gives the pods of DPU services the MTU and the address pool that
// their chains name. A placeholder network keeps each pod from starting until then.
package inject

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// WaitingAnnotation on a pod says what its networks wait for.
const WaitingAnnotation = "pitcrew.dev/networks-waiting-for"

const (
	// nodeIndex finds pods, chains and interfaces by their node. The cache is shared, so the name is our own.
	nodeIndex = "inject.node"
	// patience is how long a new pod may wait unremarked, since its chain is usually just behind it.
	patience = 10 * time.Second
	workers  = 8
	retry    = 5 * time.Second
)

// Setup runs a controller in each DPU cluster, so that one that is away holds up no other.
func Setup(clusters *remote.Clusters) {
	clusters.OnConnect(func(ctx context.Context, cluster *remote.Cluster) {
		r := &reconciler{cluster: cluster, indexed: map[int]bool{}}
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			// A controller gives up if its cluster is away while its caches fill.
			if err := r.run(ctx); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot watch the pods of services")
			}
		}, retry)
	})
}

type reconciler struct {
	cluster *remote.Cluster
	pools   *poolReader
	// indexed outlasts a run, as the cache's indexes do.
	indexed map[int]bool
}

func nodeOf(object client.Object) string {
	switch o := object.(type) {
	case *corev1.Pod:
		return o.Spec.NodeName
	case *svcv1.ServiceChain:
		return o.Spec.Node
	case *svcv1.ServiceInterface:
		return o.Spec.Node
	case *svcv1.NodeServiceInterfaces:
		return o.Spec.Node
	}
	return ""
}

func (r *reconciler) run(ctx context.Context) error {
	cache := r.cluster.Cache
	for i, kind := range []client.Object{&corev1.Pod{}, &svcv1.ServiceChain{}, &svcv1.ServiceInterface{}, &svcv1.NodeServiceInterfaces{}} {
		if r.indexed[i] {
			continue
		}
		if err := cache.IndexField(ctx, kind, nodeIndex, func(o client.Object) []string { return []string{nodeOf(o)} }); err != nil {
			return err
		}
		r.indexed[i] = true
	}
	c, err := controller.NewUnmanaged("inject", controller.Options{
		Reconciler: kube.Quietly(r), MaxConcurrentReconciles: workers, SkipNameValidation: new(true), Logger: log.FromContext(ctx),
	})
	if err != nil {
		return err
	}
	podsBeside := kube.Map(func(ctx context.Context, object client.Object) []reconcile.Request {
		return kube.Requests(ctx, cache, &corev1.PodList{}, client.MatchingFields{nodeIndex: nodeOf(object)})
	})
	edited := predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.LabelChangedPredicate{})
	watch := func(kind client.Object, h handler.EventHandler, predicates ...predicate.Predicate) error {
		return c.Watch(source.Kind(cache, kind, h, predicates...))
	}
	r.pools = &poolReader{cache: cache, watch: func(kind client.Object) error {
		return watch(kind, kube.All(cache, &corev1.PodList{}), predicate.LabelChangedPredicate{})
	}}
	if err := errors.Join(
		watch(&corev1.Pod{}, &handler.EnqueueRequestForObject{}),
		watch(&svcv1.ServiceChain{}, podsBeside, edited),
		watch(&svcv1.ServiceInterface{}, podsBeside, edited),
		watch(&svcv1.NodeServiceInterfaces{}, podsBeside, edited),
		watch(kube.PartialCRD(), kube.All(cache, &corev1.PodList{}), predicate.NewPredicateFuncs(definesPools)),
	); err != nil {
		return err
	}
	return c.Start(ctx)
}

// Reconcile releases, restarts or annotates one pod.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*remote.RequestTimeout)
	defer cancel()
	pod, err := kube.Find[corev1.Pod](ctx, r.cluster.Cache, request.Namespace, request.Name)
	if pod == nil || !managed(pod) {
		return reconcile.Result{}, err
	}
	s, err := r.observe(ctx, pod)
	if err != nil {
		return reconcile.Result{}, err
	}
	d := decide(pod, s)
	if d.restart {
		log.FromContext(ctx).Info("Restarting a pod whose network settings have changed")
		return reconcile.Result{}, client.IgnoreNotFound(r.cluster.Direct.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}))
	}

	updated := pod.DeepCopy()
	delete(updated.Annotations, WaitingAnnotation)
	switch young := patience - time.Since(pod.CreationTimestamp.Time); {
	case d.networks != "":
		updated.Annotations[svcv1.NetworksAnnotation], updated.Annotations[svcv1.NetworkDigestAnnotation] = d.networks, d.digest
	case d.waiting != "" && young > 0:
		return reconcile.Result{RequeueAfter: min(young, patience)}, nil
	case d.waiting != "":
		metav1.SetMetaDataAnnotation(&updated.ObjectMeta, WaitingAnnotation, kube.Truncate(d.waiting))
	}
	return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, r.cluster.Direct, pod, updated))
}

func (r *reconciler) observe(ctx context.Context, pod *corev1.Pod) (surroundings, error) {
	var (
		chains  svcv1.ServiceChainList
		single  svcv1.ServiceInterfaceList
		grouped svcv1.NodeServiceInterfacesList
	)
	cache, onNode, beside := r.cluster.Cache, client.MatchingFields{nodeIndex: pod.Spec.NodeName}, client.InNamespace(pod.Namespace)
	if err := errors.Join(
		cache.List(ctx, &chains, onNode, beside, client.UnsafeDisableDeepCopy),
		cache.List(ctx, &single, onNode, beside, client.UnsafeDisableDeepCopy),
		cache.List(ctx, &grouped, onNode, client.UnsafeDisableDeepCopy),
	); err != nil {
		return surroundings{}, err
	}
	s := surround(pod.Spec.NodeName, chains.Items, single.Items, grouped.Items)
	var err error
	if wantsPools(s.chains) {
		s.pools, s.noPools, err = r.pools.read(ctx)
	}
	return s, err
}
