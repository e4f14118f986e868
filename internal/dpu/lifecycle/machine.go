// Package lifecycle takes a DPU from a bare card to a Ready member of its cluster.
package lifecycle

import (
	"context"
	"fmt"
	"time"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// agentTimeout bounds each wait for the agent once the OS is installed.
	agentTimeout = 30 * time.Minute
	// briefWait is how long a brief wait goes unsaved.
	briefWait = 3 * time.Second
)

// phase is one row of the state machine.
type phase struct {
	step func(*visit, context.Context) (outcome, error)
	// condition is False while the step waits, and True once it is done.
	condition string
	next      provisioningv1.DPUPhase
	// timeout, counted from status.progress.since, turns a wait into a failure.
	// A phase has none if it waits for an edit or for the coordinator, which has deadlines of its own.
	timeout func(kube.Settings) time.Duration
}

func installTimeout(s kube.Settings) time.Duration { return s.InstallTimeout }
func removalTimeout(s kube.Settings) time.Duration { return s.RemovalTimeout }
func agentWait(kube.Settings) time.Duration        { return agentTimeout }

// phases is the state machine. Error has no row: it means that the previous
// phase is failing, and that phase keeps being tried, so a fault that passes
// needs nobody's help. Deletion is dealt with before the table is.
var phases = map[provisioningv1.DPUPhase]phase{
	provisioningv1.DPUInitializing:           {(*visit).initialize, provisioningv1.DPUCondInitialized, provisioningv1.DPUPending, nil},
	provisioningv1.DPUPending:                {(*visit).awaitSoftware, provisioningv1.DPUCondPending, provisioningv1.DPUNodeEffect, nil},
	provisioningv1.DPUNodeEffect:             {(*visit).awaitTurnAndOldAgent, provisioningv1.DPUCondNodeEffectReady, provisioningv1.DPUInitializeInterface, nil},
	provisioningv1.DPUInitializeInterface:    {(*visit).initInterface, provisioningv1.DPUCondInterfaceInitialized, provisioningv1.DPUConfigFWParameters, installTimeout},
	provisioningv1.DPUPerformArmForceRestart: {(*visit).switchSecureBoot, provisioningv1.DPUCondArmForceRestarted, provisioningv1.DPUInitializeInterface, installTimeout},
	provisioningv1.DPUConfigFWParameters:     {(*visit).takeRshim, provisioningv1.DPUCondFWConfigured, provisioningv1.DPUPrepareBFB, installTimeout},
	provisioningv1.DPUUpdateFirmware:         {(*visit).updateFirmware, provisioningv1.DPUCondFwBundleUpdated, provisioningv1.DPUPrepareBFB, nil},
	provisioningv1.DPUPrepareBFB:             {(*visit).prepare, provisioningv1.DPUCondBFBPrepared, provisioningv1.DPUOSInstalling, installTimeout},
	provisioningv1.DPUOSInstalling:           {(*visit).install, provisioningv1.DPUCondOSInstalled, provisioningv1.DPUConfig, installTimeout},
	provisioningv1.DPUConfig:                 {(*visit).awaitConfig, provisioningv1.DPUCondDPUConfig, provisioningv1.DPUClusterConfig, agentWait},
	provisioningv1.DPURebooting:              {(*visit).awaitReboot, provisioningv1.DPUCondRebooted, provisioningv1.DPUConfig, agentWait},
	provisioningv1.DPUClusterConfig:          {(*visit).awaitJoin, provisioningv1.DPUCondDPUClusterReady, provisioningv1.DPUHostOSInitRelease, agentWait},
	provisioningv1.DPUHostOSInitRelease:      {(*visit).awaitHostRelease, provisioningv1.DPUCondHostOSInitRelease, provisioningv1.DPUNodeEffectRemoval, nil},
	provisioningv1.DPUNodeEffectRemoval:      {(*visit).awaitRelease, provisioningv1.DPUCondNodeEffectRemoved, provisioningv1.DPUReady, removalTimeout},
	provisioningv1.DPUReady:                  {(*visit).stayReady, provisioningv1.DPUCondReady, provisioningv1.DPUReady, nil},
}

// outcome is how a step ended.
type outcome struct {
	kind            outcomeKind
	reason, message string
	// condition replaces the phase's own as the one that carries a wait or a failure.
	condition string
	// phase is where a detour leads.
	phase provisioningv1.DPUPhase
	// untimed marks a wait that is someone else's to bound.
	untimed bool
	// brief marks a wait that is often over within moments, and is not worth a write until it has lasted.
	brief bool
}

type outcomeKind int

const (
	// kindDone goes on to the next phase in the same visit.
	kindDone outcomeKind = iota
	// kindDetour goes to another phase in the same visit.
	kindDetour
	// kindWait stays, and says why.
	kindWait
	// kindFail is a wait that shows as Error.
	kindFail
	// kindRest stays, with nothing to wait for.
	kindRest
	// kindBusy means that a call to the BMC is under way. The visit is not
	// saved: the call's end starts another, which takes the same path.
	kindBusy
)

var (
	done = outcome{kind: kindDone}
	rest = outcome{kind: kindRest}
	busy = outcome{kind: kindBusy}
)

func detour(to provisioningv1.DPUPhase) outcome { return outcome{kind: kindDetour, phase: to} }

func waiting(reason, format string, args ...any) outcome {
	return outcome{kind: kindWait, reason: reason, message: fmt.Sprintf(format, args...)}
}

func failing(reason, format string, args ...any) outcome {
	return outcome{kind: kindFail, reason: reason, message: fmt.Sprintf(format, args...)}
}

func (o outcome) withoutTimeout() outcome {
	o.untimed = true
	return o
}

func (o outcome) briefly() outcome {
	o.brief = true
	return o
}

// putOff reports whether a brief wait is too young to be saved. The next visit takes the same path to it.
func (v *visit) putOff(result outcome) bool {
	if !result.brief || v.previous == "" {
		return false
	}
	if v.unsaved.Early(v.key, v.now, time.Minute) == 0 {
		v.unsaved.Mark(v.key, v.now)
	}
	early := v.unsaved.Early(v.key, v.now, briefWait)
	v.comeBackIn(early)
	return early > 0
}

// advance runs steps until one has to stay, and reports whether the status is to be saved.
func (v *visit) advance(ctx context.Context) (bool, error) {
	status := &v.dpu.Status
	current := status.Phase
	if current == provisioningv1.DPUError {
		current = v.resumeFrom()
	}
	// No path visits a phase more than twice, so more steps than that is a bug.
	for range 2 * len(phases) {
		row, ok := v.row(current)
		if !ok {
			return false, fmt.Errorf("phase %q is not one that this manager uses; delete the DPU to provision it afresh", current)
		}
		v.phase = current
		result, err := row.step(v, ctx)
		if err != nil || result.kind == kindBusy {
			return false, err
		}
		switch result.kind {
		case kindDone:
			v.conditions().True(row.condition)
			current = row.next
		case kindDetour:
			current = result.phase
		default:
			if v.putOff(result) {
				return false, nil
			}
			v.unsaved.Forget(v.key)
			v.stay(row, v.timed(row, result))
			return true, nil
		}
		v.previous, status.Progress.Since = v.phase, v.timestamp()
	}
	return false, fmt.Errorf("the phases go round in a circle at %q", current)
}

// timed turns a wait into a failure if it has lasted too long.
func (v *visit) timed(row phase, result outcome) outcome {
	if result.kind != kindWait || result.untimed || row.timeout == nil {
		return result
	}
	if limit := row.timeout(v.Settings); limit > 0 && v.overdue(limit) {
		return failing("Timeout", "%s took more than %s: %s", v.phase, limit, result.message)
	}
	return result
}

// overdue reports whether the current wait has lasted this long, and otherwise comes back when it will have.
func (v *visit) overdue(limit time.Duration) bool {
	left := v.dpu.Status.Progress.Since.Add(limit).Sub(v.now)
	v.comeBackIn(left)
	return left <= 0
}

// stay records the phase in which the visit ends.
func (v *visit) stay(row phase, result outcome) {
	status, conditions := &v.dpu.Status, v.conditions()
	wasFailing := status.Phase == provisioningv1.DPUError
	if v.previous != "" {
		status.PreviousPhase = v.previous
	} else if wasFailing {
		status.PreviousPhase = provisioningv1.DPUError
	}
	status.Phase = v.phase
	if result.kind == kindRest {
		conditions.True(row.condition)
		conditions.Remove(provisioningv1.DPUCondError)
		return
	}
	conditions.False(row.condition, result.reason, result.message)
	if result.condition != "" {
		conditions.False(result.condition, result.reason, result.message)
	}
	conditions.False(provisioningv1.DPUCondReady, result.reason, result.message)
	if result.kind != kindFail {
		conditions.Remove(provisioningv1.DPUCondError)
		return
	}
	conditions.Set(provisioningv1.DPUCondError, true, result.reason, result.message)
	status.Phase, status.PreviousPhase = provisioningv1.DPUError, v.phase
	if v.host != nil {
		status.Progress.ObservedRetry = v.host.Spec.Retry
	}
}

// resumeFrom returns the phase to try for a DPU in Error: the one that failed, or the first after a retry.
func (v *visit) resumeFrom() provisioningv1.DPUPhase {
	status := &v.dpu.Status
	switch {
	case status.PreviousPhase == "":
		return v.startOver()
	case v.host == nil || v.host.Spec.Retry <= status.Progress.ObservedRetry:
		return status.PreviousPhase
	case status.PreviousPhase == provisioningv1.DPUNodeEffectRemoval:
		status.Progress.Since = v.timestamp()
		return status.PreviousPhase
	}
	return v.startOver()
}

// startOver forgets all progress but the count of attempts, which keeps each attempt's URL its own.
func (v *visit) startOver() provisioningv1.DPUPhase {
	status := &v.dpu.Status
	status.Conditions, status.OperationalConditions, status.RebootStatus, status.RedfishTaskID = nil, nil, nil, ""
	status.Progress.Since, status.Progress.BootID, status.Progress.NodeLabels = v.timestamp(), "", nil
	status.Progress.Card = nil
	if attempt := status.Progress.Install; attempt != nil {
		attempt.Failures, attempt.Over = 0, true
	}
	return provisioningv1.DPUInitializing
}
