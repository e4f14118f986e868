// Package kamaji gives DPUClusters of type kamaji a hosted control plane, a
// floating address, and encryption at rest.
package kamaji

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	kamajiv1 "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kamaji"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/monitoring"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// +kubebuilder:rbac:groups=kamaji.clastix.io,resources=tenantcontrolplanes,verbs=get;list;watch;create;patch
// +kubebuilder:rbac:groups=monitoring.coreos.com,resources=servicemonitors,verbs=list;watch;create;patch;delete
// +kubebuilder:rbac:groups=apps,resources=daemonsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=apps,resources=deployments,verbs=get
// +kubebuilder:rbac:groups="",resources=configmaps;serviceaccounts,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=services,verbs=get;create
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;create;update

const (
	stack             = "kamaji"
	serviceMonitorCRD = "servicemonitors.monitoring.coreos.com"
)

// Options configure the controllers.
type Options struct {
	// KeepalivedImage has keepalived, curl and sh. Empty means a public one.
	KeepalivedImage string
}

type reconciler struct {
	kube.Env
	options           Options
	applier           *workload.Applier
	clusters          *remote.Clusters
	controller        controller.Controller
	tenants, monitors kube.Optional
	rewrites          kube.Background[error]
}

// Setup adds the controllers of hosted control planes and of the KMS plugin.
func Setup(mgr manager.Manager, env kube.Env, clusters *remote.Clusters, options Options) error {
	if err := kamajiv1.AddToScheme(mgr.GetScheme()); err != nil {
		return err
	}
	kinds := []client.Object{&appsv1.DaemonSet{}, &corev1.ConfigMap{}, &corev1.ServiceAccount{}}
	applier, err := workload.NewApplier(mgr, workload.Options{Stack: stack, Kinds: kinds, Guarded: kinds})
	if err != nil {
		return err
	}
	r := &reconciler{Env: env, options: options, applier: applier, clusters: clusters}
	// There are few clusters, and few of these events.
	all := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request { return r.hosted(ctx) })
	r.tenants = kube.Optional{CRD: kamajiv1.CRD, Kind: &kamajiv1.TenantControlPlane{}, Cache: mgr.GetCache(), Events: &handler.EnqueueRequestForObject{}}
	r.monitors = kube.Optional{CRD: serviceMonitorCRD, Kind: &monitoring.ServiceMonitor{}, Cache: applier.Cache, Events: all}

	b := builder.ControllerManagedBy(mgr).Named("kamaji").
		For(&provisioningv1.DPUCluster{}, builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&operatorv1.DPFOperatorConfig{}, all, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesMetadata(&apiextensionsv1.CustomResourceDefinition{}, all, builder.WithPredicates(predicate.Or(r.tenants.Definition(), r.monitors.Definition()))).
		WatchesMetadata(&corev1.Secret{}, kube.Map(r.usersOf)).
		WatchesRawSource(&r.rewrites).
		WatchesRawSource(clusters.Connections(func(_ context.Context, key client.ObjectKey) []reconcile.Request {
			return kube.Request(key.Namespace, key.Name)
		}))
	for _, events := range applier.Sources(all) {
		b = b.WatchesRawSource(events)
	}
	if r.controller, err = b.Build(kube.Quietly(r)); err != nil {
		return err
	}
	return setupPlugin(mgr, env, applier)
}

func (r *reconciler) hosted(ctx context.Context) []reconcile.Request {
	return kube.Requests(ctx, r.Cache, &provisioningv1.DPUClusterList{})
}

// usersOf finds the clusters that a Secret gives a key to, or keeps the keys of.
func (r *reconciler) usersOf(ctx context.Context, secret client.Object) []reconcile.Request {
	if secret.GetLabels()[workload.StackLabel] == stack {
		return kube.Request(secret.GetNamespace(), secret.GetLabels()[provisioningv1.ClusterLabel])
	}
	if secret.GetNamespace() != r.Namespace {
		return nil
	}
	config, _ := r.OperatorConfig(ctx) // It comes from the cache, which has started.
	if static := encryptionOf(config).StaticKey; static != nil && static.KeySecretRef.Name == secret.GetName() {
		return r.hosted(ctx)
	}
	return nil
}
