package lifecycle

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// This file finds out what a card needs before its flash, and has what the changes that follow share.
//
// One call surveys the card. A wrong mode, Secure Boot state or firmware each starts a change, which
// status.progress.card records. When the card shows the result, it is surveyed again.

// takeRshim gives the BMC control of the card, and is done if that is fit to be flashed.
func (v *visit) takeRshim(ctx context.Context) (outcome, error) {
	if result, err := v.checkInterface(ctx); err != nil || result.kind != kindDone {
		return result, err
	}
	if result := v.surveyCard(); result.kind != kindDone {
		return result, nil
	}
	switch {
	case v.survey.mode == redfish.ModeNIC || v.wrongSecureBoot():
		return detour(provisioningv1.DPUInitializeInterface), nil
	case v.dpu.Spec.BlueFieldSoftware != "" && (v.phase == provisioningv1.DPUConfigFWParameters || len(v.firmwareToUpdate(v.survey.firmware)) > 0):
		v.conditions().True(provisioningv1.DPUCondFWConfigured)
		return detour(provisioningv1.DPUUpdateFirmware), nil
	}
	return done, nil
}

// surveyCard takes the card from its host, and notes its state and the tasks that the BMC already has.
func (v *visit) surveyCard() outcome {
	if result, ok := v.tooSoon(retryInterval); ok {
		return result
	}
	four, secureBoot := v.dpu.Spec.BlueFieldSoftware != "", v.dpu.Spec.SecureBoot != nil
	r, result := v.call("survey/"+Revision(&v.dpu.Spec), func(ctx context.Context, c *redfish.Client, r *reply) (err error) {
		if r.mode, err = c.Mode(ctx); err != nil || r.mode == redfish.ModeNIC {
			return err
		}
		if secureBoot {
			if r.secureBoot, err = c.SecureBoot(ctx); err != nil {
				return err
			}
		}
		if !four {
			err = c.RouteRshimToBMC(ctx)
		} else if err = c.RestrictHost(ctx); err == nil {
			r.firmware, err = c.BundleVersions(ctx)
		}
		if err != nil {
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
		return result
	case r.err != nil:
		return v.bmcError(r.err)
	case slices.ContainsFunc(r.tasks, redfish.Task.Running):
		return v.polling("BMCBusy", "the BMC is running another task")
	}
	v.survey = r
	if r.mode == redfish.ModeNIC {
		v.dpu.Status.DPUMode = provisioningv1.NicMode
		return done
	}
	v.dpu.Status.DPUMode = provisioningv1.DpuMode
	if secureBoot {
		v.dpu.Status.SecureBoot = &provisioningv1.SecureBootStatus{Enabled: new(r.secureBoot.Current)}
	}
	return done
}

func (v *visit) wrongSecureBoot() bool {
	want := v.dpu.Spec.SecureBoot
	return want != nil && v.survey.secureBoot != redfish.SecureBoot{Current: *want, Next: *want}
}

// initInterface begins the change that a survey has called for, and carries a switch of mode through.
func (v *visit) initInterface(ctx context.Context) (outcome, error) {
	switch {
	case v.survey != nil && v.survey.mode == redfish.ModeNIC:
		v.beginChange(provisioningv1.CardChangeMode)
		return v.proceeding("switching the card from NIC mode to DPU mode"), nil
	case v.survey != nil && v.wrongSecureBoot():
		v.beginChange(provisioningv1.CardChangeSecureBoot)
		return detour(provisioningv1.DPUPerformArmForceRestart), nil
	case v.changeOf(provisioningv1.CardChangeMode) != nil:
		return v.switchMode(ctx)
	}
	return v.checkInterface(ctx)
}

func (v *visit) beginChange(kind provisioningv1.CardChangeKind) *provisioningv1.CardChange {
	v.dpu.Status.Progress.Card = &provisioningv1.CardChange{Kind: kind, Step: provisioningv1.CardChangeIntended}
	return v.dpu.Status.Progress.Card
}

// changeOf returns the change that is under way, if it is of this kind.
func (v *visit) changeOf(kind provisioningv1.CardChangeKind) *provisioningv1.CardChange {
	if change := v.dpu.Status.Progress.Card; change != nil && change.Kind == kind {
		return change
	}
	return nil
}

// awaitRightToAct is done while the DPU may disturb its card. One that has lost
// its turn by failing stays as it is: a new turn would hide the failure.
func (v *visit) awaitRightToAct(ctx context.Context) (outcome, error) {
	ok, err := v.ready(ctx)
	failure := meta.FindStatusCondition(v.stored.Status.Conditions, provisioningv1.DPUCondError)
	switch {
	case err != nil || !ok:
		return detour(provisioningv1.DPUInitializing), err
	case v.hasTurn():
		return done, nil
	case failure != nil && v.previous == "":
		return failing(failure.Reason, "%s", failure.Message), nil
	}
	return detour(provisioningv1.DPUNodeEffect), nil
}

// switchMode takes a card from NIC mode to DPU mode.
func (v *visit) switchMode(ctx context.Context) (outcome, error) {
	change := v.dpu.Status.Progress.Card
	cycled := change.Step == provisioningv1.CardChangePowerCycled
	if !cycled {
		if result, err := v.awaitRightToAct(ctx); err != nil || result.kind != kindDone {
			return result, err
		}
	}
	if result, ok := v.tooSoon(retryInterval); ok {
		return result, nil
	}
	r, result := v.call("mode/"+string(change.Step), func(ctx context.Context, c *redfish.Client, r *reply) (err error) {
		if !cycled {
			return c.SetMode(ctx, redfish.ModeDPU)
		}
		r.mode, err = c.Mode(ctx)
		return err
	})
	switch {
	case r == nil:
		return result, nil
	case r.err != nil:
		return v.bmcError(r.err), nil
	case !cycled:
		return v.askPowerCycle(), nil
	case r.mode != redfish.ModeDPU:
		return v.polling("ModeUnchanged", "the card was set to DPU mode and power-cycled, and does not report that mode"), nil
	}
	v.dpu.Status.Progress.Card, v.dpu.Status.DPUMode = nil, provisioningv1.DpuMode
	return done, nil
}

// askPowerCycle has a staged change take effect. The host stays in its stop.
func (v *visit) askPowerCycle() outcome {
	status := &v.dpu.Status
	if v.host == nil {
		return detour(provisioningv1.DPUNodeEffect)
	}
	status.Progress.Card.Step, status.Progress.ObservedReboots = provisioningv1.CardChangeStaged, v.host.Status.Reboots
	status.RebootStatus = &provisioningv1.RebootStatus{Method: provisioningv1.RebootMethodPowerCycle}
	if node.RebootsItself(v.Node) {
		status.RebootStatus.Method = provisioningv1.RebootMethodHostlessDPUReboot
		v.setReboot(provisioningv1.RebootStatusPending, reasonArmIntended)
	}
	return detour(provisioningv1.DPURebooting)
}

// awaitPowerCycle is the phase Rebooting for such a change. It leads back to the phase that asked.
func (v *visit) awaitPowerCycle() outcome {
	status := &v.dpu.Status
	await := v.cycleCard
	if isHostReboot(status.RebootStatus.Method) {
		await = v.awaitHostReboot
	}
	if result := await(); result.kind != kindDone {
		return result
	}
	// What reads rebootStatus later takes it for the reboot that follows the flash.
	status.Progress.Card.Step, status.RebootStatus = provisioningv1.CardChangePowerCycled, nil
	v.conditions().True(provisioningv1.DPUCondRebooted)
	if status.Progress.Card.Kind == provisioningv1.CardChangeFirmware {
		return detour(provisioningv1.DPUUpdateFirmware)
	}
	return detour(provisioningv1.DPUInitializeInterface)
}

// cycleCard cycles the power of a card that has no host to reboot, unless the card shows that it has been.
func (v *visit) cycleCard() outcome {
	if result, ok := v.tooSoon(retryInterval); ok {
		return result
	}
	forMode := v.changeOf(provisioningv1.CardChangeMode) != nil
	r, result := v.call("cycle", func(ctx context.Context, c *redfish.Client, _ *reply) error {
		if forMode {
			if mode, err := c.Mode(ctx); err != nil || mode == redfish.ModeDPU {
				return err
			}
		} else if arm, err := c.Arm(ctx); err != nil || !arm.Halted {
			return err
		}
		return c.ResetArm(ctx, redfish.PowerCycle)
	})
	if r != nil && r.err != nil {
		return v.bmcError(r.err)
	}
	return result
}
