package lifecycle

import (
	"context"

	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file takes over a DPU from DPF's provisioning controller.

// GivenUp reports whether DPF left a DPU in Error before it was installed. There that lasts
// until the DPU is deleted, and so it does here: another try would be a stop that nobody asked for.
func GivenUp(dpu *provisioningv1.DPU) bool {
	return kube.InheritedDPU(dpu) && dpu.Status.Phase == provisioningv1.DPUError && dpu.DeletionTimestamp == nil &&
		!InService(dpu) && !relabelling(dpu) && !Skipped(dpu)
}

func (v *visit) reportGivenUp(ctx context.Context) error {
	v.conditions().False(provisioningv1.DPUCondReady, "LeftInError", "DPF left the DPU in Error; delete it to have the card provisioned afresh")
	return client.IgnoreNotFound(kube.UpdateStatus(ctx, v.Client, v.stored, v.dpu))
}

// adopt gives an inherited DPU its progress, in memory. It reports false if that has to wait for the DPU's cluster, whose connection wakes it.
func (v *visit) adopt() bool {
	if !kube.InheritedDPU(v.dpu) {
		return true
	}
	nodeLabels := v.dpu.Spec.Cluster.NodeLabels
	if !InService(v.dpu) && relabelling(v.dpu) {
		// Its Node may still have the earlier labels, and then gets the new ones in a stop.
		connection := v.Clusters.Get(cluster.Of(v.dpu))
		if connection == nil && v.dpu.DeletionTimestamp == nil {
			return false
		}
		if connection != nil && connection.Node(v.dpu.Name) != nil {
			nodeLabels = valuesOf(nodeLabels, connection.Node(v.dpu.Name).Labels)
		}
	}
	adopt(v.dpu, nodeLabels)
	return true
}

// relabelling reports whether DPF had taken an installed DPU back into its node effect.
func relabelling(dpu *provisioningv1.DPU) bool {
	return ptr.Deref(dpu.Status.PostProvisioningNodeEffect, false)
}

// valuesOf returns what has holds under the keys of wants.
func valuesOf(wants, has map[string]string) map[string]string {
	values := map[string]string{}
	for key := range wants {
		if value, found := has[key]; found {
			values[key] = value
		}
	}
	return values
}

// adopt takes an installed DPU as Ready. Any other begins again, since nothing says how far its card had come.
func adopt(dpu *provisioningv1.DPU, nodeLabels map[string]string) {
	status, installed, skipped := &dpu.Status, InService(dpu) || relabelling(dpu), Skipped(dpu)
	status.Progress, status.PostProvisioningNodeEffect = &provisioningv1.DPUProgress{}, nil
	if !skipped && (installed || dpu.DeletionTimestamp != nil) {
		// With this a change of image is noticed, and a deletion takes the Node out of its cluster.
		status.Progress.Install = &provisioningv1.InstallAttempt{Number: 1, BFB: dpu.Spec.BFB, BlueFieldSoftware: dpu.Spec.BlueFieldSoftware, Over: true}
	}
	if installed {
		status.Phase, status.Progress.NodeLabels = provisioningv1.DPUReady, nodeLabels
		return
	}
	status.Phase, status.PreviousPhase = provisioningv1.DPUInitializing, status.Phase
	status.Conditions, status.OperationalConditions, status.RebootStatus, status.RedfishTaskID = nil, nil, nil, ""
}
