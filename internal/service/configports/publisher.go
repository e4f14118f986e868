// Package configports publishes a DPUService's config ports in the host cluster,
// as a Service whose endpoints are the DPU nodes.
package configports

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// +kubebuilder:rbac:groups="",resources=services;endpoints,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=discovery.k8s.io,resources=endpointslices,verbs=get;list;watch;create;update;delete

// publishedLabel names the DPUService on what is published for it, and selects what is cached.
const publishedLabel = "pitcrew.dev/config-ports-of"

// ErrTaken says that an object of the needed name is someone else's.
var ErrTaken = errors.New("it exists and is not this DPUService's")

type endpoints = corev1.Endpoints //nolint:staticcheck // Charts' consumers, such as older Prometheus setups, still read it.

// Backend is one DPU cluster behind the Service.
type Backend struct {
	Key     client.ObjectKey
	Cluster *remote.Cluster
	// NodePorts are the cluster's own, by name. Without them its endpoints are left as they are.
	NodePorts map[string]int32
}

// Publisher writes the host's Services, EndpointSlices and Endpoints.
type Publisher struct {
	env    kube.Env
	cache  cache.Cache
	client client.Client
}

// New returns a publisher with a cache that holds only what it publishes.
func New(mgr manager.Manager, env kube.Env) (*Publisher, error) {
	selector, err := labels.Parse(publishedLabel)
	if err != nil {
		return nil, err
	}
	p := &Publisher{env: env}
	p.cache, err = cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultLabelSelector: selector, DefaultTransform: cache.TransformStripManagedFields(),
	})
	if err != nil {
		return nil, err
	}
	p.client, err = client.New(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), FieldOwner: kube.FieldManager,
		Cache: &client.CacheOptions{Reader: p.cache, EnableReadYourWritesConsistency: new(true)},
	})
	if err != nil {
		return nil, err
	}
	return p, mgr.Add(p.cache)
}

// Watch has a controller reconcile the DPUService of a published object that changes. For
// a Service it adds those that withPorts returns, which may be waiting for its node port.
func (p *Publisher) Watch(b *builder.Builder, withPorts func(context.Context) []reconcile.Request) *builder.Builder {
	owners := kube.Map(func(ctx context.Context, object client.Object) []reconcile.Request {
		requests := kube.Request(object.GetNamespace(), object.GetLabels()[publishedLabel])
		if _, isService := object.(*corev1.Service); isService {
			requests = append(requests, withPorts(ctx)...)
		}
		return requests
	})
	for _, kind := range []client.Object{&corev1.Service{}, &discoveryv1.EndpointSlice{}, &endpoints{}} {
		b = b.WatchesRawSource(source.Kind(p.cache, kind, owners))
	}
	return b
}

// Publish brings a service's objects up to date, and returns the ports that the host exposes for each cluster.
func (p *Publisher) Publish(ctx context.Context, service *svcv1.DPUService, backends []Backend) (map[string][]svcv1.ConfigPort, error) {
	var existing discoveryv1.EndpointSliceList
	if err := p.client.List(ctx, &existing, client.InNamespace(service.Namespace), client.MatchingLabels{publishedLabel: service.Name}); err != nil {
		return nil, err
	}
	wanted, err := p.slices(ctx, service, backends, existing.Items)
	if err != nil {
		return nil, err
	}
	if len(wanted) == 0 {
		return nil, p.Withdraw(ctx, service)
	}
	cluster := ""
	if len(backends) == 1 {
		cluster = backends[0].Key.Name
	}
	ports, err := p.putService(ctx, service, cluster)
	if err != nil {
		return nil, err
	}

	published, kept := map[string][]svcv1.ConfigPort{}, map[string]bool{}
	for _, slice := range wanted {
		published[slice.Labels[svcv1.ExposedPortLabel]], kept[slice.Name] = ports, true
		_, err := put(ctx, p, slice.ObjectMeta, "EndpointSlice", func(live *discoveryv1.EndpointSlice) {
			live.AddressType, live.Ports, live.Endpoints = slice.AddressType, slice.Ports, slice.Endpoints
		})
		if err != nil {
			return nil, err
		}
	}
	for i := range existing.Items {
		if !kept[existing.Items[i].Name] {
			if err := p.client.Delete(ctx, &existing.Items[i]); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
		}
	}
	metadata := metadataOf(service, service.Name, cluster)
	metadata.Labels[discoveryv1.LabelSkipMirror] = "true"
	_, err = put(ctx, p, metadata, "Endpoints", func(live *endpoints) { live.Subsets = subsets(wanted) })
	return published, err
}

// Withdraw deletes what was published for a service.
func (p *Publisher) Withdraw(ctx context.Context, service *svcv1.DPUService) error {
	for _, list := range []client.ObjectList{&discoveryv1.EndpointSliceList{}, &corev1.EndpointsList{}, &corev1.ServiceList{}} {
		if err := p.client.List(ctx, list, client.InNamespace(service.Namespace), client.MatchingLabels{publishedLabel: service.Name}); err != nil {
			return err
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			object, _ := item.(client.Object)
			return client.IgnoreNotFound(p.client.Delete(ctx, object))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func metadataOf(service *svcv1.DPUService, name, cluster string) metav1.ObjectMeta {
	metadata := metav1.ObjectMeta{
		Namespace: service.Namespace, Name: name,
		Labels: map[string]string{publishedLabel: service.Name, svcv1.DPUServiceNameLabel: service.Name, svcv1.DPUServiceNamespaceLabel: service.Namespace},
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: svcv1.GroupVersion.String(), Kind: "DPUService", Name: service.Name, UID: service.UID, Controller: new(true),
		}},
	}
	if cluster != "" {
		metadata.Labels[svcv1.ExposedPortLabel] = cluster
	}
	return metadata
}

// put creates or updates an object if edit changes it, and returns what is stored.
func put[T any, P interface {
	*T
	client.Object
}](ctx context.Context, p *Publisher, metadata metav1.ObjectMeta, kind string, edit func(P)) (P, error) {
	before, err := kube.Find[T, P](ctx, p.client, metadata.Namespace, metadata.Name)
	if err == nil && before == nil {
		// The cache has only what is labelled. Ours may have lost its label.
		before, err = kube.Find[T, P](ctx, p.env.Direct, metadata.Namespace, metadata.Name)
	}
	if err != nil {
		return nil, err
	}
	after := P(new(T))
	if before != nil {
		if owner := metav1.GetControllerOf(before); owner == nil || owner.Kind != "DPUService" || owner.Name != metadata.Labels[publishedLabel] {
			return nil, fmt.Errorf("%s %s: %w", kind, metadata.Name, ErrTaken)
		}
		after, _ = before.DeepCopyObject().(P)
	}
	labels := after.GetLabels()
	delete(labels, svcv1.ExposedPortLabel)
	after.SetNamespace(metadata.Namespace)
	after.SetName(metadata.Name)
	after.SetLabels(kube.Merged(labels, metadata.Labels))
	after.SetAnnotations(kube.Merged(after.GetAnnotations(), metadata.Annotations))
	after.SetOwnerReferences(metadata.OwnerReferences)
	edit(after)
	switch {
	case before == nil:
		err = p.client.Create(ctx, after)
	case !equality.Semantic.DeepEqual(before, after):
		err = p.client.Update(ctx, after)
	}
	if err != nil && !apierrors.IsConflict(err) {
		err = fmt.Errorf("%s %s: %w", kind, metadata.Name, err)
	}
	return after, err
}
