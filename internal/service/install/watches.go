package install

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

var secretKind = corev1.SchemeGroupVersion.WithKind("Secret")

// watches caches the objects that carry ownerLabel, of whatever kinds charts turn out to have.
// Each watch is for one namespace, so that a grant in that namespace is enough.
type watches struct {
	lifetime         context.Context //nolint:containedctx // Watches are added as they are needed, and end with the site.
	objects, secrets dynamic.Interface
	mapper           meta.RESTMapper
	wake             func(client.ObjectKey)

	mu      sync.Mutex
	running map[scope]*watch
}

type scope struct {
	resource  schema.GroupVersionResource
	namespace string
}

type watch struct {
	informer toolscache.SharedIndexInformer
	ctx      context.Context //nolint:containedctx // Its cause says why the watch was given up.
}

func newWatches(ctx context.Context, options Options, mapper meta.RESTMapper, wake func(client.ObjectKey)) (*watches, error) {
	objects, err := dynamic.NewForConfig(options.Config)
	if err != nil {
		return nil, err
	}
	secrets, err := dynamic.NewForConfig(options.SecretsConfig)
	return &watches{lifetime: ctx, objects: objects, secrets: secrets, mapper: mapper, wake: wake, running: map[scope]*watch{}}, err
}

// get returns the cached object of the same kind and name, which must not be modified, or nil.
func (w *watches) get(ctx context.Context, like *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	store, err := w.store(ctx, like.GroupVersionKind(), like.GetNamespace())
	if err != nil {
		return nil, err
	}
	item, _, err := store.Get(like)
	object, _ := item.(*unstructured.Unstructured)
	return object, err
}

// secretsIn returns the cached Secrets of a namespace, which must not be modified.
func (w *watches) secretsIn(ctx context.Context, namespace string) ([]*unstructured.Unstructured, error) {
	store, err := w.store(ctx, secretKind, namespace)
	if err != nil {
		return nil, err
	}
	var secrets []*unstructured.Unstructured
	for _, item := range store.List() {
		if secret, ok := item.(*unstructured.Unstructured); ok {
			secrets = append(secrets, secret)
		}
	}
	return secrets, nil
}

func (w *watches) store(ctx context.Context, kind schema.GroupVersionKind, namespace string) (toolscache.Store, error) {
	mapping, err := w.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return nil, err
	}
	source, at := w.objects, scope{mapping.Resource, namespace}
	if kind == secretKind {
		source = w.secrets
	}
	w.mu.Lock()
	current := w.running[at]
	if current == nil || current.ctx.Err() != nil {
		current = w.start(source, at)
		w.running[at] = current
	}
	w.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, remote.RequestTimeout)
	defer cancel()
	select {
	case <-current.informer.HasSyncedChecker().Done():
		return current.informer.GetStore(), nil
	case <-current.ctx.Done():
		return nil, context.Cause(current.ctx)
	case <-ctx.Done():
		return nil, fmt.Errorf("the API server does not answer a request for %s", mapping.Resource.Resource)
	}
}

// start begins a watch, which ends when the server refuses it. An outage does not end it.
func (w *watches) start(source dynamic.Interface, at scope) *watch {
	ctx, stop := context.WithCancelCause(w.lifetime)
	informer := dynamicinformer.NewFilteredDynamicInformer(source, at.resource, at.namespace, 0, nil, func(options *metav1.ListOptions) {
		options.LabelSelector = ownerLabel
	}).Informer()
	// These three fail only for an informer that has been started.
	_ = informer.SetTransform(trim)
	_ = informer.SetWatchErrorHandler(func(_ *toolscache.Reflector, err error) {
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
			stop(err)
			if informer.HasSynced() {
				w.wake(client.ObjectKey{})
			}
		}
	})
	_, _ = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: w.changed, DeleteFunc: w.changed,
		UpdateFunc: func(old, updated any) { w.changed(old); w.changed(updated) },
	})
	go informer.RunWithContext(ctx)
	return &watch{informer: informer, ctx: ctx}
}

func (w *watches) changed(item any) {
	if tombstone, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
		item = tombstone.Obj
	}
	if object, ok := item.(*unstructured.Unstructured); ok {
		namespace := cmp.Or(object.GetAnnotations()[releaseNamespaceAnnotation], object.GetNamespace())
		w.wake(client.ObjectKey{Namespace: namespace, Name: object.GetLabels()[ownerLabel]})
	}
}

// trim drops field ownership, and the charts that Helm's own Secrets hold.
func trim(item any) (any, error) {
	if object, ok := item.(*unstructured.Unstructured); ok {
		object.SetManagedFields(nil)
		if object.Object["type"] == "helm.sh/release.v1" {
			delete(object.Object, "data")
		}
	}
	return item, nil
}
