package kube

import (
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
)

// NewInformer is for cache.Options. Its added indexes answer as client-go's do, in less memory.
// client-go keeps a set for each value, and most of ours, such as a serial number, belong to one
// object. Here the values that hash alike share a set, and a lookup picks its objects out.
func NewInformer(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	inner := toolscache.NewSharedIndexInformer(listIfJSON(source, example), example, resync, indexers)
	return &informer{SharedIndexInformer: inner, indexer: &bucketIndexer{Indexer: inner.GetIndexer()}}
}

type informer struct {
	toolscache.SharedIndexInformer
	indexer *bucketIndexer
}

func (i *informer) GetIndexer() toolscache.Indexer { return i.indexer }

// startTogether waits, once in a process, for long enough that all of a new leader's controllers make their queues.
var startTogether = sync.OnceFunc(func() { time.Sleep(50 * time.Millisecond) })

// AddEventHandlerWithOptions is how a starting controller subscribes. Hearing of a large fleet keeps the cores busy,
// so it lets the other controllers start first. Each queue has a ticker for its metrics, and fifty that do not tick
// together take most of the CPU time of a manager at rest.
func (i *informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, options toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	startTogether()
	return i.SharedIndexInformer.AddEventHandlerWithOptions(handler, options)
}

func (i *informer) AddIndexers(indexers toolscache.Indexers) error {
	return i.indexer.add(indexers, i.SharedIndexInformer.AddIndexers)
}

var (
	bucketSeed = maphash.MakeSeed()
	// buckets are so many that a lookup among thousands of objects has only a few to turn down.
	buckets = func() (names [1024]string) {
		for i := range names {
			names[i] = strconv.Itoa(i)
		}
		return names
	}()
)

func bucketOf(value string) string {
	return buckets[maphash.String(bucketSeed, value)%uint64(len(buckets))]
}

// bucketIndexer stores objects under the buckets of their values.
type bucketIndexer struct {
	toolscache.Indexer

	mu sync.RWMutex
	// exact has the added indexes' own functions.
	exact toolscache.Indexers
}

func (b *bucketIndexer) AddIndexers(indexers toolscache.Indexers) error {
	return b.add(indexers, b.Indexer.AddIndexers)
}

func (b *bucketIndexer) add(indexers toolscache.Indexers, to func(toolscache.Indexers) error) error {
	coarse := toolscache.Indexers{}
	for name, valuesOf := range indexers {
		coarse[name] = func(item any) ([]string, error) {
			values, err := valuesOf(item)
			names := make([]string, len(values))
			for i, value := range values {
				names[i] = bucketOf(value)
			}
			return names, err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := to(coarse); err != nil {
		return err
	}
	if b.exact == nil {
		b.exact = toolscache.Indexers{}
	}
	maps.Copy(b.exact, indexers)
	return nil
}

func (b *bucketIndexer) GetIndexers() toolscache.Indexers {
	b.mu.RLock()
	defer b.mu.RUnlock()
	all := maps.Clone(b.Indexer.GetIndexers())
	maps.Copy(all, b.exact)
	return all
}

func (b *bucketIndexer) ByIndex(index, value string) ([]any, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	valuesOf := b.exact[index]
	if valuesOf == nil {
		return b.Indexer.ByIndex(index, value)
	}
	items, err := b.Indexer.ByIndex(index, bucketOf(value))
	return slices.DeleteFunc(items, func(item any) bool {
		values, _ := valuesOf(item) // The store would not have the object if that failed.
		return !slices.Contains(values, value)
	}), err
}

func (b *bucketIndexer) IndexKeys(index, value string) ([]string, error) {
	items, err := b.ByIndex(index, value)
	keys := make([]string, len(items))
	for i, item := range items {
		keys[i], _ = toolscache.MetaNamespaceKeyFunc(item) // It is stored under that key.
	}
	return keys, err
}

func (b *bucketIndexer) Index(index string, like any) ([]any, error) {
	valuesOf := b.GetIndexers()[index]
	items, err := b.Indexer.Index(index, like)
	if err != nil || valuesOf == nil {
		return nil, err
	}
	wanted, err := valuesOf(like)
	return slices.DeleteFunc(items, func(item any) bool {
		values, _ := valuesOf(item)
		return !sets.New(values...).HasAny(wanted...)
	}), err
}

func (b *bucketIndexer) ListIndexFuncValues(index string) []string {
	all := sets.New[string]()
	if valuesOf := b.GetIndexers()[index]; valuesOf != nil {
		for _, item := range b.List() {
			values, _ := valuesOf(item)
			all.Insert(values...)
		}
	}
	return all.UnsortedList()
}
