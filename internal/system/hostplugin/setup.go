// Package hostplugin serves NodeSRIOVDevicePluginConfigs: it runs the SR-IOV device plugin on
// each host whose DPUs name one. Hosts that need the same configuration share a DaemonSet.
package hostplugin

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	noderesourcesv1 "github.com/pitcrew/pitcrew/api/noderesources/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/system/report"
)

// +kubebuilder:rbac:groups=noderesources.dpu.nvidia.com,resources=nodesriovdevicepluginconfigs,verbs=get;list;watch
// +kubebuilder:rbac:groups=noderesources.dpu.nvidia.com,resources=nodesriovdevicepluginconfigs/status,verbs=update
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus;dpudevices,verbs=list;watch
// +kubebuilder:rbac:groups=operator.dpu.nvidia.com,resources=dpfoperatorconfigs/finalizers,verbs=update
// +kubebuilder:rbac:groups=apps,namespace=dpf-operator-system,resources=daemonsets,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=nodes,verbs=list;watch;patch

const (
	stack = "host-device-plugin"
	// indexUsers finds, under "true", the DPUs that name a config.
	indexUsers = "hostplugin.users"
)

// Setup adds the controller, and returns where it says how the plugins stand.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env) (*report.Slot, error) {
	applier, err := workload.NewApplier(mgr, workload.Options{Stack: stack, Namespace: env.Namespace, Kinds: []client.Object{&appsv1.DaemonSet{}}})
	if err != nil {
		return nil, err
	}
	err = kube.Index(ctx, mgr.GetFieldIndexer(), indexUsers, func(dpu *provisioningv1.DPU) []string {
		if configOf(dpu) == "" {
			return nil
		}
		return []string{"true"}
	})
	if err != nil {
		return nil, err
	}
	r := &reconciler{Env: env, applier: applier}
	key := kube.Request("", stack)
	always := kube.Map(func(context.Context, client.Object) []reconcile.Request { return key })
	ifEnabled := kube.Map(func(ctx context.Context, object client.Object) []reconcile.Request {
		if config, _ := env.OperatorConfig(ctx); !enabled(config) && object.GetLabels()[noderesourcesv1.PluginLabel] == "" {
			return nil
		}
		return key
	})
	b := builder.ControllerManagedBy(mgr).Named("nodesriovdevicepluginconfig").
		Watches(&noderesourcesv1.NodeSRIOVDevicePluginConfig{}, always).
		Watches(&operatorv1.DPFOperatorConfig{}, always, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&provisioningv1.DPU{}, ifEnabled, builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPU) bool {
			return configOf(old) != configOf(updated) || hasFunctions(old) != hasFunctions(updated) || old.Spec.PCIAddress != updated.Spec.PCIAddress
		}))).
		Watches(&provisioningv1.DPUDevice{}, ifEnabled, builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPUDevice) bool {
			return old.Status.PCIAddress != updated.Status.PCIAddress
		}))).
		Watches(&corev1.Node{}, ifEnabled, builder.WithPredicates(kube.Changed(func(old, updated *corev1.Node) bool {
			return old.Labels[noderesourcesv1.PluginLabel] != updated.Labels[noderesourcesv1.PluginLabel]
		})))
	for _, events := range applier.Sources(always) {
		b = b.WatchesRawSource(events)
	}
	return &r.slot, b.Complete(kube.Quietly(r))
}
