package remote

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// Clusters holds the link to each DPU cluster that has one. A link outlasts an
// outage of its cluster, whose DPUCluster is then not Ready.
type Clusters struct {
	mu    sync.Mutex
	byKey map[client.ObjectKey]*Cluster
	hooks []func(context.Context, *Cluster)
}

// NewClusters returns an empty set. The DPUCluster controller fills it.
func NewClusters() *Clusters {
	return &Clusters{byKey: map[client.ObjectKey]*Cluster{}}
}

// Get returns the link to a cluster, or nil.
func (c *Clusters) Get(key client.ObjectKey) *Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byKey[key]
}

// Connect makes a link that lasts until ctx ends, in place of any earlier one.
// It returns once the Nodes are cached and our CRDs are served, or within a minute.
func (c *Clusters) Connect(ctx context.Context, key client.ObjectKey, config *rest.Config) error {
	cluster, err := dial(ctx, key, config)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.byKey[key]; old != nil {
		old.stop()
	}
	c.byKey[key] = cluster
	for _, run := range c.hooks {
		go run(cluster.lifetime, cluster)
	}
	return nil
}

// Drop ends the link to a cluster, if there is one.
func (c *Clusters) Drop(key client.ObjectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.byKey[key]; old != nil {
		delete(c.byKey, key)
		old.stop()
	}
}

// OnConnect has run called in a goroutine for each link, now and later. Its context ends with the link.
func (c *Clusters) OnConnect(run func(ctx context.Context, cluster *Cluster)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hooks = append(c.hooks, run)
	for _, cluster := range c.byKey {
		go run(cluster.lifetime, cluster)
	}
}

// Target is a DPU cluster that an object is meant for.
type Target struct {
	DPUCluster *provisioningv1.DPUCluster
	// Cluster is nil while the DPUCluster is not Ready, or not connected yet.
	Cluster *Cluster
}

// Key names the DPUCluster.
func (t Target) Key() client.ObjectKey { return client.ObjectKeyFromObject(t.DPUCluster) }

// Select returns the DPUClusters of every namespace that match, sorted by key. A nil selector matches all.
func (c *Clusters) Select(ctx context.Context, host client.Reader, selector *metav1.LabelSelector) ([]Target, error) {
	matching := labels.Everything()
	if selector != nil {
		var err error
		if matching, err = metav1.LabelSelectorAsSelector(selector); err != nil {
			return nil, fmt.Errorf("the cluster selector: %w", err)
		}
	}
	var list provisioningv1.DPUClusterList
	if err := host.List(ctx, &list, client.MatchingLabelsSelector{Selector: matching}); err != nil {
		return nil, err
	}
	targets := make([]Target, len(list.Items))
	for i := range list.Items {
		targets[i].DPUCluster = &list.Items[i]
		if list.Items[i].Status.Phase == provisioningv1.ClusterReady {
			targets[i].Cluster = c.Get(targets[i].Key())
		}
	}
	slices.SortFunc(targets, func(a, b Target) int { return cmp.Compare(a.Key().String(), b.Key().String()) })
	return targets, nil
}
