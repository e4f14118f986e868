package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// ErrNoRoom means that no cluster can take a DPU.
var ErrNoRoom = errors.New("no DPUCluster that matches the selector is Ready and has room")

// Allocator assigns DPUs to clusters. It counts an assignment from the moment
// that it makes it, so concurrent reconciles cannot overfill a cluster.
type Allocator struct {
	cache  client.Reader
	synced func() bool
	// counted wakes the DPUCluster controller when a count changes.
	counted kube.Waker

	mu       sync.Mutex
	assigned map[client.ObjectKey]client.ObjectKey
	counts   map[client.ObjectKey]int32
}

// NewAllocator returns an Allocator that follows the manager's DPUs.
func NewAllocator(ctx context.Context, mgr manager.Manager) (*Allocator, error) {
	a := &Allocator{cache: mgr.GetCache(), assigned: map[client.ObjectKey]client.ObjectKey{}, counts: map[client.ObjectKey]int32{}}
	informer, err := mgr.GetCache().GetInformer(ctx, &provisioningv1.DPU{})
	if err != nil {
		return nil, err
	}
	note := func(object any) {
		if dpu, ok := object.(*provisioningv1.DPU); ok && dpu.Spec.Cluster.Name != "" {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.move(client.ObjectKeyFromObject(dpu), Of(dpu))
		}
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    note,
		UpdateFunc: func(_, object any) { note(object) },
		DeleteFunc: func(object any) {
			if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
				a.Release(name.AsNamespacedName())
			}
		},
	})
	if err != nil {
		return nil, err
	}
	a.synced = registration.HasSynced
	return a, nil
}

// Of returns the key of a DPU's cluster. Its name is empty until one has been assigned.
func Of(dpu *provisioningv1.DPU) client.ObjectKey {
	return client.ObjectKey{Namespace: cmp.Or(dpu.Spec.Cluster.Namespace, dpu.Namespace), Name: dpu.Spec.Cluster.Name}
}

// Usable reports whether DPUs can join a cluster.
func Usable(c *provisioningv1.DPUCluster) bool {
	return c.Status.Phase == provisioningv1.ClusterReady
}

// Changed reports whether an update to a cluster matters to the DPUs that are in it or look for one.
func Changed(old, updated *provisioningv1.DPUCluster) bool {
	full := func(c *provisioningv1.DPUCluster) bool { return c.Status.NodesCount >= c.Spec.MaxNodes }
	return old.Generation != updated.Generation || old.Status.Phase != updated.Status.Phase ||
		full(old) != full(updated) || !maps.Equal(old.Labels, updated.Labels)
}

// Assign writes a cluster into the DPU's spec, in memory: the fullest that has
// room, so that clusters fill one after another. Call Release if that is not saved.
func (a *Allocator) Assign(ctx context.Context, dpu *provisioningv1.DPU) error {
	if !a.synced() && !toolscache.WaitForCacheSync(ctx.Done(), a.synced) {
		return ctx.Err()
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	key := client.ObjectKeyFromObject(dpu)
	chosen, err := a.choose(ctx, key, dpu.Spec.Cluster.Selector)
	if err != nil {
		return err
	}
	a.move(key, client.ObjectKeyFromObject(chosen))
	dpu.Spec.Cluster.Namespace, dpu.Spec.Cluster.Name = chosen.Namespace, chosen.Name
	return nil
}

// Check returns what Assign would for a DPU with this selector, without assigning anything.
func (a *Allocator) Check(ctx context.Context, dpu client.ObjectKey, selector *metav1.LabelSelector) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, err := a.choose(ctx, dpu, selector)
	return err
}

func (a *Allocator) choose(ctx context.Context, dpu client.ObjectKey, selector *metav1.LabelSelector) (*provisioningv1.DPUCluster, error) {
	var list provisioningv1.DPUClusterList
	if err := a.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	others := func(c *provisioningv1.DPUCluster) int32 {
		key := client.ObjectKeyFromObject(c)
		if a.assigned[dpu] == key {
			return a.counts[key] - 1
		}
		return a.counts[key]
	}
	var open []*provisioningv1.DPUCluster
	for i := range list.Items {
		c := &list.Items[i]
		if Usable(c) && c.DeletionTimestamp == nil && others(c) < c.Spec.MaxNodes && kube.Matches(selector, c) {
			open = append(open, c)
		}
	}
	if len(open) == 0 {
		return nil, ErrNoRoom
	}
	return slices.MinFunc(open, func(x, y *provisioningv1.DPUCluster) int {
		fuller := cmp.Compare(others(y)*x.Spec.MaxNodes, others(x)*y.Spec.MaxNodes)
		return cmp.Or(fuller, cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Name, y.Name))
	}), nil
}

// Release forgets a DPU's assignment.
func (a *Allocator) Release(dpu client.ObjectKey) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.move(dpu, client.ObjectKey{})
}

func (a *Allocator) move(dpu, to client.ObjectKey) {
	from := a.assigned[dpu]
	if from == to {
		return
	}
	if delete(a.assigned, dpu); from.Name != "" {
		a.counts[from]--
		a.counted.Wake(from)
	}
	if to.Name != "" {
		a.assigned[dpu] = to
		a.counts[to]++
		a.counted.Wake(to)
	}
}

func (a *Allocator) count(cluster client.ObjectKey) int32 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.counts[cluster]
}
