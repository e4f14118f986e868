package plan

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/operand"
	"github.com/pitcrew/pitcrew/internal/kube/replica"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/maintenance/drain"
)

// disruptionBudget is a PodDisruptionBudget, and whether it lets a healthy pod go.
type disruptionBudget struct {
	*policyv1.PodDisruptionBudget
	selector labels.Selector
	shut     bool
}

// disruptionBudgets are by namespace.
type disruptionBudgets map[string][]disruptionBudget

func readDisruptionBudgets(w *world) disruptionBudgets {
	budgets := disruptionBudgets{}
	for _, pdb := range every[policyv1.PodDisruptionBudget](w) {
		selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
		if err != nil {
			continue // It takes no pod.
		}
		b := disruptionBudget{pdb, selector, pdb.Status.DisruptionsAllowed == 0}
		if pdb.Status.ObservedGeneration != pdb.Generation {
			b.shut = b.allows(every[corev1.Pod](w)) <= 0
		}
		budgets[pdb.Namespace] = append(budgets[pdb.Namespace], b)
	}
	return budgets
}

// allows works out the status of a budget that is new or edited, taking its pods to be all that there should be.
func (b disruptionBudget) allows(pods []*corev1.Pod) int {
	expected, healthy := 0, 0
	for _, pod := range pods {
		if pod.Namespace == b.Namespace && b.selector.Matches(labels.Set(pod.Labels)) {
			if expected++; podReady(pod) {
				healthy++
			}
		}
	}
	// The server has refused what cannot be read, and an absent value gives zero.
	needed, _ := intstr.GetScaledValueFromIntOrPercent(b.Spec.MinAvailable, expected, true)
	if unavailable, err := intstr.GetScaledValueFromIntOrPercent(b.Spec.MaxUnavailable, expected, true); err == nil {
		needed = expected - unavailable
	}
	return healthy - needed
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

// blocker says why the server would refuse to evict a pod, or returns "".
func (all disruptionBudgets) blocker(pod *corev1.Pod) string {
	var covering []disruptionBudget
	for _, b := range all[pod.Namespace] {
		if b.selector.Matches(labels.Set(pod.Labels)) {
			covering = append(covering, b)
		}
	}
	switch {
	case len(covering) == 0 || pod.Status.Phase == corev1.PodPending || pod.DeletionTimestamp != nil:
		return ""
	case len(covering) > 1:
		return fmt.Sprintf("is under PodDisruptionBudgets %s and %s, and the server evicts no pod that has several", covering[0].Name, covering[1].Name)
	}
	b := covering[0]
	policy := b.Spec.UnhealthyPodEvictionPolicy
	expendable := !podReady(pod) && ((policy != nil && *policy == policyv1.AlwaysAllow) || (b.Status.DesiredHealthy > 0 && b.Status.CurrentHealthy >= b.Status.DesiredHealthy))
	if !b.shut || expendable {
		return ""
	}
	return fmt.Sprintf("cannot be evicted: PodDisruptionBudget %s/%s allows no disruption", b.Namespace, b.Name)
}

// clearing adds to a host what its stop's effects would do to its pods as they are now.
func (all disruptionBudgets) clearing(h *host, changes []maintenancev1.Change, out *Host) {
	name := func(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }
	for i := range changes {
		spec := changes[i].Effects.Drain
		if spec == nil {
			continue
		}
		removed, refusals := drain.Preview(h.Name, h.pods, *spec)
		out.Blockers = append(out.Blockers, refusals...)
		for _, pod := range removed {
			out.Evictions = append(out.Evictions, name(pod))
			if blocker := all.blocker(pod); blocker != "" && !spec.Delete {
				out.Blockers = append(out.Blockers, "pod "+name(pod)+" "+blocker)
			}
			switch {
			case metav1.GetControllerOfNoCopy(pod) == nil && spec.Force:
				out.Irreversible = append(out.Irreversible, "a pod that has no controller is evicted, and does not come back")
			case spec.DeleteEmptyDir && !replica.Is(pod) && slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.EmptyDir != nil }):
				out.Irreversible = append(out.Irreversible, "an evicted pod loses its emptyDir volume")
			}
		}
	}
	for i := range changes {
		effects := &changes[i].Effects
		if effects.Hold {
			out.Blockers = append(out.Blockers, "the stop is held until a person releases it")
		}
		for _, pod := range h.pods {
			// The requestors' own pods leave by themselves.
			ours := pod.Labels[workload.StackLabel] != "" || pod.Labels[nicv1.StateLabel] != "" || operand.LeavesFor(pod, effects.Labels)
			if effects.DeviceUsers == nil || ours || slices.Contains(out.Evictions, name(pod)) {
				continue
			}
			if use := effects.DeviceUsers.Use(pod); use != "" {
				out.Blockers = append(out.Blockers, "pod "+name(pod)+" "+use+", and no drain removes it")
			}
		}
	}
}
