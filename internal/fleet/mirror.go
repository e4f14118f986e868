package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

var errBehind = errors.New("objects are still changing")

// mirror keeps a copy of the kinds that a Source's cluster serves, and of its Nodes.
type mirror struct {
	*Source
	feeds    []feed
	nodeFeed feed
	// changed holds a token while there is news.
	changed chan struct{}
	// failed holds the first error of an informer that is not yet taken.
	failed chan error
}

type feed struct {
	list
	informer cache.SharedInformer
}

// versions holds the resource version of each object, for each feed in turn.
type versions []map[types.UID]string

// withMirror runs use on a mirror that is filled and kept current. It returns nil when ctx ends.
func (s *Source) withMirror(ctx context.Context, use func(context.Context, *mirror)) error {
	m := &mirror{Source: s, changed: make(chan struct{}, 1), failed: make(chan error, 1)}
	var running sync.WaitGroup
	defer running.Wait()
	// Informers would log over the caller's output.
	inner, cancel := context.WithCancel(logr.NewContext(ctx, logr.Discard()))
	defer cancel()
	err := m.start(inner, &running)
	if err == nil {
		use(inner, m)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (m *mirror) newFeed(l list) (feed, error) {
	informer := cache.NewSharedInformer(l.ListWatch, l.example, 0)
	_, err := informer.AddEventHandlerWithOptions(cache.ResourceEventHandlerFuncs{
		AddFunc: func(any) { m.touch() }, DeleteFunc: func(any) { m.touch() },
		UpdateFunc: func(old, updated any) {
			if !heartbeatOnly(old, updated) {
				m.touch()
			}
		},
	}, cache.HandlerOptions{Logger: new(logr.Discard())})
	return feed{l, informer}, errors.Join(err,
		informer.SetTransform(func(item any) (any, error) {
			if object, ok := item.(metav1.Object); ok {
				trim(object)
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

func heartbeatOnly(old, updated any) bool {
	a, isNode := old.(*corev1.Node)
	b, _ := updated.(*corev1.Node)
	return isNode && b != nil && maps.Equal(a.Labels, b.Labels) && equality.Semantic.DeepEqual(a.Spec, b.Spec) && equality.Semantic.DeepEqual(a.Status, b.Status)
}

func (m *mirror) touch() {
	select {
	case m.changed <- struct{}{}:
	default:
	}
}

// start fills the mirror and keeps it current until ctx ends. Its goroutines join running.
func (m *mirror) start(ctx context.Context, running *sync.WaitGroup) (err error) {
	if m.nodeFeed, err = m.newFeed(m.nodes); err != nil {
		return err
	}
	informers := []cache.SharedInformer{m.nodeFeed.informer}
	for _, l := range m.ours(ctx) {
		// An informer would wait in silence for a kind that is not there.
		if _, err := m.list(ctx, l, 1); l.absent(err) {
			continue
		} else if err != nil {
			return err
		}
		f, err := m.newFeed(l)
		if err != nil {
			return err
		}
		m.feeds, informers = append(m.feeds, f), append(informers, f.informer)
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

// probe returns an error if the API server cannot be read.
func (m *mirror) probe(ctx context.Context) error {
	_, err := m.list(ctx, m.lists[0], 1)
	return err
}

// list asks the API server itself, for a consistent answer.
func (m *mirror) list(ctx context.Context, l list, limit int64) ([]metav1.PartialObjectMetadata, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	found, err := m.metadata.Resource(l.gvr).List(ctx, metav1.ListOptions{Limit: limit})
	if err != nil {
		return nil, l.explain(err)
	}
	return found.Items, nil
}

// read returns what the mirror holds now.
func (m *mirror) read() (Objects, versions) {
	objects := newObjects()
	m.nodeFeed.readInto(&objects)
	held := make(versions, len(m.feeds))
	for i, f := range m.feeds {
		held[i] = f.readInto(&objects)
	}
	return objects, held
}

func (f feed) readInto(objects *Objects) map[types.UID]string {
	items := f.informer.GetStore().List()
	held := make(map[types.UID]string, len(items))
	for _, item := range items {
		if object, ok := item.(metav1.Object); ok {
			f.add(objects, object)
			held[object.GetUID()] = object.GetResourceVersion()
		}
	}
	return held
}

// confirm checks that the API server has exactly the versions that read returned.
//
// Each informer lags by its own amount, so the mirror may show a state that is
// past, or that never was. But an object that has the same version before and
// after the first of these requests had it at that instant, and so had they all.
func (m *mirror) confirm(ctx context.Context, held versions) error {
	for i, f := range m.feeds {
		items, err := m.list(ctx, f.list, 0)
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
