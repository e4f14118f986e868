package lab

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// rewatchDelay is short and never grows, since the ledger sets what it hears of Nodes beside what the hardware does now.
const rewatchDelay = 50 * time.Millisecond

// nodeWatch sees every version of every Node, in order. An informer does not:
// a restarted API server cannot resume its watch, and a new list has only the latest.
type nodeWatch struct {
	core typedcorev1.CoreV1Interface
	seen func(node *corev1.Node, gone bool)
	// lost is called if etcd has compacted away versions that were missed.
	lost func()

	// known has the Nodes that exist at revision, which is etcd's.
	known    map[string]bool
	revision uint64
}

// followNodes returns once seen has had the Nodes that exist, and goes on until the lab stops.
func (l *Lab) followNodes(ctx context.Context, seen func(node *corev1.Node, gone bool)) error {
	w := &nodeWatch{core: l.core.CoreV1(), seen: seen, lost: func() { l.recorder.note(HistoryLost) }, known: map[string]bool{}}
	if err := w.catchUp(ctx); err != nil {
		return err
	}
	l.tasks.run(func(ctx context.Context) {
		for w.watch(ctx); kube.Sleep(ctx, rewatchDelay, nil); {
			if w.catchUp(ctx) == nil {
				w.watch(ctx)
			}
		}
	})
	return nil
}

// watch returns when the watch ends, for whatever reason.
func (w *nodeWatch) watch(ctx context.Context) {
	stream, err := w.request(metav1.ListOptions{Watch: true, ResourceVersion: strconv.FormatUint(w.revision, 10), AllowWatchBookmarks: true}).Watch(ctx)
	if err != nil {
		return
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		node, ok := event.Object.(*corev1.Node)
		if !ok {
			return
		}
		if w.revision = revisionOf(node); event.Type != apiwatch.Bookmark {
			w.deliver(node, event.Type == apiwatch.Deleted)
		}
	}
}

func (w *nodeWatch) deliver(node *corev1.Node, gone bool) {
	if w.known[node.Name] = true; gone {
		delete(w.known, node.Name)
	}
	w.seen(node, gone)
}

// catchUp delivers what has happened since the last revision, or nothing if it fails.
func (w *nodeWatch) catchUp(ctx context.Context) error {
	list, err := w.list(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var missed []*corev1.Node
	present := map[string]bool{}
	for i := range list.Items {
		versions, err := w.versionsUpTo(ctx, &list.Items[i])
		if err != nil {
			return err
		}
		missed, present[list.Items[i].Name] = append(missed, versions...), true
	}
	for name := range w.known {
		if !present[name] {
			w.deliver(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, true)
		}
	}
	slices.SortFunc(missed, func(a, b *corev1.Node) int { return cmp.Compare(revisionOf(a), revisionOf(b)) })
	for _, node := range missed {
		w.deliver(node, false)
	}
	w.revision = revisionOf(list)
	return nil
}

// versionsUpTo walks back from a Node through its versions that have not been seen.
func (w *nodeWatch) versionsUpTo(ctx context.Context, node *corev1.Node) (versions []*corev1.Node, err error) {
	for revisionOf(node) > w.revision {
		versions = append(versions, node)
		before, err := w.list(ctx, metav1.ListOptions{
			FieldSelector:   fields.OneTermEqualSelector(metav1.ObjectNameField, node.Name).String(),
			ResourceVersion: strconv.FormatUint(revisionOf(node)-1, 10), ResourceVersionMatch: metav1.ResourceVersionMatchExact,
		})
		switch {
		case apierrors.IsResourceExpired(err):
			w.lost()
			return versions, nil
		case err != nil || len(before.Items) == 0:
			return versions, err
		}
		node = &before.Items[0]
	}
	return versions, nil
}

// request does not sit out the seconds that an API server asks for while it starts.
func (w *nodeWatch) request(options metav1.ListOptions) *rest.Request {
	return w.core.RESTClient().Get().Resource("nodes").VersionedParams(&options, scheme.ParameterCodec).MaxRetries(0)
}

func (w *nodeWatch) list(ctx context.Context, options metav1.ListOptions) (*corev1.NodeList, error) {
	list := &corev1.NodeList{}
	return list, w.request(options).Do(ctx).Into(list)
}

// revisionOf relies on the lab's own API server, whose resource versions are etcd's revisions.
func revisionOf(object interface{ GetResourceVersion() string }) uint64 {
	revision, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return revision
}
