package request

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
)

func parse(t *testing.T, spec string) *nodemaintenance.NodeMaintenance {
	t.Helper()
	request := &nodemaintenance.NodeMaintenance{}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{requestorID: nic.example.com, "+spec+"}"), &request.Spec))
	return request
}

func TestEvictionFiltersNarrowTheDrainToThePodsThatAskForAResource(t *testing.T) {
	change, err := Change(parse(t, "nodeName: a, waitForPodCompletion: {podSelector: app=x}, drainSpec: {force: true, podEvictionFilters: [{byResourceNameRegex: 'nvidia.com/gpu-*'}]}"))
	require.NoError(t, err)
	assert.True(t, change.Effects.Cordon && change.Effects.Drain.Force)
	assert.Equal(t, "app=x", change.Effects.WaitForCompletion.PodSelector)
	use := func(name corev1.ResourceName) string {
		limits := corev1.ResourceRequirements{Limits: corev1.ResourceList{name: resource.MustParse("1")}}
		return change.Effects.Drain.Only.Use(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Resources: limits}}}})
	}
	assert.Equal(t, "requests nvidia.com/gpu", use("nvidia.com/gpu"))
	assert.Empty(t, use("cpu"))
}

func TestABadRequestNamesItsField(t *testing.T) {
	for spec, field := range map[string]string{
		"nodeName: 'Not A Node'":                                                       "spec.nodeName",
		"nodeName: a, drainSpec: {podSelector: '=='}":                                  "spec.drainSpec.podSelector",
		"nodeName: a, waitForPodCompletion: {podSelector: '=='}":                       "spec.waitForPodCompletion.podSelector",
		"nodeName: a, drainSpec: {podEvictionFilters: [{}, {byResourceNameRegex: (}]}": "podEvictionFilters[1]",
	} {
		_, err := Change(parse(t, spec))
		assert.ErrorContains(t, err, field)
	}
}

func TestARequestorsFailureKeepsTheNodeThoughItsRequestIsDeleted(t *testing.T) {
	request := parse(t, "nodeName: a")
	request.DeletionTimestamp = new(metav1.Now())
	assert.True(t, Over(request))
	request.Status.Conditions = []metav1.Condition{{Type: "RequestorFailed", Status: metav1.ConditionTrue}}
	assert.False(t, Over(request))
	change, err := Change(request)
	require.NoError(t, err)
	assert.Equal(t, maintenancev1.ChangeFailed, change.State)
}
