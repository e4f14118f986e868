package lab

import (
	"fmt"
	"os"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

func TestTheWatchOnNodesReplaysInOrderWhatItMissedAcrossRestarts(t *testing.T) {
	ctx := t.Context()
	plane, err := controlplane.Start(ctx, controlplane.Options{Dir: t.TempDir(), Progress: os.Stderr})
	require.NoError(t, err)
	defer plane.Stop()
	cluster, err := plane.StartCluster(ctx, controlplane.ClusterOptions{Name: "test"})
	require.NoError(t, err)
	core, err := coreClient(cluster)
	require.NoError(t, err)
	nodes := core.CoreV1().Nodes()
	for _, name := range []string{"a", "b", "c"} {
		_, err := nodes.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		require.NoError(t, err)
	}

	var seen []string
	w := &nodeWatch{core: core.CoreV1(), known: map[string]bool{}, lost: func() { t.Error("history was lost") }}
	w.seen = func(node *corev1.Node, gone bool) {
		seen = append(seen, fmt.Sprint(node.Name, " ", node.Spec.Unschedulable, " ", gone))
	}
	require.NoError(t, w.catchUp(ctx))
	require.Len(t, seen, 3)

	seen = nil
	want := []string{"c false true"}
	require.NoError(t, nodes.Delete(ctx, "c", metav1.DeleteOptions{}))
	for _, step := range []struct {
		name     string
		cordoned bool
	}{{"b", true}, {"a", true}, {"b", false}, {"a", false}, {"b", true}} {
		_, err := nodes.Patch(ctx, step.name, types.MergePatchType, fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, step.cordoned), metav1.PatchOptions{})
		require.NoError(t, err)
		want = append(want, fmt.Sprint(step.name, " ", step.cordoned, " ", false))
	}
	require.NoError(t, plane.InterruptEtcd(ctx, func() {}))
	require.NoError(t, cluster.Interrupt(ctx, func() { require.Error(t, w.catchUp(ctx)) }))

	// A server that is ready may still ask for a moment's patience.
	persist(ctx, logr.Discard(), func() error { return w.catchUp(ctx) })
	assert.Equal(t, want, seen)
	persist(ctx, logr.Discard(), func() error { return w.catchUp(ctx) })
	assert.Equal(t, want, seen, "nothing is delivered twice")
}
