// Package kube is the plumbing that every controller shares: clients, indexes,
// conditions, patches and work that runs beside a reconciler.
package kube

import (
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	noderesourcesv1 "github.com/pitcrew/pitcrew/api/noderesources/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
)

// FieldManager is the name that the manager writes under.
const FieldManager = "pitcrew"

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=operator.dpu.nvidia.com,resources=dpfoperatorconfigs,verbs=get;list;watch

// Env is what a controller needs from its surroundings.
type Env struct {
	// Client reads from the cache, and a read waits until the cache holds this
	// process's earlier writes. Using a kind through it, even for a write,
	// caches every object of that kind: keep it to our own kinds, Nodes and our Jobs.
	Client client.Client
	// Cache reads without that wait. Use it for lists on hot paths and in event
	// handlers, where a list through Client would wait for every write of the kind: see FindEach.
	Cache client.Reader
	// Informers are those of that cache, for Shared.
	Informers cache.Informers
	// Direct goes to the API server, for Secrets, ConfigMaps, RBAC and other
	// kinds that are not cached.
	Direct client.Client
	// Secrets reads Secrets without a request, as long as they have not changed.
	Secrets *Secrets
	// Events records events. Each is a write.
	Events events.EventRecorder
	// Clock tells the time.
	Clock clock.Clock
	// Namespace is the manager's own, where the DPFOperatorConfig is.
	Namespace string
	// Images says where the pods that we create get their images.
	Images Images
}

// NewScheme returns a scheme with Kubernetes' kinds, ours, and those that we write for other systems.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(provisioningv1.AddToScheme(scheme))
	utilruntime.Must(operatorv1.AddToScheme(scheme))
	utilruntime.Must(maintenancev1.AddToScheme(scheme))
	utilruntime.Must(svcv1.AddToScheme(scheme))
	utilruntime.Must(storagev1.AddToScheme(scheme))
	utilruntime.Must(vpcv1.AddToScheme(scheme))
	utilruntime.Must(nicv1.AddToScheme(scheme))
	utilruntime.Must(gpuv1.AddToScheme(scheme))
	utilruntime.Must(noderesourcesv1.AddToScheme(scheme))
	utilruntime.Must(dataplanev1.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	utilruntime.Must(thirdparty.AddToScheme(scheme))
	return scheme
}

// ManagerOptions returns the options that NewEnv relies on. They open no port.
func ManagerOptions() manager.Options {
	return manager.Options{
		Scheme:  NewScheme(),
		Metrics: metricsserver.Options{BindAddress: "0"},
		// A process may run one manager after another.
		Controller: config.Controller{SkipNameValidation: ptr.To(true)},
		Client: client.Options{
			FieldOwner: FieldManager,
			Cache:      &client.CacheOptions{EnableReadYourWritesConsistency: ptr.To(true)},
		},
		Cache: cacheOptions(),
	}
}

// NewEnv builds the Env of a manager made from ManagerOptions, and registers the shared indexes.
func NewEnv(mgr manager.Manager, namespace string) (Env, error) {
	direct, err := client.New(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(),
		Scheme:     mgr.GetScheme(),
		Mapper:     mgr.GetRESTMapper(),
		FieldOwner: FieldManager,
	})
	if err != nil {
		return Env{}, fmt.Errorf("building the direct client: %w", err)
	}
	// The cache has not started, so indexing does not block and needs no deadline.
	if err := addIndexes(context.Background(), mgr.GetFieldIndexer()); err != nil {
		return Env{}, fmt.Errorf("indexing the cache (are the CRDs installed?): %w", err)
	}
	return Env{
		Client:    mgr.GetClient(),
		Cache:     mgr.GetCache(),
		Informers: mgr.GetCache(),
		Direct:    direct,
		Secrets:   NewSecrets(mgr.GetCache(), direct),
		Events:    mgr.GetEventRecorder(FieldManager),
		Clock:     clock.RealClock{},
		Namespace: namespace,
	}, nil
}

// OperatorConfig returns the DPFOperatorConfig, or nil if there is none. It is the cache's own, and must not be modified.
func (e Env) OperatorConfig(ctx context.Context) (*operatorv1.DPFOperatorConfig, error) {
	return Find[operatorv1.DPFOperatorConfig](ctx, e.Cache, e.Namespace, operatorv1.ConfigName, client.UnsafeDisableDeepCopy)
}
