package readiness

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// settleTime is how long an operational DPU may have a pod, an interface or a chain that is not
// ready before it says so. Without it, each one that is added would cost two writes on every DPU.
const settleTime = 15 * time.Second

// report writes a DPU's operational conditions.
func (v *visit) report(ctx context.Context, c card) error {
	dpu, key := c.dpu.DeepCopy(), client.ObjectKeyFromObject(c.dpu)
	conditions := kube.Conditions{List: &dpu.Status.OperationalConditions, Generation: dpu.Generation, Now: v.now}
	switch {
	case c.away:
		setUnknown(conditions, fmt.Sprintf("DPUCluster %s/%s is not Ready", dpu.Spec.Cluster.Namespace, dpu.Spec.Cluster.Name))
	case c.view == nil:
		return nil
	case c.health.isUnsettled() && meta.IsStatusConditionTrue(dpu.Status.OperationalConditions, provisioningv1.DPUOperationalCondOperationalReady):
		if v.unsettled.Early(key, v.now, time.Hour) == 0 {
			v.unsettled.Mark(key, v.now)
		}
		if early := v.unsettled.Early(key, v.now, v.settleTime); early > 0 {
			v.again = kube.Sooner(v.again, early)
			return nil
		}
		fallthrough
	default:
		c.health.set(conditions)
	}
	if err := kube.UpdateStatus(ctx, v.Client, c.dpu, dpu); client.IgnoreNotFound(err) != nil {
		return err
	}
	v.unsettled.Forget(key)
	return nil
}

// isUnsettled reports whether something is wrong, but nothing that must be told at once.
func (h health) isUnsettled() bool {
	total := 0
	for _, lines := range h {
		total += len(lines)
	}
	return total > 0 && len(h[provisioningv1.DPUOperationalCondNodeProblemsReady])+len(h[provisioningv1.DPUOperationalCondDPUServiceCriticalPodsReady]) == 0
}

func (h health) set(conditions kube.Conditions) {
	var reason, message string
	for _, aspect := range aspects {
		lines := h[aspect.condition]
		if len(lines) == 0 {
			conditions.True(aspect.condition)
			continue
		}
		if conditions.False(aspect.condition, aspect.reason, kube.Some(lines)); reason == "" {
			reason, message = aspect.reason, kube.Some(lines)
		}
	}
	if reason == "" {
		conditions.True(provisioningv1.DPUOperationalCondOperationalReady)
	} else {
		conditions.False(provisioningv1.DPUOperationalCondOperationalReady, reason, message)
	}
}

func setUnknown(conditions kube.Conditions, message string) {
	const reason = "DPUClusterNotReady"
	for _, aspect := range aspects {
		meta.SetStatusCondition(conditions.List, metav1.Condition{
			Type: aspect.condition, Status: metav1.ConditionUnknown, Reason: reason,
			ObservedGeneration: conditions.Generation, LastTransitionTime: kube.Seconds(conditions.Now),
		})
	}
	conditions.False(provisioningv1.DPUOperationalCondOperationalReady, reason, message)
}
