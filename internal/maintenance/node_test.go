package maintenance

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

func TestRestoreUndoesAnySeriesOfMarksExactly(t *testing.T) {
	// Few keys, so that the administrator's and ours collide.
	key, value := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{"", "x", "y"})
	labels := rapid.MapOfN(key, value, 0, 3)
	taints := rapid.SliceOfNDistinct(rapid.Custom(func(t *rapid.T) corev1.Taint {
		effect := rapid.SampledFrom([]corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute})
		return corev1.Taint{Key: key.Draw(t, "key"), Value: value.Draw(t, "value"), Effect: effect.Draw(t, "effect")}
	}), 0, 3, func(taint corev1.Taint) string { return taint.Key + string(taint.Effect) })

	check(t, func(t *rapid.T) {
		original := &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Labels: labels.Draw(t, "labels"), Annotations: labels.Draw(t, "annotations")},
			Spec:       corev1.NodeSpec{Unschedulable: rapid.Bool().Draw(t, "cordoned"), Taints: taints.Draw(t, "taints")},
		}
		node := original.DeepCopy()
		for range rapid.IntRange(0, 3).Draw(t, "marks") {
			wanted := effects{
				drains: make([]maintenancev1.Drain, rapid.IntRange(0, 1).Draw(t, "drains")),
				taints: taints.Draw(t, "our taints"), labels: labels.Draw(t, "our labels"),
			}
			require.NoError(t, mark(node, wanted))
			require.True(t, node.Spec.Unschedulable || len(wanted.drains) == 0)
			for _, taint := range wanted.taints {
				require.True(t, hasTaint(node.Spec.Taints, taint))
			}
			for k, v := range wanted.labels {
				require.Contains(t, node.Labels, k)
				require.Equal(t, v, node.Labels[k])
			}
			again := node.DeepCopy()
			require.NoError(t, mark(again, wanted))
			require.Equal(t, node, again, "marking twice must cost no write")
		}
		require.NoError(t, restore(node))
		require.Empty(t, cmp.Diff(original, node, cmpopts.EquateEmpty()))
	})
}

func TestRestoreLeavesWhatAnAdministratorAddedDuringTheStop(t *testing.T) {
	node, theirs := &corev1.Node{}, corev1.Taint{Key: "repair", Effect: corev1.TaintEffectNoSchedule}
	require.NoError(t, mark(node, effects{
		taints: []corev1.Taint{{Key: "dpu", Effect: corev1.TaintEffectNoSchedule}}, labels: map[string]string{"dpu": "busy"},
	}))
	node.Spec.Unschedulable, node.Spec.Taints, node.Labels["ticket"] = true, append(node.Spec.Taints, theirs), "42"

	require.NoError(t, restore(node))
	assert.Equal(t, corev1.NodeSpec{Unschedulable: true, Taints: []corev1.Taint{theirs}}, node.Spec)
	assert.Equal(t, map[string]string{"ticket": "42"}, node.Labels)
}

func TestADamagedUndoRecordIsNamedAndChangesNothing(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "worker", Annotations: map[string]string{maintenancev1.UndoAnnotation: "{"}}}
	before := node.DeepCopy()
	require.ErrorContains(t, mark(node, effects{drains: []maintenancev1.Drain{{}}}), maintenancev1.UndoAnnotation)
	require.ErrorContains(t, restore(node), "worker")
	assert.Equal(t, before, node)
}
