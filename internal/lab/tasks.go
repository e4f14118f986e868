package lab

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/util/workqueue"

	"github.com/pitcrew/pitcrew/internal/kube"
)

var errStopped = errors.New("the lab has stopped")

// tasks are the goroutines that end with the lab.
type tasks struct {
	ctx    context.Context
	cancel context.CancelFunc
	mu     sync.Mutex
	group  sync.WaitGroup
}

func newTasks() *tasks {
	ctx, cancel := context.WithCancel(context.Background())
	return &tasks{ctx: ctx, cancel: cancel}
}

// run starts fn, unless the lab has stopped.
func (t *tasks) run(fn func(context.Context)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() == nil {
		t.group.Go(func() { fn(t.ctx) })
	}
}

func (t *tasks) stop() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.group.Wait()
}

// newQueue returns a queue whose keys go to handle, each until it succeeds, and never two of one key at once.
func newQueue[K comparable](t *tasks, log logr.Logger, workers int, handle func(context.Context, K) error) workqueue.TypedInterface[K] {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[K](10*time.Millisecond, 2*time.Second))
	context.AfterFunc(t.ctx, queue.ShutDown)
	for range workers {
		t.run(func(ctx context.Context) {
			for {
				key, closed := queue.Get()
				if closed || ctx.Err() != nil {
					return
				}
				if err := handle(ctx, key); err != nil && ctx.Err() == nil {
					log.Error(err, "Trying again", "key", key)
					queue.AddRateLimited(key)
				} else {
					queue.Forget(key)
				}
				queue.Done(key)
			}
		})
	}
	return queue
}

// persist repeats fn until it succeeds or ctx ends.
func persist(ctx context.Context, log logr.Logger, fn func() error) {
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := fn()
		if err == nil || !kube.Sleep(ctx, delay, nil) {
			return
		}
		log.Error(err, "Trying again")
	}
}

// gate holds goroutines back while it is shut. The zero value is open.
type gate struct {
	mu     sync.Mutex
	opened chan struct{}
}

func (g *gate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened == nil {
		g.opened = make(chan struct{})
	}
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened != nil {
		close(g.opened)
		g.opened = nil
	}
}

// pass reports whether the gate was open before ctx ended.
func (g *gate) pass(ctx context.Context) bool {
	g.mu.Lock()
	opened := g.opened
	g.mu.Unlock()
	if opened != nil {
		select {
		case <-opened:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
