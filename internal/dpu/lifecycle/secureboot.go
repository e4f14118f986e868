package lifecycle

import (
	"context"
	"fmt"
	"time"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

const (
	secureBootRestarts = 2
	// restartGap is the least time between the restarts, and bootPatience how long a boot may take.
	restartGap   = time.Minute
	bootPatience = 5 * time.Minute
	// reportPatience is how long the BMC may take to show the result after the last boot.
	reportPatience = 2 * time.Minute
)

// restartDue reports whether the Arm cores are to be restarted now, the last restart being so long ago.
func restartDue(restarts int32, osRunning bool, ago time.Duration) bool {
	return restarts == 0 || (restarts < secureBootRestarts && (ago >= bootPatience || (osRunning && ago >= restartGap)))
}

// switchSecureBoot sets Secure Boot and restarts the Arm cores twice. A restart is
// counted after it is sent: one too many does no harm on a cleared host, and one too few would.
func (v *visit) switchSecureBoot(ctx context.Context) (outcome, error) {
	progress, change := v.dpu.Status.Progress, v.changeOf(provisioningv1.CardChangeSecureBoot)
	if change == nil || v.dpu.Spec.SecureBoot == nil {
		progress.Card = nil
		return done, nil
	}
	want, restarts, lastClock, ago := *v.dpu.Spec.SecureBoot, change.Restarts, change.BMCTime, v.now.Sub(progress.Since.Time)
	if restarts < secureBootRestarts {
		if result, err := v.awaitRightToAct(ctx); err != nil || result.kind != kindDone {
			return result, err
		}
	}
	if result, ok := v.tooSoon(retryInterval); ok {
		return result, nil
	}
	r, result := v.call(fmt.Sprintf("secureboot/%d", restarts), func(ctx context.Context, c *redfish.Client, r *reply) (err error) {
		if r.secureBoot, err = c.SecureBoot(ctx); err != nil {
			return err
		}
		if r.secureBoot.Next != want {
			if err := c.SetSecureBoot(ctx, want); err != nil {
				return err
			}
		}
		if r.secureBoot.Current == want {
			return nil
		}
		if r.arm, err = c.Arm(ctx); err != nil {
			return err
		}
		if r.clock, err = c.Clock(ctx); err != nil {
			return err
		}
		// The card's own clock counts too, though not for long enough to cut a boot short.
		if r.acted = restartDue(restarts, r.arm.OSRunning, max(ago, min(redfish.Elapsed(lastClock, r.clock), restartGap))); !r.acted {
			return nil
		}
		return c.ResetArm(ctx, redfish.ForceRestart)
	})
	switch {
	case r == nil:
		return result, nil
	case r.err != nil:
		return v.bmcError(r.err), nil
	case r.secureBoot.Current == want:
		progress.Card, v.dpu.Status.SecureBoot = nil, &provisioningv1.SecureBootStatus{Enabled: &want}
		return done, nil
	case r.acted:
		change.Restarts++
		change.BMCTime, progress.Since = r.clock, v.timestamp()
	case restarts >= secureBootRestarts && ago >= bootPatience+reportPatience:
		v.comeBackIn(pollInterval)
		return failing("SecureBootUnchanged", "secureBoot is %t, and the card reports %t after %d restarts", want, !want, restarts), nil
	}
	return v.polling("Restarting", "switching Secure Boot: waiting for the DPU to boot after restart %d of %d", change.Restarts, secureBootRestarts), nil
}
