package lifecycle

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file keeps the labels of the DPU's Node, which decide what runs on it.

// LabelsPending reports whether a DPU in service needs a stop before its Node gets the labels of its spec.
func LabelsPending(dpu *provisioningv1.DPU) bool {
	if !InService(dpu) || !ptr.Deref(dpu.Spec.NodeEffect.ApplyOnLabelChange, false) || dpu.Status.Progress == nil {
		return false
	}
	has, wants := dpu.Status.Progress.NodeLabels, dpu.Spec.Cluster.NodeLabels
	if _, deployed := has[svcv1.OwnedByDPUDeploymentLabel]; deployed {
		// A deployment asks for stops until its last DPU is upgraded. The others need none for a service that only comes or goes.
		return !includes(has, wants) && !includes(wants, has)
	}
	return !maps.Equal(has, wants)
}

func includes(all, some map[string]string) bool { return maps.Equal(kube.Merged(all, some), all) }

// LabelsRevision identifies the change that gives the Node the labels of the spec.
func LabelsRevision(spec *provisioningv1.DPUSpec) string {
	return "labels-" + kube.JSONHash(kube.Merged(spec.Cluster.NodeLabels))
}

// followNode labels the DPU's Node, and copies its addresses. Labels that need a
// stop wait for their turn in one, and it reports whether they have just had it.
func (v *visit) followNode(ctx context.Context, connection *cluster.Connection, joined *corev1.Node) (hadTurn bool, err error) {
	spec, status := &v.dpu.Spec, &v.dpu.Status
	status.Addresses = joined.Status.Addresses
	pending := LabelsPending(v.dpu)
	hadTurn = pending && v.hasTurnFor(LabelsRevision(spec))
	if pending && !hadTurn {
		v.conditions().False(provisioningv1.DPUCondNodeEffectReady, "LabelsChanged",
			"the Node gets its new labels in a stop; see HostMaintenance "+spec.DPUNodeName)
	} else {
		v.conditions().True(provisioningv1.DPUCondNodeEffectReady)
		status.Progress.NodeLabels = spec.Cluster.NodeLabels
	}
	return hadTurn, connection.Label(ctx, joined, kube.Merged(scriptLabels(v.dpu), status.Progress.NodeLabels, map[string]string{
		provisioningv1.DPUNodeNameLabel:      spec.DPUNodeName,
		provisioningv1.DPUNodeNamespaceLabel: v.dpu.Namespace,
		provisioningv1.HostLabel:             spec.DPUNodeName,
	}), spec.Cluster.NodeAnnotations)
}

// tend ends the join token of a DPU that has joined, and follows its Node. It reports whether new labels have just had their turn.
func (v *visit) tend(ctx context.Context, connection *cluster.Connection) (bool, error) {
	if err := v.uninvite(ctx, connection); err != nil {
		return false, err
	}
	if joined := connection.Node(v.dpu.Name); joined != nil {
		return v.followNode(ctx, connection, joined)
	}
	// With no Node there is nothing to disturb, and one that returns gets the labels at once.
	v.dpu.Status.Progress.NodeLabels = v.dpu.Spec.Cluster.NodeLabels
	return false, nil
}
