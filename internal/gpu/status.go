package gpu

import (
	"context"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/operand"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func (p *pass) conditions(status *gpuv1.DeviceConfigStatus) kube.Conditions {
	return kube.Conditions{List: &status.Conditions, Generation: p.config.Generation, Now: p.now}
}

// report writes the status, which is derived afresh from what has been observed.
func (p *pass) report(ctx context.Context, plans []nodePlan) error {
	old := &p.config.Status
	status := gpuv1.DeviceConfigStatus{ObservedGeneration: old.ObservedGeneration, Conditions: slices.Clone(old.Conditions)}
	for i := range plans {
		if p.released(&plans[i]) {
			continue
		}
		if status.NodeModuleStatus == nil {
			status.NodeModuleStatus = make(map[string]gpuv1.ModuleStatus, len(plans))
		}
		status.NodeModuleStatus[plans[i].node.Name] = plans[i].Status
	}
	if err := p.count(ctx, &status); err != nil {
		return err
	}
	p.conclude(&status, plans)

	if slices.Equal(old.Conditions, status.Conditions) && maps.Equal(old.NodeModuleStatus, status.NodeModuleStatus) && counts(old) == counts(&status) {
		return nil
	}
	// The status has an entry for every Node.
	interval, mayWait := kube.PerFleet(len(plans)), onlyProgress(old, &status, plans)
	if delay := p.written.Early(p.key, p.now, interval); delay > 0 && mayWait {
		p.comeBackIn(delay)
		return nil
	}
	p.written.Mark(p.key, p.now)
	p.config.Status = status
	err := p.Client.Status().Update(kube.For(ctx, p.firstStopped(plans)), p.config)
	if err == nil || !mayWait || apierrors.IsConflict(err) {
		return err
	}
	log.FromContext(ctx).Error(err, "Cannot report progress") // That is no reason to keep a host down.
	p.comeBackIn(interval)
	return nil
}

// firstStopped returns a host that is down and waits for this pass, or nil.
func (p *pass) firstStopped(plans []nodePlan) *maintenancev1.HostMaintenance {
	for i := range plans {
		if host := p.maintenances[plans[i].node.Name]; plans[i].Change != nil && host != nil && host.InStop(plans[i].Change.Name) {
			return host
		}
	}
	return nil
}

func counts(s *gpuv1.DeviceConfigStatus) [4]gpuv1.DeploymentStatus {
	return [...]gpuv1.DeploymentStatus{s.Driver, s.DevicePlugin, s.MetricsExporter, s.ConfigManager}
}

// onlyProgress reports whether a change of status is one that nobody acts on, and that can be worked out again.
func onlyProgress(old, updated *gpuv1.DeviceConfigStatus, plans []nodePlan) bool {
	for i := range plans {
		// The stop says when an upgrade began, and may end as soon as the change does.
		plan := &plans[i]
		ending := plan.Change == nil || plan.Change.State == maintenancev1.ChangeConfirmed
		if ending && plan.Status.UpgradeStartTime != old.NodeModuleStatus[plan.node.Name].UpgradeStartTime {
			return false
		}
	}
	return slices.EqualFunc(old.Conditions, updated.Conditions, func(a, b metav1.Condition) bool {
		return a.Status == b.Status && a.Reason == b.Reason && a.ObservedGeneration == b.ObservedGeneration
	}) && maps.EqualFunc(old.NodeModuleStatus, updated.NodeModuleStatus, func(_, _ gpuv1.ModuleStatus) bool { return true })
}

// count fills in the figures of the components that exist, whether or not the spec is refused.
func (p *pass) count(ctx context.Context, status *gpuv1.DeviceConfigStatus) error {
	if p.module != nil && metav1.IsControlledBy(p.module, p.config) {
		status.Driver = gpuv1.DeploymentStatus(p.module.Status.ModuleLoader)
	}
	spec := &p.config.Spec
	for _, c := range []struct {
		component string
		selector  map[string]string
		into      *gpuv1.DeploymentStatus
	}{
		{operand.DevicePlugin, nil, &status.DevicePlugin},
		{operand.MetricsExporter, spec.MetricsExporter.Selector, &status.MetricsExporter},
		{operand.ConfigManager, spec.ConfigManager.Selector, &status.ConfigManager},
	} {
		set, err := kube.Find[appsv1.DaemonSet](ctx, p.applier, p.key.Namespace, operand.Name(p.config, c.component))
		if err != nil {
			return err
		}
		if set == nil {
			continue
		}
		matching := len(p.selected)
		if len(c.selector) > 0 {
			matching = len(p.matching(c.selector))
		}
		*c.into = gpuv1.DeploymentStatus{
			NodesMatchingSelectorNumber: int32(matching), //nolint:gosec // It counts Nodes.
			DesiredNumber:               set.Status.DesiredNumberScheduled, AvailableNumber: set.Status.NumberAvailable,
		}
	}
	return nil
}

func (p *pass) conclude(status *gpuv1.DeviceConfigStatus, plans []nodePlan) {
	conditions := p.conditions(status)
	fail := func(reason, message string) {
		conditions.Set(gpuv1.ConditionError, true, reason, message)
		conditions.False(gpuv1.ConditionReady, gpuv1.ReasonOperatorReady, message)
		conditions.False(gpuv1.ConditionRolledOut, reason, message)
	}
	switch {
	case p.deleting():
		message := "waiting for " + kube.Some(p.leftovers(plans))
		conditions.False(gpuv1.ConditionReady, gpuv1.ReasonDeleting, message)
		conditions.False(gpuv1.ConditionRolledOut, gpuv1.ReasonDeleting, message)
		return
	case p.refusal != "":
		fail(gpuv1.ReasonValidationError, "Validation failed: "+p.refusal)
		return
	case p.applied.err != nil:
		fail(gpuv1.ReasonApplyError, p.applied.err.Error())
		return
	}
	status.ObservedGeneration = p.config.Generation
	conditions.Set(gpuv1.ConditionReady, true, gpuv1.ReasonOperatorReady, "")
	meta.RemoveStatusCondition(&status.Conditions, gpuv1.ConditionError)

	var failed, waiting []string
	for i := range plans {
		switch plan := &plans[i]; {
		case plan.Status.Status.Failed():
			failed = append(failed, fmt.Sprintf("%s: %s: %s", plan.node.Name, plan.Status.Status, plan.Waiting))
		case plan.Waiting != "":
			waiting = append(waiting, plan.node.Name+": "+plan.Waiting)
		}
	}
	if len(waiting) == 0 {
		waiting = append(p.leftovers(plans), p.unavailableComponents(plans)...)
	}
	switch {
	case len(failed) > 0:
		conditions.False(gpuv1.ConditionRolledOut, gpuv1.ReasonUpgradeFailed, kube.Some(failed))
	case len(waiting) > 0:
		conditions.False(gpuv1.ConditionRolledOut, gpuv1.ReasonInProgress, kube.Some(waiting))
	default:
		conditions.True(gpuv1.ConditionRolledOut)
	}
}

// leftovers names what should be gone and is not yet.
func (p *pass) leftovers(plans []nodePlan) []string {
	var left []string
	for _, object := range p.applied.leaving {
		left = append(left, object+" to be deleted")
	}
	for i := range plans {
		if plan := &plans[i]; plan.leaving && !p.released(plan) {
			left = append(left, "Node "+plan.node.Name+" to be released")
		}
	}
	return left
}

// unavailableComponents names the DaemonSets that are not rolled out.
func (p *pass) unavailableComponents(plans []nodePlan) []string {
	nodes := make([]*corev1.Node, len(plans))
	for i := range plans {
		nodes[i] = plans[i].node
	}
	var lines []string
	for _, set := range p.applied.daemonSets {
		// A DaemonSet's own count lags behind the Nodes' labels, and would be met too early.
		desired, done := max(set.Status.DesiredNumberScheduled, operand.Expected(set, nodes)), set.Status.NumberAvailable
		if set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
			done = min(done, set.Status.UpdatedNumberScheduled)
		}
		if set.Status.ObservedGeneration < set.Generation {
			done = 0
		}
		if done < desired {
			lines = append(lines, fmt.Sprintf("DaemonSet %s has %d of %d pods current and available", set.Name, done, desired))
		}
	}
	return lines
}
