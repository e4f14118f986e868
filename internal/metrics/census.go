package metrics

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// censusLife bounds how long a kind whose CRD has just been installed goes uncounted.
const censusLife = 5 * time.Minute

// census counts the fleet, but not again while nothing has changed. That would be half of what a large fleet's manager does at rest.
type census struct {
	informers cache.Informers
	scheme    *runtime.Scheme
	changed   atomic.Bool

	mu       sync.Mutex
	followed map[schema.GroupVersionKind]toolscache.Store
	last     samples
	expires  time.Time
}

// addTo adds the fleet's gauges, whose series must not be modified.
func (c *census) addTo(ctx context.Context, s samples, now time.Time) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed.Swap(false) || !now.Before(c.expires) {
		c.expires = time.Time{}
		objects, err := fleet.Cached(func(example runtime.Object) (toolscache.Store, error) { return c.follow(ctx, example) })
		if err != nil {
			return err
		}
		c.last = samples{}
		c.last.addFleet(objects, now)
		// The ages of waits and stops grow without any event.
		if len(c.last[longestWait]) == 0 && c.last[hostsStopped][""] == 0 && c.last[longestStop][""] == 0 {
			c.expires = now.Add(censusLife)
		}
	}
	maps.Copy(s, c.last)
	return nil
}

// follow returns the store of a kind, and notes each change to it from then on.
func (c *census) follow(ctx context.Context, example runtime.Object) (toolscache.Store, error) {
	kind, err := apiutil.GVKForObject(example, c.scheme)
	if err != nil || c.followed[kind] != nil {
		return c.followed[kind], err
	}
	informer, err := c.informers.GetInformerForKind(ctx, kind)
	if err != nil {
		return nil, err
	}
	note := func(any) { c.changed.Store(true) }
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(added any, initial bool) {
			if !initial {
				note(added)
			}
		},
		UpdateFunc: func(_, updated any) { note(updated) },
		DeleteFunc: note,
	})
	if err == nil {
		c.followed[kind], err = kube.StoreOf(informer)
	}
	return c.followed[kind], err
}
