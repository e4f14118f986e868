package maintenance

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// This file has the agent on a trusted host reboot it. The request names the boot
// to end, so it can be repeated without harm, and only a new boot ID confirms it.

// rebootsByAgent reports whether the DPUNode leaves reboots to its host agent. gNOI is that method's older name.
func (m machine) rebootsByAgent() bool {
	if m.dpuNode == nil {
		return false
	}
	method := m.dpuNode.Spec.NodeRebootMethod
	return method == nil || method.HostAgent != nil || method.GNOI != nil
}

// agentCannotReboot is cannotReboot for such a DPUNode.
func (m machine) agentCannotReboot() string {
	name := m.dpuNode.Name
	switch command := m.powerCommand(); {
	case m.dpuNode.Status.DPUInstallInterface != provisioningv1.InstallViaHostAgent:
		return "a reboot needs spec.nodeRebootMethod of DPUNode " + name + " to be external or script, since only host-trusted mode has host agents"
	case m.dpuNode.Status.HostAgent == nil:
		return "a reboot needs the host agent of DPUNode " + name + ", which has not reported"
	case m.node == nil || m.node.Status.NodeInfo.BootID == "":
		return "a reboot by the host agent needs a Node named " + name + " that shows its boot ID"
	case command != "cycle" && command != "reset":
		return fmt.Sprintf("annotation %s must be cycle or reset, not %.20q", provisioningv1.PowerCycleCommandAnnotation, command)
	}
	return ""
}

// powerCommand prefers the DPUNode's annotation to the Node's.
func (m machine) powerCommand() string {
	var onNode string
	if m.node != nil {
		onNode = m.node.Annotations[provisioningv1.PowerCycleCommandAnnotation]
	}
	return cmp.Or(m.dpuNode.Annotations[provisioningv1.PowerCycleCommandAnnotation], onNode, "cycle")
}

// rebootMeansChanged reports whether an update to a DPUNode could change what cannotReboot says.
func rebootMeansChanged(old, updated *provisioningv1.DPUNode) bool {
	trusted := func(node *provisioningv1.DPUNode) bool {
		return node.Status.DPUInstallInterface == provisioningv1.InstallViaHostAgent && node.Status.HostAgent != nil
	}
	return old.Generation != updated.Generation || trusted(old) != trusted(updated) ||
		old.Annotations[provisioningv1.PowerCycleCommandAnnotation] != updated.Annotations[provisioningv1.PowerCycleCommandAnnotation]
}

// dpuNodeMatters leaves out those changes to a DPUNode that no stop depends on.
func dpuNodeMatters(old, updated *provisioningv1.DPUNode) bool {
	was, is := old.Status.HostAgent, updated.Status.HostAgent
	return rebootMeansChanged(old, updated) || !maps.Equal(old.Annotations, updated.Annotations) ||
		(was != nil && is != nil && !equality.Semantic.DeepEqual(was.Reboot, is.Reboot))
}

// agentRequest returns the request for the recorded reboot.
func (v *visit) agentRequest() *provisioningv1.HostRebootRequest {
	reboot := v.host.Status.Stop.Reboot
	request := &provisioningv1.HostRebootRequest{
		ID:     fmt.Sprintf("%s/%s/retry-%d", v.rebootID(), reboot.BootID, v.host.Spec.Retry),
		BootID: reboot.BootID, Method: provisioningv1.RebootMethodType(reboot.Method),
	}
	if reboot.Method == maintenancev1.RebootPowerCycle {
		request.PowerCommand = v.powerCommand()
	}
	return request
}

// agentAnswer returns the agent's answer to any request for the recorded reboot, or nil.
func (v *visit) agentAnswer() *provisioningv1.HostRebootReport {
	report := v.dpuNode.Status.HostAgent
	if report == nil || report.Reboot == nil || !strings.HasPrefix(report.Reboot.ID, v.rebootID()+"/"+v.host.Status.Stop.Reboot.BootID+"/") {
		return nil
	}
	return report.Reboot
}

func (v *visit) waitForAgent() {
	reboot := v.host.Status.Stop.Reboot
	if answer := v.agentAnswer(); answer != nil && answer.Failure != "" && answer.ID == v.agentRequest().ID {
		v.wait(maintenancev1.PhaseFailed, maintenancev1.WaitHostAgentFailed,
			fmt.Sprintf("the host agent could not do the %s: %s; retry, or do it by hand", reboot.Method, answer.Failure), 0)
		return
	}
	v.wait(maintenancev1.PhaseRebooting, maintenancev1.WaitHostAgent, fmt.Sprintf("pod %s/%s does a %s, and the Node has no new boot ID yet",
		v.dpuNode.Namespace, provisioningv1.HostAgentPodName(v.dpuNode.Name), reboot.Method), v.rules.RebootDeadline)
}

// driveAgentReboot is driveReboot for a reboot by the host's agent.
func (v *visit) driveAgentReboot(ctx context.Context) (bool, error) {
	reboot := v.host.Status.Stop.Reboot
	if v.rebooted() && !reboot.Requested && v.agentAnswer() == nil {
		// The agent answers before it acts, but the caches of Nodes and DPUNodes keep no common order.
		if err := v.Direct.Get(ctx, client.ObjectKeyFromObject(v.dpuNode), v.dpuNode); err != nil {
			return false, err
		}
	}
	reboot.Requested = reboot.Requested || v.agentAnswer() != nil
	switch {
	case v.rebooted() && (reboot.Requested || reboot.Method == maintenancev1.RebootSystem):
		return true, v.showReboot(ctx, false)
	case v.rebooted() || (reboot.BootID == "" && v.ownNode() != nil && v.node.Status.NodeInfo.BootID != ""):
		// The agent did not begin this boot, so it may have been a warm one. The one that is owed must end it.
		v.noteBoot()
		return false, nil
	case v.replaced():
		// Nothing can confirm the reboot any more. If it never began, the changes still need it.
		begun := reboot.Requested
		if err := v.release(ctx); err != nil || begun {
			return false, err
		}
		v.host.Status.Reboots--
		return false, nil
	case v.agentCannotReboot() != "":
		v.waitForReboot()
		return false, nil
	}

	request := v.agentRequest()
	if !equality.Semantic.DeepEqual(request, v.dpuNode.Status.RebootRequest) {
		// Time may have passed since the reboot was recorded, and pods may be back.
		if cleared, err := v.clear(ctx); err != nil || !cleared {
			return false, err
		}
		// The DPUNode's method may have been another until now, and what was asked of that must not strike later.
		if reboot.Requested || v.dpuNode.Annotations[maintenancev1.StepAnnotation] == v.rebootID() {
			if err := v.callOffReboot(ctx); err != nil {
				return false, err
			}
		}
	}
	v.waitForAgent()
	return false, v.requestReboot(ctx, true, request)
}
