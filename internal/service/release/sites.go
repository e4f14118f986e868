package release

import (
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/service/install"
	"github.com/pitcrew/pitcrew/internal/service/privilege"
)

// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=serviceaccounts,resourceNames=pitcrew-services,verbs=impersonate

// HostAccount is the ServiceAccount, in the manager's namespace, as which charts are installed in the
// host cluster. A chart can need any right, so it has only those that an administrator binds to it.
const HostAccount = "pitcrew-services"

// clustersAnnotation lists the clusters that may hold a release of a DPUService. A cluster is put there
// before anything is installed in it, so a deletion knows whether one that is away has to be waited for.
const clustersAnnotation = "pitcrew.dev/release-clusters"

// hostName stands for the host cluster. DPUClusters go by namespace/name.
const hostName = "in-cluster"

func recorded(service *svcv1.DPUService) []string {
	return strings.FieldsFunc(service.Annotations[clustersAnnotation], func(r rune) bool { return r == ',' })
}

// siteKey is a link to a DPU cluster, or nil for the host cluster.
type siteKey = *remote.Cluster

func (r *reconciler) site(key siteKey) *install.Site {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sites[key]
}

func (r *reconciler) allSites() []*install.Site {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.sites))
}

// serve runs a site until ctx ends.
func (r *reconciler) serve(ctx context.Context, key siteKey, options install.Options) error {
	options.Env, options.Charts, options.Changed = r.Env, r.charts, r.waker.Wake
	site, err := install.Start(ctx, options)
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.sites[key] = site
	r.mu.Unlock()
	for _, request := range kube.Requests(ctx, r.Cache, &svcv1.DPUServiceList{}) {
		r.waker.Wake(request.NamespacedName)
	}
	<-ctx.Done()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sites, key)
	return nil
}

func (r *reconciler) serveHost(ctx context.Context, manager *rest.Config) error {
	config := rest.CopyConfig(manager)
	config.Impersonate = rest.ImpersonationConfig{UserName: r.hostUser()}
	return r.serve(ctx, nil, install.Options{Cluster: hostName, Config: config, SecretsConfig: manager})
}

func (r *reconciler) hostUser() string {
	return "system:serviceaccount:" + r.Namespace + ":" + HostAccount
}

func (r *reconciler) serveCluster(ctx context.Context, cluster *remote.Cluster) {
	err := r.serve(ctx, cluster, install.Options{
		Cluster: cluster.Key.Name, Config: cluster.Config, SecretsConfig: cluster.Config,
		Tenants: func(ctx context.Context) ([]install.Tenant, error) { return r.tenants(ctx, cluster.Key.String()) },
	})
	if err != nil {
		log.FromContext(ctx).Error(err, "Cannot install services in a cluster")
	}
}

// tenants goes by the API server's record, not by orders, which after a restart arrive one at a time.
func (r *reconciler) tenants(ctx context.Context, cluster string) ([]install.Tenant, error) {
	var services svcv1.DPUServiceList
	if err := r.Client.List(ctx, &services, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var tenants []install.Tenant
	for i := range services.Items {
		if service := &services.Items[i]; slices.Contains(recorded(service), cluster) {
			id := serviceID(service)
			tenants = append(tenants, install.Tenant{
				Key: client.ObjectKeyFromObject(service), ServiceID: id, Privileged: privilege.Allowed(service) && checkServiceID(id) == nil,
			})
		}
	}
	return tenants, nil
}
