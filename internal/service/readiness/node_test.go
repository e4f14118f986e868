package readiness

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func TestAHostKeepsItsServicesWhileItsDPUIsBeingAdopted(t *testing.T) {
	const runs, stale = svcv1.InClusterVersionLabelPrefix + "abcdef0123", svcv1.InClusterVersionLabelPrefix + "0123456789"
	node, dpu := &corev1.Node{}, &provisioningv1.DPU{}
	node.Labels, dpu.Status.Phase = map[string]string{runs: "a-1", stale: "b-1"}, provisioningv1.DPUReady
	(&visit{inherited: kube.InheritedDPU(dpu)}).placeServices(node)
	assert.Equal(t, map[string]string{runs: "a-1", stale: "b-1"}, node.Labels)

	dpu.Status.Progress = &provisioningv1.DPUProgress{NodeLabels: map[string]string{runs: "a-1"}}
	(&visit{inherited: kube.InheritedDPU(dpu), cards: []card{{dpu: dpu}}}).placeServices(node)
	assert.Equal(t, map[string]string{runs: "a-1"}, node.Labels)
}
