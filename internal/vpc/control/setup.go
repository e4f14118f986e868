// Package control is the manager's part in VPCs. One reconciler reads the caches and calls plan.Decide. What
// that decides for a DPU cluster or a database is done by that one's own worker, so one that hangs holds up no other.
package control

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// +kubebuilder:rbac:groups=vpc.dpu.nvidia.com,resources=isolationclasses;dpuvpcs;dpuvirtualnetworks,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=vpc.dpu.nvidia.com,resources=isolationclasses/status;dpuvpcs/status;dpuvirtualnetworks/status,verbs=update
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuserviceinterfaces,verbs=get;list;watch
// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpuclusters,verbs=get;list;watch

// everything is the reconciler's only request, since any VPC may take a node from any other.
var everything = client.ObjectKey{Name: "vpcs"}

// Setup adds the controller of VPCs.
func Setup(mgr manager.Manager, env kube.Env, clusters *remote.Clusters) error {
	r := &reconciler{Env: env, clusters: clusters, sites: map[string]*site{}, backends: map[string]*backend{}}
	request := kube.Request(everything.Namespace, everything.Name)
	changed := kube.Map(func(context.Context, client.Object) []reconcile.Request { return request })
	edited := predicate.GenerationChangedPredicate{}
	atHome := predicate.NewPredicateFuncs(func(o client.Object) bool { return o.GetNamespace() == env.Namespace })
	phased := kube.Changed(func(old, updated *provisioningv1.DPUCluster) bool { return old.Status.Phase != updated.Status.Phase })
	return builder.ControllerManagedBy(mgr).Named("vpc").
		WithOptions(controller.Options{RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry)}).
		Watches(&vpcv1.IsolationClass{}, changed).
		Watches(&vpcv1.DPUVPC{}, changed).
		Watches(&vpcv1.DPUVirtualNetwork{}, changed).
		Watches(&svcv1.DPUServiceInterface{}, changed, builder.WithPredicates(edited)).
		Watches(&operatorv1.DPFOperatorConfig{}, changed, builder.WithPredicates(edited)).
		Watches(&provisioningv1.DPUCluster{}, changed, builder.WithPredicates(phased)).
		WatchesMetadata(&corev1.Secret{}, changed, builder.WithPredicates(atHome)).
		WatchesRawSource(clusters.Connections(func(context.Context, client.ObjectKey) []reconcile.Request { return request })).
		WatchesRawSource(&r.waker).
		Complete(r)
}
