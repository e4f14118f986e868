package readiness

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func isOurTaint(taint corev1.Taint) bool {
	return taint.Key == svcv1.DPUReadyTaint && taint.Effect == corev1.TaintEffectNoSchedule
}

func isOurLabel(key, _ string) bool { return strings.HasPrefix(key, svcv1.InClusterVersionLabelPrefix) }

// marksDiffer reports whether an update changed what markNode puts on a Node.
func marksDiffer(old, updated *corev1.Node) bool {
	lacks := func(a, b *corev1.Node) bool {
		for key, value := range a.Labels {
			if isOurLabel(key, value) && b.Labels[key] != value {
				return true
			}
		}
		return slices.ContainsFunc(a.Spec.Taints, isOurTaint) && !slices.ContainsFunc(b.Spec.Taints, isOurTaint)
	}
	return lacks(old, updated) || lacks(updated, old)
}

// markNode keeps the host's Node tainted while a critical service is down on one of its
// DPUs, and labelled for the services that its DPUs' deployments run in this cluster.
func (v *visit) markNode(ctx context.Context) error {
	if v.node == nil {
		return nil
	}
	node := v.node.DeepCopy()
	down := slices.ContainsFunc(v.cards, func(c card) bool {
		return len(c.health[provisioningv1.DPUOperationalCondDPUServiceCriticalPodsReady]) > 0
	})
	// Losing sight of a DPU cluster says nothing of its pods, and must not close a whole fleet to work.
	blind := (v.inherited && len(v.cards) == 0) || slices.ContainsFunc(v.cards, func(c card) bool { return c.view == nil })
	config, err := v.OperatorConfig(ctx)
	if err != nil {
		return err
	}
	if !kube.SettingsOf(config).ReadyTaints {
		down, blind = false, false
	}
	switch tainted := slices.ContainsFunc(node.Spec.Taints, isOurTaint); {
	case down && !tainted:
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: svcv1.DPUReadyTaint, Effect: corev1.TaintEffectNoSchedule})
	case tainted && !down && !blind:
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isOurTaint)
	}

	v.placeServices(node)
	err = kube.Patch(ctx, v.Client, v.node, node)
	v.node = node
	return client.IgnoreNotFound(err)
}

// placeServices gives the Node its labels. What an inherited DPU's services need is not known yet, and their pods would go with a label.
func (v *visit) placeServices(node *corev1.Node) {
	if !v.inherited {
		maps.DeleteFunc(node.Labels, isOurLabel)
	}
	for _, c := range v.cards {
		for key, value := range c.dpu.Status.Progress.NodeLabels {
			// Of two DPUs that disagree, the one that has had its stop counts.
			if _, taken := node.Labels[key]; isOurLabel(key, value) && (!taken || c.dpu.Spec.Cluster.NodeLabels[key] == value) {
				node.Labels = kube.Merged(node.Labels, map[string]string{key: value})
			}
		}
	}
}
