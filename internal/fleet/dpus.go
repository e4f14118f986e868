package fleet

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	dpuset "github.com/pitcrew/pitcrew/internal/dpu/set"
)

// membership is what the DPUs say about devices and sets.
type membership struct {
	// provisioned holds the devices that have a DPU.
	provisioned sets.Set[types.NamespacedName]
	bySet       map[types.NamespacedName][]DPU
}

func (s *summary) addDPUs(dpus []*provisioningv1.DPU) membership {
	members := membership{provisioned: sets.New[types.NamespacedName](), bySet: map[types.NamespacedName][]DPU{}}
	for _, dpu := range dpus {
		owner := types.NamespacedName{Namespace: dpu.Namespace, Name: dpu.Labels[provisioningv1.DPUSetNameLabel]}
		set := s.sets[owner]
		stale := outdated(dpu, set)
		l := unprovisioned(dpu)
		if l == nil && set != nil && set.Spec.Strategy.Type == provisioningv1.RollingUpdateStrategyType {
			l = stale
		}
		phase := string(cmp.Or(dpu.Status.Phase, provisioningv1.DPUInitializing))
		entry := DPU{Namespace: dpu.Namespace, Name: dpu.Name, Phase: Printable(phase), Ready: l == nil, Outdated: stale != nil, Message: l.text()}

		host := s.host(dpu.Spec.DPUNodeName)
		host.DPUs = append(host.DPUs, entry)
		if host.Phase == HostIdle {
			host.Phase = HostReady
		}
		if l != nil {
			if dpu.Status.Phase != provisioningv1.DPUReady {
				l.message = join(phase, l.message)
			}
			s.block(KindDPU, dpu, dpu.Spec.DPUNodeName, l)
		}
		s.Totals.DPUs++
		s.Totals.DPUsReady += one(entry.Ready)
		members.provisioned.Insert(types.NamespacedName{Namespace: dpu.Namespace, Name: dpu.Spec.DPUDeviceName})
		members.bySet[owner] = append(members.bySet[owner], entry)
	}
	return members
}

// unprovisioned returns nil if a DPU is Ready at its generation.
func unprovisioned(dpu *provisioningv1.DPU) *lag {
	status := &dpu.Status
	switch {
	case dpu.DeletionTimestamp != nil:
		return deleting(dpu, status.Conditions)
	case status.Phase == provisioningv1.DPUReady && status.ObservedGeneration != dpu.Generation:
		return &lag{reason: ReasonNotSeen, message: editNotSeen}
	case status.Phase == provisioningv1.DPUReady && lifecycle.LabelsPending(dpu):
		return &lag{message: "its Node gets new labels in a stop"}
	case status.Phase == provisioningv1.DPUReady && meta.IsStatusConditionTrue(status.Conditions, provisioningv1.DPUCondReady):
		return nil
	}
	l := &lag{since: dpu.CreationTimestamp.Time, failed: status.Phase == provisioningv1.DPUError}
	if ready := meta.FindStatusCondition(status.Conditions, provisioningv1.DPUCondReady); ready != nil {
		l.reason, l.message, l.since = ready.Reason, ready.Message, ready.LastTransitionTime.Time
	}
	if failure := meta.FindStatusCondition(status.Conditions, provisioningv1.DPUCondError); failure != nil && failure.Status == metav1.ConditionTrue {
		l.message, l.since = cmp.Or(failure.Message, l.message), failure.LastTransitionTime.Time
	} else if status.Progress != nil && status.Progress.Since != nil {
		l.since = status.Progress.Since.Time
	}
	if status.Phase == provisioningv1.DPUReady {
		l.message = cmp.Or(l.message, "its Ready condition is not True")
	}
	return l
}

// outdated returns nil if a DPU is what its set asks for. The image and the
// flavor are compared here too, since the DPU is marked only some time after an edit.
func outdated(dpu *provisioningv1.DPU, set *provisioningv1.DPUSet) *lag {
	if mark := dpu.Status.Outdated; mark != nil {
		return &lag{message: join("outdated", mark.Message), since: mark.TimeStamp.Time}
	}
	if set == nil {
		return nil
	}
	switch wanted := &set.Spec.DPUTemplate.Spec; {
	case wanted.BFB.Name != dpu.Spec.BFB:
		return &lag{message: "outdated: DPUSet " + set.Name + " names another image"}
	case wanted.DPUFlavor != "" && wanted.DPUFlavor != dpu.Spec.DPUFlavor:
		return &lag{message: "outdated: DPUSet " + set.Name + " names another flavor"}
	default:
		return nil
	}
}

func (s *summary) addSet(set *provisioningv1.DPUSet, nodes []*provisioningv1.DPUNode, members membership) {
	entry := Set{Namespace: set.Namespace, Name: set.Name, Strategy: Printable(string(set.Spec.Strategy.Type))}
	for _, dpu := range members.bySet[keyOf(set)] {
		entry.DPUsReady += one(dpu.Ready)
		entry.DPUsOutdated += one(dpu.Outdated)
	}
	missing := 0
	for _, node := range nodes {
		if node.Namespace != set.Namespace {
			continue
		}
		for _, listed := range node.Spec.DPUs {
			device := s.devices[types.NamespacedName{Namespace: node.Namespace, Name: listed.Name}]
			if device == nil || !dpuset.Selects(set, node, device) {
				continue
			}
			entry.Selected++
			if !members.provisioned.Has(keyOf(device)) {
				missing++
				s.block(KindDevice, device, node.Name, &lag{message: "DPUSet " + set.Name + " selects it, but it has no DPU yet"})
			}
		}
	}

	l := unready(set, set.Status.Conditions)
	if l == nil && missing > 0 {
		l = &lag{message: fmt.Sprintf("no DPU yet for %d of its %d devices", missing, entry.Selected)}
	}
	s.block(KindSet, set, "", l)
	entry.Ready, entry.Message = l == nil, l.text()
	s.Sets = append(s.Sets, entry)
}
