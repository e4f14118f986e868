package kube

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
)

func TestIndexesAnswerAsClientGosDo(t *testing.T) {
	// There are more values than buckets.
	const objects, values = 1000, 3000
	random := rand.New(rand.NewPCG(1, 2))
	given := func() toolscache.Indexers { return toolscache.Indexers{"namespace": toolscache.MetaNamespaceIndexFunc} }
	added := toolscache.Indexers{"finalizer": func(item any) ([]string, error) { return item.(metav1.Object).GetFinalizers(), nil }}
	informer := NewInformer(&toolscache.ListWatch{}, &metav1.PartialObjectMetadata{}, 0, given())
	ours, theirs := informer.GetIndexer(), toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, given())
	require.NoError(t, informer.AddIndexers(added))
	require.NoError(t, theirs.AddIndexers(added))
	require.Error(t, ours.AddIndexers(given()))

	object := func() *metav1.PartialObjectMetadata {
		o := &metav1.PartialObjectMetadata{}
		o.Namespace, o.Name = strconv.Itoa(random.IntN(2)), strconv.Itoa(random.IntN(objects))
		for range random.IntN(4) {
			o.Finalizers = append(o.Finalizers, strconv.Itoa(random.IntN(values)))
		}
		return o
	}
	for range 3 * objects {
		o, change := object(), toolscache.Indexer.Update
		if random.IntN(5) == 0 {
			change = toolscache.Indexer.Delete
		}
		require.NoError(t, change(ours, o))
		require.NoError(t, change(theirs, o))
	}

	for i := range values {
		index, value, like := "finalizer", strconv.Itoa(i), object()
		if i == 0 {
			index = "namespace"
		}
		answerAlike(t, ours, theirs, func(x toolscache.Indexer) ([]string, error) { return x.IndexKeys(index, value) })
		answerAlike(t, ours, theirs, func(x toolscache.Indexer) ([]any, error) { return x.ByIndex(index, value) })
		answerAlike(t, ours, theirs, func(x toolscache.Indexer) ([]any, error) { return x.Index("finalizer", like) })
	}
	require.Len(t, ours.ListIndexFuncValues("finalizer"), len(theirs.ListIndexFuncValues("finalizer")))
	_, err := ours.ByIndex("unknown", "")
	require.Error(t, err)
}

func answerAlike[T comparable](t *testing.T, ours, theirs toolscache.Indexer, ask func(toolscache.Indexer) ([]T, error)) {
	t.Helper()
	counts := func(x toolscache.Indexer) map[T]int {
		answers, err := ask(x)
		require.NoError(t, err)
		counted := map[T]int{}
		for _, answer := range answers {
			counted[answer]++
		}
		return counted
	}
	require.Equal(t, counts(theirs), counts(ours))
}
