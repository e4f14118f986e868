package operand

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
)

func TestOnlyOurOwnPodsLeaveAnUpgradingNode(t *testing.T) {
	upgrading, pod := map[string]string{gpuv1.UpgradingLabel: "true"}, &corev1.Pod{}
	pod.Labels = map[string]string{gpuv1.DriverUserLabel: "true"}
	assert.False(t, LeavesFor(pod, upgrading))
	pod.Labels[configLabel] = "gpus"
	assert.True(t, LeavesFor(pod, upgrading))
	assert.False(t, LeavesFor(pod, nil))
}
