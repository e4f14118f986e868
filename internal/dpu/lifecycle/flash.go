package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

const (
	// maxFailures is how many attempts may fail before a person has to look.
	maxFailures = 5

	reasonTransferring   = "Transferring"
	reasonTransferFailed = "TransferFailed"
	reasonTaskLost       = "TaskLost"

	lostTask = "the BMC restarted and lost the task"
)

// prepare gives the agent its account and records the attempt.
func (v *visit) prepare(ctx context.Context) (outcome, error) {
	if v.survey == nil {
		if result, err := v.takeRshim(ctx); err != nil || result.kind != kindDone {
			return result, err
		}
	}
	connection, result, err := v.connect(ctx)
	if connection == nil {
		return result, err
	}
	// A Node of this name belongs to the OS that is about to be erased.
	if err := errors.Join(connection.Remove(ctx, v.dpu.Name), install.EnsureAccount(ctx, v.Direct, v.dpu)); err != nil {
		v.comeBackIn(retryInterval)
		return waiting("APIServerError", "%v", err), nil
	}
	if !v.hasTurn() {
		return detour(provisioningv1.DPUNodeEffect), nil
	}

	status := &v.dpu.Status
	attempt := &provisioningv1.InstallAttempt{Number: 1, BMCStartTime: v.survey.startTime, PriorTasks: taskKeys(v.survey.tasks)}
	if last := status.Progress.Install; last != nil {
		attempt.Number, attempt.Failures = last.Number+1, last.Failures
	}
	if status.AgentStatus != nil {
		attempt.PriorOS = status.AgentStatus.InitialBootID
	}
	status.Progress.Install, status.Progress.Card, status.Progress.JoinExpires, status.RedfishTaskID = attempt, nil, nil, ""
	if v.dpu.Spec.BlueFieldSoftware != "" {
		v.prepareMedia(attempt)
	} else {
		attempt.BFB, attempt.Digest = v.BFB.Name, v.BFB.Status.Digest
		status.BFBFile, status.BFBVersion = "/bfb/"+v.BFB.Status.FileName, v.BFB.Status.Versions.DOCA
		v.conditions().False(provisioningv1.DPUCondBFBTransferred, reasonTransferring, "")
	}
	v.Server.Expect(v.dpu)
	v.entitled.Forget(v.key)
	v.asked.Forget(v.key)
	return done, nil
}

// imageName names whichever of a BFB and a BlueFieldSoftware is set.
func imageName(bfb, software string) string {
	if software != "" {
		return "BlueFieldSoftware " + software
	}
	return "BFB " + bfb
}

// install has the card flashed, at most once, and is done when the new OS's agent reports in.
func (v *visit) install(ctx context.Context) (outcome, error) {
	attempt := v.dpu.Status.Progress.Install
	switch {
	case v.previous == provisioningv1.DPUPrepareBFB:
		return v.transferring(), nil // The attempt is saved before the BMC hears of it.
	case v.installed():
		if attempt.BlueFieldSoftware != "" {
			v.conditions().True(provisioningv1.DPUCondChassisReset)
		}
		v.conditions().True(v.transferCondition())
		attempt.Over = true
		v.calls.Forget(v.key)
		v.asked.Forget(v.key)
		v.Server.Forget(v.key)
		return done, nil
	case attempt.Over:
		return v.tryAgain(), nil
	case attempt.BlueFieldSoftware != "":
		return v.installFromMedia(ctx)
	}
	uri := v.Server.ImageURI(v.Settings.Registry, v.dpu)
	result := v.transfer(ctx, func(ctx context.Context, c *redfish.Client) (string, error) { return c.InstallOS(ctx, uri) })
	if result.kind == kindDone {
		result = waiting("Installing", "the image has been transferred; waiting for the DPU's agent to report in")
	}
	return result, nil
}

func (v *visit) transferring() outcome {
	attempt := v.dpu.Status.Progress.Install
	return waiting(reasonTransferring, "the BMC is fetching %s", imageName(attempt.BFB, attempt.BlueFieldSoftware))
}

// transferCondition is the condition of the attempt's current transfer, or of its last.
func (v *visit) transferCondition() string {
	switch {
	case v.dpu.Status.Progress.Install.BlueFieldSoftware == "":
		return provisioningv1.DPUCondBFBTransferred
	case !v.isTrue(provisioningv1.DPUCondIsoTransferred):
		return provisioningv1.DPUCondIsoTransferred
	}
	return provisioningv1.DPUCondConfigTransferred
}

func (v *visit) isTrue(condition string) bool {
	return meta.IsStatusConditionTrue(v.dpu.Status.Conditions, condition)
}

// mayStart reports whether the BMC may be asked for something that disturbs the card.
func (v *visit) mayStart() bool { return v.dpu.DeletionTimestamp == nil && v.hasTurn() }

// transfer has the BMC fetch an image, at most once, and is done when it has.
func (v *visit) transfer(ctx context.Context, start starter) outcome {
	status, condition := &v.dpu.Status, v.transferCondition()
	attempt := status.Progress.Install
	switch transfer := meta.FindStatusCondition(status.Conditions, condition); {
	case transfer == nil:
	case transfer.Reason == condition:
		return done
	case transfer.Reason == reasonTaskLost:
		return v.taskLost()
	}
	// The end of a BFB's transfer need not be seen, since the card goes on by itself.
	toMedia, interval := attempt.BlueFieldSoftware != "", retryInterval
	if status.RedfishTaskID != "" && v.dpu.DeletionTimestamp == nil && !toMedia {
		interval = pollInterval
	}
	if result, ok := v.tooSoon(interval); ok {
		return result
	}

	search := taskSearch{id: status.RedfishTaskID, prior: attempt.PriorTasks, bmcStart: attempt.BMCStartTime, fits: redfish.Task.MaybeFetch}
	if v.mayStart() {
		search.start = start
	}
	r, result := v.call(fmt.Sprintf("%s/%d", condition, attempt.Number), search.follow)
	if r == nil {
		return result
	}
	if r.refused {
		return v.attemptFailed(v.Server.Redact(v.dpu, r.err.Error()))
	}
	if r.err != nil && r.task == nil {
		return v.bmcError(r.err)
	}
	// The agent needs its rights once an install may be under way, as it may be after a request
	// whose reply was lost. The task's ID is saved only afterwards, so a failure here is tried again.
	if status.RedfishTaskID == "" && v.entitled.Early(v.key, v.now, time.Hour) == 0 && (r.lost || (r.task != nil && !r.task.Failed())) {
		if err := install.Grant(ctx, v.Direct, v.dpu, v.Inputs); err != nil {
			return v.polling("APIServerError", "%v", err)
		}
		v.entitled.Mark(v.key, v.now)
	}
	if r.err != nil {
		return v.bmcError(r.err)
	}
	if r.task != nil {
		status.RedfishTaskID = r.task.ID
	}
	switch {
	case r.lost && toMedia:
		return v.attemptFailed(lostTask) // The card has not been touched yet.
	case r.lost:
		return v.taskLost()
	case r.task == nil:
		// The BMC was never asked, and now must not be.
		attempt.Over = true
		return detour(provisioningv1.DPUNodeEffect)
	case r.task.Failed():
		return v.attemptFailed("the BMC's task failed: " + v.Server.Redact(v.dpu, strings.Join(r.task.Messages, "; ")))
	case r.task.Completed():
		if condition == provisioningv1.DPUCondIsoTransferred {
			attempt.PriorTasks, status.RedfishTaskID = taskKeys(r.tasks), ""
		}
		v.conditions().True(condition)
		return done
	}
	if toMedia {
		v.comeBackIn(retryInterval)
	}
	v.comeBackIn(pollInterval)
	return v.transferring()
}

func (v *visit) installed() bool {
	agent := v.dpu.Status.AgentStatus
	return agent != nil && agent.LastStartupTime != nil && agent.InitialBootID != v.dpu.Status.Progress.Install.PriorOS
}

// taskLost deals with a BMC that has restarted. The card may have its image and
// be installing it, so unless it cannot, the whole timeout passes before another attempt.
func (v *visit) taskLost() outcome {
	if v.Server.NeverDelivered(v.dpu) || v.overdue(v.Settings.InstallTimeout) {
		return v.attemptFailed(lostTask)
	}
	const message = lostTask + "; waiting to see whether the install completes before trying again"
	v.conditions().False(v.transferCondition(), reasonTaskLost, message)
	return waiting(reasonTaskLost, message)
}

func (v *visit) attemptFailed(message string) outcome {
	progress := v.dpu.Status.Progress
	progress.Install.Over, progress.Since = true, v.timestamp()
	progress.Install.Failures++
	v.conditions().False(v.transferCondition(), reasonTransferFailed, message)
	return v.tryAgain()
}

// tryAgain waits longer after each failed attempt, and gives up after a few.
func (v *visit) tryAgain() outcome {
	attempt := v.dpu.Status.Progress.Install
	var cause string
	if transfer := meta.FindStatusCondition(v.dpu.Status.Conditions, v.transferCondition()); transfer != nil {
		cause = transfer.Message
	}
	if attempt.Failures >= maxFailures {
		return failing(reasonTransferFailed, "%d attempts failed; the last because %s", attempt.Failures, cause)
	}
	if !v.overdue(time.Second << attempt.Failures) {
		return waiting(reasonTransferFailed, "attempt %d failed because %s; trying again", attempt.Number, cause).withoutTimeout()
	}
	return detour(provisioningv1.DPUConfigFWParameters)
}
