package lifecycle

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// This file lets a step call the BMC without waiting for it.

const (
	// pollInterval is for a task that is running. Its success comes sooner, from the agent.
	pollInterval = 10 * time.Second
	// retryInterval is for a BMC that answered with an error or not at all.
	retryInterval = 3 * time.Second
	// callTimeout bounds all the requests of one call.
	callTimeout = 2 * time.Minute
)

// reply is the result of a call to a BMC.
type reply struct {
	err       error
	tasks     []redfish.Task
	startTime string
	// task is the attempt's own, if the BMC has it.
	task *redfish.Task
	// lost is true if the BMC has forgotten whatever it was doing for the attempt.
	lost bool
	// refused is true if the BMC turned the install down, so that it has certainly not begun.
	refused bool
	// acted is true if the call did, or found done, what it was for.
	acted bool

	mode       redfish.Mode
	secureBoot redfish.SecureBoot
	firmware   pldm.Versions
	arm        redfish.ArmState
	clock      string

	ended time.Time
}

// call runs fn against the DPU's BMC in the background. Until it has a reply it returns the outcome for the meantime.
func (v *visit) call(purpose string, fn func(context.Context, *redfish.Client, *reply) error) (*reply, outcome) {
	return v.callWithin(callTimeout, purpose, fn)
}

func (v *visit) callWithin(timeout time.Duration, purpose string, fn func(context.Context, *redfish.Client, *reply) error) (*reply, outcome) {
	if v.Device == nil {
		return nil, waiting("DPUDeviceNotFound", "DPUDevice %s does not exist", v.dpu.Spec.DPUDeviceName)
	}
	device := v.Device
	result, ok := v.calls.Run(v.key, fmt.Sprintf("%s/%s", v.dpu.UID, purpose), func(ctx context.Context) (r reply) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		r.err = v.BMCs.Do(ctx, device, func(ctx context.Context, c *redfish.Client) error { return fn(ctx, c, &r) })
		r.ended = v.Clock.Now()
		return r
	})
	if ok && v.now.Sub(result.ended) > pollInterval {
		// Nobody was waiting for this reply when it came, and the BMC has moved on.
		return v.callWithin(timeout, purpose, fn)
	}
	if !ok {
		return nil, busy
	}
	v.asked.Mark(v.key, v.now)
	v.answered = true
	return &result, done
}

// tooSoon reports whether the BMC was last called within the interval. If so
// the step can only repeat what it said then, which it returns.
func (v *visit) tooSoon(interval time.Duration) (outcome, bool) {
	if v.answered {
		// A visit that makes a call is not saved, and the next would have to ask for this one's reply again.
		return v.proceeding("waiting for the BMC"), true
	}
	said := meta.FindStatusCondition(v.stored.Status.Conditions, provisioningv1.DPUCondReady)
	early := v.asked.Early(v.key, v.now, interval)
	if early == 0 || v.calls.Pending(v.key) {
		return outcome{}, false
	}
	v.comeBackIn(early)
	if said == nil || v.previous != "" {
		return busy, true
	}
	if v.stored.Status.Phase == provisioningv1.DPUError {
		return failing(said.Reason, "%s", said.Message), true
	}
	return waiting(said.Reason, "%s", said.Message), true
}

// proceeding saves the progress that has been made, and has the next visit call the BMC at once.
func (v *visit) proceeding(format string, args ...any) outcome {
	v.asked.Forget(v.key)
	v.comeBackIn(time.Millisecond)
	return waiting("InProgress", format, args...)
}

// polling is a wait that the next call to the BMC may end.
func (v *visit) polling(reason, format string, args ...any) outcome {
	v.comeBackIn(retryInterval)
	return waiting(reason, format, args...)
}

func (v *visit) bmcError(err error) outcome {
	v.comeBackIn(retryInterval)
	if Touched(v.dpu) {
		return waiting("BMCError", "%s", v.Server.Redact(v.dpu, err.Error()))
	}
	return waiting("BMCError", "%v", err)
}
