package device

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// MinimumFirmware is the oldest BMC firmware through which a card can be installed.
var MinimumFirmware = redfish.Version{Year: 24, Month: 10, Build: 17}

const (
	upgradeTimeout = 45 * time.Minute
	// maxInterruptions is how often the BMC may restart in the middle of an upgrade.
	maxInterruptions = 2
	// restartPatience is how long a BMC may stay up after it was told to restart.
	restartPatience = 2 * time.Minute
)

// upgrade is written before each step, so that a restarted manager can find out
// from the BMC whether the step was taken. The zero value is no upgrade.
type upgrade struct {
	// Digest identifies the file.
	Digest string      `json:"digest"`
	Since  metav1.Time `json:"since"`
	// BMCStart is the boot of the BMC in which the upload is made.
	BMCStart string `json:"bmcStart"`
	// PriorTasks are that boot's tasks from before the upload.
	PriorTasks    []string `json:"priorTasks,omitempty"`
	Interruptions int      `json:"interruptions,omitempty"`
	// Restarting is true once the upload has completed.
	Restarting bool   `json:"restarting,omitempty"`
	Failure    string `json:"failure,omitempty"`
}

func upgradeOf(device *provisioningv1.DPUDevice) upgrade {
	var u upgrade
	if json.Unmarshal([]byte(device.Annotations[provisioningv1.BMCFirmwareUpgradeAnnotation]), &u) != nil {
		return upgrade{}
	}
	return u
}

func (u *upgrade) store(device *provisioningv1.DPUDevice) {
	if u.Digest == "" {
		delete(device.Annotations, provisioningv1.BMCFirmwareUpgradeAnnotation)
		return
	}
	text, _ := json.Marshal(u) // Every field always encodes.
	metav1.SetMetaDataAnnotation(&device.ObjectMeta, provisioningv1.BMCFirmwareUpgradeAnnotation, string(text))
}

// decideFirmware judges a card that has been identified and logged in to.
func decideFirmware(f facts) verdict {
	u := upgradeOf(f.device)
	if f.seen.did == restartBMC {
		return restarting(u)
	}
	running := f.seen.inventory.Firmware.BMC
	version, err := redfish.ParseVersion(running)
	var v verdict
	switch {
	case f.seen.inventory.Generation == redfish.BlueField4:
		v = verdict{upgrade: &upgrade{}} // Its firmware comes with its BlueFieldSoftware.
	case err != nil:
		v = verdict{reason: ReasonFirmwareUnknown, needsPerson: true, message: fmt.Sprintf("cannot tell whether the BMC's firmware is at least %s: %v", MinimumFirmware, err)}
	case !version.Less(MinimumFirmware):
		v = verdict{upgrade: &upgrade{}}
	case f.file == nil:
		v = tooOld(running, "upgrade it, or give the manager a firmware package with --bmc-firmware")
	default:
		v = decideUpgrade(f, u)
	}
	v.about, v.inventory = firmware, &f.seen.inventory
	return v
}

func decideUpgrade(f facts, u upgrade) verdict {
	running := f.seen.inventory.Firmware.BMC
	fail := func(why string) verdict {
		u.Failure = kube.Truncate(why)
		v := tooOld(running, fmt.Sprintf("the upgrade failed: %s; use another package, or remove the annotation %s to try again", u.Failure, provisioningv1.BMCFirmwareUpgradeAnnotation))
		v.upgrade = &u
		return v
	}
	if u.Digest != f.file.digest {
		return begin(f, 0)
	}
	restarted := !redfish.SameStart(u.BMCStart, f.seen.bmcStart)
	task, uploaded := ownTask(f.seen.tasks, u)
	switch {
	case u.Failure != "":
		return fail(u.Failure)
	case restarted && u.Restarting:
		return fail("the package was installed, and does not hold a newer version")
	case restarted && u.Interruptions >= maxInterruptions:
		return fail("the BMC keeps restarting during the upload")
	case restarted:
		return begin(f, u.Interruptions+1)
	case f.seen.uploadRefused != "":
		return fail(f.seen.uploadRefused)
	case uploaded && task.Failed():
		return fail("the BMC ended the task with " + strings.Join(append([]string{string(task.State)}, task.Messages[max(0, len(task.Messages)-1):]...), ": "))
	case !uploaded && f.seen.did == uploadFirmware:
		return fail("the BMC took the package and shows no task for it")
	case f.installing:
		return updating(running, "waiting for the DPU's install to end")
	case f.now.Sub(u.Since.Time) > upgradeTimeout && (u.Restarting || !task.Completed()):
		return fail(fmt.Sprintf("it did not end within %.0f minutes", upgradeTimeout.Minutes()))
	case slices.ContainsFunc(f.seen.tasks, redfish.Task.Running):
		return updating(running, "uploading the package")
	case !uploaded:
		v := updating(running, "uploading the package")
		v.action = uploadFirmware
		return v
	}

	if !u.Restarting {
		u.Restarting, u.Since = true, kube.Seconds(f.now)
	}
	v := restarting(u)
	if !f.justRestarted {
		v.action = restartBMC
	}
	return v
}

func begin(f facts, interruptions int) verdict {
	running := f.seen.inventory.Firmware.BMC
	if f.installing {
		return updating(running, "waiting for the DPU's install to end")
	}
	if slices.ContainsFunc(f.seen.tasks, redfish.Task.Running) {
		return updating(running, "waiting for another task on the BMC to end")
	}
	v := updating(running, "uploading the package")
	v.action = uploadFirmware
	v.upgrade = &upgrade{Digest: f.file.digest, Since: kube.Seconds(f.now), BMCStart: f.seen.bmcStart, Interruptions: interruptions}
	for _, task := range f.seen.tasks {
		v.upgrade.PriorTasks = append(v.upgrade.PriorTasks, task.ID)
	}
	return v
}

// ownTask finds the upload's task, even if the reply that named it was lost.
func ownTask(tasks []redfish.Task, u upgrade) (redfish.Task, bool) {
	for _, task := range tasks {
		if task.MaybeUpload() && !slices.Contains(u.PriorTasks, task.ID) {
			return task, true
		}
	}
	return redfish.Task{}, false
}

func tooOld(running, advice string) verdict {
	return verdict{reason: ReasonFirmwareTooOld, needsPerson: true, message: fmt.Sprintf("BMC firmware %s is older than %s: %s", running, MinimumFirmware, advice)}
}

func updating(running, step string) verdict {
	return verdict{reason: ReasonFirmwareUpdating, message: fmt.Sprintf("upgrading the BMC's firmware from %s: %s", running, step)}
}

const restartingMessage = "the BMC is restarting into its new firmware"

func restarting(u upgrade) verdict {
	return verdict{reason: ReasonFirmwareUpdating, message: restartingMessage, about: firmware, upgrade: &u}
}
