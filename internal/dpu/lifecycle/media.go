package lifecycle

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/cluster"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// This file installs a BlueField-4. Its BMC fetches an installer and a seed, and shows them
// to the Arm cores as USB drives. The old OS runs on until the reset that boots from them.

// prepareMedia fills in a new attempt, and clears what an earlier one has left.
func (v *visit) prepareMedia(attempt *provisioningv1.InstallAttempt) {
	attempt.BlueFieldSoftware, attempt.Digest = v.Bundle.Name, v.Bundle.File(provisioningv1.PartOSISO).Digest
	v.dpu.Status.BFBVersion = ptr.Deref(v.Bundle.Status.Versions, provisioningv1.BluefieldSoftwareVersions{}).DOCA
	v.conditions().False(provisioningv1.DPUCondIsoTransferred, reasonTransferring, "")
	for _, condition := range []string{
		provisioningv1.DPUCondConfigTransferred, provisioningv1.DPUCondVirtualMediaInserted, provisioningv1.DPUCondChangeBootTarget, provisioningv1.DPUCondChassisReset,
	} {
		v.conditions().Remove(condition)
	}
}

// installFromMedia takes the first step whose condition is not yet True.
func (v *visit) installFromMedia(ctx context.Context) (outcome, error) {
	installerURI, seedURI := v.Server.MediaURIs(v.Settings.Registry, v.dpu)
	for !v.isTrue(provisioningv1.DPUCondConfigTransferred) {
		medium, uri := redfish.Installer, installerURI
		if v.isTrue(provisioningv1.DPUCondIsoTransferred) {
			medium, uri = redfish.Seed, seedURI
		}
		fetch := func(ctx context.Context, c *redfish.Client) (string, error) { return c.FetchMedium(ctx, medium, uri) }
		if result := v.transfer(ctx, fetch); result.kind != kindDone {
			return result, nil
		}
	}
	switch {
	case !v.isTrue(provisioningv1.DPUCondChangeBootTarget):
		return v.insertMedia(ctx), nil
	case !v.isTrue(provisioningv1.DPUCondChassisReset):
		return v.bootMedia(), nil
	}
	return installingFromMedia, nil
}

var installingFromMedia = waiting("Installing", "the DPU has been booted from the installer; waiting for its agent to report in")

// insertMedia sets the next boot up. All of it can be repeated.
func (v *visit) insertMedia(ctx context.Context) outcome {
	if result, ok := v.tooSoon(retryInterval); ok {
		return result
	}
	attempt, mayStart := v.dpu.Status.Progress.Install, v.mayStart()
	r, result := v.call(fmt.Sprintf("insert/%d/%t", attempt.Number, mayStart), func(ctx context.Context, c *redfish.Client, _ *reply) error {
		if !mayStart {
			return c.CancelMediaBoot(ctx) // A call whose reply was lost may have set it.
		}
		for _, medium := range []redfish.Medium{redfish.Installer, redfish.Seed} {
			if err := c.InsertMedium(ctx, medium); err != nil {
				return err
			}
		}
		return c.BootMediaOnce(ctx)
	})
	switch {
	case r == nil:
		return result
	case mayStart && redfish.Refused(r.err):
		return v.attemptFailed(r.err.Error())
	case r.err != nil:
		return v.bmcError(r.err)
	case !mayStart:
		attempt.Over = true
		return detour(provisioningv1.DPUNodeEffect)
	}
	// The old OS has run since Prepare BFB, and may have registered again.
	if connection := v.Clusters.Get(cluster.Of(v.dpu)); connection != nil {
		if err := connection.Remove(ctx, v.dpu.Name); err != nil {
			return v.polling("APIServerError", "%v", err)
		}
	}
	v.conditions().True(provisioningv1.DPUCondVirtualMediaInserted)
	v.conditions().True(provisioningv1.DPUCondChangeBootTarget)
	v.conditions().False(provisioningv1.DPUCondChassisReset, reasonArmIntended, "")
	v.armDue.Mark(v.key, v.now)
	return v.proceeding("booting the DPU from the installer")
}

// bootMedia resets the Arm cores into the installer, and never while that runs: booting it uses the override up.
// If a crash leaves it unclear whether the reset was sent, cores that are down are first given time to use it.
func (v *visit) bootMedia() outcome {
	if result, ok := v.tooSoon(retryInterval); ok {
		return result
	}
	attempt, mayStart := v.dpu.Status.Progress.Install, v.mayStart()
	bmcStart := attempt.BMCStartTime
	intent := meta.FindStatusCondition(v.dpu.Status.Conditions, provisioningv1.DPUCondChassisReset)
	certain := v.armDue.Early(v.key, v.now, armDoubt) > 0 || intent == nil || v.now.Sub(intent.LastTransitionTime.Time) > armDoubt
	r, result := v.call(fmt.Sprintf("boot/%d", attempt.Number), func(ctx context.Context, c *redfish.Client, r *reply) (err error) {
		if r.arm, err = c.Arm(ctx); err != nil {
			return err
		}
		pending, err := c.MediaBootPending(ctx)
		if err != nil {
			return err
		}
		if r.startTime, err = c.LastReset(ctx); err != nil {
			return err
		}
		r.lost, r.acted = !redfish.SameStart(r.startTime, bmcStart), !pending
		switch {
		case !pending:
			return nil
		case r.lost || !mayStart:
			r.refused = true
			return nil
		case !certain && !r.arm.OSRunning:
			return nil
		}
		r.acted = true
		return c.ResetChassis(ctx, redfish.ArmReset)
	})
	if r == nil {
		return result
	}
	v.armDue.Forget(v.key)
	switch {
	case r.err != nil:
		return v.bmcError(r.err)
	case r.lost && r.acted:
		return v.taskLost()
	case r.refused:
		// The step before sets the boot up again, or cancels it. Done here, a cancellation could later pass for a boot.
		attempt.BMCStartTime = r.startTime
		v.conditions().Remove(provisioningv1.DPUCondChangeBootTarget)
		v.conditions().Remove(provisioningv1.DPUCondChassisReset)
		return v.proceeding("the boot from the installer has to be set up again")
	case !r.acted:
		return v.polling("Restarting", "waiting to see whether the DPU boots from the installer")
	}
	v.conditions().True(provisioningv1.DPUCondChassisReset)
	return installingFromMedia
}
