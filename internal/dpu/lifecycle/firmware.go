package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/image"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// This file updates the firmware of a BlueField-4.

const (
	defaultFirmwareTimeout = 45 * time.Minute
	// maxInterruptions is how often the BMC may restart during an upload.
	maxInterruptions = 2

	reasonFirmwareFailed = "FirmwareUpdateFailed"
)

func (v *visit) firmwareTimeout() time.Duration {
	if v.Config != nil {
		if limit := v.Config.Spec.ProvisioningController.FirmwareUpdateTimeout; limit != nil && limit.Duration > 0 {
			return limit.Duration
		}
	}
	return defaultFirmwareTimeout
}

// firmwareToUpdate lists where a card's firmware is not the bundle's.
func (v *visit) firmwareToUpdate(running pldm.Versions) (differences []string) {
	for _, d := range running.Differences(image.BundleVersions(v.Bundle)) {
		differences = append(differences, d.String())
	}
	return differences
}

// updateFirmware is done when the card runs the firmware of the DPU's bundle, or there is no bundle.
func (v *visit) updateFirmware(ctx context.Context) (outcome, error) {
	result, err := v.stepFirmware(ctx)
	return v.timed(phase{timeout: func(kube.Settings) time.Duration { return v.firmwareTimeout() }}, result), err
}

func (v *visit) stepFirmware(ctx context.Context) (outcome, error) {
	if ok, err := v.ready(ctx); err != nil || !ok || v.dpu.Spec.BlueFieldSoftware == "" {
		return detour(provisioningv1.DPUInitializing), err
	}
	bundle, force := v.Bundle.File(provisioningv1.PartPLDMFwBundle), ptr.Deref(v.Bundle.Spec.ForceFwUpdate, false)
	change := v.changeOf(provisioningv1.CardChangeFirmware)
	switch {
	case change == nil || bundle == nil || change.Digest != bundle.Digest || change.Force != force:
		v.dpu.Status.Progress.Card = nil
		return v.beginFirmware(bundle, force), nil
	case change.Failure != "":
		return v.firmwareFailed(change.Failure), nil
	case change.Step == provisioningv1.CardChangePowerCycled:
		return v.verifyFirmware(), nil
	case v.dpu.Status.RedfishTaskID == "" || change.Step != provisioningv1.CardChangeIntended:
		// Only the following of a task needs no turn.
		if result, err := v.awaitRightToAct(ctx); err != nil || result.kind != kindDone {
			return result, err
		}
	}
	if change.Step == provisioningv1.CardChangeIntended {
		return v.uploadFirmware(v.uploader(*bundle, force)), nil
	}
	return v.activateFirmware(), nil
}

func (v *visit) beginFirmware(bundle *provisioningv1.SoftwareFile, force bool) outcome {
	if v.survey == nil {
		return detour(provisioningv1.DPUConfigFWParameters)
	}
	differences := v.firmwareToUpdate(v.survey.firmware)
	if len(differences) == 0 {
		return done
	}
	change := v.beginChange(provisioningv1.CardChangeFirmware)
	change.Digest, change.Force = bundle.Digest, force
	v.expectUpload(v.survey)
	return v.proceeding("updating the firmware: %s", strings.Join(differences, "; "))
}

// expectUpload records what will tell the upload's task from those that the BMC has.
func (v *visit) expectUpload(seen *reply) {
	change := v.dpu.Status.Progress.Card
	change.PriorTasks, change.BMCTime, v.dpu.Status.RedfishTaskID = taskKeys(seen.tasks), seen.startTime, ""
	v.conditions().False(provisioningv1.DPUCondFwBundleSubmitted, "Uploading", "")
}

func (v *visit) uploader(bundle provisioningv1.SoftwareFile, force bool) starter {
	store := v.Server.Images
	return func(ctx context.Context, c *redfish.Client) (string, error) {
		if copied, err := c.BackgroundCopyDone(ctx); err != nil {
			return "", err
		} else if !copied {
			return "", errNotYet
		}
		file, err := store.Open(bundle.Digest)
		if err != nil {
			return "", fmt.Errorf("opening the firmware bundle: %w", err)
		}
		defer func() { _ = file.Close() }()
		return c.UploadBundle(ctx, file, bundle.Size, force)
	}
}

// followUpload returns what the BMC says of the upload, or nil and the outcome for the meantime.
func (v *visit) followUpload(start starter) (*reply, outcome) {
	if result, ok := v.tooSoon(retryInterval); ok {
		return nil, result
	}
	change := v.dpu.Status.Progress.Card
	search := taskSearch{id: v.dpu.Status.RedfishTaskID, prior: change.PriorTasks, bmcStart: change.BMCTime, fits: redfish.Task.MaybeUpload, start: start}
	return v.callWithin(max(callTimeout, v.firmwareTimeout()), fmt.Sprintf("upload/%s/%d", change.Digest, change.Restarts), search.follow)
}

// uploadFirmware gives the BMC the bundle, once in each of its boots, and waits until it has been written.
func (v *visit) uploadFirmware(start starter) outcome {
	status, change := &v.dpu.Status, v.dpu.Status.Progress.Card
	r, result := v.followUpload(start)
	switch {
	case r == nil:
		return result
	case errors.Is(r.err, errNotYet):
		return v.polling("BackgroundCopy", "the BMC's root of trust is still copying the running firmware")
	case r.refused:
		return v.firmwareFailed(r.err.Error())
	case r.err != nil:
		return v.bmcError(r.err)
	case r.lost && change.Restarts >= maxInterruptions:
		return v.firmwareFailed("the BMC keeps restarting during the upload")
	case r.lost:
		change.Restarts++
		v.expectUpload(r)
		return v.proceeding("%s; uploading the firmware again", lostTask)
	case r.task.Failed():
		return v.firmwareFailed("the BMC's task failed: " + strings.Join(r.task.Messages, "; "))
	}
	status.RedfishTaskID = r.task.ID
	v.conditions().True(provisioningv1.DPUCondFwBundleSubmitted)
	if !r.task.Completed() {
		return v.polling("Updating", "the BMC is writing the firmware of BlueFieldSoftware %s", v.dpu.Spec.BlueFieldSoftware)
	}
	change.Step, change.PriorTasks = provisioningv1.CardChangeUploaded, nil
	return v.proceeding("activating the firmware")
}

// activateFirmware marks the bundle for the next power cycle, and shuts the Arm cores down for it.
func (v *visit) activateFirmware() outcome {
	if result, ok := v.tooSoon(retryInterval); ok {
		return result
	}
	change := v.dpu.Status.Progress.Card
	sent := change.Step == provisioningv1.CardChangeStaged
	r, result := v.call("activate/"+string(change.Step), func(ctx context.Context, c *redfish.Client, r *reply) (err error) {
		if r.arm, err = c.Arm(ctx); err != nil || sent {
			return err
		}
		// Cores that are down may show that this was done before a crash, and a BMC may refuse to do it twice.
		if err := c.ActivateBundle(ctx); err != nil && (!r.arm.Halted || !redfish.Refused(err)) {
			return err
		}
		if r.arm.Halted {
			return nil
		}
		if err := c.ResetChassis(ctx, redfish.ArmShutdown); err != nil {
			return err
		}
		r.arm, err = c.Arm(ctx)
		return err
	})
	switch {
	case r == nil:
		return result
	case r.err != nil:
		return v.bmcError(r.err)
	case r.arm.Halted:
		return v.askPowerCycle()
	}
	change.Step = provisioningv1.CardChangeStaged
	return v.polling("WaitForShutdown", "waiting for the DPU's Arm cores to shut down")
}

// verifyFirmware waits for the new versions. It never uploads again: that takes a retry.
func (v *visit) verifyFirmware() outcome {
	if result, ok := v.tooSoon(retryInterval); ok {
		return result
	}
	r, result := v.call("verify", func(ctx context.Context, c *redfish.Client, r *reply) (err error) {
		r.firmware, err = c.BundleVersions(ctx)
		return err
	})
	switch {
	case r == nil:
		return result
	case r.err != nil:
		return v.bmcError(r.err)
	}
	if differences := v.firmwareToUpdate(r.firmware); len(differences) > 0 {
		return v.polling("FirmwareUnchanged", "after the power cycle, %s", strings.Join(differences, "; "))
	}
	status := &v.dpu.Status
	status.Progress.Card, status.Firmware = nil, provisioningv1.Firmware{BMC: r.firmware.BMC, NIC: r.firmware.NIC, UEFI: r.firmware.SBIOS}
	return done
}

func (v *visit) firmwareFailed(why string) outcome {
	v.dpu.Status.Progress.Card.Failure = kube.Truncate(why)
	return failing(reasonFirmwareFailed, "%s", v.dpu.Status.Progress.Card.Failure)
}

// awaitUpload is done once the BMC is known not to be writing firmware, or the time for that is up.
func (v *visit) awaitUpload(context.Context) (outcome, error) {
	change := v.changeOf(provisioningv1.CardChangeFirmware)
	if change == nil || change.Step == provisioningv1.CardChangePowerCycled || change.Failure != "" || v.overdue(v.firmwareTimeout()) {
		return done, nil
	}
	if change.Step != provisioningv1.CardChangeIntended {
		return v.wakeArm(), nil
	}
	switch r, result := v.followUpload(nil); {
	case r == nil:
		return result, nil
	case r.err != nil:
		return v.bmcError(r.err), nil
	case r.task != nil && r.task.Running():
		return v.polling("Updating", "the BMC is writing firmware"), nil
	}
	v.dpu.Status.Progress.Card = nil
	return done, nil
}

// wakeArm starts Arm cores that were shut down for a power cycle which may now never come.
func (v *visit) wakeArm() outcome {
	if result, ok := v.tooSoon(retryInterval); ok {
		return result
	}
	r, result := v.call("wake", func(ctx context.Context, c *redfish.Client, _ *reply) error {
		if arm, err := c.Arm(ctx); err != nil || !arm.Halted {
			return err
		}
		return c.ResetChassis(ctx, redfish.ArmReset)
	})
	switch {
	case r == nil:
		return result
	case r.err != nil:
		return v.bmcError(r.err)
	}
	v.dpu.Status.Progress.Card = nil
	return done
}
