package preflight

import (
	"fmt"

	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/image"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
)

// downgrade refuses a bundle that the card's BMC would, since it has newer firmware.
func (in Inputs) downgrade() *Problem {
	has := ptr.Deref(in.Device.Status.Firmware, provisioningv1.Firmware{})
	for _, d := range (pldm.Versions{BMC: has.BMC, SBIOS: has.UEFI, NIC: has.NIC}).Differences(image.BundleVersions(in.Bundle)) {
		if d.Downgrade() && !ptr.Deref(in.Bundle.Spec.ForceFwUpdate, false) {
			message := fmt.Sprintf("BlueFieldSoftware %s has %s firmware %s, which is older than the card's %s; set its forceFwUpdate to install it anyway", in.Bundle.Name, d.Name, d.Wants, d.Has)
			return &Problem{provisioningv1.DPUCondBlueFieldSoftwareReady, "FirmwareDowngrade", message, true}
		}
	}
	return nil
}
