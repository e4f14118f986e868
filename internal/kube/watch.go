package kube

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// Request returns the request that reconciles the named object, as a list for map functions.
func Request(namespace, name string) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: client.ObjectKey{Namespace: namespace, Name: name}}}
}

// Requests returns a request for each cached object that the options select.
func Requests(ctx context.Context, cache client.Reader, list client.ObjectList, options ...client.ListOption) []reconcile.Request {
	var requests []reconcile.Request
	err := cache.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...)
	if err == nil {
		err = meta.EachListItem(list, func(item runtime.Object) error {
			if object, ok := item.(client.Object); ok {
				requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)})
			}
			return nil
		})
	}
	if err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list the objects that an event concerns")
	}
	return requests
}

// All enqueues every cached object of a list's kind, whatever the event.
func All(cache client.Reader, empty client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, _ client.Object) []reconcile.Request {
		list, _ := empty.DeepCopyObject().(client.ObjectList)
		return Requests(ctx, cache, list)
	})
}

// ByIndex enqueues the cached objects of a list's kind that an index finds under
// the name of an event's object, in that object's namespace if it has one.
func ByIndex(cache client.Reader, empty client.ObjectList, index string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		list, _ := empty.DeepCopyObject().(client.ObjectList)
		return Requests(ctx, cache, list, client.InNamespace(object.GetNamespace()), client.MatchingFields{index: object.GetName()})
	})
}

// Map enqueues what a typed function returns for the object of an event.
func Map[T client.Object](requests func(context.Context, T) []reconcile.Request) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, object client.Object) []reconcile.Request {
		if typed, ok := object.(T); ok {
			return requests(ctx, typed)
		}
		return nil
	})
}

// Changed passes creations and deletions, and the updates for which differ is true.
func Changed[T client.Object](differ func(old, updated T) bool) predicate.Predicate {
	return predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		old, oldOK := e.ObjectOld.(T)
		updated, updatedOK := e.ObjectNew.(T)
		return !oldOK || !updatedOK || old.GetUID() != updated.GetUID() || differ(old, updated)
	}}
}

// RequestorRequests returns a request for each requestor of a kind that has a change on a HostMaintenance.
func RequestorRequests(object client.Object, kind string) []reconcile.Request {
	host, ok := object.(*maintenancev1.HostMaintenance)
	if !ok {
		return nil
	}
	var requests []reconcile.Request
	for i := range host.Spec.Changes {
		if who := host.Spec.Changes[i].Requestor; who.Kind == kind {
			requests = append(requests, Request(who.Namespace, who.Name)...)
		}
	}
	return requests
}

// DevicesOfNode returns the DPUDevices that a DPUNode lists.
func DevicesOfNode(_ context.Context, dpuNode *provisioningv1.DPUNode) []reconcile.Request {
	var requests []reconcile.Request
	for _, device := range dpuNode.Spec.DPUs {
		requests = append(requests, Request(dpuNode.Namespace, device.Name)...)
	}
	return requests
}
