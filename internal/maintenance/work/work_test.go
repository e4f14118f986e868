package work

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func pod(node, kind, owner string, labels map[string]string) *corev1.Pod {
	return &corev1.Pod{Spec: corev1.PodSpec{NodeName: node}, ObjectMeta: metav1.ObjectMeta{
		Namespace: "ml", UID: types.UID(node + owner), Labels: labels, OwnerReferences: []metav1.OwnerReference{{Kind: kind, Name: owner, Controller: new(true)}},
	}}
}

func TestOnlyAJobOnSeveralNodesTiesThemTogether(t *testing.T) {
	x, set := NewIndex([]string{"team/run"}), map[string]string{"jobset.sigs.k8s.io/jobset-name": "set"}
	for _, p := range []*corev1.Pod{
		pod("a", "Job", "train", nil), pod("b", "Job", "train", nil), pod("b", "Job", "leader", set), pod("c", "Job", "workers", set),
		pod("d", "Job", "alone", nil), pod("d", "StatefulSet", "etcd", nil), pod("e", "StatefulSet", "etcd", nil), pod("f", "DaemonSet", "exporter", nil),
		pod("g", "ReplicaSet", "x", map[string]string{"team/run": "7"}), pod("h", "ReplicaSet", "y", map[string]string{"team/run": "7"}),
	} {
		x.Observe(p, false)
	}
	assert.Equal(t, map[string][]string{"a": {"ml/train"}, "b": {"ml/set", "ml/train"}, "c": {"ml/set"}, "d": nil, "e": nil, "g": {"ml/7"}, "h": {"ml/7"}}, x.Work())

	ended := pod("a", "Job", "train", nil)
	assert.False(t, x.Observe(ended, false))
	ended.Status.Phase = corev1.PodSucceeded
	assert.True(t, x.Observe(ended, false))
	assert.NotContains(t, x.Work(), "a")
	assert.Equal(t, []string{"ml/set"}, x.Work()["b"])
}
