package kube

import (
	"cmp"
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// This file puts the work that a stopped host waits for ahead of the bookkeeping of hosts in service.

// urgency is the place of a write that a stopped host waits for. The zero value comes after all such.
type urgency struct {
	stopped time.Time
	host    string
}

type urgencyKey struct{}

// For marks the writes made with the context as ones that a host waits for, if
// it is out of service. The host may be nil.
func For(ctx context.Context, host *maintenancev1.HostMaintenance) context.Context {
	if host == nil || host.Status.Stop == nil {
		return ctx
	}
	return context.WithValue(ctx, urgencyKey{}, urgency{host.Status.Stop.Started.Time, host.Name})
}

func (u urgency) urgent() bool { return u.host != "" }

func (u urgency) compare(other urgency) int {
	if !u.urgent() || !other.urgent() {
		return cmp.Compare(other.host, u.host)
	}
	return cmp.Or(u.stopped.Compare(other.stopped), cmp.Compare(u.host, other.host))
}

// Stopped reports whether the cache shows a host to be in a stop.
func Stopped(ctx context.Context, cache client.Reader, name string) bool {
	var host maintenancev1.HostMaintenance
	return cache.Get(ctx, client.ObjectKey{Name: name}, &host, client.UnsafeDisableDeepCopy) == nil && host.Status.Stop != nil
}

// DeviceStopped is Stopped for the host of the DPUDevice that a request names.
func DeviceStopped(ctx context.Context, cache client.Reader) func(reconcile.Request) bool {
	return func(request reconcile.Request) bool {
		var device provisioningv1.DPUDevice
		return cache.Get(ctx, request.NamespacedName, &device, client.UnsafeDisableDeepCopy) == nil &&
			Stopped(ctx, cache, device.Labels[provisioningv1.DPUNodeNameLabel])
	}
}

// workers is the number of reconciles that a per-host controller runs at once.
// They wait only for the WriteGate, which can put them in order only if they reach it.
const workers = 128

// PerHost returns the options of a controller that has an object for each host or
// card. The requests that are urgent when they are queued go ahead of the others.
func PerHost(urgent func(reconcile.Request) bool) controller.Options {
	return controller.Options{
		MaxConcurrentReconciles: workers,
		NewQueue: func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
			return triage{priorityqueue.New(name, func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = limiter }), urgent}
		},
	}
}

// triage is a controller's queue.
type triage struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	urgent func(reconcile.Request) bool
}

// urgentPriority is above all that controller-runtime gives.
const urgentPriority = 100

func (t triage) Add(request reconcile.Request) { t.AddWithOpts(priorityqueue.AddOpts{}, request) }

func (t triage) AddWithOpts(options priorityqueue.AddOpts, requests ...reconcile.Request) {
	for _, request := range requests {
		own := options
		if t.urgent(request) {
			own.Priority = new(urgentPriority)
		} else if own.Priority != nil && *own.Priority == urgentPriority {
			own.Priority = nil // A request that is put back brings along the priority that it had.
		}
		t.PriorityQueue.AddWithOpts(own, request)
	}
}
