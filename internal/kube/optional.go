package kube

import (
	"context"
	"fmt"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get;list;watch

// Optional is another system's kind, which a cluster may lack. It is watched
// from the first time that it is found. So that a controller notices its
// arrival, add `WatchesMetadata(&CustomResourceDefinition{}, ..., builder.WithPredicates(o.Definition()))`.
type Optional struct {
	// CRD names its definition.
	CRD string
	// Kind is an empty object.
	Kind client.Object
	// Cache is where it is watched.
	Cache cache.Cache
	// Events maps the watch's events to requests.
	Events handler.EventHandler

	mu      sync.Mutex
	watched bool
}

// lateSource is added to a running controller, which logs it as JSON.
type lateSource struct {
	source.Source `json:"-"`
	CRD           string `json:"crd"`
}

// Definition passes the events of the kind's CRD.
func (o *Optional) Definition() predicate.Predicate {
	return predicate.NewPredicateFuncs(func(crd client.Object) bool { return crd.GetName() == o.CRD })
}

// Installed reports whether the cluster has the kind. It fails while the CRD
// is too new to be served, or if it serves only other versions.
func (o *Optional) Installed(ctx context.Context, env Env, watcher controller.Controller) (bool, error) {
	if found, err := HasCRD(ctx, env.Cache, o.CRD); !found {
		return false, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.watched {
		return true, nil
	}
	_, err := o.Cache.GetInformer(ctx, o.Kind, cache.BlockUntilSynced(false))
	if err == nil {
		err = watcher.Watch(lateSource{source.Kind(o.Cache, o.Kind, o.Events), o.CRD})
	}
	if err != nil {
		return false, fmt.Errorf("watching %s: %w", o.CRD, err)
	}
	o.watched = true
	return true, nil
}
