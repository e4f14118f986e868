package remote

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pitcrew/pitcrew/internal/kube"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Watch is a source of events for a kind in every cluster, now and later. Where
// the kind has no CRD yet, it begins when one is installed.
func Watch[T client.Object](c *Clusters, kind T, requests func(ctx context.Context, cluster client.ObjectKey, object T) []reconcile.Request, predicates ...predicate.Predicate) source.Source {
	return source.Func(func(_ context.Context, q queue) error {
		c.OnConnect(func(ctx context.Context, cluster *Cluster) {
			informer := cluster.AwaitInformer(ctx, kind)
			if informer == nil {
				return
			}
			events := &source.Informer{Informer: informer, Predicates: predicates, Handler: kube.Map(func(ctx context.Context, object T) []reconcile.Request {
				return requests(ctx, cluster.Key, object)
			})}
			if err := events.Start(ctx, q); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot watch a kind")
			}
		})
		return nil
	})
}

// Connections is a source of an event for each cluster that is connected or dropped.
func (c *Clusters) Connections(requests func(ctx context.Context, cluster client.ObjectKey) []reconcile.Request) source.Source {
	return source.Func(func(controller context.Context, q queue) error {
		c.OnConnect(func(link context.Context, cluster *Cluster) {
			tell := func() {
				for _, request := range requests(controller, cluster.Key) {
					q.Add(request)
				}
			}
			tell()
			if <-link.Done(); controller.Err() == nil {
				tell()
			}
		})
		return nil
	})
}

// AwaitInformer returns the informer of a kind once the cluster serves it, or nil when ctx ends.
// It asks for a missing kind again only after a change to the CRDs, so that waiting costs no requests.
func (c *Cluster) AwaitInformer(ctx context.Context, kind client.Object) cache.Informer {
	const retry, triesAfterChange = time.Second, 5
	changed := make(chan struct{}, 1)
	tell := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	if crds, err := c.Cache.GetInformer(ctx, kube.PartialCRD()); err == nil {
		handle, err := crds.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(any) { tell() }, UpdateFunc: func(any, any) { tell() }})
		if err == nil {
			defer crds.RemoveEventHandler(handle) //nolint:errcheck // It fails only for a handle of another informer.
		}
	}
	// Discovery follows a CRD's last change by a moment.
	for tries := 0; ; tries-- {
		informer, err := c.Cache.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
		if err == nil {
			return informer
		}
		var again <-chan time.Time
		if tries > 0 || !meta.IsNoMatchError(err) {
			again = time.After(retry)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
			tries = triesAfterChange
		case <-again:
		}
	}
}
