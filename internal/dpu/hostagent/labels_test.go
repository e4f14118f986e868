package hostagent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

const enabled = provisioningv1.DPUEnabledLabel

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestALabelOutlastsTheNodesByTheGracePeriod(t *testing.T) {
	dpuNode := &metav1.ObjectMeta{Labels: map[string]string{"own": "yes"}}
	both, one := map[string]string{enabled: "true", "pool": "a"}, map[string]string{enabled: "true"}
	assert.Zero(t, mirrorLabels(both, dpuNode, start))
	settled := dpuNode.DeepCopy()

	assert.Equal(t, LabelGrace, mirrorLabels(one, dpuNode, start))
	assert.Equal(t, LabelGrace-time.Minute, mirrorLabels(one, dpuNode, start.Add(time.Minute)))
	assert.Equal(t, settled.Labels, dpuNode.Labels)
	mirrorLabels(both, dpuNode, start.Add(time.Minute))
	assert.Equal(t, settled, dpuNode, "a label that returns leaves no trace")

	assert.Equal(t, LabelGrace, mirrorLabels(one, dpuNode, start.Add(time.Hour)))
	assert.Zero(t, mirrorLabels(one, dpuNode, start.Add(time.Hour+LabelGrace)))
	assert.Equal(t, map[string]string{enabled: "true", "own": "yes"}, dpuNode.Labels)
}

func TestNoLabelGoesWhileFeatureDiscoveryIsOut(t *testing.T) {
	dpuNode := &metav1.ObjectMeta{}
	mirrorLabels(map[string]string{enabled: "true", "feature.node.kubernetes.io/pci-15b3.present": "true"}, dpuNode, start)
	settled := dpuNode.DeepCopy()
	for _, after := range []time.Duration{0, time.Minute, 24 * time.Hour} {
		assert.Zero(t, mirrorLabels(nil, dpuNode, start.Add(after)))
		assert.Equal(t, settled, dpuNode)
	}
}

func TestNewValuesAreMirroredAtOnceButNotADriversProgress(t *testing.T) {
	dpuNode := &metav1.ObjectMeta{Labels: map[string]string{"pool": "a"}, Annotations: map[string]string{mirroredAnnotation: "{"}}
	mirrorLabels(map[string]string{"pool": "b", "nvidia.com/ofed-driver-upgrade-state": "drain-required", "nic.pitcrew.dev/driver-pool": "x"}, dpuNode, start)
	assert.Equal(t, map[string]string{"pool": "b"}, dpuNode.Labels)
}
