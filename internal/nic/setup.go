// Package nic serves NicClusterPolicy.
//
// The policy reconciler keeps the components applied, and publishes what the
// driver pods should be. The node reconciler labels each node, and is the
// driver's requestor to the coordinator.
package nic

import (
	"context"
	"fmt"
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/nic/upgrade"
)

const (
	stackName = "nic"
	// indexByNode finds a node's driver pods.
	indexByNode = "node"
)

// Options replace defaults that a policy has no field for.
type Options struct {
	// CNIBinDir is where the hosts keep CNI plugins.
	CNIBinDir string
	// InitImage is the image that holds a driver back for safeLoad.
	InitImage string
}

// Setup adds the controllers to a manager.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, options Options) error {
	applier, err := workload.NewApplier(mgr, workload.Options{
		Stack: stackName, Namespace: env.Namespace,
		Kinds: []client.Object{
			&admissionv1.ValidatingWebhookConfiguration{}, &appsv1.DaemonSet{}, &appsv1.Deployment{}, &corev1.Service{}, &corev1.ConfigMap{}, &corev1.Secret{},
			&rbacv1.ClusterRoleBinding{}, &rbacv1.ClusterRole{}, &rbacv1.RoleBinding{}, &rbacv1.Role{}, &corev1.ServiceAccount{},
			&apiextensionsv1.CustomResourceDefinition{},
		},
		Guarded: []client.Object{&corev1.ConfigMap{}, &corev1.ServiceAccount{}},
		Also: map[client.Object]cache.ByObject{
			&corev1.Pod{}: {Label: labels.SelectorFromSet(labels.Set{nicv1.DriverLabel: ""}), Transform: trimPod},
		},
	})
	if err != nil {
		return err
	}
	if err := kube.Index(ctx, applier.Cache, indexByNode, func(pod *corev1.Pod) []string { return []string{upgrade.NodeOf(pod)} }); err != nil {
		return fmt.Errorf("indexing driver pods: %w", err)
	}
	nodes := &nodeReconciler{Env: env, pods: applier.Cache}
	if err := nodes.setup(ctx, mgr, applier.Cache); err != nil {
		return fmt.Errorf("NIC node reconciler: %w", err)
	}
	policies := &policyReconciler{Env: env, options: options, applier: applier, nodes: nodes, keys: map[string]configMapKeys{}}
	if err := policies.setup(mgr); err != nil {
		return fmt.Errorf("NicClusterPolicy reconciler: %w", err)
	}
	return nil
}

func (r *policyReconciler) setup(mgr manager.Manager) error {
	thePolicy := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []reconcile.Request {
		return kube.Request("", nicv1.PolicyName)
	})
	ours := builder.WithPredicates(predicate.NewPredicateFuncs(func(o client.Object) bool { return o.GetNamespace() == r.Namespace }))
	b := builder.ControllerManagedBy(mgr).Named("nicclusterpolicy").
		For(&nicv1.NicClusterPolicy{}).
		Watches(&corev1.Node{}, thePolicy, builder.WithPredicates(kube.Changed(nodeMatters))).
		WatchesMetadata(&corev1.ConfigMap{}, thePolicy, ours).
		WatchesMetadata(&corev1.Secret{}, thePolicy, ours).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, thePolicy).
		WatchesRawSource(source.Kind[client.Object](r.applier.Cache, &corev1.Pod{}, thePolicy)).
		WatchesRawSource(&r.catalog.lookups)
	for _, events := range r.applier.Sources(thePolicy) {
		b = b.WatchesRawSource(events)
	}
	return b.Complete(kube.Quietly(r))
}

func (r *nodeReconciler) setup(ctx context.Context, mgr manager.Manager, pods cache.Cache) error {
	ofHost := kube.Map(func(_ context.Context, host *maintenancev1.HostMaintenance) []reconcile.Request {
		if host.Change(nicv1.DriverChange) == nil && !host.InStop(nicv1.DriverChange) {
			return nil
		}
		return kube.Request("", host.Name)
	})
	ofPod := kube.Map(func(_ context.Context, pod *corev1.Pod) []reconcile.Request {
		return kube.Request("", upgrade.NodeOf(pod))
	})
	return builder.ControllerManagedBy(mgr).Named("nicnode").
		WithOptions(kube.PerHost(func(node reconcile.Request) bool { return kube.Stopped(ctx, r.Cache, node.Name) })).
		For(&corev1.Node{}, builder.WithPredicates(kube.Changed(nodeMatters))).
		Watches(&maintenancev1.HostMaintenance{}, ofHost).
		WatchesRawSource(source.Kind[client.Object](pods, &corev1.Pod{}, ofPod)).
		WatchesRawSource(&r.waker).
		Complete(kube.Quietly(r))
}

// nodeMatters leaves out the kubelet's heartbeats.
func nodeMatters(old, updated *corev1.Node) bool {
	return !maps.Equal(old.Labels, updated.Labels) || !maps.Equal(old.Annotations, updated.Annotations) ||
		old.Spec.Unschedulable != updated.Spec.Unschedulable || kube.NodeReady(old) != kube.NodeReady(updated) ||
		!slices.EqualFunc(old.Spec.Taints, updated.Spec.Taints, func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value })
}

// trimPod is a cache transform that keeps of a driver pod's spec only what says where it runs, and from which image.
func trimPod(object any) (any, error) {
	if pod, ok := object.(*corev1.Pod); ok {
		pod.ManagedFields = nil
		driver := pod.Spec.Containers[0]
		pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName, Affinity: pod.Spec.Affinity, Containers: []corev1.Container{{Name: driver.Name, Image: driver.Image}}}
	}
	return object, nil
}
