package device

import (
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

// Reasons why a DPUDevice is not Ready, beside provisioningv1.ReasonModeSwitchNotAllowed.
const (
	ReasonNoAddress        = "BMCAddressMissing"
	ReasonUnreachable      = "BMCUnreachable"
	ReasonNotBlueField     = "NotBlueField"
	ReasonUnsupported      = "UnsupportedDPU"
	ReasonSerialMismatch   = "SerialNumberMismatch"
	ReasonUntrusted        = "BMCCertificateUntrusted"
	ReasonSecretMissing    = "BMCSecretMissing"
	ReasonWrongPassword    = "BMCPasswordWrong"
	ReasonLoginsPaused     = "BMCLoginsPaused"
	ReasonPasswordPolicy   = "BMCPasswordRejected"
	ReasonFirmwareTooOld   = "BMCFirmwareTooOld"
	ReasonFirmwareUnknown  = "BMCFirmwareUnknown"
	ReasonFirmwareUpdating = "BMCFirmwareUpdating"
)

// facts are all that a verdict rests on.
type facts struct {
	device *provisioningv1.DPUDevice
	seen   observation
	// file is nil if the manager has no firmware.
	file *firmwareFile
	// installing is true while the BMC must not be disturbed.
	installing bool
	// longAway is true once visits have failed for longer than an outage may pass unreported.
	longAway bool
	// justRestarted is true while a BMC that was told to restart may not have begun to.
	justRestarted bool
	now           time.Time
}

// aspect is the part of a device that a problem is with.
type aspect int

const (
	connection aspect = iota
	identity
	credentials
	firmware
)

// verdict is what to say about a device, and what to do next.
type verdict struct {
	// reason is empty for a Ready device.
	reason, message string
	about           aspect
	needsPerson     bool

	// inventory is nil if the card was not read.
	inventory *redfish.Inventory
	// generation is set for a card that is refused for it.
	generation redfish.Generation
	// upgrade, unless nil, must be stored before action is taken.
	upgrade *upgrade
	action  action
	// vouchUsed is true once the status names the certificate that the BMC has, so that a person's word for it is not needed.
	vouchUsed bool
}

// causes maps the failure of a visit to what it says about the device.
var causes = []struct {
	err    error
	reason string
	about  aspect
}{
	{bmc.ErrNoAddress, ReasonNoAddress, identity},
	{redfish.ErrNotBlueField, ReasonNotBlueField, identity},
	{bmc.ErrSecret, ReasonSecretMissing, credentials},
	{bmc.ErrModeSwitch, provisioningv1.ReasonModeSwitchNotAllowed, credentials},
	{bmc.ErrWrongPassword, ReasonWrongPassword, credentials},
	{bmc.ErrLoginsPaused, ReasonLoginsPaused, credentials},
	{bmc.ErrPasswordPolicy, ReasonPasswordPolicy, credentials},
}

func decide(f facts) verdict {
	err := f.seen.err
	switch {
	case f.seen.inherited:
		// The earlier manager may have died before it cleared a finished upgrade.
		return verdict{upgrade: &upgrade{}}
	case err == nil:
		return decideFirmware(f)
	case errors.As(err, new(*redfish.UntrustedError)):
		return verdict{reason: ReasonUntrusted, message: err.Error(), about: identity, needsPerson: true}
	case errors.As(err, new(*redfish.WrongCardError)):
		return verdict{reason: ReasonSerialMismatch, message: err.Error(), about: identity, needsPerson: true}
	}
	if unsupported, ok := errors.AsType[*redfish.UnsupportedError](err); ok {
		return verdict{reason: ReasonUnsupported, message: err.Error(), about: identity, needsPerson: true, generation: unsupported.Generation}
	}
	for _, cause := range causes {
		if errors.Is(err, cause.err) {
			return verdict{reason: cause.reason, message: err.Error(), about: cause.about}
		}
	}

	if !f.longAway {
		status, spec := f.device.Status, f.device.Spec
		if meta.IsStatusConditionTrue(status.Conditions, provisioningv1.DPUDeviceCondReady) &&
			status.BMCIP == spec.BMCIP && status.BMCCredentialSecretName == bmc.WantedSecret(f.device) {
			return verdict{}
		}
		if u := upgradeOf(f.device); u.Restarting && u.Failure == "" {
			return restarting(u)
		}
	}
	return verdict{reason: ReasonUnreachable, message: err.Error(), about: connection}
}
