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
	"slices"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/drain"
	"github.com/pitcrew/pitcrew/internal/maintenance/work"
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
		kube.Index(ctx, mgr.GetFieldIndexer(), indexByRequest, requestsOn),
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

	if err := setupAdmitter(mgr, admission, clientset); err != nil {
		return fmt.Errorf("admitter: %w", err)
	}

	host := func(name func(client.Object) string) handler.EventHandler {
		return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
			return kube.Request("", name(o))
		})
	}
	err = builder.ControllerManagedBy(mgr).Named("hostmaintenance").
		WithOptions(kube.PerHost(func(host reconcile.Request) bool {
			return admission.granted(host.Name) || kube.Stopped(ctx, env.Cache, host.Name)
		})).
		For(&maintenancev1.HostMaintenance{}).
		WatchesRawSource(&waker).
		Watches(&corev1.Node{}, host(client.Object.GetName), builder.WithPredicates(kube.Changed(nodeMatters))).
		Watches(&provisioningv1.DPUNode{}, host(client.Object.GetName), builder.WithPredicates(kube.Changed(dpuNodeMatters))).
		Watches(&batchv1.Job{}, host(func(o client.Object) string { return o.GetAnnotations()[maintenancev1.HostAnnotation] })).
		Watches(&provisioningv1.DPUNodeMaintenance{}, kube.Map(func(_ context.Context, s *signal) []reconcile.Request {
			return kube.Request("", s.Spec.DPUNodeName)
		})).
		Watches(&maintenancev1.MaintenancePolicy{}, kube.All(env.Cache, &maintenancev1.HostMaintenanceList{}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Complete(kube.Quietly(hosts))
	if err != nil {
		return fmt.Errorf("host reconciler: %w", err)
	}
	return errors.Join(setupForeignSignals(mgr, env), setupPolicies(mgr, env, admission), setupRequests(mgr, env))
}

func setupAdmitter(mgr manager.Manager, a *admitter, clientset kubernetes.Interface) error {
	pass := kube.Request("", "fleet")
	var waker kube.Waker
	// Pods come and go all the time, and what they change can wait for the next pass or a few seconds.
	var due atomic.Bool
	a.work = work.NewWatcher(clientset.CoreV1().Pods(metav1.NamespaceAll), func(first bool) {
		if first {
			waker.Wake(pass[0].NamespacedName)
		} else if due.CompareAndSwap(false, true) {
			time.AfterFunc(pollInterval, func() {
				due.Store(false)
				waker.Wake(pass[0].NamespacedName)
			})
		}
	})
	fleet := kube.Map(func(context.Context, client.Object) []reconcile.Request { return pass })
	machine := kube.Map(func(_ context.Context, o client.Object) []reconcile.Request {
		a.survey.note(o.GetName())
		return pass
	})
	everyMachine := kube.Map(func(context.Context, client.Object) []reconcile.Request {
		a.survey.note("")
		return pass
	})
	return builder.ControllerManagedBy(mgr).Named("admitter").
		WatchesRawSource(&waker).
		Watches(&maintenancev1.HostMaintenance{}, fleet, builder.WithPredicates(kube.Changed(concernsAdmission))).
		Watches(&maintenancev1.MaintenancePolicy{}, fleet, builder.WithPredicates(kube.Changed(edited))).
		Watches(&provisioningv1.DPUNode{}, machine, builder.WithPredicates(predicate.Or[client.Object](kube.Changed(rebootMeansChanged), predicate.LabelChangedPredicate{}))).
		Watches(&corev1.Node{}, machine, builder.WithPredicates(kube.Changed(func(old, updated *corev1.Node) bool {
			return isControlPlane(old) != isControlPlane(updated) || (a.hasPolicies.Load() && nodeMatters(old, updated))
		}))).
		WatchesRawSource(a.replicas.source(everyMachine)).
		Complete(a)
}

func edited(old, updated client.Object) bool { return old.GetGeneration() != updated.GetGeneration() }

// nodeMatters leaves out the kubelet's heartbeats.
func nodeMatters(old, updated *corev1.Node) bool {
	return old.Spec.Unschedulable != updated.Spec.Unschedulable ||
		!slices.EqualFunc(old.Spec.Taints, updated.Spec.Taints, func(a, b corev1.Taint) bool { return a.MatchTaint(&b) }) ||
		!slices.EqualFunc(old.Status.Conditions, updated.Status.Conditions, func(a, b corev1.NodeCondition) bool { return a.Type == b.Type && a.Status == b.Status }) ||
		old.Annotations[maintenancev1.UndoAnnotation] != updated.Annotations[maintenancev1.UndoAnnotation] ||
		old.Status.NodeInfo.BootID != updated.Status.NodeInfo.BootID ||
		!maps.Equal(old.Labels, updated.Labels)
}
