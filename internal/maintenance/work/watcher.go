package work

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch

const (
	pageSize   = 500
	retryDelay = 10 * time.Second
	// patience is how long a caller should wait for the first list.
	patience = time.Minute
)

// Watcher follows the cluster's pods, but only while it is asked about them. An informer would hold them all, for good.
type Watcher struct {
	pods typedcorev1.PodInterface
	// changed is called when Work has a new answer. first is true for the first.
	changed func(first bool)

	mu      sync.Mutex
	current *session
}

// session is one period of watching. The Watcher's lock guards it.
type session struct {
	labels []string
	cancel context.CancelFunc
	due    time.Time
	// index is nil until the pods have been listed, and work until it is asked for after a change.
	index *Index
	work  map[string][]string
}

// NewWatcher returns a Watcher that has not begun to watch.
func NewWatcher(pods typedcorev1.PodInterface, changed func(first bool)) *Watcher {
	return &Watcher{pods: pods, changed: changed}
}

// Work returns what Index.Work does, and must not be modified. Before the pods have been
// listed it returns until when that is worth waiting for. The context must outlive the call.
func (w *Watcher) Work(ctx context.Context, labels []string, now time.Time) (work map[string][]string, due time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current == nil || !slices.Equal(w.current.labels, labels) {
		w.stop()
		watching, cancel := context.WithCancel(ctx)
		s := &session{labels: labels, cancel: cancel, due: now.Add(patience)}
		w.current = s
		go wait.UntilWithContext(watching, func(ctx context.Context) {
			if err := w.follow(ctx, s); ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot follow the pods; the order of hosts may ignore their jobs")
			}
		}, retryDelay)
	}
	s := w.current
	if s.index == nil {
		return nil, s.due
	}
	if s.work == nil {
		s.work = s.index.Work()
	}
	return s.work, time.Time{}
}

// Stop ends the watch and forgets the pods, until Work is next called.
func (w *Watcher) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stop()
}

func (w *Watcher) stop() {
	if w.current != nil {
		w.current.cancel()
		w.current = nil
	}
}

// follow lists the pods a page at a time, and then watches them for as long as it can.
func (w *Watcher) follow(ctx context.Context, s *session) error {
	index, version := NewIndex(s.labels), ""
	for options := (metav1.ListOptions{FieldSelector: Running, Limit: pageSize}); version == "" || options.Continue != ""; {
		page, err := w.pods.List(ctx, options)
		if err != nil {
			return fmt.Errorf("listing pods: %w", err)
		}
		for i := range page.Items {
			index.Observe(&page.Items[i], false)
		}
		version, options.Continue = page.ResourceVersion, page.Continue
	}
	w.mu.Lock()
	s.index, s.work = index, nil
	w.mu.Unlock()
	w.changed(true)

	events, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = Running
			return w.pods.Watch(ctx, options)
		},
	})
	if err != nil {
		return err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return fmt.Errorf("watching pods: %w", apierrors.FromObject(event.Object))
		}
		w.mu.Lock()
		changed := index.Observe(pod, event.Type == watch.Deleted)
		if changed {
			s.work = nil
		}
		w.mu.Unlock()
		if changed {
			w.changed(false)
		}
	}
	return ctx.Err()
}
