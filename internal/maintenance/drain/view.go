package drain

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// viewSeconds bounds the life of a view that nobody ends.
const viewSeconds = 300

// view is one Node's pods: listed once, and kept current by a watch.
type view struct {
	watch watch.Interface
	// evictions belongs to the Node's caller, of which there is one at a time.
	evictions map[types.UID]eviction

	mu   sync.Mutex
	pods map[types.UID]*corev1.Pod
}

func (v *view) list() []*corev1.Pod {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Values(v.pods))
}

// observe takes in an event, and reports whether a pod has just gone or ended.
func (v *view) observe(pod *corev1.Pod, gone bool) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	if gone {
		delete(v.pods, pod.UID)
		return true
	}
	old := v.pods[pod.UID]
	v.pods[pod.UID] = pod
	return kube.PodEnded(pod) && (old == nil || !kube.PodEnded(old))
}

// view returns the Node's view, which it opens if there is none.
func (d *Drainer) view(ctx context.Context, node string) (*view, error) {
	d.mu.Lock()
	v := d.views[node]
	d.mu.Unlock()
	if v != nil {
		return v, nil
	}

	pods := d.client.CoreV1().Pods(metav1.NamespaceAll)
	options := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
	list, err := pods.List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("listing the pods of Node %s: %w", node, err)
	}
	v = &view{pods: map[types.UID]*corev1.Pod{}, evictions: map[types.UID]eviction{}}
	for i := range list.Items {
		v.pods[list.Items[i].UID] = &list.Items[i]
	}
	options.ResourceVersion, options.TimeoutSeconds = list.ResourceVersion, new(int64(viewSeconds))
	if v.watch, err = pods.Watch(ctx, options); err != nil {
		return nil, fmt.Errorf("watching the pods of Node %s: %w", node, err)
	}
	d.mu.Lock()
	d.views[node] = v
	d.mu.Unlock()
	go d.follow(node, v)
	return v, nil
}

func (d *Drainer) follow(node string, v *view) {
	for event := range v.watch.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			break // An error: the next caller lists again.
		}
		if v.observe(pod, event.Type == watch.Deleted) {
			d.wake(node)
		}
	}
	v.watch.Stop()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.views[node] == v {
		delete(d.views, node)
	}
}

// Done stops watching a Node.
func (d *Drainer) Done(node string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if v := d.views[node]; v != nil {
		v.watch.Stop()
		delete(d.views, node)
	}
}
