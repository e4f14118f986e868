package set

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/dpu/lifecycle"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// report tells the coordinator how the DPU's own provisioning stands.
func (m *member) report(ctx context.Context) error {
	if m.dpu.Status.Progress == nil {
		return nil // Its controller has not looked at it yet.
	}
	if lifecycle.LabelsPending(m.dpu) {
		return m.reportLabels(ctx)
	}
	change := m.change(m.dpu, true)
	lifecycle.Report(m.dpu, &change)
	if reboot := m.dpu.Status.RebootStatus; change.State == maintenancev1.ChangeStaged && reboot != nil && reboot.Phase == provisioningv1.RebootStatusSucceeded &&
		(m.host == nil || m.host.Status.Reboots <= change.ObservedReboots) {
		// The HostMaintenance has been made anew, and would take the reboot for one that is still to come.
		change.Reboot, change.ObservedReboots = maintenancev1.RebootNone, 0
	}
	if change.State == maintenancev1.ChangePending && m.host != nil && m.host.HasTurn(m.changeName, change.Revision) {
		// The stop holds its places, so the limits can wait for the next report.
		change.Limits = m.current().Limits
	}
	if change.State == maintenancev1.ChangeConfirmed && m.preparing() == "" {
		// A DPU at rest registers nothing, and what it has registered does not follow later edits.
		if current := m.current(); current == nil || (current.State == change.State && current.Revision == change.Revision) {
			return nil
		}
	}
	return m.apply(ctx, change)
}

// reportLabels asks for a stop in which to give the DPU's Node new labels.
func (m *member) reportLabels(ctx context.Context) error {
	change := m.labelsChange(m.dpu)
	key := cluster.Of(m.dpu)
	current, err := kube.Find[provisioningv1.DPUCluster](ctx, m.Cache, key.Namespace, key.Name)
	if err != nil {
		return err
	}
	if current == nil || !cluster.Usable(current) {
		change.State, change.Message = maintenancev1.ChangePreparing, fmt.Sprintf("DPUCluster %s is not Ready", key)
	}
	return m.apply(ctx, change)
}

// preparing returns what the set's next edit waits for, if that should hold the DPU's host back.
func (m *member) preparing() string {
	if m.owner == nil || m.dpu.DeletionTimestamp != nil || !lifecycle.InService(m.dpu) || (m.host != nil && m.host.InStop(m.changeName)) {
		return ""
	}
	return m.owner.Annotations[provisioningv1.PreparingAnnotation]
}

// reportDeletion leaves the change as it is, since a flash may be under way, and passes on what holds the deletion up.
func (m *member) reportDeletion(ctx context.Context) error {
	blocker := meta.FindStatusCondition(m.dpu.Status.Conditions, provisioningv1.DPUCondDeleting)
	change := m.current().DeepCopy()
	if change == nil || blocker == nil {
		return nil
	}
	change.Message = blocker.Message
	return m.apply(ctx, *change)
}

// upgradeChange asks for a stop in which to replace a DPU that is in service.
func (m *member) upgradeChange(wanted *provisioningv1.DPU, problem *preflight.Problem) maintenancev1.Change {
	change := m.change(wanted, false)
	if problem != nil {
		change.State, change.Message = maintenancev1.ChangePreparing, problem.Message
		if problem.Refusal {
			change.State = maintenancev1.ChangeFailed
		}
	}
	return change
}

// change returns the Pending change that installs a DPU.
func (m *member) change(dpu *provisioningv1.DPU, unavailable bool) maintenancev1.Change {
	effect := dpu.Spec.NodeEffect
	change := maintenancev1.Change{
		Name:      m.changeName,
		Requestor: maintenancev1.Requestor{Kind: "DPU", Namespace: dpu.Namespace, Name: dpu.Name},
		Revision:  lifecycle.Revision(&dpu.Spec),
		Stage:     maintenancev1.StageFlash,
		State:     maintenancev1.ChangePending,
		Effects:   kube.EffectsOf(effect),
		Slot:      &m.settings.Installations,
		DPU:       &maintenancev1.DPUChange{Name: dpu.Name, AdditionalRequestors: effect.NodeMaintenanceAdditionalRequestors},
	}
	if m.device != nil && m.device.Labels[provisioningv1.HostlessLabel] == "true" && node.RebootsItself(m.node) {
		// These need a Node, and the card has no host.
		change.Effects.Drain, change.Effects.Taint, change.Effects.Labels = nil, nil, nil
	}
	if !node.RebootsItself(m.node) {
		// The least that follows a flash. The DPU's agent has the last word.
		change.Reboot = maintenancev1.RebootSystemLevelReset
	}
	if !effect.IsForce() {
		change.Limits = append(change.Limits, m.settings.UnavailableNodes)
		if m.node != nil && len(m.node.Spec.DPUs) > 1 {
			change.ExpectSiblings = &maintenancev1.Siblings{Count: int32(len(m.node.Spec.DPUs))} //nolint:gosec // An object is far too small to overflow this.
			change.ExpectSiblings.Timeout.Duration = m.settings.SiblingWait
		}
	}
	set := m.owner
	if set == nil {
		return change
	}
	change.Requestor = maintenancev1.Requestor{Kind: setKind, Namespace: set.Namespace, Name: set.Name}
	if set.Spec.Strategy.Type == provisioningv1.RollingUpdateStrategyType {
		limit := maintenancev1.Limit{PerChange: true, Unavailable: unavailable}
		limit.Name, limit.Max = fmt.Sprintf("%s spec.strategy.rollingUpdate.maxUnavailable", change.Requestor), 1
		if !unavailable {
			// Only then does the size matter, and a percentage would otherwise be rewritten as the set grows.
			limit.Max = maxUnavailable(set)
		}
		change.Limits = append(change.Limits, limit)
	}
	return change
}

// maxUnavailable rounds a percentage up, and is at least 1.
func maxUnavailable(set *provisioningv1.DPUSet) int32 {
	rolling := set.Spec.Strategy.RollingUpdate
	if rolling == nil || rolling.MaxUnavailable == nil {
		return 1
	}
	size := 0
	for _, count := range set.Status.DPUStatistics {
		size += int(count)
	}
	scaled, err := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, size, true)
	if err != nil {
		return 1
	}
	return int32(max(1, scaled)) //nolint:gosec // It is an int32, or at most the set's size.
}

func (m *member) current() *maintenancev1.Change {
	if m.host == nil {
		return nil
	}
	return m.host.Change(m.changeName)
}

func (m *member) apply(ctx context.Context, change maintenancev1.Change) error {
	if cause := m.preparing(); cause != "" {
		change = m.change(m.dpu, false)
		change.Revision, change.State, change.Message = "preparing", maintenancev1.ChangePreparing, cause
	}
	if err := m.withdraw(ctx, m.dpu.Spec.DPUNodeName); err != nil {
		return err
	}
	return kube.ApplyChange(ctx, m.Client, m.dpu.Spec.DPUNodeName, change)
}

// withdraw takes the device's change off every host but one.
func (m *member) withdraw(ctx context.Context, except string) error {
	for _, host := range kube.Requests(ctx, m.Cache, &maintenancev1.HostMaintenanceList{}, client.MatchingFields{indexByChange: m.changeName}) {
		if host.Name == except {
			continue
		}
		if err := kube.WithdrawChange(ctx, m.Client, host.Name, m.changeName); err != nil {
			return err
		}
	}
	return nil
}
