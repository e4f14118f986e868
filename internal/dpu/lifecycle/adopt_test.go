package lifecycle

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func leftByDPF(phase provisioningv1.DPUPhase) *provisioningv1.DPU {
	dpu := &provisioningv1.DPU{}
	dpu.Spec.BFB, dpu.Spec.Cluster.NodeLabels, dpu.Spec.NodeEffect.ApplyOnLabelChange = "image", map[string]string{"service": "new"}, new(true)
	dpu.Status.Phase, dpu.Status.RedfishTaskID = phase, "7"
	return dpu
}

func TestAnInheritedDPUInServiceNeedsNoStop(t *testing.T) {
	for _, phase := range []provisioningv1.DPUPhase{provisioningv1.DPUReady, provisioningv1.DPUNodeEffectRemoval} {
		dpu := leftByDPF(phase)
		assert.True(t, kube.InheritedDPU(dpu))
		adopt(dpu, dpu.Spec.Cluster.NodeLabels)
		assert.False(t, kube.InheritedDPU(dpu))
		assert.Equal(t, provisioningv1.DPUReady, dpu.Status.Phase)
		assert.False(t, LabelsPending(dpu))
		assert.True(t, Touched(dpu), "its Node must leave the cluster with it")
		assert.False(t, (&visit{dpu: dpu}).imageChanged())
	}
}

func TestAnInheritedDPUThatWaitedForNewLabelsGetsAStopAndNoFlash(t *testing.T) {
	dpu := leftByDPF(provisioningv1.DPUNodeEffect)
	dpu.Status.PostProvisioningNodeEffect = new(true)
	adopt(dpu, valuesOf(dpu.Spec.Cluster.NodeLabels, map[string]string{"service": "old", "unrelated": "x"}))
	assert.Equal(t, map[string]string{"service": "old"}, dpu.Status.Progress.NodeLabels)
	assert.True(t, InService(dpu))
	assert.True(t, LabelsPending(dpu))
}

func TestAnInheritedDPUThatWasNotInstalledBeginsAgain(t *testing.T) {
	for _, phase := range []provisioningv1.DPUPhase{provisioningv1.DPUOSInstalling, "Checking Host Reboot Required"} {
		dpu := leftByDPF(phase)
		adopt(dpu, nil)
		assert.Equal(t, provisioningv1.DPUInitializing, dpu.Status.Phase)
		assert.Empty(t, dpu.Status.RedfishTaskID)
		assert.False(t, Touched(dpu))
	}
	assert.False(t, kube.InheritedDPU(leftByDPF(provisioningv1.DPUInitializing)))
}

func TestADPUThatDPFLeftInErrorIsNotFlashedUnasked(t *testing.T) {
	assert.True(t, GivenUp(leftByDPF(provisioningv1.DPUError)))
	for name, edit := range map[string]func(*provisioningv1.DPU){
		"under way":   func(dpu *provisioningv1.DPU) { dpu.Status.Phase = provisioningv1.DPUOSInstalling },
		"installed":   func(dpu *provisioningv1.DPU) { dpu.Status.PreviousPhase = provisioningv1.DPUNodeEffectRemoval },
		"relabelling": func(dpu *provisioningv1.DPU) { dpu.Status.PostProvisioningNodeEffect = new(true) },
		"deleted":     func(dpu *provisioningv1.DPU) { dpu.DeletionTimestamp = &metav1.Time{} },
		"ours":        func(dpu *provisioningv1.DPU) { dpu.Status.Progress = &provisioningv1.DPUProgress{} },
	} {
		dpu := leftByDPF(provisioningv1.DPUError)
		edit(dpu)
		assert.False(t, GivenUp(dpu), name)
	}
}
