// Package gpu serves DeviceConfig: it has KMM load the AMD GPU driver, runs the
// components around it, and upgrades the driver through the maintenance coordinator.
//
// Its subpackages decide; this one reads and writes.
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
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/upgrade"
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
	// workers keeps one DeviceConfig's installation from making another's change miss its stop.
	workers = 32
	// batch is the least time that gathers the events of many hosts into one pass over them all.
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
	r := &reconciler{Env: env, applier: applier}
	events := r.events()
	r.modules = &kube.Optional{CRD: kmm.ModuleCRD, Kind: &kmm.Module{}, Cache: applier.Cache, Events: events}
	r.nodeModuleConfigs = &kube.Optional{CRD: kmm.NodeModulesConfigCRD, Kind: &kmm.NodeModulesConfig{}, Cache: mgr.GetCache(), Events: events}
	r.monitors = &kube.Optional{CRD: serviceMonitorCRD, Kind: &monitoring.ServiceMonitor{}, Cache: applier.Cache, Events: events}
	b := builder.ControllerManagedBy(mgr).Named("deviceconfig").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: workers, RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](batch, maxBackoff),
		}).
		Watches(&gpuv1.DeviceConfig{}, events).
		Watches(&corev1.Node{}, events, builder.WithPredicates(kube.Changed(nodeMatters))).
		Watches(&maintenancev1.HostMaintenance{}, events).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, events, builder.WithPredicates(
			predicate.Or(r.modules.Definition(), r.nodeModuleConfigs.Definition(), r.monitors.Definition()))).
		WatchesRawSource(&r.images.lookups)
	for _, watch := range applier.Sources(events) {
		b = b.WatchesRawSource(watch)
	}
	for _, kind := range []client.Object{&corev1.Pod{}, &corev1.ServiceAccount{}} {
		b = b.WatchesRawSource(source.Kind(applier.Cache, kind, events))
	}
	if r.controller, err = b.Build(kube.Quietly(r)); err != nil {
		return fmt.Errorf("DeviceConfig controller: %w", err)
	}
	return nil
}

// events enqueues, after a moment, the DeviceConfigs that an object concerns. There are few to look at.
func (r *reconciler) events() handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	enqueue := func(ctx context.Context, q queue, objects ...client.Object) {
		var configs gpuv1.DeviceConfigList
		if err := r.Cache.List(ctx, &configs, client.UnsafeDisableDeepCopy); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot list the DeviceConfigs")
		}
		for i := range configs.Items {
			if config := &configs.Items[i]; slices.ContainsFunc(objects, func(o client.Object) bool { return concerns(config, o) }) {
				q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(config)}, max(batch, kube.Moment(len(config.Status.NodeModuleStatus))))
			}
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { enqueue(ctx, q, e.Object) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { enqueue(ctx, q, e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { enqueue(ctx, q, e.Object) },
	}
}

func concerns(config *gpuv1.DeviceConfig, object client.Object) bool {
	selects := func(selector map[string]string) bool {
		return len(selector) > 0 && labels.SelectorFromValidatedSet(selector).Matches(labels.Set(object.GetLabels()))
	}
	switch object := object.(type) {
	case *corev1.Node:
		return claims(config, object.Name) || selects(config.NodeSelector()) || selects(config.Spec.MetricsExporter.Selector) || selects(config.Spec.ConfigManager.Selector)
	case *maintenancev1.HostMaintenance:
		return claims(config, object.Name) || object.Change(upgrade.ChangeName(config)) != nil
	case *kmm.NodeModulesConfig:
		return claims(config, object.Name)
	case *gpuv1.DeviceConfig:
		// It may have let go of a Node that this one wants.
		return object.Namespace == config.Namespace || !meta.IsStatusConditionTrue(config.Status.Conditions, gpuv1.ConditionReady)
	case *rbacv1.ClusterRole, *rbacv1.ClusterRoleBinding:
		return object.GetLabels()[workload.OwnerLabel] == string(config.UID)
	}
	return object.GetNamespace() == "" || object.GetNamespace() == config.Namespace
}

// nodeMatters leaves out the kubelet's heartbeats.
func nodeMatters(old, updated *corev1.Node) bool {
	a, b := &old.Status.NodeInfo, &updated.Status.NodeInfo
	return a.BootID != b.BootID || a.KernelVersion != b.KernelVersion || a.OSImage != b.OSImage ||
		old.Spec.Unschedulable != updated.Spec.Unschedulable || kube.NodeReady(old) != kube.NodeReady(updated) ||
		!maps.Equal(old.Labels, updated.Labels) || !maps.Equal(old.Annotations, updated.Annotations) ||
		!slices.EqualFunc(old.Spec.Taints, updated.Spec.Taints, func(x, y corev1.Taint) bool { return x.MatchTaint(&y) && x.Value == y.Value })
}

// findOperators notes which other operators the cluster has.
func (p *pass) findOperators(ctx context.Context) error {
	var err error
	if p.hasKMM, err = p.installed(ctx, p.modules, p.nodeModuleConfigs); err != nil {
		return err
	}
	p.hasPrometheus, err = p.installed(ctx, p.monitors)
	return err
}

// installed reports whether the cluster serves all the kinds.
func (p *pass) installed(ctx context.Context, kinds ...*kube.Optional) (bool, error) {
	for _, kind := range kinds {
		found, err := kind.Installed(ctx, p.Env, p.controller)
		if meta.IsNoMatchError(err) {
			p.comeBackIn(pollInterval) // The CRD is new, or has another version.
			return false, nil
		}
		if !found {
			return false, err
		}
	}
	return true, nil
}
