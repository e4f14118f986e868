package set

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	agentconfig "github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpudevices,verbs=patch

// This file lets the agent of an outdated DPU stage the firmware settings of the DPU that replaces it.
// Between the two DPUs the device remembers that, in PreInstallAnnotation, by the name of the new flavor.

// handOver prepares that for a DPU in service whose replacement has other firmware settings, and otherwise forgets it.
func (m *member) handOver(ctx context.Context, wanted *provisioningv1.DPU) error {
	useful, err := m.worthHandingOver(ctx, wanted)
	if err != nil {
		return err
	}
	device := m.device.DeepCopy()
	switch {
	case !useful:
		delete(device.Annotations, provisioningv1.PreInstallAnnotation)
	case device.Annotations[provisioningv1.PreInstallAnnotation] != wanted.Spec.DPUFlavor:
		if err := install.KeepAccount(ctx, m.Direct, m.dpu, m.owner); err != nil {
			return client.IgnoreNotFound(err) // The agent is not ours.
		}
		metav1.SetMetaDataAnnotation(&device.ObjectMeta, provisioningv1.PreInstallAnnotation, wanted.Spec.DPUFlavor)
	}
	return kube.Patch(ctx, m.Client, m.device, device)
}

func (m *member) worthHandingOver(ctx context.Context, wanted *provisioningv1.DPU) (bool, error) {
	agent := m.dpu.Status.AgentStatus
	// Only pitcrew's own agent reports a boot ID.
	if wanted.Spec.DPUFlavor == m.dpu.Spec.DPUFlavor || !lifecycle.InService(m.dpu) || agent == nil || agent.BootID == "" {
		return false, nil
	}
	next, err := m.checker.Gather(ctx, wanted.Namespace, &wanted.Spec)
	if err != nil || next.Flavor == nil || next.PreInstallTimeout() == 0 || next.IdentityMode() != m.dpu.Status.IdentityMode {
		return false, err
	}
	current, err := kube.Find[provisioningv1.DPUFlavor](ctx, m.Cache, m.dpu.Namespace, m.dpu.Spec.DPUFlavor)
	return current != nil && !equality.Semantic.DeepEqual(agentconfig.NVConfig(&current.Spec), agentconfig.NVConfig(&next.Flavor.Spec)), err
}

// markHandover tells a new DPU to wait for the agent of the one before it, if that was prepared.
func (m *member) markHandover(dpu *provisioningv1.DPU) {
	if m.device.Annotations[provisioningv1.PreInstallAnnotation] == dpu.Spec.DPUFlavor {
		metav1.SetMetaDataAnnotation(&dpu.ObjectMeta, provisioningv1.PreInstallAnnotation, "true")
	}
}
