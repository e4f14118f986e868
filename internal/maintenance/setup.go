// Package maintenance is the coordinator. It alone cordons, evicts and reboots,
// and it does so once for everything that is pending on a host.
//
// The admitter decides, for the whole fleet, which hosts may stop. The host
// reconciler records that in a HostMaintenance, and takes the host through its stop.
package maintenance

import (
	"context"
	"errors"
	"fmt"
	"maps"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/drain"
)

// +kubebuilder:rbac:groups=maintenance.pitcrew.dev,resources=hostmaintenances,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=maintenance.pitcrew.dev,resources=hostmaintenances/status,verbs=update
// +kubebuilder:rbac:groups=maintenance.pitcrew.dev,resources=maintenancepolicies,verbs=get;list;watch

// indexByHost finds the Jobs and DPUNodeMaintenances of a host.
const indexByHost = "host"

// Options configure the coordinator.
type Options struct {
	// OwnNode is the Node that this process runs on, if it runs on one.
	OwnNode string
	// StepDown makes this process give up the lead. It may be nil.
	StepDown func()
}

// Setup adds the coordinator's controllers to a manager.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, options Options) error {
	clientset, err := kubernetes.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	err = errors.Join(
		kube.Index(ctx, mgr.GetFieldIndexer(), indexByHost, func(m *provisioningv1.DPUNodeMaintenance) []string {
			return []string{m.Spec.DPUNodeName}
		}),
		kube.Index(ctx, mgr.GetFieldIndexer(), indexByHost, func(job *batchv1.Job) []string {
			return []string{job.Annotations[maintenancev1.HostAnnotation]}
		}),
	)
	if err != nil {
		return err
	}

	replicas, err := newReplicas(mgr, env, options.OwnNode, options.StepDown)
	if err != nil {
		return err
	}
	var waker kube.Waker
	wake := func(host string) { waker.Wake(client.ObjectKey{Name: host}) }
	admission := &admitter{Env: env, ownNode: options.OwnNode, replicas: replicas, wake: wake}
	hosts := &hostReconciler{Env: env, admission: admission, drainer: drain.New(clientset, wake)}

	fleet := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return kube.Request("", "fleet")
	})
	machines := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		admission.machinesChanged.Store(true)
		return kube.Request("", "fleet")
	})
	err = builder.ControllerManagedBy(mgr).Named("admitter").
		Watches(&maintenancev1.HostMaintenance{}, fleet).
		Watches(&maintenancev1.MaintenancePolicy{}, fleet).
		Watches(&provisioningv1.DPUNode{}, machines, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&corev1.Node{}, machines, builder.WithPredicates(kube.Changed(func(old, updated *corev1.Node) bool {
			return isControlPlane(old) != isControlPlane(updated)
		}))).
		WatchesRawSource(replicas.source(machines)).
		Complete(admission)
	if err != nil {
		return fmt.Errorf("admitter: %w", err)
	}

	host := func(name func(client.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
			return kube.Request("", name(o))
		})
	}
	err = builder.ControllerManagedBy(mgr).Named("hostmaintenance").
		WithOptions(controller.Options{MaxConcurrentReconciles: kube.Workers}).
		For(&maintenancev1.HostMaintenance{}).
		WatchesRawSource(&waker).
		Watches(&corev1.Node{}, host(client.Object.GetName), builder.WithPredicates(kube.Changed(nodeMatters))).
		Watches(&provisioningv1.DPUNode{}, host(client.Object.GetName),
			builder.WithPredicates(predicate.Or[client.Object](predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&batchv1.Job{}, host(func(o client.Object) string { return o.GetAnnotations()[maintenancev1.HostAnnotation] })).
		Watches(&provisioningv1.DPUNodeMaintenance{}, kube.Map(func(_ context.Context, s *signal) []reconcile.Request {
			return kube.Request("", s.Spec.DPUNodeName)
		})).
		Watches(&maintenancev1.MaintenancePolicy{}, kube.All(env.Cache, &maintenancev1.HostMaintenanceList{})).
		Complete(kube.Quietly(hosts))
	if err != nil {
		return fmt.Errorf("host reconciler: %w", err)
	}
	return setupForeignSignals(mgr, env)
}

// nodeMatters leaves out the kubelet's heartbeats.
func nodeMatters(old, updated *corev1.Node) bool {
	return old.Spec.Unschedulable != updated.Spec.Unschedulable ||
		len(old.Spec.Taints) != len(updated.Spec.Taints) ||
		kube.NodeReady(old) != kube.NodeReady(updated) ||
		old.Status.NodeInfo.BootID != updated.Status.NodeInfo.BootID ||
		!maps.Equal(old.Labels, updated.Labels)
}
