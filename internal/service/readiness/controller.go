// Package readiness follows the services on each host's DPUs. From them it sets the DPUs'
// operational conditions and the host's dpu-ready taint, and lets a stopped host go back to work.
package readiness

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=list
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus/status,verbs=update
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodemaintenances,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpudeployments;dpuservices,verbs=get;list;watch

const indexByHost = "readiness.host"

type reconciler struct {
	kube.Env
	viewer
	waker      kube.Waker
	settleTime time.Duration
	// unsettled marks when each operational DPU was first seen with something amiss.
	unsettled kube.Pacer
}

// visit is one reconcile of one host. The Node and the HostMaintenance may be nil, and only the Node is a copy.
type visit struct {
	*reconciler
	node     *corev1.Node
	host     *maintenancev1.HostMaintenance
	cards    []card
	services []svcv1.DPUService
	now      time.Time
	again    time.Duration
	// inherited is true while the host has a DPU that is still as DPF left it.
	inherited bool
}

// card is an installed DPU. Its view and health are nil while its cluster cannot be read.
type card struct {
	dpu    *provisioningv1.DPU
	view   *view
	health health
	// away is true if the cluster is known to be down, and not just yet to be connected.
	away bool
}

// Setup adds the controller.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters) error {
	return setup(ctx, mgr, &reconciler{Env: env, viewer: viewer{clusters: clusters}, settleTime: settleTime})
}

func setup(ctx context.Context, mgr manager.Manager, r *reconciler) error {
	err := kube.Index(ctx, mgr.GetFieldIndexer(), indexByHost, func(s *provisioningv1.DPUNodeMaintenance) []string { return []string{s.Spec.DPUNodeName} })
	if err != nil {
		return err
	}
	r.clusters.OnConnect(func(ctx context.Context, cluster *remote.Cluster) {
		r.fill(ctx, cluster, func() {
			for _, request := range r.hosts(ctx) {
				r.waker.Wake(request.NamespacedName)
			}
		})
	})
	all := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request { return r.hosts(ctx) })
	return builder.ControllerManagedBy(mgr).Named("readiness").
		WithOptions(kube.PerHost(func(host reconcile.Request) bool { return kube.Stopped(ctx, r.Cache, host.Name) })).
		WatchesRawSource(&r.waker).
		Watches(&provisioningv1.DPU{}, kube.Map(func(_ context.Context, dpu *provisioningv1.DPU) []reconcile.Request {
			return requestIf(isInstalled(dpu) || kube.InheritedDPU(dpu), dpu.Spec.DPUNodeName)
		})).
		Watches(&corev1.Node{}, &handler.EnqueueRequestForObject{}, builder.WithPredicates(kube.Changed(marksDiffer))).
		Watches(&maintenancev1.HostMaintenance{}, kube.Map(func(_ context.Context, host *maintenancev1.HostMaintenance) []reconcile.Request {
			return requestIf(isHeld(host), host.Name)
		})).
		Watches(&provisioningv1.DPUNodeMaintenance{}, kube.Map(func(_ context.Context, s *provisioningv1.DPUNodeMaintenance) []reconcile.Request {
			return requestIf(slices.ContainsFunc(s.Spec.Requestor, func(name string) bool { return strings.HasPrefix(name, s.Namespace+"_") }), s.Spec.DPUNodeName)
		})).
		Watches(&svcv1.DPUService{}, all, builder.WithPredicates(kube.Changed(func(old, updated *svcv1.DPUService) bool {
			return old.Generation != updated.Generation || old.Status.ServiceID != updated.Status.ServiceID || !maps.Equal(old.Labels, updated.Labels)
		}))).
		Watches(&svcv1.DPUDeployment{}, all, builder.WithPredicates(kube.Changed(func(old, updated *svcv1.DPUDeployment) bool {
			return old.DeletionTimestamp.IsZero() != updated.DeletionTimestamp.IsZero()
		}))).
		Watches(&operatorv1.DPFOperatorConfig{}, all, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&provisioningv1.DPUCluster{}, all, builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPUCluster) bool {
			return old.Status.Phase != updated.Status.Phase || !maps.Equal(old.Labels, updated.Labels)
		}))).
		WatchesRawSource(remote.Watch(r.clusters, &corev1.Node{}, onNode(r, (*corev1.Node).GetName))).
		WatchesRawSource(remote.Watch(r.clusters, &corev1.Pod{}, onNode(r, func(p *corev1.Pod) string { return p.Spec.NodeName }))).
		WatchesRawSource(remote.Watch(r.clusters, &svcv1.ServiceChain{}, onNode(r, func(c *svcv1.ServiceChain) string { return c.Spec.Node }))).
		WatchesRawSource(remote.Watch(r.clusters, &svcv1.ServiceInterface{}, onNode(r, func(i *svcv1.ServiceInterface) string { return i.Spec.Node }))).
		WatchesRawSource(remote.Watch(r.clusters, &svcv1.NodeServiceInterfaces{}, onNode(r, func(n *svcv1.NodeServiceInterfaces) string { return n.Spec.Node }))).
		Complete(kube.Quietly(r))
}

func requestIf(concerned bool, host string) []reconcile.Request {
	if !concerned {
		return nil
	}
	return kube.Request("", host)
}

// onNode maps an object of a DPU cluster to the host of the DPU that it is on.
func onNode[T client.Object](r *reconciler, node func(T) string) func(context.Context, client.ObjectKey, T) []reconcile.Request {
	return func(ctx context.Context, _ client.ObjectKey, object T) []reconcile.Request {
		return r.hosts(ctx, client.MatchingFields{kube.IndexDPUByName: node(object)})
	}
}

// hosts returns a request for the host of each installed DPU that the options select.
func (r *reconciler) hosts(ctx context.Context, options ...client.ListOption) []reconcile.Request {
	var dpus provisioningv1.DPUList
	// It fails only before the cache has started, and every DPU is reconciled when it does.
	_ = r.Cache.List(ctx, &dpus, append(options, client.UnsafeDisableDeepCopy)...)
	var requests []reconcile.Request
	for i := range dpus.Items {
		requests = append(requests, requestIf(isInstalled(&dpus.Items[i]), dpus.Items[i].Spec.DPUNodeName)...)
	}
	return requests
}

// isInstalled reports whether a DPU has joined its cluster. One that is still to be provisioned
// counts for nothing, or a new deployment would taint the whole fleet at once.
func isInstalled(dpu *provisioningv1.DPU) bool {
	phase := dpu.Status.Phase
	if phase == provisioningv1.DPUError {
		phase = dpu.Status.PreviousPhase
	}
	return dpu.Status.Progress != nil && dpu.DeletionTimestamp == nil &&
		(phase == provisioningv1.DPUReady || phase == provisioningv1.DPUNodeEffectRemoval || phase == provisioningv1.DPUHostOSInitRelease)
}

// Reconcile looks at one host, named by the request.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	v, err := r.observe(ctx, request.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	ctx = kube.For(ctx, v.host)
	// The taint comes first, so that a host is never released before it.
	if err = v.markNode(ctx); err == nil {
		err = v.releaseHolds(ctx)
	}
	for _, c := range v.cards {
		// With nothing to wait for, a DPU is Ready in a moment, and two writers would only get in each other's way.
		if c.dpu.Status.Phase != provisioningv1.DPUNodeEffectRemoval || isHeld(v.host) {
			err = errors.Join(err, v.report(ctx, c))
		}
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: v.again}, nil
}

func (r *reconciler) observe(ctx context.Context, name string) (*visit, error) {
	v := &visit{reconciler: r, now: r.Clock.Now()}
	var err error
	if v.node, err = kube.Find[corev1.Node](ctx, r.Client, "", name); err != nil {
		return nil, err
	}
	if v.host, err = kube.Find[maintenancev1.HostMaintenance](ctx, r.Cache, "", name, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var dpus provisioningv1.DPUList
	var services svcv1.DPUServiceList
	err = errors.Join(
		r.Cache.List(ctx, &dpus, client.MatchingFields{kube.IndexDPUByNode: name}, client.UnsafeDisableDeepCopy),
		r.Cache.List(ctx, &services, client.UnsafeDisableDeepCopy))
	if err != nil {
		return nil, err
	}
	v.services = services.Items
	for i := range dpus.Items {
		c := card{dpu: &dpus.Items[i]}
		v.inherited = v.inherited || kube.InheritedDPU(c.dpu)
		if !isInstalled(c.dpu) {
			continue
		}
		cluster, err := kube.Find[provisioningv1.DPUCluster](ctx, r.Cache, c.dpu.Spec.Cluster.Namespace, c.dpu.Spec.Cluster.Name, client.UnsafeDisableDeepCopy)
		if c.away = cluster == nil || cluster.Status.Phase != provisioningv1.ClusterReady; err == nil && !c.away {
			c.view, err = r.read(ctx, cluster, c.dpu.Name)
		}
		if err != nil {
			return nil, err
		}
		if c.view != nil {
			c.health = c.view.health(c.dpu, v.services)
		}
		v.cards = append(v.cards, c)
	}
	slices.SortFunc(v.cards, func(a, b card) int { return strings.Compare(a.dpu.Name, b.dpu.Name) })
	return v, nil
}
