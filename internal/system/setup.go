// Package system serves the DPFOperatorConfig: it keeps the components that the
// config asks for in every DPU cluster, and sums up how they and the host's stand.
package system

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/system/component"
	"github.com/pitcrew/pitcrew/internal/system/report"
)

const (
	stack = "system"
	retry = 5 * time.Second
)

// Options are the parts that the controller works with.
type Options struct {
	Clusters *remote.Clusters
	Switch   component.SwitchRights
	// Hosts are the slots of the components that run in the manager's own cluster.
	Hosts []*report.Slot
}

// Setup adds the DPFOperatorConfig's controller, and a worker for each DPU cluster.
func Setup(mgr manager.Manager, env kube.Env, options Options) error {
	r := &reconciler{Env: env, Options: options, sites: map[*remote.Cluster]*site{}}
	for _, slot := range options.Hosts {
		slot.Changed = r.wake
	}
	options.Clusters.OnConnect(func(ctx context.Context, cluster *remote.Cluster) {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := r.serve(ctx, cluster); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot look after a cluster's components")
			}
		}, retry)
	})

	theConfig := kube.Map(func(context.Context, client.Object) []reconcile.Request {
		return kube.Request(env.Namespace, operatorv1.ConfigName)
	})
	only := func(concerns func(client.Object) bool) builder.Predicates {
		return builder.WithPredicates(predicate.NewPredicateFuncs(func(o client.Object) bool { return o.GetNamespace() == env.Namespace && concerns(o) }))
	}
	return builder.ControllerManagedBy(mgr).Named("dpfoperatorconfig").
		For(&operatorv1.DPFOperatorConfig{}).
		Watches(&svcv1.DPUService{}, theConfig, only(func(service client.Object) bool { return isSystemService(service.GetName()) })).
		Watches(&provisioningv1.DPUCluster{}, theConfig, builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPUCluster) bool {
			return old.Status.Phase != updated.Status.Phase
		}))).
		WatchesMetadata(&corev1.Secret{}, kube.Map(func(ctx context.Context, secret client.Object) []reconcile.Request {
			if config, _ := env.OperatorConfig(ctx); config == nil || !slices.Contains(config.Spec.ImagePullSecrets, secret.GetName()) {
				return nil
			}
			return kube.Request(env.Namespace, operatorv1.ConfigName)
		}), only(func(client.Object) bool { return true })).
		WatchesRawSource(&r.waker).
		Complete(kube.Quietly(r))
}

func (r *reconciler) wake() {
	r.waker.Wake(client.ObjectKey{Namespace: r.Namespace, Name: operatorv1.ConfigName})
}

// serve runs a cluster's worker until ctx ends.
func (r *reconciler) serve(ctx context.Context, cluster *remote.Cluster) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	guarded := []client.Object{&appsv1.DaemonSet{}, &appsv1.Deployment{}, &corev1.Service{}, &corev1.ConfigMap{}, &corev1.Secret{}, &nodev1.RuntimeClass{}}
	applier, err := workload.StartApplier(ctx, cluster.Config, cluster.Direct, workload.Options{
		Stack: stack, Guarded: guarded,
		Kinds: slices.Concat(guarded, []client.Object{&rbacv1.ClusterRoleBinding{}, &rbacv1.ClusterRole{}, &rbacv1.RoleBinding{}, &rbacv1.Role{}, &corev1.ServiceAccount{}}),
	})
	if err != nil {
		return err
	}
	s := &site{cluster: cluster, applier: applier, order: &r.order, slot: report.Slot{Changed: r.wake}}
	worker, err := controller.NewUnmanaged("system-components", controller.Options{
		Reconciler: s, SkipNameValidation: new(true), Logger: log.FromContext(ctx),
		RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](passInterval, time.Minute),
	})
	if err != nil {
		return err
	}
	again := kube.Map(func(context.Context, client.Object) []reconcile.Request { return kube.Request("", stack) })
	comesOrGoes := kube.Changed(func(_, _ client.Object) bool { return false })
	start := source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		// Once it can be woken it is entered, and then looks at whatever order there is by now.
		err := s.waker.Start(ctx, queue)
		r.mu.Lock()
		r.sites[cluster] = s
		r.mu.Unlock()
		s.wake()
		go func() {
			if informer := cluster.AwaitInformer(ctx, &multus.NetworkAttachmentDefinition{}); informer != nil {
				// It fails only once the cache has stopped.
				_ = (&source.Informer{Informer: informer, Handler: again}).Start(ctx, queue)
			}
		}()
		return err
	})
	for _, events := range append(applier.Sources(again), start,
		source.Kind[client.Object](applier.Cache, &corev1.Namespace{}, again),
		source.Kind[client.Object](cluster.Cache, kube.PartialCRD(), again),
		source.Kind[client.Object](cluster.Cache, &corev1.Node{}, again, comesOrGoes),
		source.Kind[client.Object](cluster.Cache, &vpcv1.OVNChassis{}, again, comesOrGoes),
	) {
		if err := worker.Watch(events); err != nil {
			return err
		}
	}
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.sites, cluster)
	}()
	return worker.Start(ctx)
}

func (s *site) wake() { s.waker.Wake(client.ObjectKey{Name: stack}) }
