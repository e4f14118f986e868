package set

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpusets,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpusets/status;dpus/status,verbs=update
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpusets/finalizers,verbs=update
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus,verbs=get;list;watch;create;patch;delete

// indexByChange finds the hosts that have a change of a given name.
const indexByChange = "change"

// Setup adds two controllers: one for each device's DPU, and one for each set's status.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, checker *preflight.Checker, allocator *cluster.Allocator) error {
	err := kube.Index(ctx, mgr.GetFieldIndexer(), indexByChange, func(host *maintenancev1.HostMaintenance) []string {
		names := make([]string, len(host.Spec.Changes))
		for i := range host.Spec.Changes {
			names[i] = host.Spec.Changes[i].Name
		}
		return names
	})
	if err := errors.Join(err, kube.Index(ctx, mgr.GetFieldIndexer(), indexByDevice, generatedFor)); err != nil {
		return err
	}

	renderings, waker := lru.New(keptRenderings), &kube.Waker{}
	devices := kube.All(env.Cache, &provisioningv1.DPUDeviceList{})
	err = builder.ControllerManagedBy(mgr).Named("dpuset-member").
		WithOptions(kube.PerHost(kube.DeviceStopped(ctx, env.Cache))).
		For(&provisioningv1.DPUDevice{}).
		Watches(&provisioningv1.DPU{}, kube.Map(func(_ context.Context, dpu *provisioningv1.DPU) []reconcile.Request {
			return kube.Request(dpu.Namespace, dpu.Spec.DPUDeviceName)
		})).
		Watches(&provisioningv1.DPUNode{}, kube.Map(kube.DevicesOfNode), builder.WithPredicates(kube.Changed(node.Changed))).
		Watches(&maintenancev1.HostMaintenance{}, kube.Map(devicesOfHost), builder.WithPredicates(kube.Changed(concernsRequestors))).
		Watches(&provisioningv1.DPUSet{}, devices, builder.WithPredicates(kube.Changed(concernsMembers))).
		Watches(&provisioningv1.DPUSet{}, kube.Map(func(ctx context.Context, set *provisioningv1.DPUSet) []reconcile.Request {
			var hosts maintenancev1.HostMaintenanceList
			// It fails only before the cache has started, and every device is reconciled when it does.
			_ = env.Cache.List(ctx, &hosts, client.UnsafeDisableDeepCopy)
			return limitedDevices(set, hosts.Items)
		}), builder.WithPredicates(kube.Changed(resized))).
		Watches(&provisioningv1.BFB{}, devices).
		Watches(&provisioningv1.BlueFieldSoftware{}, devices).
		Watches(&provisioningv1.DPUFlavorTemplate{}, devices).
		Watches(&provisioningv1.DPUFlavor{}, kube.Map(func(ctx context.Context, f *provisioningv1.DPUFlavor) []reconcile.Request {
			if device := generatedFor(f); device != nil {
				return kube.Request(f.Namespace, device[0])
			}
			return kube.Requests(ctx, env.Cache, &provisioningv1.DPUDeviceList{}, client.InNamespace(f.Namespace))
		})).
		WatchesMetadata(&corev1.ConfigMap{}, devices, builder.WithPredicates(checker.ConfigMaps())).
		Watches(&operatorv1.DPFOperatorConfig{}, devices).
		Watches(&provisioningv1.DPUCluster{}, devices, builder.WithPredicates(kube.Changed(cluster.Changed))).
		Complete(kube.Quietly(&members{Env: env, checker: checker, allocator: allocator, renderings: renderings, summaries: waker}))
	if err != nil {
		return err
	}

	sets := kube.All(env.Cache, &provisioningv1.DPUSetList{})
	return builder.ControllerManagedBy(mgr).Named("dpuset").
		For(&provisioningv1.DPUSet{}).
		Watches(&provisioningv1.DPU{}, sets).
		Watches(&provisioningv1.DPUDevice{}, sets).
		Watches(&provisioningv1.DPUNode{}, sets).
		Watches(&provisioningv1.BFB{}, sets).
		Watches(&provisioningv1.BlueFieldSoftware{}, sets).
		Watches(&provisioningv1.DPUFlavor{}, sets).
		Watches(&provisioningv1.DPUFlavorTemplate{}, sets).
		WatchesRawSource(waker).
		Watches(&maintenancev1.HostMaintenance{}, kube.Map(func(_ context.Context, o client.Object) []reconcile.Request {
			return kube.RequestorRequests(o, setKind)
		})).
		Complete(kube.Quietly(&summaries{Env: env, renderings: renderings}))
}

func devicesOfHost(_ context.Context, host *maintenancev1.HostMaintenance) []reconcile.Request {
	var requests []reconcile.Request
	for i := range host.Spec.Changes {
		if device, ok := lifecycle.DeviceOf(host.Spec.Changes[i].Name); ok {
			requests = append(requests, reconcile.Request{NamespacedName: device})
		}
	}
	return requests
}

// concernsRequestors passes an edit to the changes, and a turn.
func concernsRequestors(old, updated *maintenancev1.HostMaintenance) bool {
	return old.Generation != updated.Generation ||
		slices.ContainsFunc(updated.Status.Changes, func(c maintenancev1.ChangeStatus) bool { return c.Step == maintenancev1.StepTurn })
}

// concernsMembers leaves out the set's progress.
func concernsMembers(old, updated *provisioningv1.DPUSet) bool {
	return old.Generation != updated.Generation || !maps.Equal(old.Labels, updated.Labels) ||
		old.Annotations[provisioningv1.PreparingAnnotation] != updated.Annotations[provisioningv1.PreparingAnnotation] ||
		!slices.Equal(old.Finalizers, updated.Finalizers) ||
		!equality.Semantic.DeepEqual(old.DeletionTimestamp, updated.DeletionTimestamp)
}

// resized passes a change in the size of a set, if a percentage is taken of that.
func resized(old, updated *provisioningv1.DPUSet) bool {
	return maxUnavailable(old) != maxUnavailable(updated)
}

// limitedDevices returns the devices whose change has a set's maxUnavailable in it. A set grows all
// through its first rollout, and a pass over every device each time would cost the square of their number.
func limitedDevices(set *provisioningv1.DPUSet, hosts []maintenancev1.HostMaintenance) (requests []reconcile.Request) {
	requestor := maintenancev1.Requestor{Kind: setKind, Namespace: set.Namespace, Name: set.Name}
	for i := range hosts {
		for j := range hosts[i].Spec.Changes {
			change := &hosts[i].Spec.Changes[j]
			if change.Requestor != requestor || !slices.ContainsFunc(change.Limits, func(l maintenancev1.Limit) bool { return l.PerChange && !l.Unavailable }) {
				continue
			}
			if device, ok := lifecycle.DeviceOf(change.Name); ok {
				requests = append(requests, reconcile.Request{NamespacedName: device})
			}
		}
	}
	return requests
}

func isOrphaning(set *provisioningv1.DPUSet) bool {
	return set.DeletionTimestamp != nil && slices.Contains(set.Finalizers, metav1.FinalizerOrphanDependents)
}
