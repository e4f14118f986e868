package settings

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

const (
	retry   = 5 * time.Second
	workers = 4
)

// Setup keeps the ConfigMap of every DPU cluster in step. A request names a DPUCluster.
func Setup(mgr manager.Manager, env kube.Env, clusters *remote.Clusters) error {
	return builder.ControllerManagedBy(mgr).Named("switch-settings").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](time.Second/10, time.Minute),
		}).
		Watches(&operatorv1.DPFOperatorConfig{}, kube.All(env.Cache, &provisioningv1.DPUClusterList{}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(clusters.Connections(func(_ context.Context, key client.ObjectKey) []reconcile.Request {
			return kube.Request(key.Namespace, key.Name)
		})).
		WatchesRawSource(edits(clusters)).
		Complete(kube.Quietly(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
			cluster := clusters.Get(request.NamespacedName)
			config, err := env.OperatorConfig(ctx)
			if cluster == nil || err != nil {
				return reconcile.Result{}, err
			}
			return reconcile.Result{}, publish(ctx, cluster.Direct, wanted(config))
		})))
}

// edits queues a cluster whose ConfigMap has changed. The cache is its own, since the shared one would hold every ConfigMap.
func edits(clusters *remote.Clusters) source.Source {
	return source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		clusters.OnConnect(func(ctx context.Context, cluster *remote.Cluster) {
			watch := func(ctx context.Context) error {
				one, err := cache.New(cluster.Config, cache.Options{
					Scheme: cluster.Direct.Scheme(), Mapper: cluster.Direct.RESTMapper(),
					ByObject: map[client.Object]cache.ByObject{&corev1.ConfigMap{}: Only()},
				})
				if err != nil {
					return err
				}
				informer, err := one.GetInformer(ctx, &corev1.ConfigMap{})
				if err != nil {
					return err
				}
				events := &source.Informer{Informer: informer, Handler: kube.Map(func(context.Context, client.Object) []reconcile.Request {
					return kube.Request(cluster.Key.Namespace, cluster.Key.Name)
				})}
				return errors.Join(events.Start(ctx, queue), one.Start(ctx))
			}
			wait.UntilWithContext(ctx, func(ctx context.Context) {
				if err := watch(ctx); err != nil && ctx.Err() == nil {
					log.FromContext(ctx).Error(err, "Cannot watch the switch's settings")
				}
			}, retry)
		})
		return nil
	})
}

// wanted returns the ConfigMap's data, or nil for no ConfigMap.
func wanted(config *operatorv1.DPFOperatorConfig) map[string]string {
	if config == nil || config.Spec.SFCController == nil {
		return nil
	}
	timeout := config.Spec.SFCController.SecureFlowDeletionTimeout
	if timeout == nil || timeout.Duration <= 0 {
		return nil
	}
	return map[string]string{TimeoutKey: timeout.Duration.String()}
}

func publish(ctx context.Context, c client.Client, data map[string]string) error {
	current, err := kube.Find[corev1.ConfigMap](ctx, c, Namespace, Name)
	switch {
	case err != nil || current == nil && data == nil:
		return err
	case data == nil:
		return client.IgnoreNotFound(c.Delete(ctx, current))
	case current != nil:
		updated := current.DeepCopy()
		updated.Data = data
		return kube.Patch(ctx, c, current, updated)
	}
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: Name}, Data: data}
	if err := c.Create(ctx, settings); !apierrors.IsNotFound(err) {
		return err
	}
	if err := c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}); client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	return c.Create(ctx, settings)
}
