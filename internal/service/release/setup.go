package release

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/chart"
	"github.com/pitcrew/pitcrew/internal/service/configports"
	"github.com/pitcrew/pitcrew/internal/service/install"
)

// indexWithPorts finds, under "true", the DPUServices that have config ports.
const indexWithPorts = "release.ports"

// Setup adds the DPUService controller.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters, charts *chart.Store) error {
	ports, err := configports.New(mgr, env)
	if err != nil {
		return err
	}
	r := &reconciler{Env: env, clusters: clusters, charts: charts, ports: ports, sites: map[siteKey]*install.Site{}}
	indexer := mgr.GetFieldIndexer()
	err = errors.Join(
		kube.Index(ctx, indexer, indexByInterface, func(s *svcv1.DPUService) []string { return s.Spec.Interfaces }),
		kube.Index(ctx, indexer, indexByConsumer, func(i *svcv1.DPUServiceInterface) []string {
			return []string{i.Annotations[svcv1.ConsumedByAnnotation]}
		}),
		kube.Index(ctx, indexer, indexWithPorts, func(s *svcv1.DPUService) []string {
			if s.Spec.ConfigPorts == nil {
				return nil
			}
			return []string{"true"}
		}),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			clusters.OnConnect(r.serveCluster)
			return r.serveHost(ctx, mgr.GetConfig())
		})),
	)
	if err != nil {
		return err
	}

	withPorts := func(ctx context.Context) []reconcile.Request {
		return kube.Requests(ctx, env.Cache, &svcv1.DPUServiceList{}, client.MatchingFields{indexWithPorts: "true"})
	}
	b := builder.ControllerManagedBy(mgr).Named("dpuservice").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: 4,
			// No watch tells when someone else's Service gives up a name or a node port.
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](10*time.Millisecond, 30*time.Second),
		}).
		For(&svcv1.DPUService{}).
		Watches(&svcv1.DPUServiceInterface{}, kube.ByIndex(env.Cache, &svcv1.DPUServiceList{}, indexByInterface),
			builder.WithPredicates(kube.Changed(func(old, updated *svcv1.DPUServiceInterface) bool {
				return old.Generation != updated.Generation || !maps.Equal(old.Annotations, updated.Annotations)
			}))).
		Watches(&provisioningv1.DPUCluster{}, kube.Map(r.clusterChanged),
			builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPUCluster) bool {
				return old.Status.Phase != updated.Status.Phase || old.Generation != updated.Generation || !maps.Equal(old.Labels, updated.Labels)
			}))).
		Watches(&provisioningv1.DPUNode{}, kube.Map(func(ctx context.Context, _ *provisioningv1.DPUNode) []reconcile.Request { return withPorts(ctx) }),
			builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPUNode) bool {
				return old.Status.KubeNodeRef != updated.Status.KubeNodeRef
			}))).
		WatchesRawSource(remote.Watch(clusters, &corev1.Node{},
			func(ctx context.Context, _ client.ObjectKey, _ *corev1.Node) []reconcile.Request {
				return withPorts(ctx)
			},
			kube.Changed(func(old, updated *corev1.Node) bool {
				return kube.NodeReady(old) != kube.NodeReady(updated) || !slices.Equal(old.Status.Addresses, updated.Status.Addresses) ||
					!maps.Equal(old.Labels, updated.Labels)
			}))).
		WatchesRawSource(&r.waker)
	b = ports.Watch(b, withPorts)
	return chart.WatchAccess(b, env, func(ctx context.Context) []reconcile.Request {
		for _, site := range r.allSites() {
			site.Refresh()
		}
		return kube.Requests(ctx, env.Cache, &svcv1.DPUServiceList{})
	}).Complete(kube.Quietly(r))
}

// clusterChanged also cuts short the waits that a cluster's outage has run up.
func (r *reconciler) clusterChanged(ctx context.Context, cluster *provisioningv1.DPUCluster) []reconcile.Request {
	if link := r.clusters.Get(client.ObjectKeyFromObject(cluster)); link != nil && cluster.Status.Phase == provisioningv1.ClusterReady {
		if site := r.site(link); site != nil {
			site.Refresh()
		}
	}
	return kube.Requests(ctx, r.Cache, &svcv1.DPUServiceList{})
}
