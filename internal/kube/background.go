package kube

import (
	"context"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Background runs slow calls, such as those to a device, beside a reconciler:
// at most one for each object, and the object is reconciled when it ends. Add
// it to the controller with the builder's WatchesRawSource. The zero value is ready.
type Background[T any] struct {
	Waker

	mu    sync.Mutex
	calls map[client.ObjectKey]*call[T]
}

type call[T any] struct {
	id     string
	cancel context.CancelFunc
	done   bool
	value  T
}

// Run returns the result of the object's call with this id, once: the next Run
// starts afresh. Until there is a result it returns false, and starts fn unless
// a call is under way. The id says what the call is for; the result of a call
// with another id is dropped. Bound fn with its own timeouts.
func (b *Background[T]) Run(key client.ObjectKey, id string, fn func(context.Context) T) (result T, done bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.calls[key]; c != nil {
		if !c.done {
			return result, false
		}
		delete(b.calls, key)
		if c.id == id {
			return c.value, true
		}
	}

	ctx, cancel := context.WithCancel(b.Context())
	c := &call[T]{id: id, cancel: cancel}
	if b.calls == nil {
		b.calls = map[client.ObjectKey]*call[T]{}
	}
	b.calls[key] = c
	go func() {
		defer cancel()
		value := fn(ctx)
		b.mu.Lock()
		c.value, c.done = value, true
		b.mu.Unlock()
		b.Wake(key)
	}()
	return result, false
}

// Pending reports whether the object has a call under way, or a result that Run has not returned.
func (b *Background[T]) Pending(key client.ObjectKey) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.calls[key] != nil
}

// Forget cancels the object's call and drops its result.
func (b *Background[T]) Forget(key client.ObjectKey) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c := b.calls[key]; c != nil {
		c.cancel()
		delete(b.calls, key)
	}
}

// Waker is a controller source that code outside the controller can use to
// have an object reconciled. The zero value is ready.
type Waker struct {
	mu    sync.Mutex
	ctx   context.Context //nolint:containedctx // A source outlives Start, which hands it the controller's lifetime.
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// Start implements source.Source.
func (w *Waker) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ctx, w.queue = ctx, queue
	return nil
}

// String names the source in logs.
func (w *Waker) String() string { return "waker" }

// Wake queues the object. Before the controller has started it does nothing,
// since every object is reconciled at the start anyway.
func (w *Waker) Wake(key client.ObjectKey) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.queue != nil {
		w.queue.Add(reconcile.Request{NamespacedName: key})
	}
}

// Context ends when the controller stops. It may be called from a reconciler only.
func (w *Waker) Context() context.Context {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.ctx
}
