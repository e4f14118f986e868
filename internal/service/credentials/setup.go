// Package credentials serves DPUServiceCredentialRequests: it keeps a ServiceAccount in
// a cluster, and a Secret in the host cluster with a current token for it.
package credentials

import (
	"context"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservicecredentialrequests,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=svc.dpu.nvidia.com,resources=dpuservicecredentialrequests/status,verbs=update
// +kubebuilder:rbac:groups="",resources=serviceaccounts,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=serviceaccounts/token,verbs=create
// +kubebuilder:rbac:groups="",resources=secrets,verbs=create;update;delete

// ownerAnnotation has the namespace/name of the request that a Secret or ServiceAccount was made for.
const ownerAnnotation = "pitcrew.dev/credential-request"

// indexByObject finds the requests that name a Secret or ServiceAccount, by its bare name.
const indexByObject = "credentials.object"

type reconciler struct {
	kube.Env
	clusters  *remote.Clusters
	hostCache cache.Cache
	// hostConfig has the host cluster's CA loaded.
	hostConfig *rest.Config

	issues kube.Background[issued]
	sweeps kube.Background[error]
	// refused holds, by request, the last issue that failed.
	refused    sync.Map
	sweepPacer kube.Pacer
}

// Setup adds the controller.
func Setup(ctx context.Context, mgr manager.Manager, env kube.Env, clusters *remote.Clusters) error {
	r := &reconciler{Env: env, clusters: clusters, hostCache: mgr.GetCache(), hostConfig: rest.CopyConfig(mgr.GetConfig())}
	if err := rest.LoadTLSFiles(r.hostConfig); err != nil {
		return fmt.Errorf("reading the cluster's CA: %w", err)
	}
	err := kube.Index(ctx, mgr.GetFieldIndexer(), indexByObject, func(request *svcv1.DPUServiceCredentialRequest) []string {
		return []string{request.Spec.Secret.Name, request.Spec.ServiceAccount.Name}
	})
	if err != nil {
		return err
	}
	all := &svcv1.DPUServiceCredentialRequestList{}
	return builder.ControllerManagedBy(mgr).Named("dpuservicecredentialrequest").
		For(&svcv1.DPUServiceCredentialRequest{}).
		WatchesMetadata(&corev1.Secret{}, kube.Map(r.concerned)).
		WatchesMetadata(&corev1.ServiceAccount{}, kube.Map(r.concerned)).
		WatchesRawSource(remote.Watch(clusters, kube.PartialCore("ServiceAccount"),
			func(ctx context.Context, _ client.ObjectKey, account *metav1.PartialObjectMetadata) []reconcile.Request {
				return r.concerned(ctx, account)
			})).
		WatchesRawSource(clusters.Connections(func(ctx context.Context, _ client.ObjectKey) []reconcile.Request {
			return kube.Requests(ctx, env.Cache, all.DeepCopy())
		})).
		Watches(&provisioningv1.DPUCluster{}, kube.All(env.Cache, all),
			builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPUCluster) bool {
				return old.Status.Phase != updated.Status.Phase || old.Generation != updated.Generation
			}))).
		Watches(&operatorv1.DPFOperatorConfig{}, kube.All(env.Cache, all), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(&r.issues).WatchesRawSource(&r.sweeps).
		Complete(kube.Quietly(r))
}

// concerned returns the request that an object was made for, even if that is gone, and those that want its name.
func (r *reconciler) concerned(ctx context.Context, object client.Object) []reconcile.Request {
	requests := kube.Requests(ctx, r.Cache, &svcv1.DPUServiceCredentialRequestList{}, client.MatchingFields{indexByObject: object.GetName()})
	if owner := ownerOf(object); owner.Name != "" {
		requests = append(requests, reconcile.Request{NamespacedName: owner})
	}
	return requests
}

func ownerOf(object metav1.Object) client.ObjectKey {
	return parseKey(object.GetAnnotations()[ownerAnnotation])
}

func parseKey(text string) client.ObjectKey {
	namespace, name, _ := strings.Cut(text, "/")
	return client.ObjectKey{Namespace: namespace, Name: name}
}
