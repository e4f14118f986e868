package maintenance

import (
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

// proceed sets a phase in which the host waits for nothing.
func (v *visit) proceed(phase maintenancev1.Phase) {
	v.host.Status.Phase, v.host.Status.Wait = phase, nil
	v.conditions().Remove(maintenancev1.ConditionStalled)
}

// wait says what the host waits for. A limit of zero sets no deadline.
//
// Past its deadline a drain is stalled and any later phase has failed. Both are
// only reports: the stop goes on if what it waits for happens after all.
func (v *visit) wait(phase maintenancev1.Phase, reason maintenancev1.WaitReason, message string, limit time.Duration) {
	status := &v.host.Status
	wait := &maintenancev1.Wait{Reason: reason, Message: kube.Truncate(message), Since: kube.Seconds(v.now)}
	if status.Wait != nil && status.Wait.Reason == reason {
		wait.Since = status.Wait.Since
	}
	hadFailed := status.Phase == maintenancev1.PhaseFailed
	status.Phase, status.Wait = phase, wait

	overdue := false
	if limit > 0 {
		deadline := kube.Seconds(wait.Since.Add(limit))
		wait.Deadline = &deadline
		overdue = !v.now.Before(deadline.Time)
		v.comeBackIn(deadline.Sub(v.now))
	}
	switch {
	case overdue:
		if phase != maintenancev1.PhaseDraining {
			status.Phase = maintenancev1.PhaseFailed
		}
		v.conditions().Set(maintenancev1.ConditionStalled, true, "DeadlineExceeded", fmt.Sprintf("still %s after %s: %s", phase, limit, message))
	case phase == maintenancev1.PhaseFailed:
		v.conditions().Set(maintenancev1.ConditionStalled, true, string(reason), message)
	default:
		v.conditions().Remove(maintenancev1.ConditionStalled)
	}
	if stop := status.Stop; stop != nil && status.Phase == maintenancev1.PhaseFailed && (!hadFailed || stop.Failure == "") {
		stop.Failure = wait.Message
	}
}

// reportError shows why a step could not be taken, so that the host does not
// sit in its phase without a reason or past its deadline. The step is tried again.
func (v *visit) reportError(err error) {
	status := &v.host.Status
	switch wait := status.Wait; {
	case err == nil || apierrors.IsConflict(err):
	case kube.Refused(err):
		v.wait(maintenancev1.PhaseFailed, maintenancev1.WaitRequestRefused, err.Error(), 0)
	case wait != nil && wait.Deadline != nil:
		v.wait(status.Phase, wait.Reason, err.Error(), wait.Deadline.Sub(wait.Since.Time))
	default:
		v.wait(status.Phase, maintenancev1.WaitAPIServer, err.Error(), v.rules.DrainDeadline)
	}
}

func (v *visit) conditions() kube.Conditions {
	return kube.Conditions{List: &v.host.Status.Conditions, Generation: v.host.Generation, Now: v.now}
}

func isStalled(host *maintenancev1.HostMaintenance) bool {
	return meta.IsStatusConditionTrue(host.Status.Conditions, maintenancev1.ConditionStalled)
}

func describe(changes []member) string {
	lines := make([]string, len(changes))
	for i, m := range changes {
		lines[i] = schedule.Describe(m.Change)
	}
	return kube.Some(lines)
}
