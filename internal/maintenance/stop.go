package maintenance

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// run takes a stopped host through its phases. The phase is not stored state
// but the first thing that is not yet done, so an edit or a late change simply
// leads back to an earlier one.
func (v *visit) run(ctx context.Context, verdict schedule.Verdict, decided bool) error {
	stop := v.host.Status.Stop
	if stop.NodeUID == "" && v.node != nil {
		stop.NodeUID = v.node.UID
		if verdict.Grant == nil {
			return nil // Record which Node it is before anything is done to it.
		}
	}
	stop.NodeGone = stop.NodeUID != "" && v.ownNode() == nil
	if verdict.Grant != nil {
		accept(v.host, verdict.Grant)
		if len(verdict.Grant.Admit) > 0 {
			return nil // Record the newcomers before applying their effects.
		}
	}
	if v.host.Spec.Retry != v.host.Status.ObservedRetry {
		if err := v.deleteFailedJobs(ctx); err != nil {
			return err
		}
		v.host.Status.ObservedRetry, v.host.Status.Wait = v.host.Spec.Retry, nil
	}

	idle := len(members(v.host, maintenancev1.StepTurn)) == 0
	if v.host.DeletionTimestamp != nil && v.host.Status.Phase == maintenancev1.PhaseFailed && idle {
		return v.release(ctx)
	}
	if stop.Reboot != nil && !stop.Reboot.Finished {
		if finished, err := v.driveReboot(ctx); err != nil || !finished {
			return err
		}
		stop.Reboot.Finished = true
		startVerifying(v.host)
	}
	if failed := members(v.host, maintenancev1.StepFailed); len(failed) > 0 {
		for _, m := range members(v.host, maintenancev1.StepAdmitted) {
			m.answer.Slot = ""
		}
		v.wait(maintenancev1.PhaseFailed, maintenancev1.WaitChangeFailed, describe(failed), 0)
		return nil
	}

	stage := currentStage(v.host, v.away())
	if len(stage) == 0 && owedReboot(v.host) == maintenancev1.RebootNone {
		return v.verify(ctx)
	}
	started := slices.ContainsFunc(v.host.Status.Changes, func(c maintenancev1.ChangeStatus) bool { return c.Started })
	if (v.replaced() && idle) || (stop.NodeGone && !started) {
		// Nothing says that the machine is clear of work. What is left needs a stop of its own.
		return v.release(ctx)
	}
	if cleared, err := v.clear(ctx); err != nil || !cleared {
		return err
	}
	if mayStillJoin(v.host) && !decided {
		return nil // The admitter wakes the host.
	}
	if len(stage) > 0 {
		v.change(stage)
	} else {
		v.beginReboot()
	}
	return nil
}

// ownNode returns the Node that the stop was opened for, or nil.
func (v *visit) ownNode() *corev1.Node {
	if v.node == nil || v.node.UID != v.host.Status.Stop.NodeUID {
		return nil
	}
	return v.node
}

// away reports whether the stop's Node is not Ready, or has yet to show the boot that its reboot began.
func (v *visit) away() bool {
	node, reboot := v.ownNode(), v.host.Status.Stop.Reboot
	return node != nil && (!kube.NodeReady(node) || (reboot != nil && reboot.BootID != "" && !v.rebooted()))
}

// replaced reports whether another Node has taken the name since the stop was opened.
func (v *visit) replaced() bool { return v.host.Status.Stop.NodeGone && v.node != nil }

// stepID names the stop, and is never the same for two stops.
func (v *visit) stepID() string {
	return fmt.Sprintf("%s/stop-%d", v.host.UID, v.host.Status.Stops)
}

func (v *visit) change(stage []member) {
	if giveTurns(v.host.Status.Stop, stage) {
		v.host.Status.Wait = nil // Each turn has a deadline of its own.
	}
	lacksSlot := func(m member) bool {
		return m.State == maintenancev1.ChangePending && m.Slot != nil && m.answer.Slot == ""
	}
	working := slices.DeleteFunc(slices.Clone(stage), lacksSlot)
	if len(working) == 0 {
		v.wait(maintenancev1.PhaseChanging, maintenancev1.WaitSlot, schedule.NoRoom(*stage[0].Slot), v.rules.ChangeDeadline)
		return
	}
	v.wait(maintenancev1.PhaseChanging, maintenancev1.WaitChange, "making change "+describe(working), v.rules.ChangeDeadline)
}

// verify waits for the changes, the Node, any other requestors and the health gates, then releases the host.
func (v *visit) verify(ctx context.Context) error {
	startVerifying(v.host)
	if unconfirmed := members(v.host, maintenancev1.StepVerify); len(unconfirmed) > 0 {
		v.wait(maintenancev1.PhaseVerifying, maintenancev1.WaitConfirmation, "checking change "+describe(unconfirmed), v.rules.VerifyDeadline)
		return nil
	}
	if node, reboot := v.ownNode(), v.host.Status.Stop.Reboot; node != nil && reboot != nil {
		switch {
		case !kube.NodeReady(node):
			v.wait(maintenancev1.PhaseVerifying, maintenancev1.WaitNode, "the Node has not been Ready since its reboot", v.rules.RebootDeadline)
			return nil
		case reboot.BootID != "" && !v.rebooted():
			v.wait(maintenancev1.PhaseVerifying, maintenancev1.WaitNode, "the reboot was reported done, but the Node still has its old boot ID", v.rules.RebootDeadline)
			return nil
		}
	}
	others, err := v.otherRequestors(ctx)
	if err != nil {
		return err
	}
	if len(others) > 0 {
		v.wait(maintenancev1.PhaseVerifying, maintenancev1.WaitOtherRequestors, kube.Some(others), 0)
		return nil
	}
	if passed, err := v.passGates(ctx); err != nil || !passed {
		return err
	}
	return v.release(ctx)
}

// release undoes what the stop did and frees its places.
func (v *visit) release(ctx context.Context) error {
	v.drainer.Done(v.host.Name)
	if err := v.deleteActionJobs(ctx); err != nil {
		return err
	}
	if err := v.callOffReboot(ctx); err != nil {
		return err
	}
	if err := v.restoreNode(ctx); err != nil {
		return err
	}
	if err := v.removeSignals(ctx); err != nil {
		return err
	}
	closeStop(v.host, v.now)
	if len(v.host.Status.Changes) > 0 {
		v.proceed(maintenancev1.PhaseWaiting)
	} else {
		v.proceed(maintenancev1.PhaseDone)
	}
	return nil
}
