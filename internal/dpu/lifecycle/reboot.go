package lifecycle

import (
	"context"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// Reasons in status.rebootStatus.
const (
	reasonWaitingForHost = "WaitingForHostReboot"
	reasonHostRebooted   = "HostRebooted"
	reasonArmIntended    = "ArmRestartIntended"
	reasonArmSent        = "ArmRestartSent"
)

// armDoubt is how long to watch for the effect of a restart that may or may not have been sent.
const armDoubt = 20 * time.Second

func (v *visit) setReboot(phase provisioningv1.RebootStatusPhase, reason string) {
	if reboot := v.dpu.Status.RebootStatus; reboot.Phase != phase || reboot.Reason != reason {
		reboot.Phase, reboot.Reason, reboot.LastTransitionTime = phase, reason, v.timestamp()
	}
}

// awaitReboot is done when the agent reports from a new boot. It does not wait
// for the host to be back: some hosts boot only once their DPU lets them.
func (v *visit) awaitReboot(ctx context.Context) (outcome, error) {
	if changingCard(v.dpu) {
		return v.awaitPowerCycle(), nil
	}
	if err := v.invite(ctx); err != nil {
		return outcome{}, err
	}
	status := &v.dpu.Status
	if status.RebootStatus == nil || status.AgentStatus == nil {
		return detour(provisioningv1.DPUConfig), nil
	}
	newBoot := status.AgentStatus.BootID != status.Progress.BootID
	if !isHostReboot(status.RebootStatus.Method) {
		if !newBoot {
			return v.restartArm(), nil
		}
		v.setReboot(provisioningv1.RebootStatusSucceeded, "Rebooted")
		return done, nil
	}

	if v.hostRebootBegun() && newBoot {
		v.setReboot(provisioningv1.RebootStatusSucceeded, "Rebooted")
		return done, nil
	}
	if result := v.awaitHostReboot(); result.kind != kindDone {
		return result, nil
	}
	if status.RebootStatus.Reason != reasonHostRebooted {
		status.Progress.Since = v.timestamp()
	}
	v.setReboot(provisioningv1.RebootStatusPending, reasonHostRebooted)
	return waiting(reasonHostRebooted, "the host's reboot was reported done, and the DPU's agent has not reported from a new boot"), nil
}

// hostRebootBegun reports whether the coordinator has begun the reboot that the DPU asked for.
func (v *visit) hostRebootBegun() bool {
	if v.host == nil {
		return false
	}
	// The count starts again if the HostMaintenance is deleted.
	progress := v.dpu.Status.Progress
	progress.ObservedReboots = min(progress.ObservedReboots, v.host.Status.Reboots)
	return v.host.Status.Reboots > progress.ObservedReboots
}

// awaitHostReboot is done once that reboot has been reported done.
func (v *visit) awaitHostReboot() outcome {
	if wait := v.hostWait(); wait != nil && wait.Reason == maintenancev1.WaitRebootScriptFailed {
		v.setReboot(provisioningv1.RebootStatusFailed, provisioningv1.ReasonRebootScriptFailed)
		return waiting(provisioningv1.ReasonRebootScriptFailed, "%s", wait.Message).withoutTimeout()
	}
	if v.hostRebootBegun() {
		if stop := v.host.Status.Stop; stop == nil || stop.Reboot == nil || stop.Reboot.Finished {
			return done
		}
	}
	v.setReboot(provisioningv1.RebootStatusPending, reasonWaitingForHost)
	return waiting(reasonWaitingForHost, "waiting for the host's reboot in HostMaintenance %s", v.dpu.Spec.DPUNodeName).withoutTimeout()
}

// restartArm restarts a DPU that has no host to reboot. The intent is saved
// first. If a crash leaves it unclear whether the request went out, the DPU is
// watched for a while, and restarted only if it has not gone down.
func (v *visit) restartArm() outcome {
	restarting := waiting("Restarting", "restarting the DPU through its BMC")
	reboot := v.dpu.Status.RebootStatus
	if v.previous != "" {
		v.armDue.Mark(v.key, v.now)
		return restarting
	}
	if reboot.Reason == reasonArmSent {
		return restarting
	}
	certain := v.armDue.Early(v.key, v.now, armDoubt) > 0
	if !certain && !v.calls.Pending(v.key) && !v.overdue(armDoubt) {
		return restarting
	}
	if result, ok := v.tooSoon(armDoubt); ok {
		return result
	}
	how := redfish.GracefulRestart
	if v.dpu.Status.AgentStatus.RebootMethod == provisioningv1.RebootMethodPowerCycle {
		how = redfish.PowerCycle
	}
	r, result := v.call("restart/"+v.dpu.Status.Progress.BootID, func(ctx context.Context, c *redfish.Client, _ *reply) error {
		if running, err := c.OSRunning(ctx); err != nil || !running {
			return err
		}
		return c.ResetArm(ctx, how)
	})
	if r == nil {
		return result
	}
	v.armDue.Forget(v.key)
	if r.err != nil {
		return v.bmcError(r.err)
	}
	v.setReboot(provisioningv1.RebootStatusPending, reasonArmSent)
	return restarting
}
