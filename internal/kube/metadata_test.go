package kube

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

type pairs = map[string]string

func TestSyncMetadataPrunesItsOwnKeysAndNoOthers(t *testing.T) {
	object := metav1.ObjectMeta{Labels: pairs{"theirs": "1"}, Annotations: pairs{"note": "1"}}
	original := *object.DeepCopy()

	SyncMetadata(&object, pairs{"a": "1", "b": "1"}, pairs{"c": "1"})
	assert.Equal(t, pairs{"theirs": "1", "a": "1", "b": "1"}, object.Labels)
	assert.Equal(t, "1", object.Annotations["c"])

	SyncMetadata(&object, pairs{"b": "2"}, pairs{"d": "1"})
	assert.Equal(t, pairs{"theirs": "1", "b": "2"}, object.Labels)
	assert.NotContains(t, object.Annotations, "c")

	again := *object.DeepCopy()
	SyncMetadata(&again, pairs{"b": "2"}, pairs{"d": "1"})
	assert.Equal(t, object, again, "a repeat must cost no write")

	SyncMetadata(&object, nil, nil)
	assert.Equal(t, original, object)
}

func TestSyncMetadataReplacesADamagedRecordAndPrunesNothing(t *testing.T) {
	object := metav1.ObjectMeta{Labels: pairs{"old": "1"}, Annotations: pairs{provisioningv1.LastAppliedLabelsAnnotation: `{"old":`}}
	SyncMetadata(&object, pairs{"new": "1"}, nil)
	assert.Equal(t, pairs{"old": "1", "new": "1"}, object.Labels)
	assert.JSONEq(t, `{"new":"1"}`, object.Annotations[provisioningv1.LastAppliedLabelsAnnotation])
}

func TestAnInvalidSelectorMatchesNothing(t *testing.T) {
	object := &metav1.ObjectMeta{Labels: pairs{"a": "1"}}
	assert.True(t, Matches(nil, object))
	assert.False(t, Matches(&metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "a", Operator: "Like"}}}, object))
}
