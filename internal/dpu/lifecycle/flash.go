package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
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
)

// takeRshim hands the install channel to the BMC, and notes the tasks that it already has.
func (v *visit) takeRshim(ctx context.Context) (outcome, error) {
	if result, err := v.checkInterface(ctx); err != nil || result.kind != kindDone {
		return result, err
	}
	if result, ok := v.tooSoon(retryInterval); ok {
		return result, nil
	}
	r, result := v.call("survey", func(ctx context.Context, c *redfish.Client, r *reply) (err error) {
		if err = c.RouteRshimToBMC(ctx); err != nil {
			return err
		}
		if r.startTime, err = c.LastReset(ctx); err != nil {
			return err
		}
		r.tasks, err = c.Tasks(ctx)
		return err
	})
	switch {
	case r == nil:
		return result, nil
	case r.err != nil:
		return v.bmcError(r.err), nil
	case slices.ContainsFunc(r.tasks, redfish.Task.Running):
		v.comeBackIn(retryInterval)
		return waiting("BMCBusy", "the BMC is running another task"), nil
	}
	v.survey = r
	return done, nil
}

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
	attempt := &provisioningv1.InstallAttempt{Number: 1, BFB: v.BFB.Name, Digest: v.BFB.Status.Digest, BMCStartTime: v.survey.startTime}
	if last := status.Progress.Install; last != nil {
		attempt.Number, attempt.Failures = last.Number+1, last.Failures
	}
	if status.AgentStatus != nil {
		attempt.PriorOS = status.AgentStatus.InitialBootID
	}
	for _, task := range v.survey.tasks {
		attempt.PriorTasks = append(attempt.PriorTasks, taskKey(task))
	}
	status.Progress.Install, status.Progress.JoinExpires, status.RedfishTaskID = attempt, nil, ""
	status.BFBFile, status.BFBVersion = "/bfb/"+v.BFB.Status.FileName, v.BFB.Status.Versions.DOCA
	v.conditions().False(provisioningv1.DPUCondBFBTransferred, reasonTransferring, "")
	v.Server.Expect(v.dpu)
	v.entitled.Forget(v.key)
	v.asked.Forget(v.key)
	return done, nil
}

func taskKey(task redfish.Task) string { return task.ID + "@" + task.StartTime }

// install has the card flashed, at most once, and is done when the new OS's agent reports in.
func (v *visit) install(ctx context.Context) (outcome, error) {
	attempt := v.dpu.Status.Progress.Install
	transferring := waiting(reasonTransferring, "the BMC is fetching BFB %s", attempt.BFB)
	switch {
	case v.previous == provisioningv1.DPUPrepareBFB:
		return transferring, nil // The attempt is saved before the BMC hears of it.
	case v.installed():
		v.conditions().True(provisioningv1.DPUCondBFBTransferred)
		attempt.Over = true
		v.calls.Forget(v.key)
		v.asked.Forget(v.key)
		v.Server.Forget(v.key)
		return done, nil
	case attempt.Over:
		return v.tryAgain(), nil
	}

	booting := waiting("Installing", "the image has been transferred; waiting for the DPU's agent to report in")
	switch transfer := meta.FindStatusCondition(v.dpu.Status.Conditions, provisioningv1.DPUCondBFBTransferred); {
	case transfer == nil:
	case transfer.Reason == provisioningv1.DPUCondBFBTransferred:
		return booting, nil
	case transfer.Reason == reasonTaskLost:
		return v.taskLost(), nil
	}
	interval := retryInterval
	if v.dpu.Status.RedfishTaskID != "" && v.dpu.DeletionTimestamp == nil {
		interval = pollInterval
	}
	if result, ok := v.tooSoon(interval); ok {
		return result, nil
	}

	r, result := v.call(fmt.Sprintf("install/%d", attempt.Number), v.followTask())
	if r == nil {
		return result, nil
	}
	if r.refused {
		return v.attemptFailed(v.Server.Redact(v.dpu, r.err.Error())), nil
	}
	if r.err != nil && r.task == nil {
		return v.bmcError(r.err), nil
	}
	// The agent needs its rights once an install may be under way, as it may be after a request
	// whose reply was lost. The task's ID is saved only afterwards, so a failure here is tried again.
	if v.dpu.Status.RedfishTaskID == "" && v.entitled.Early(v.key, v.now, time.Hour) == 0 && (r.lost || (r.task != nil && !r.task.Failed())) {
		if err := install.EnsureRights(ctx, v.Direct, v.dpu); err != nil {
			v.comeBackIn(retryInterval)
			return waiting("APIServerError", "%v", err), nil
		}
		v.entitled.Mark(v.key, v.now)
	}
	if r.err != nil {
		return v.bmcError(r.err), nil
	}
	if r.task != nil {
		v.dpu.Status.RedfishTaskID = r.task.ID
	}
	switch {
	case r.lost:
		return v.taskLost(), nil
	case r.task == nil:
		// The BMC was never asked, and now must not be.
		attempt.Over = true
		return detour(provisioningv1.DPUNodeEffect), nil
	case r.task.Failed():
		return v.attemptFailed("the BMC's task failed: " + v.Server.Redact(v.dpu, strings.Join(r.task.Messages, "; "))), nil
	case r.task.Completed():
		v.conditions().True(provisioningv1.DPUCondBFBTransferred)
		return booting, nil
	}
	v.comeBackIn(pollInterval)
	return transferring, nil
}

func (v *visit) installed() bool {
	agent := v.dpu.Status.AgentStatus
	return agent != nil && agent.LastStartupTime != nil && agent.InitialBootID != v.dpu.Status.Progress.Install.PriorOS
}

// followTask returns the call that finds the attempt's task, and starts it if
// the BMC shows that it never was. A reply that got lost leads to no second flash.
func (v *visit) followTask() func(context.Context, *redfish.Client, *reply) error {
	attempt, id := *v.dpu.Status.Progress.Install, v.dpu.Status.RedfishTaskID
	mayStart := v.dpu.DeletionTimestamp == nil && v.hasTurn()
	uri := v.Server.ImageURI(v.Settings.Registry, v.dpu)
	return func(ctx context.Context, c *redfish.Client, r *reply) error {
		tasks, err := c.Tasks(ctx)
		if err != nil {
			return err
		}
		// Asked after the tasks, so that a restart between the two is noticed.
		started, err := c.LastReset(ctx)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(tasks, func(t redfish.Task) bool {
			if id != "" {
				return t.ID == id
			}
			return !slices.Contains(attempt.PriorTasks, taskKey(t)) && (t.Target == "" || strings.Contains(t.Target, "SimpleUpdate"))
		})
		switch {
		case i >= 0:
			r.task = &tasks[i]
		case id != "" || !redfish.SameStart(started, attempt.BMCStartTime):
			r.lost = true
		case mayStart:
			r.task = &redfish.Task{}
			r.task.ID, err = c.InstallOS(ctx, uri)
			// An update in progress may be this attempt's own, from a request that seemed lost.
			var answer *redfish.StatusError
			r.refused = errors.As(err, &answer) && answer.Code < http.StatusInternalServerError && !errors.Is(err, redfish.ErrUpdateInProgress)
		}
		return err
	}
}

// taskLost deals with a BMC that has restarted. The card may have its image and
// be installing it, so unless it cannot, the whole timeout passes before another attempt.
func (v *visit) taskLost() outcome {
	if v.Server.NeverDelivered(v.dpu) || v.overdue(v.Settings.InstallTimeout) {
		return v.attemptFailed("the BMC restarted and lost the task")
	}
	const message = "the BMC restarted and lost the task; waiting to see whether the install completes before trying again"
	v.conditions().False(provisioningv1.DPUCondBFBTransferred, reasonTaskLost, message)
	return waiting(reasonTaskLost, message)
}

func (v *visit) attemptFailed(message string) outcome {
	progress := v.dpu.Status.Progress
	progress.Install.Over, progress.Since = true, v.timestamp()
	progress.Install.Failures++
	v.conditions().False(provisioningv1.DPUCondBFBTransferred, reasonTransferFailed, message)
	return v.tryAgain()
}

// tryAgain waits longer after each failed attempt, and gives up after a few.
func (v *visit) tryAgain() outcome {
	attempt := v.dpu.Status.Progress.Install
	var cause string
	if transfer := meta.FindStatusCondition(v.dpu.Status.Conditions, provisioningv1.DPUCondBFBTransferred); transfer != nil {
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
