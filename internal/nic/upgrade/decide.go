// Package upgrade decides what one node's driver needs next: its labels, its
// change on the host, and when its pod is replaced. It makes no request.
package upgrade

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
)

// Observation is one node at one moment. Decide does not modify it.
type Observation struct {
	Rollout *Rollout
	Node    *corev1.Node
	// Pods are the node's driver pods.
	Pods []*corev1.Pod
	// Host may be nil.
	Host *maintenancev1.HostMaintenance
	// Empty says whether the node has no pod that a stop would clear. It is nil until a Decision asks.
	Empty *bool
}

// Decision is what to do, in the order of its fields.
type Decision struct {
	// AskEmpty wants Observation.Empty, and another decision.
	AskEmpty bool
	// Node has the labels and annotations that the node should have.
	Node *corev1.Node
	// Change is what the host should have. Nil withdraws it.
	Change *maintenancev1.Change
	// Delete is a driver pod to delete, or nil.
	Delete *corev1.Pod
}

type decider struct {
	in Observation
	Decision
	host *maintenancev1.HostMaintenance
	// pod is the node's driver pod, or nil.
	pod    *corev1.Pod
	target Target
}

// Decide returns the next step for a node.
func Decide(in Observation) Decision {
	d := &decider{in: in, host: in.Host, Decision: Decision{Node: in.Node.DeepCopy()}}
	if d.host == nil {
		d.host = &maintenancev1.HostMaintenance{}
	}
	d.Change = d.host.Change(nicv1.DriverChange).DeepCopy()
	if !stack.SafeLoad(in.Rollout.Driver) {
		d.letLoad() // A pod from before safeLoad was turned off would wait for ever.
	}

	pool := d.place()
	d.pod = PodOf(in.Pods, pool)
	d.noteRequest()
	var known bool
	d.target, known = in.Rollout.Targets[pool]
	switch answer := d.host.Status.ChangeStatus(nicv1.DriverChange); {
	case d.inStop() && d.host.Status.Stop.NodeUID != in.Node.UID:
		d.Change = nil // The stop is for an earlier machine of this name.
	case pool == "":
		// A host that was cleared stays so until its driver has been unloaded.
		if !d.inStop() || !answer.Started || len(in.Pods) == 0 {
			d.Change = nil
		} else if d.Change != nil {
			d.Change.ConfirmedReboots = nil // Without a policy nothing reads the driver back.
		}
	case d.inStop() && answer.Started && (d.Change != nil || in.Rollout.Driver.AutoUpgrade()):
		if known {
			d.carryOn(answer)
		}
	case !in.Rollout.Driver.AutoUpgrade():
		d.Change = nil
		if known && d.stillborn() && Trouble(d.pod) != "" {
			d.deletePod()
		}
	case known:
		d.begin()
	}
	d.showWait(pool)
	if known || pool == "" {
		d.showState(pool)
	}
	return d.Decision
}

func (d *decider) inStop() bool {
	return d.host.Status.Stop != nil && d.host.InStop(nicv1.DriverChange)
}

func (d *decider) outdated() bool { return d.pod != nil && Outdated(d.Node, d.pod, d.target.Revision) }

func (d *decider) waitsToLoad() bool {
	return d.pod != nil && d.Node.Annotations[nicv1.SafeLoadAnnotation] != ""
}

func (d *decider) letLoad() { delete(d.Node.Annotations, nicv1.SafeLoadAnnotation) }

func (d *decider) replacePod() {
	metav1.SetMetaDataAnnotation(&d.Node.ObjectMeta, nicv1.ReplaceAnnotation, string(d.pod.UID))
}

func (d *decider) deletePod() {
	if d.target.Observed && d.target.Preparing == "" {
		d.Delete = d.pod
	}
}

// noteRequest ties a user's request to the pod that it is about, so that it is met once.
func (d *decider) noteRequest() {
	if d.pod == nil || d.Node.Annotations[nicv1.ReplaceAnnotation] != string(d.pod.UID) {
		delete(d.Node.Annotations, nicv1.ReplaceAnnotation)
	}
	if d.pod != nil && d.in.Rollout.Driver.AutoUpgrade() && d.Node.Annotations[nicv1.RequestedAnnotation] == "true" {
		delete(d.Node.Annotations, nicv1.RequestedAnnotation)
		d.replacePod()
	}
}

// revision includes the host's retries, which is how a failed change knows of a new one.
func (d *decider) revision() string {
	if d.host.Spec.Retry == 0 {
		return d.target.Revision
	}
	return fmt.Sprintf("%s-retry-%d", d.target.Revision, d.host.Spec.Retry)
}

// report sets the change. Its effects stay as they were once the policy no longer says.
func (d *decider) report(state maintenancev1.ChangeState, message string) {
	if d.Change == nil {
		requestor := maintenancev1.Requestor{Kind: nicv1.PolicyKind, Name: nicv1.PolicyName}
		d.Change = &maintenancev1.Change{Name: nicv1.DriverChange, Requestor: requestor, Stage: maintenancev1.StageNIC}
	}
	d.Change.Revision, d.Change.State, d.Change.Message, d.Change.ConfirmedReboots = d.revision(), state, message, nil
	if rollout := d.in.Rollout; rollout.Driver.AutoUpgrade() && (!d.target.Blocked || !d.Change.Effects.Cordon) {
		d.Change.Effects, d.Change.Limits = rollout.effects(d.Node), rollout.limits(state == maintenancev1.ChangePending && cordonedByOthers(d.Node))
	}
}

func (d *decider) is(state maintenancev1.ChangeState) bool {
	return d.Change != nil && d.Change.State == state
}

// stillborn reports whether the pod has loaded nothing, and the DaemonSet would make a different
// one. That need not be a new revision: it may only have the pull secret that this one lacks.
func (d *decider) stillborn() bool {
	return d.pod != nil && neverRan(d.pod) && (d.outdated() || d.pod.Annotations[nicv1.TemplateAnnotation] != d.target.Template)
}

// begin handles a node whose driver has not had a turn.
func (d *decider) begin() {
	skipped, held := d.Node.Labels[nicv1.SkipLabel] == "true", d.target.Blocked || d.target.Preparing != ""
	switch {
	case d.pod == nil:
	case held && !skipped && d.inStop() && d.is(maintenancev1.ChangePending):
		return // Leaving the stop would let the node fill up, to be drained again.
	case d.target.Preparing != "" && !skipped:
		d.report(maintenancev1.ChangePreparing, d.target.Preparing)
		return
	case !held && !skipped && d.stillborn():
		d.deletePod()
	case !held && !skipped && d.outdated():
		d.register()
		return
	case !d.waitsToLoad():
	case !skipped && (d.is(maintenancev1.ChangePending) || (d.in.Empty != nil && !*d.in.Empty)):
		d.register()
		return
	case d.in.Empty == nil:
		d.AskEmpty = true
	case *d.in.Empty:
		d.letLoad()
	}
	// A confirmed change costs nothing, and taking it back would cost three requests.
	if !d.is(maintenancev1.ChangeConfirmed) {
		d.Change = nil
	}
}

func (d *decider) register() {
	// It would take a place that it could not give back. A node that is down for other changes will return.
	if !kube.NodeReady(d.Node) && (d.host.Status.Stop == nil || d.inStop() || d.is(maintenancev1.ChangeFailed)) {
		d.report(maintenancev1.ChangeFailed, "the Node is not Ready, and gets its driver once it is")
		return
	}
	d.report(maintenancev1.ChangePending, "")
}

// carryOn handles a node that has been cleared for its driver. Nothing but a loaded driver ends that.
func (d *decider) carryOn(answer *maintenancev1.ChangeStatus) {
	made, failed := d.is(maintenancev1.ChangeStaged) || d.is(maintenancev1.ChangeConfirmed), d.is(maintenancev1.ChangeFailed)
	retried := d.Change != nil && !made && d.Change.Revision != d.revision()
	if d.pod != nil && (retried || d.stillborn()) && Trouble(d.pod) != "" {
		d.replacePod()
	}
	turn := d.host.HasTurn(nicv1.DriverChange, d.revision())
	if !d.outdated() && d.waitsToLoad() && (turn || made || (failed && d.Node.Spec.Unschedulable)) {
		d.letLoad()
	}
	switch {
	case d.outdated():
		d.report(maintenancev1.ChangePending, "")
		if turn {
			d.deletePod()
		}
	case d.pod != nil && givenUp(d.pod):
		d.report(maintenancev1.ChangeFailed, fmt.Sprintf("pod %s has restarted more than %d times without loading the driver", d.pod.Name, maxRestarts))
	case made:
		if reboot := d.host.Status.Stop.Reboot; reboot != nil && (!reboot.Finished || d.host.Reopened(d.Change)) {
			d.Change.State = maintenancev1.ChangeStaged // Even if it was confirmed before this reboot.
		} else if answer.Step == maintenancev1.StepVerify && d.verified() {
			d.Change.State, d.Change.ConfirmedReboots = maintenancev1.ChangeConfirmed, new(d.host.Status.Reboots)
		}
	case turn && d.alone() && d.verified():
		d.report(maintenancev1.ChangeConfirmed, "")
		d.Change.ConfirmedReboots = new(d.host.Status.Reboots)
	case turn && Loaded(d.pod):
		d.report(maintenancev1.ChangeStaged, "")
	case d.pod != nil:
		d.report(maintenancev1.ChangePending, Trouble(d.pod))
	default:
		d.report(maintenancev1.ChangePending, "")
	}
}

// alone reports whether nothing else is to happen to the host that the driver would have to outlast.
func (d *decider) alone() bool {
	return len(d.host.Status.Changes) == 1 && !slices.ContainsFunc(d.host.Spec.Changes, func(c maintenancev1.Change) bool {
		return c.Name != nicv1.DriverChange && c.State != maintenancev1.ChangeConfirmed
	})
}

// verified reports whether the driver is loaded in the boot that the host is released in.
// After a reboot, a pod's status speaks of the old boot until the kubelet has caught up.
func (d *decider) verified() bool {
	if !Loaded(d.pod) || !kube.NodeReady(d.Node) {
		return false
	}
	reboot, running := d.host.Status.Stop.Reboot, driverStatus(d.pod).State.Running
	return reboot == nil || reboot.Recorded == nil || (running != nil && !running.StartedAt.Before(reboot.Recorded))
}
