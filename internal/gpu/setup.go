// Package gpu serves DeviceConfig: it has KMM load the AMD GPU driver, runs the
// components around it, and upgrades the driver through the maintenance coordinator.
//
// One worker reconciles all DeviceConfigs, so that two cannot claim a Node at
// once. Its subpackages decide; this one reads and writes.
package gpu

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/monitoring"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// +kubebuilder:rbac:groups=amd.com,resources=deviceconfigs,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=amd.com,resources=deviceconfigs/status;deviceconfigs/finalizers,verbs=update
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=list;watch
// +kubebuilder:rbac:groups=kmm.sigs.x-k8s.io,resources=nodemodulesconfigs,verbs=list;watch

const (
	stack = "gpu"
	// batch gathers the events of many hosts into one pass over them all.
	batch = 30 * time.Millisecond
	// maxBackoff bounds the wait after a failed pass, since hosts may be down for it.
	maxBackoff = 30 * time.Second

	serviceMonitorCRD = "servicemonitors.monitoring.coreos.com"
)

// Setup adds the DeviceConfig controller to a manager.
func Setup(mgr manager.Manager, env kube.Env) error {
	applier, err := workload.NewApplier(mgr, workload.Options{
		Stack: stack,
		Kinds: []client.Object{&appsv1.DaemonSet{}, &corev1.Service{}, &corev1.ConfigMap{}, &corev1.Secret{}, &rbacv1.ClusterRoleBinding{}, &rbacv1.ClusterRole{}},
	})
	if err != nil {
		return err
	}
	r := &reconciler{Env: env, applier: applier, shared: mgr.GetCache(), watched: map[string]bool{}}
	all := r.everyConfig()
	b := builder.ControllerManagedBy(mgr).Named("deviceconfig").
		WithOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](batch, maxBackoff)}).
		// One DeviceConfig's claims bear on the others.
		Watches(&gpuv1.DeviceConfig{}, all).
		Watches(&corev1.Node{}, all, builder.WithPredicates(kube.Changed(nodeMatters))).
		Watches(&maintenancev1.HostMaintenance{}, all).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, all, builder.WithPredicates(predicate.NewPredicateFuncs(func(crd client.Object) bool {
			return crd.GetName() == kmm.ModuleCRD || crd.GetName() == kmm.NodeModulesConfigCRD || crd.GetName() == serviceMonitorCRD
		}))).
		WatchesRawSource(&r.images.lookups)
	for _, watch := range applier.Sources(all) {
		b = b.WatchesRawSource(watch)
	}
	for _, kind := range []client.Object{&corev1.Pod{}, &corev1.ServiceAccount{}} {
		b = b.WatchesRawSource(source.Kind(applier.Cache, kind, all))
	}
	if r.controller, err = b.Build(kube.Quietly(r)); err != nil {
		return fmt.Errorf("DeviceConfig controller: %w", err)
	}
	return nil
}

// everyConfig enqueues all DeviceConfigs, of which there are few, after a moment.
func (r *reconciler) everyConfig() handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	enqueue := func(ctx context.Context, q queue) {
		for _, request := range kube.Requests(ctx, r.Cache, &gpuv1.DeviceConfigList{}) {
			q.AddAfter(request, batch)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, _ event.CreateEvent, q queue) { enqueue(ctx, q) },
		UpdateFunc: func(ctx context.Context, _ event.UpdateEvent, q queue) { enqueue(ctx, q) },
		DeleteFunc: func(ctx context.Context, _ event.DeleteEvent, q queue) { enqueue(ctx, q) },
	}
}

// nodeMatters leaves out the kubelet's heartbeats.
func nodeMatters(old, updated *corev1.Node) bool {
	a, b := &old.Status.NodeInfo, &updated.Status.NodeInfo
	return a.BootID != b.BootID || a.KernelVersion != b.KernelVersion || a.OSImage != b.OSImage ||
		old.Spec.Unschedulable != updated.Spec.Unschedulable || kube.NodeReady(old) != kube.NodeReady(updated) ||
		!maps.Equal(old.Labels, updated.Labels) || !maps.Equal(old.Annotations, updated.Annotations) ||
		!slices.EqualFunc(old.Spec.Taints, updated.Spec.Taints, func(x, y corev1.Taint) bool { return x.MatchTaint(&y) && x.Value == y.Value })
}

// optional is a kind of another operator, which may be installed at any time or never.
type optional struct {
	crd   string
	kind  client.Object
	cache cache.Cache
}

// findOperators notes which other operators the cluster has.
func (p *pass) findOperators(ctx context.Context) error {
	var err error
	p.hasKMM, err = p.installed(ctx, optional{kmm.ModuleCRD, &kmm.Module{}, p.applier.Cache}, optional{kmm.NodeModulesConfigCRD, &kmm.NodeModulesConfig{}, p.shared})
	if err != nil {
		return err
	}
	p.hasPrometheus, err = p.installed(ctx, optional{serviceMonitorCRD, &monitoring.ServiceMonitor{}, p.applier.Cache})
	return err
}

// installed reports whether the cluster serves all the kinds, and watches each from the first time that it does.
func (p *pass) installed(ctx context.Context, kinds ...optional) (bool, error) {
	for _, o := range kinds {
		crd := &metav1.PartialObjectMetadata{}
		crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
		if err := p.Cache.Get(ctx, client.ObjectKey{Name: o.crd}, crd); err != nil {
			return false, client.IgnoreNotFound(err)
		}
		if p.watched[o.crd] {
			continue
		}
		_, err := o.cache.GetInformer(ctx, o.kind, cache.BlockUntilSynced(false))
		if meta.IsNoMatchError(err) {
			p.comeBackIn(pollInterval) // The CRD is new, or has another version.
			return false, nil
		}
		if err == nil {
			// The controller logs a late source as JSON, which a Kind has none of.
			err = p.controller.Watch(source.Func(source.Kind(o.cache, o.kind, p.everyConfig()).Start))
		}
		if err != nil {
			return false, err
		}
		p.watched[o.crd] = true
	}
	return true, nil
}
