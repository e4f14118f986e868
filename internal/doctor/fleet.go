package doctor

import (
	"context"
	"fmt"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/why"
)

func configuration(w *why.World) Check {
	switch {
	case len(w.Configs) > 0:
	case len(w.Sets)+len(w.DPUs)+len(w.Discoveries)+len(w.Deployments) > 0:
		return verdict(Failed, "Create one in the manager's namespace.", "there is no DPFOperatorConfig, so no DPU is provisioned")
	default:
		return skip("no DPUs are managed")
	}
	var lines []string
	for _, blocker := range w.Snapshot.Blockers {
		if blocker.Kind == fleet.KindConfig || blocker.Kind == fleet.KindDPUCluster {
			lines = append(lines, blocker.String())
		}
	}
	if len(lines) > 0 {
		return verdict(Warning, "`pitcrew why KIND/NAME` says what to do.", "%s", kube.Some(lines))
	}
	return ok("the DPFOperatorConfig and every DPUCluster are Ready")
}

func bmcs(w *why.World) Check {
	var lines []string
	for _, device := range w.Devices {
		if ready := meta.FindStatusCondition(device.Status.Conditions, provisioningv1.DPUDeviceCondReady); ready == nil {
			lines = append(lines, device.Name+" (not looked at yet)")
		} else if ready.Status != metav1.ConditionTrue {
			lines = append(lines, device.Name+" ("+ready.Reason+")")
		}
	}
	switch {
	case len(w.Devices) == 0:
		return skip("there are no DPUDevices")
	case len(lines) > 0:
		return verdict(Warning, "`pitcrew why dpudevice/NAME` says what to do.", "%d of %d DPUDevices are not Ready: %s", len(lines), len(w.Devices), kube.Some(lines))
	}
	return ok("all %d DPUDevices are Ready", len(w.Devices))
}

func links(w *why.World) Check {
	switch {
	case len(w.DPUNodes) == 0:
		return skip("there are no DPUNodes")
	case len(w.Snapshot.Unlinked) > 0:
		return verdict(Warning, "Such a host is not drained, and shares no stop. If it is a Node of this cluster, name the DPUNode after it.",
			"DPUNodes without a Node of their name: %s", kube.Some(w.Snapshot.Unlinked))
	}
	return ok("every DPUNode has its Node")
}

// leftovers finds what someone leaves behind by removing a HostMaintenance's finalizer.
func leftovers(w *why.World) Check {
	var names []string
	for name, node := range w.NodeStates {
		if _, marked := node.Annotations[maintenancev1.UndoAnnotation]; marked && w.Maintenance(name) == nil {
			names = append(names, name)
		}
	}
	if len(names) > 0 {
		return verdict(Warning, "Undo what the annotation "+maintenancev1.UndoAnnotation+" lists, and remove it.", "Nodes are marked for a stop that no longer exists: %s", kube.Some(names))
	}
	return ok("no Node is marked for a stop that no longer exists")
}

func (e *examination) disruptionBudgets(ctx context.Context) (Check, error) {
	var budgets policyv1.PodDisruptionBudgetList
	if err := e.client.List(ctx, &budgets); err != nil {
		return Check{}, err
	}
	var names []string
	for i := range budgets.Items {
		// One that is only used up for the moment is doing its job.
		if b := &budgets.Items[i]; b.Status.ExpectedPods > 0 && b.Status.DesiredHealthy >= b.Status.ExpectedPods {
			names = append(names, b.Namespace+"/"+b.Name)
		}
	}
	if len(names) > 0 {
		return verdict(Warning, "A drain of their pods' hosts will stall. Add a replica, or relax the budget.", "these allow no eviction even with every pod healthy: %s", kube.Some(names)), nil
	}
	return ok("none forbids every eviction"), nil
}

func rollout(w *why.World) Check {
	var lines []string
	subject := ""
	note := func(ref why.Ref, argument string) {
		// A manager that is down has a check of its own.
		for _, cause := range w.Explain(ref).Causes {
			if cause.Blocked && cause.Kind != why.KindManager {
				if lines = append(lines, fmt.Sprintf("%s: %s", cause.Ref, cause.Message)); subject == "" {
					subject = argument
				}
				return
			}
		}
	}
	for _, host := range w.Snapshot.Hosts {
		note(why.Host(host.Name), host.Name)
	}
	for _, b := range w.Snapshot.Blockers {
		if b.Host == "" {
			note(why.Ref{Kind: b.Kind, Namespace: b.Namespace, Name: b.Name}, strings.ToLower(b.Kind)+"/"+b.Name)
		}
	}
	switch {
	case len(lines) > 0:
		return verdict(Warning, "Begin with `pitcrew why "+subject+"`.", "%s", kube.Some(lines))
	case w.Snapshot.Paused:
		return verdict(Warning, "No host will stop until it is resumed.", "paused by MaintenancePolicy %s", strings.Join(w.Snapshot.PausedBy, ", "))
	case w.Snapshot.Converged:
		return ok("all that is applied has converged")
	}
	return ok("under way, and nothing needs a person")
}
