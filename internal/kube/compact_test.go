package kube

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/randfill"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

func TestCompactChangesNothingButTheManagedFields(t *testing.T) {
	// Few values make many parts equal, and many nearly so.
	filler := randfill.NewWithSeed(1).NilChance(0.3).NumElements(0, 2).Funcs(
		func(text *string, c randfill.Continue) { *text = []string{"", "a", "b"}[c.Intn(3)] },
		func(number *int32, c randfill.Continue) { *number = c.Int31n(2) },
		func(number *int64, c randfill.Continue) { *number = c.Int63n(2) },
	)
	var compacted, wanted []client.Object
	for range 100 {
		for _, object := range []client.Object{&corev1.Pod{}, &corev1.Node{}, &provisioningv1.DPU{}, &svcv1.ServiceChain{}, &maintenancev1.HostMaintenance{}} {
			filler.Fill(object)
			object.SetManagedFields(nil)
			wanted = append(wanted, object.DeepCopyObject().(client.Object))
			object.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "test"}})
			result, err := Compact(object)
			require.NoError(t, err)
			compacted = append(compacted, result.(client.Object))
		}
	}
	for i := range wanted {
		require.Equal(t, wanted[i], compacted[i])
	}
}

func TestEqualPartsAreKeptOnce(t *testing.T) {
	recent := new(parts)
	var pods []*corev1.Pod
	for _, name := range []string{"a", "b"} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": "firewall"}}}
		recent.share(reflect.ValueOf(pod).Elem())
		pods = append(pods, pod)
	}
	assert.Equal(t, reflect.ValueOf(pods[0].Labels).Pointer(), reflect.ValueOf(pods[1].Labels).Pointer())

	first, second := append(make([]string, 0, 4), "one"), []string{"one"}
	recent.share(reflect.ValueOf(&first).Elem())
	recent.share(reflect.ValueOf(&second).Elem())
	assert.Same(t, &first[0], &second[0])
	assert.Equal(t, 1, cap(second), "an append to one must not show in the other")
}

func TestCompactTakesWhateverAnInformerHas(t *testing.T) {
	loose := &unstructured.Unstructured{}
	loose.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: "test"}})
	for _, item := range []any{loose, "a tombstone"} {
		result, err := Compact(item)
		require.NoError(t, err)
		assert.Equal(t, item, result)
	}
	assert.Empty(t, loose.GetManagedFields())
}
