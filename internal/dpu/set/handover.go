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

// This file lets the agent of an outdated DPU stage the firmware settings of the DPU that replaces it.
// The new agent applies them in any case, so a manager that forgets a handover in a restart loses nothing.

// handOver prepares that for a DPU in service whose replacement has other firmware settings.
func (m *member) handOver(ctx context.Context, wanted *provisioningv1.DPU) error {
	key := client.ObjectKeyFromObject(m.device)
	if wanted.Spec.DPUFlavor == m.dpu.Spec.DPUFlavor || !lifecycle.InService(m.dpu) || m.dpu.Status.AgentStatus == nil {
		m.handedOver.Delete(key)
		return nil
	}
	if uid, _ := m.handedOver.Load(key); uid == m.dpu.UID {
		return nil
	}
	next, err := m.checker.Gather(ctx, wanted.Namespace, &wanted.Spec)
	if err != nil || next.Flavor == nil || next.PreInstallTimeout() == 0 || next.IdentityMode() != m.dpu.Status.IdentityMode {
		return err
	}
	current, err := kube.Find[provisioningv1.DPUFlavor](ctx, m.Cache, m.dpu.Namespace, m.dpu.Spec.DPUFlavor)
	if current == nil || equality.Semantic.DeepEqual(agentconfig.NVConfig(&current.Spec), agentconfig.NVConfig(&next.Flavor.Spec)) {
		return err
	}
	if err := install.KeepAccount(ctx, m.Direct, m.dpu, m.owner); err != nil {
		return client.IgnoreNotFound(err)
	}
	m.handedOver.Store(key, m.dpu.UID)
	return nil
}

// markHandover tells a new DPU to wait for the agent of the one before it, if that was prepared.
func (m *member) markHandover(dpu *provisioningv1.DPU) {
	if _, ok := m.handedOver.LoadAndDelete(client.ObjectKeyFromObject(m.device)); ok {
		metav1.SetMetaDataAnnotation(&dpu.ObjectMeta, provisioningv1.PreInstallAnnotation, "true")
	}
}
