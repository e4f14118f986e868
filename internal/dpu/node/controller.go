// Package node serves DPUNodes: it links each to the Node of the same name, and
// checks that its devices exist and that it can be rebooted.
package node

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodes/status,verbs=update
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudiscoveries,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;watch

// Reasons of the Ready condition.
const (
	ReasonRebootMethodNotSupported = "RebootMethodNotSupported"
	reasonScriptMissing            = "RebootScriptMissing"
	reasonDevicesMissing           = "DPUDeviceNotFound"
)

// A new DPUNode's devices may be missing for discoveryGrace before it says so, since they are usually being
// discovered at that very moment. The first scan of a large fleet extends that, up to scanGrace.
const discoveryGrace, scanGrace = 5 * time.Second, 15 * time.Minute

// graceLeft returns when to look again at a DPUNode that lacks a device, or nothing positive if it should say so now.
func graceLeft(node *provisioningv1.DPUNode, discoveries []*provisioningv1.DPUDiscovery, now time.Time) time.Duration {
	age := now.Sub(node.CreationTimestamp.Time)
	if age < scanGrace && len(node.Status.Conditions) == 0 && slices.ContainsFunc(discoveries, scanning) {
		return scanGrace - age
	}
	return discoveryGrace - age
}

// scanning reports whether a DPUDiscovery has yet to finish a scan with its current spec.
func scanning(d *provisioningv1.DPUDiscovery) bool {
	ready := meta.FindStatusCondition(d.Status.Conditions, provisioningv1.DPUDiscoveryCondReady)
	return ready == nil || ready.ObservedGeneration != d.Generation
}

// Lists reports whether a DPUNode lists a device.
func Lists(node *provisioningv1.DPUNode, device string) bool {
	return slices.Contains(node.Spec.DPUs, provisioningv1.DPURef{Name: device})
}

// RebootsItself reports whether the node's DPUs are restarted through their BMCs, with no host reboot.
func RebootsItself(node *provisioningv1.DPUNode) bool {
	return node != nil && node.Spec.NodeRebootMethod != nil && node.Spec.NodeRebootMethod.None != nil
}

// RebootProblem says why a node's reboot method would not work, or returns an empty reason.
func RebootProblem(node *provisioningv1.DPUNode) (reason, message string) {
	switch {
	case RebootsByAgent(node) && !isTrusted(node):
		return ReasonRebootMethodNotSupported, "spec.nodeRebootMethod must be external, script or none, since zero-trust mode has no host agent"
	case RebootsItself(node) && isTrusted(node):
		return ReasonRebootMethodNotSupported, "spec.nodeRebootMethod must be hostAgent, external or script, since host-trusted mode uses no BMC"
	case RebootsByAgent(node) || node.Spec.NodeRebootMethod.Script == nil:
		return "", ""
	}
	ready := meta.FindStatusCondition(node.Status.Conditions, provisioningv1.DPUNodeCondReady)
	switch {
	case ready == nil || ready.ObservedGeneration != node.Generation:
		return reasonScriptMissing, "its reboot script has not been checked yet"
	case ready.Reason == reasonScriptMissing:
		return ready.Reason, ready.Message
	}
	return "", ""
}

// Changed reports whether an update to a DPUNode matters to its DPUs. The signals of a reboot do not.
func Changed(old, updated *provisioningv1.DPUNode) bool {
	oldReason, _ := RebootProblem(old)
	reason, _ := RebootProblem(updated)
	return old.Generation != updated.Generation || !maps.Equal(old.Labels, updated.Labels) ||
		(old.DeletionTimestamp == nil) != (updated.DeletionTimestamp == nil) || oldReason != reason || reason != "" || reportChanged(old, updated)
}

type reconciler struct{ kube.Env }

// Setup adds the DPUNode controller.
func Setup(mgr manager.Manager, env kube.Env) error {
	r := reconciler{env}
	by := func(index string) handler.EventHandler {
		return kube.ByIndex(env.Cache, &provisioningv1.DPUNodeList{}, index)
	}
	comesOrGoes := builder.WithPredicates(kube.Changed(func(_, _ client.Object) bool { return false }))
	return builder.ControllerManagedBy(mgr).Named("dpunode").
		// No stopped host waits for it, but with fewer workers than the others it would get fewer turns at the write gate.
		WithOptions(kube.PerHost(func(reconcile.Request) bool { return false })).
		For(&provisioningv1.DPUNode{}).
		Watches(&corev1.Node{}, by(kube.IndexDPUNodeByName), comesOrGoes).
		Watches(&provisioningv1.DPUDevice{}, by(kube.IndexDPUNodeByDevice), comesOrGoes).
		Watches(&provisioningv1.DPU{}, kube.Map(func(_ context.Context, dpu *provisioningv1.DPU) []reconcile.Request {
			return kube.Request(dpu.Namespace, dpu.Spec.DPUNodeName)
		}), comesOrGoes).
		Watches(&maintenancev1.HostMaintenance{}, by(kube.IndexDPUNodeByName),
			builder.WithPredicates(kube.Changed(func(old, updated *maintenancev1.HostMaintenance) bool {
				return old.Status.Stop != nil && updated.Status.Stop == nil
			}))).
		Watches(&provisioningv1.DPUDiscovery{}, kube.Map(r.unreported),
			builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPUDiscovery) bool { return scanning(old) && !scanning(updated) }))).
		Watches(&operatorv1.DPFOperatorConfig{}, kube.All(env.Cache, &provisioningv1.DPUNodeList{}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesMetadata(&corev1.ConfigMap{}, by(kube.IndexDPUNodeByScript)).
		Complete(kube.Quietly(r))
}

// unreported returns the DPUNodes that may be waiting for a scan.
func (r reconciler) unreported(ctx context.Context, scan *provisioningv1.DPUDiscovery) (requests []reconcile.Request) {
	nodes, _ := kube.Shared[provisioningv1.DPUNode](ctx, r.Informers, scan.Namespace) // Each looks again by itself when its grace ends.
	for _, node := range nodes {
		if len(node.Status.Conditions) == 0 {
			requests = append(requests, kube.Request(node.Namespace, node.Name)...)
		}
	}
	return requests
}

// Reconcile writes a DPUNode's link and conditions. The coordinator writes its reboot status.
func (r reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	node, err := kube.Find[provisioningv1.DPUNode](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || node == nil {
		return reconcile.Result{}, err
	}
	if node.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(r.finalize(ctx, node))
	}
	before := node.DeepCopy()
	if controllerutil.AddFinalizer(node, provisioningv1.DPUNodeFinalizer) {
		return reconcile.Result{}, kube.Patch(ctx, r.Client, before, node)
	}

	var missing []string
	for _, ref := range node.Spec.DPUs {
		device, err := kube.Find[provisioningv1.DPUDevice](ctx, r.Cache, node.Namespace, ref.Name)
		if err != nil {
			return reconcile.Result{}, err
		}
		if device == nil {
			missing = append(missing, "DPUDevice "+ref.Name+" does not exist")
		}
	}
	if len(missing) > 0 {
		discoveries, err := kube.Shared[provisioningv1.DPUDiscovery](ctx, r.Informers, node.Namespace)
		if err != nil {
			return reconcile.Result{}, err
		}
		if grace := graceLeft(node, discoveries, r.Clock.Now()); grace > 0 {
			return reconcile.Result{RequeueAfter: grace}, nil
		}
	}
	reason, message, err := r.problem(ctx, node)
	if err != nil {
		return reconcile.Result{}, err
	}
	kubeNode, err := kube.Find[corev1.Node](ctx, r.Cache, "", node.Name)
	if err != nil {
		return reconcile.Result{}, err
	}
	if kubeNode != nil {
		node.Status.KubeNodeRef = kubeNode.Name
	}

	conditions := r.conditions(node)
	if len(missing) > 0 {
		conditions.Set(provisioningv1.DPUNodeCondInvalidDPUDetails, true, reasonDevicesMissing, kube.Some(missing))
	} else {
		conditions.Remove(provisioningv1.DPUNodeCondInvalidDPUDetails)
	}
	switch {
	case reason != "":
		conditions.False(provisioningv1.DPUNodeCondReady, reason, message)
	case len(missing) > 0:
		conditions.False(provisioningv1.DPUNodeCondReady, reasonDevicesMissing, kube.Some(missing))
	default:
		conditions.True(provisioningv1.DPUNodeCondReady)
	}
	return reconcile.Result{}, kube.UpdateStatus(ctx, r.Client, before, node)
}

func (r reconciler) conditions(node *provisioningv1.DPUNode) kube.Conditions {
	return kube.Conditions{List: &node.Status.Conditions, Generation: node.Generation, Now: r.Clock.Now()}
}

// problem notes how the node's cards are installed, and says what keeps the host from doing its part.
func (r reconciler) problem(ctx context.Context, node *provisioningv1.DPUNode) (reason, message string, err error) {
	config, err := r.OperatorConfig(ctx)
	if err != nil {
		return "", "", err
	}
	trusted := kube.SettingsOf(config).Host
	node.Status.DPUInstallInterface = provisioningv1.InstallViaRedfish
	if trusted != nil {
		node.Status.DPUInstallInterface = provisioningv1.InstallViaHostAgent
	}
	if reason, message, err = r.rebootProblem(ctx, node); err == nil && reason == "" && trusted != nil {
		reason, message = HostProblem(node, trusted.Bridge)
	}
	return reason, message, err
}

func (r reconciler) rebootProblem(ctx context.Context, node *provisioningv1.DPUNode) (reason, message string, err error) {
	method := node.Spec.NodeRebootMethod
	if method == nil || method.Script == nil {
		reason, message = RebootProblem(node)
		return reason, message, nil
	}
	script := kube.PartialCore("ConfigMap")
	err = r.Cache.Get(ctx, client.ObjectKey{Namespace: node.Namespace, Name: method.Script.Name}, script)
	if apierrors.IsNotFound(err) {
		return reasonScriptMissing, fmt.Sprintf("ConfigMap %s, its reboot script, does not exist", method.Script.Name), nil
	}
	return "", "", err
}

// finalize keeps a DPUNode while its DPUs need it, or a stop that may have to reboot through it.
func (r reconciler) finalize(ctx context.Context, node *provisioningv1.DPUNode) error {
	var blockers []string
	for _, dpu := range kube.Requests(ctx, r.Cache, &provisioningv1.DPUList{}, client.InNamespace(node.Namespace), client.MatchingFields{kube.IndexDPUByNode: node.Name}) {
		blockers = append(blockers, "DPU "+dpu.Name+" still exists")
	}
	host, err := kube.Find[maintenancev1.HostMaintenance](ctx, r.Cache, "", node.Name)
	if err != nil {
		return err
	}
	if host != nil && host.Status.Stop != nil {
		blockers = append(blockers, "HostMaintenance "+host.Name+" is in a stop")
	}
	before := node.DeepCopy()
	if len(blockers) > 0 {
		r.conditions(node).False(provisioningv1.DPUNodeCondReady, "Deleting", kube.Some(blockers))
		return kube.UpdateStatus(ctx, r.Client, before, node)
	}
	controllerutil.RemoveFinalizer(node, provisioningv1.DPUNodeFinalizer)
	return kube.Patch(ctx, r.Client, before, node)
}
