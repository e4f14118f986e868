package why

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func (w *World) host(ref Ref) *finding {
	m := w.Maintenance(ref.Name)
	if m == nil || m.Settled() {
		return w.hostWithoutAStop(ref)
	}
	status := m.Status.Wait
	if status == nil {
		return &finding{Step: Step{Ref: ref, Reason: fleet.ReasonNotSeen, Message: "the coordinator has not taken the next step yet"}, remedy: notSeen}
	}
	phase := cmp.Or(m.Status.Phase, maintenancev1.PhaseWaiting)
	f := &finding{Step: Step{Ref: ref, Reason: string(status.Reason), Message: string(phase) + ": " + status.Message, Since: status.Since.Time}}
	if status.Deadline != nil {
		f.Deadline = status.Deadline.Time
	}
	overdue := m.Status.Stop != nil && status.Deadline != nil && !w.Now.Before(f.Deadline)
	if !w.refineAdmission(f, m) {
		w.refineStop(f, m, overdue)
	}
	if !f.blocked && (overdue || phase == maintenancev1.PhaseFailed) {
		f.remedy = act("This has taken longer than it may, and the host keeps its place in every limit. It goes on if the wait ends after all. A retry starts the step over.",
			append(f.commands, retry(m.Name))...)
	}
	// A change that was refused leaves the queue, and the host's status speaks only of the others.
	if status.Reason != maintenancev1.WaitChangeRefused && status.Reason != maintenancev1.WaitChangeFailed {
		if refused := w.changes(m, inState(maintenancev1.ChangeFailed)); len(refused) > 0 {
			return &finding{Step: Step{Ref: ref, Message: "one change cannot go ahead, and others are pending"}, parts: append(refused, f)}
		}
	}
	return f
}

// hostWithoutAStop explains a host of which the coordinator has nothing to say.
func (w *World) hostWithoutAStop(ref Ref) *finding {
	f := &finding{Step: Step{Ref: ref, Message: "no stop is pending"}, next: w.onHost[ref.Name], parts: w.drivers(ref.Name)}
	if node := w.NodeStates[ref.Name]; node != nil && !kube.NodeReady(node) {
		f.next = append(slices.Clone(f.next), nodeRef(ref.Name))
	}
	if len(f.next)+len(f.parts) == 0 {
		return nil
	}
	return f
}

func (w *World) refineStop(f *finding, m *maintenancev1.HostMaintenance, overdue bool) {
	status, host := m.Status.Wait, m.Name
	at := func(steps ...maintenancev1.Step) func(*maintenancev1.Change) bool {
		return func(c *maintenancev1.Change) bool {
			answer := m.Status.ChangeStatus(c.Name)
			return answer != nil && slices.Contains(steps, answer.Step)
		}
	}
	switch status.Reason {
	case maintenancev1.WaitPreparing:
		f.parts = w.changes(m, inState(maintenancev1.ChangePreparing))
	case maintenancev1.WaitChangeRefused, maintenancev1.WaitChangeFailed:
		f.remedy, f.parts = act("Mend what the change reports, and try again.", retry(host)), w.changes(m, inState(maintenancev1.ChangeFailed))
	case maintenancev1.WaitChange:
		if f.parts = w.changes(m, at(maintenancev1.StepTurn)); len(f.parts) == 0 {
			f.parts = w.changes(m, at(maintenancev1.StepAdmitted))
		}
	case maintenancev1.WaitConfirmation:
		f.parts = w.changes(m, at(maintenancev1.StepVerify, maintenancev1.StepStaged))
	case maintenancev1.WaitEviction, maintenancev1.WaitCompletion, maintenancev1.WaitDeviceUsers:
		f.parts = pods(m, overdue)
	case maintenancev1.WaitHold:
		hold := w.beside(host, "DPUNodeMaintenance", provisioningv1.DPUNodeMaintenanceName(host, provisioningv1.NodeEffect{Action: provisioningv1.Action{Hold: new(true)}}))
		f.remedy = act("The host is held for you. Release it when it may be changed.", kubectl("annotate", hold, "--overwrite", provisioningv1.HoldAnnotation+"=false"))
	case maintenancev1.WaitExternalReboot:
		f.remedy = act("Reboot the host by the method in the message, and then say so.",
			kubectl("annotate", w.beside(host, fleet.KindDPUNode, host), provisioningv1.ExternalRebootRequiredAnnotation+"-"))
	case maintenancev1.WaitCustomActionFailed, maintenancev1.WaitRebootScriptFailed, maintenancev1.WaitRebootPodFailed:
		f.remedy = act("Read the Job's log, mend the cause, and run it again.", append(jobLogs(status.Message), retry(host))...)
	case maintenancev1.WaitCustomAction, maintenancev1.WaitRebootScript, maintenancev1.WaitRebootPod:
		f.remedy = wait("Nothing, unless the Job hangs.", jobLogs(status.Message)...)
	case maintenancev1.WaitHostAgent, maintenancev1.WaitHostAgentFailed:
		if f.commands = []string{agentLog(w.beside(host, fleet.KindDPUNode, host).Namespace, host)}; status.Reason == maintenancev1.WaitHostAgentFailed {
			f.remedy = act("Mend the cause on the host and try again, or reboot it yourself by that method.", append(f.commands, retry(host))...)
		}
	case maintenancev1.WaitHealthGate, maintenancev1.WaitHealthGateFailed:
		if f.commands = append(jobLogs(status.Message), kubectl("describe", nodeRef(host))); overdue || status.Reason == maintenancev1.WaitHealthGateFailed {
			f.remedy = act("The changed host does not pass the policy's health gate, and stays out of service. Mend it and try again, revert the change, or skip the host.",
				append(f.commands, retry(host), skip(host))...)
		}
	case maintenancev1.WaitNode:
		if overdue {
			f.remedy = act("The host has not come back, and is not rebooted again unasked. Look at its console. The stop ends once the Node is Ready in a new boot.", kubectl("describe", nodeRef(host)))
		}
	case maintenancev1.WaitOtherRequestors:
		f.remedy = wait("The host is released once these have removed themselves from spec.requestor of its DPUNodeMaintenance. If one never will, remove it.",
			"kubectl get dpunodemaintenances --all-namespaces")
		f.next, f.stuckAt = w.mentions(w.beside(host, fleet.KindDPUNode, host).Namespace, status.Message), 1
	case maintenancev1.WaitHostNotSupported:
		f.remedy = act("The host cannot be stopped as the change asks. Do as the message says, or take the change back.")
	case maintenancev1.WaitRequestRefused, maintenancev1.WaitAPIServer:
		f.remedy = act("The API server fails a request of the manager's. Look for missing RBAC, a quota or another webhook. The request is tried again by itself.", "pitcrew doctor")
	default:
		f.commands, f.next = jobLogs(status.Message), w.mentions("", status.Message)
	}
}

// beside names an object in the namespace of a host's DPUNode.
func (w *World) beside(host, kind, name string) Ref {
	ref := Ref{Kind: kind, Name: name}
	if i := slices.IndexFunc(w.DPUNodes, func(n *provisioningv1.DPUNode) bool { return n.Name == host }); i >= 0 {
		ref.Namespace = w.DPUNodes[i].Namespace
	}
	return ref
}

func jobLogs(message string) []string {
	for _, match := range mention.FindAllStringSubmatch(message, -1) {
		if match[1] == "Job" && match[2] != "" {
			return []string{kubectl("logs", Ref{Kind: "Job", Namespace: match[2], Name: match[3]})}
		}
	}
	return nil
}

func inState(state maintenancev1.ChangeState) func(*maintenancev1.Change) bool {
	return func(c *maintenancev1.Change) bool { return c.State == state }
}

func (w *World) changes(m *maintenancev1.HostMaintenance, wanted func(*maintenancev1.Change) bool) []*finding {
	var findings []*finding
	for i := range m.Spec.Changes {
		if change := &m.Spec.Changes[i]; wanted(change) {
			findings = append(findings, w.change(m, change))
		}
	}
	return findings
}

// change explains a change whose requestor the host waits for.
func (w *World) change(m *maintenancev1.HostMaintenance, change *maintenancev1.Change) *finding {
	requestor := requestorOf(change)
	f := &finding{Step: Step{
		Ref: Ref{Kind: KindChange, Name: change.Name, Host: m.Name}, Reason: string(change.State), Since: m.Status.Wait.Since.Time,
		Message: cmp.Or(change.Message, requestor.String()+" is at work on it"),
	}}
	f.next = w.mentions(requestor.Namespace, change.Message)
	switch {
	case change.State != maintenancev1.ChangeFailed:
		f.remedy = wait("Nothing, unless it lasts: "+requestor.String()+" reports the next step.", kubectl("describe", requestor))
	case m.InStop(change.Name):
		f.remedy = act("The host stays stopped. Mend the cause and try again, or revert the change in "+requestor.String()+".", retry(m.Name))
	default:
		f.remedy = act("The change was refused before it took the host down. Mend the cause, or edit "+requestor.String()+".", kubectl("edit", requestor))
	}
	switch {
	case change.DPU != nil:
		w.refineDPUChange(f, m, change)
	case requestor.Kind == fleet.KindNICPolicy || requestor.Kind == fleet.KindDeviceConfig:
		w.refineDriverChange(f, m, change)
	default:
		w.refineDataplaneChange(f, m, change)
	}
	return f
}

func nodeRef(name string) Ref { return Ref{Kind: kindNode, Name: name} }

// node explains a Node that is out of service, unless that is the doing of its stop.
func (w *World) node(ref Ref) *finding {
	node := w.NodeStates[ref.Name]
	if m := w.Maintenance(ref.Name); node == nil || (m != nil && m.Status.Stop != nil) {
		return nil
	}
	f := &finding{Step: Step{Ref: ref}}
	switch {
	case !kube.NodeReady(node):
		f.Reason, f.Message, f.Since = "NotReady", "the Node is not Ready: its kubelet has never reported", node.CreationTimestamp.Time
		if i := slices.IndexFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == corev1.NodeReady }); i >= 0 {
			ready := node.Status.Conditions[i]
			f.Message, f.Since = strings.TrimSuffix("the Node is not Ready: "+cmp.Or(ready.Message, ready.Reason), ": "), ready.LastTransitionTime.Time
		}
		f.remedy = act("No stop of pitcrew's took this host down. Bring it back, or delete its Node if it is gone for good. What is pending on it follows by itself.", kubectl("describe", ref))
	case node.Spec.Unschedulable:
		f.Reason, f.Message = "Cordoned", "the Node was cordoned by a person or another tool"
		f.remedy = act("Uncordon the Node once that work is done.", command("kubectl", "uncordon", ref.Name))
	default:
		return nil
	}
	return f
}
