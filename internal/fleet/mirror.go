package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const requestTimeout = 30 * time.Second

// ErrNotInstalled says that the cluster lacks pitcrew's CRDs.
var ErrNotInstalled = errors.New("pitcrew is not installed on this cluster")

var errBehind = errors.New("objects are still changing")

var nodeResource = corev1.SchemeGroupVersion.WithResource("nodes")

// kind is one of the kinds that a Snapshot is made from.
type kind struct {
	resource string
	example  runtime.Object
	add      func(*Objects, metav1.Object)
}

func kindOf[T any, P interface {
	*T
	runtime.Object
	metav1.Object
}](resource string, list func(*Objects) *[]P) kind {
	return kind{resource: resource, example: P(new(T)), add: func(o *Objects, object metav1.Object) {
		if typed, ok := object.(P); ok {
			*list(o) = append(*list(o), typed)
		}
	}}
}

var kinds = slices.Concat(provisioningKinds, serviceKinds, nicKinds, gpuKinds)

var provisioningKinds = []kind{
	kindOf("dpfoperatorconfigs", func(o *Objects) *[]*operatorv1.DPFOperatorConfig { return &o.Configs }),
	kindOf("bfbs", func(o *Objects) *[]*provisioningv1.BFB { return &o.Images }),
	kindOf("dpuclusters", func(o *Objects) *[]*provisioningv1.DPUCluster { return &o.Clusters }),
	kindOf("dpudiscoveries", func(o *Objects) *[]*provisioningv1.DPUDiscovery { return &o.Discoveries }),
	kindOf("dpusets", func(o *Objects) *[]*provisioningv1.DPUSet { return &o.Sets }),
	kindOf("dpunodes", func(o *Objects) *[]*provisioningv1.DPUNode { return &o.DPUNodes }),
	kindOf("dpudevices", func(o *Objects) *[]*provisioningv1.DPUDevice { return &o.Devices }),
	kindOf("dpus", func(o *Objects) *[]*provisioningv1.DPU { return &o.DPUs }),
	kindOf("hostmaintenances", func(o *Objects) *[]*maintenancev1.HostMaintenance { return &o.Maintenances }),
	kindOf("maintenancepolicies", func(o *Objects) *[]*maintenancev1.MaintenancePolicy { return &o.Policies }),
}

// mirror keeps a copy of those kinds, and the names of the Nodes.
type mirror struct {
	metadata metadata.Interface
	feeds    []feed
	nodes    cache.SharedInformer
	// changed holds a token while there is news.
	changed chan struct{}
	// failed holds the first error of an informer that is not yet taken.
	failed chan error
}

type feed struct {
	kind
	gvr      schema.GroupVersionResource
	informer cache.SharedInformer
}

// versions holds the resource version of each object, for each feed in turn.
type versions []map[types.UID]string

func newMirror(config *rest.Config) (*mirror, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	m := &mirror{changed: make(chan struct{}, 1), failed: make(chan error, 1)}
	if m.metadata, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	news := cache.ResourceEventHandlerFuncs{AddFunc: func(any) { m.touch() }, DeleteFunc: func(any) { m.touch() }}
	m.nodes = metadatainformer.NewFilteredMetadataInformer(m.metadata, nodeResource, metav1.NamespaceAll, 0, nil, nil).Informer()
	if err := m.prepare(m.nodes, news); err != nil {
		return nil, err
	}

	news.UpdateFunc = func(any, any) { m.touch() }
	scheme := kube.NewScheme()
	codecs := serializer.NewCodecFactory(scheme)
	for _, k := range kinds {
		gvk, err := apiutil.GVKForObject(k.example, scheme)
		if err != nil {
			return nil, err
		}
		client, err := apiutil.RESTClientForGVK(gvk, true, false, config, codecs, httpClient)
		if err != nil {
			return nil, err
		}
		informer := cache.NewSharedInformer(cache.NewListWatchFromClient(client, k.resource, metav1.NamespaceAll, fields.Everything()), k.example, 0)
		if err := m.prepare(informer, news); err != nil {
			return nil, err
		}
		m.feeds = append(m.feeds, feed{kind: k, gvr: gvk.GroupVersion().WithResource(k.resource), informer: informer})
	}
	return m, nil
}

func (m *mirror) prepare(informer cache.SharedInformer, news cache.ResourceEventHandler) error {
	_, err := informer.AddEventHandlerWithOptions(news, cache.HandlerOptions{Logger: new(logr.Discard())})
	return errors.Join(err,
		informer.SetTransform(func(item any) (any, error) {
			if object, ok := item.(metav1.Object); ok {
				object.SetManagedFields(nil)
			}
			return item, nil
		}),
		informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
			// Informers get over everything else by themselves.
			if apierrors.IsForbidden(err) {
				select {
				case m.failed <- err:
				default:
				}
			}
		}),
	)
}

func (m *mirror) touch() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// start fills the mirror and keeps it current until ctx ends. Its goroutines join running.
func (m *mirror) start(ctx context.Context, running *sync.WaitGroup) error {
	informers := []cache.SharedInformer{m.nodes}
	for _, f := range m.feeds {
		// An informer would wait in silence for a kind that is not there.
		if err := m.probe(ctx, f.gvr); err != nil {
			return err
		}
		informers = append(informers, f.informer)
	}
	for _, informer := range informers {
		running.Go(func() { informer.RunWithContext(ctx) })
	}
	poll := time.NewTicker(10 * time.Millisecond)
	defer poll.Stop()
	for _, informer := range informers {
		for !informer.HasSynced() {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case err := <-m.failed:
				return fmt.Errorf("reading the cluster: %w", err)
			case <-poll.C:
			}
		}
	}
	return nil
}

func (m *mirror) probe(ctx context.Context, resource schema.GroupVersionResource) error {
	_, err := m.list(ctx, resource, 1)
	return err
}

// list asks the API server itself, for a consistent answer.
func (m *mirror) list(ctx context.Context, resource schema.GroupVersionResource, limit int64) ([]metav1.PartialObjectMetadata, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := m.metadata.Resource(resource).List(ctx, metav1.ListOptions{Limit: limit})
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("%w: it has no CRD %s", ErrNotInstalled, resource.GroupResource())
	case err != nil:
		return nil, fmt.Errorf("reading the cluster: %w", err)
	}
	return list.Items, nil
}

// read returns what the mirror holds now.
func (m *mirror) read() (Objects, versions) {
	objects := Objects{Nodes: sets.New(m.nodes.GetStore().ListKeys()...)}
	held := make(versions, len(m.feeds))
	for i, f := range m.feeds {
		items := f.informer.GetStore().List()
		held[i] = make(map[types.UID]string, len(items))
		for _, item := range items {
			if object, ok := item.(metav1.Object); ok {
				f.add(&objects, object)
				held[i][object.GetUID()] = object.GetResourceVersion()
			}
		}
	}
	return objects, held
}

// confirm checks that the API server has exactly the versions that read returned.
//
// Each informer lags by its own amount, so the mirror may show a state that is
// past, or that never was. But an object that has the same version before and
// after the first of these requests had it at that instant, and so had they all.
func (m *mirror) confirm(ctx context.Context, held versions) error {
	for i, f := range m.feeds {
		items, err := m.list(ctx, f.gvr, 0)
		if err != nil {
			return err
		}
		current := make(map[types.UID]string, len(items))
		for j := range items {
			current[items[j].UID] = items[j].ResourceVersion
		}
		if !maps.Equal(current, held[i]) {
			return errBehind
		}
	}
	return nil
}
