package cluster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// clusterList is a cache that holds DPUClusters. Their status.nodesCount is how many DPUs each starts with.
type clusterList struct {
	client.Reader
	items []provisioningv1.DPUCluster
}

func (l clusterList) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*provisioningv1.DPUClusterList).Items = l.items
	return nil
}

func readyCluster(name string, assigned, size int32) provisioningv1.DPUCluster {
	return provisioningv1.DPUCluster{
		ObjectMeta: metav1.ObjectMeta{Namespace: "clusters", Name: name, Labels: map[string]string{"name": name}},
		Spec:       provisioningv1.DPUClusterSpec{Type: provisioningv1.StaticCluster, MaxNodes: size},
		Status:     provisioningv1.DPUClusterStatus{Phase: provisioningv1.ClusterReady, NodesCount: assigned},
	}
}

func allocatorFor(clusters ...provisioningv1.DPUCluster) *Allocator {
	a := &Allocator{
		cache: clusterList{items: clusters}, synced: func() bool { return true },
		assigned: map[client.ObjectKey]client.ObjectKey{}, counts: map[client.ObjectKey]int32{},
	}
	for i := range clusters {
		a.counts[client.ObjectKeyFromObject(&clusters[i])] = clusters[i].Status.NodesCount
	}
	return a
}

func newDPU(name string) *provisioningv1.DPU {
	return &provisioningv1.DPU{ObjectMeta: metav1.ObjectMeta{Namespace: "dpus", Name: name}}
}

func TestADPUGoesToTheFullestClusterThatCanTakeIt(t *testing.T) {
	down, deleting := readyCluster("down", 9, 10), readyCluster("deleting", 9, 10)
	down.Status.Phase, deleting.DeletionTimestamp = provisioningv1.ClusterNotReady, &metav1.Time{}
	clusters := []provisioningv1.DPUCluster{
		down, deleting, readyCluster("full", 10, 10), readyCluster("big", 40, 100), readyCluster("small-b", 2, 4), readyCluster("small-a", 1, 2),
	}
	for selected, want := range map[string]string{"": "small-a", "big": "big", "full": "", "down": "", "deleting": "", "unknown": ""} {
		dpu := newDPU("dpu")
		if selected != "" {
			dpu.Spec.Cluster.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"name": selected}}
		}
		err := allocatorFor(clusters...).Assign(t.Context(), dpu)
		assert.Equal(t, want, dpu.Spec.Cluster.Name)
		if want == "" {
			require.ErrorIs(t, err, ErrNoRoom)
		} else {
			require.NoError(t, err)
			assert.Equal(t, "clusters", Of(dpu).Namespace)
		}
	}
}

func TestConcurrentAssignmentsDoNotOverfillACluster(t *testing.T) {
	a := allocatorFor(readyCluster("a", 0, 3), readyCluster("b", 1, 3))
	var placed atomic.Int32
	var group sync.WaitGroup
	for i := range 20 {
		group.Go(func() {
			if a.Assign(t.Context(), newDPU(fmt.Sprint(i))) == nil {
				placed.Add(1)
			}
		})
	}
	group.Wait()
	assert.EqualValues(t, 5, placed.Load())
}

func TestADPUsOwnPlaceIsRoomForItsReplacement(t *testing.T) {
	a, first, second := allocatorFor(readyCluster("a", 0, 1)), newDPU("first"), newDPU("second")
	require.NoError(t, a.Assign(t.Context(), first))
	require.NoError(t, a.Check(t.Context(), client.ObjectKeyFromObject(first), nil))
	require.ErrorIs(t, a.Assign(t.Context(), second), ErrNoRoom)
	a.Release(client.ObjectKeyFromObject(first))
	assert.NoError(t, a.Assign(t.Context(), second))
}
