package fanout

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

const (
	// clusterWorkers is how many requests one controller has under way to one cluster.
	clusterWorkers = 8
	// A failed reconcile is tried again after a delay that doubles between these.
	firstRetry, lastRetry = 50 * time.Millisecond, 15 * time.Second
	// forever lets a controller wait out an outage that begins before its caches are full.
	forever = 100 * 365 * 24 * time.Hour
)

// InEachCluster has the leader call run for each link to a DPU cluster. Its
// context ends with the link, or with the manager.
func InEachCluster(mgr manager.Manager, clusters *remote.Clusters, run func(context.Context, *remote.Cluster) error) error {
	return mgr.Add(manager.RunnableFunc(func(leading context.Context) error {
		clusters.OnConnect(func(link context.Context, cluster *remote.Cluster) {
			ctx, cancel := context.WithCancel(link)
			defer cancel()
			defer context.AfterFunc(leading, cancel)()
			if err := run(ctx, cluster); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "A controller of the DPU cluster has stopped")
			}
		})
		return nil
	}))
}

// NewController returns a controller for one DPU cluster, which the caller starts.
func NewController(ctx context.Context, name string, reconciler reconcile.Reconciler, sources ...source.Source) (controller.Controller, error) {
	c, err := controller.NewUnmanaged(name, controller.Options{
		Reconciler:              kube.Quietly(reconciler),
		Logger:                  log.FromContext(ctx),
		SkipNameValidation:      new(true),
		MaxConcurrentReconciles: clusterWorkers,
		CacheSyncTimeout:        forever,
		ReconciliationTimeout:   2 * remote.RequestTimeout,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry),
	})
	for _, events := range sources {
		if err == nil {
			err = c.Watch(events)
		}
	}
	return c, err
}

// Create creates an object in a DPU cluster, and its namespace if that is missing.
func Create(ctx context.Context, cluster *remote.Cluster, object client.Object) error {
	err := cluster.Client.Create(ctx, object)
	if !apierrors.IsNotFound(err) {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: object.GetNamespace()}}
	if err := cluster.Direct.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return cluster.Client.Create(ctx, object)
}

// Delete deletes the version of an object that was read, unless it is on its way out already.
func Delete(ctx context.Context, cluster *remote.Cluster, object client.Object) error {
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return client.IgnoreNotFound(cluster.Client.Delete(ctx, object, client.Preconditions{ResourceVersion: new(object.GetResourceVersion())}))
}

// Raced reports whether a write failed only because the cache was a step behind.
func Raced(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// SyncMetadata is kube.SyncMetadata for any typed object.
func SyncMetadata(object client.Object, labels, annotations map[string]string) {
	kube.SyncMetadata(object.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta), labels, annotations)
}

// Clone returns a deep copy.
func Clone[T runtime.Object](object T) T { return object.DeepCopyObject().(T) }

// Items lists cached objects of type T, which must not be modified.
func Items[T client.Object](ctx context.Context, cache client.Reader, empty client.ObjectList, options ...client.ListOption) ([]T, error) {
	list := Clone(empty)
	if err := cache.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, err
	}
	items := make([]T, 0, meta.LenList(list))
	err := meta.EachListItem(list, func(item runtime.Object) error {
		items = append(items, item.(T))
		return nil
	})
	return items, err
}
