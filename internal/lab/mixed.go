package lab

import (
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
)

// MixedManifest provisions BlueField-3 and BlueField-4 cards, with Secure Boot. It takes the place of dpu.yaml in a lab that has both.
const MixedManifest = "mixed.yaml"

// writeMixedManifest publishes software for a BlueField-4, and writes the manifest that names it.
func (l *Lab) writeMixedManifest(values manifestValues) error {
	const doca = "3.3.0"
	firmware := pldm.Versions{BMC: "BF4-26.04-1", ERoT: "01.04.0031", SBIOS: "02.10.07", NIC: "82.48.1000"}
	return l.WriteManifest(MixedManifest, struct {
		manifestValues
		Installer, Bundle, OPN3, OPN4 string
	}{
		manifestValues: values, OPN3: bmc.OPN, OPN4: bmc.BlueField4OPN,
		Installer: l.origin.Publish("bf4-os-doca-bundle-"+doca+"-1.iso", bmc.BuildInstaller(doca)),
		Bundle:    l.origin.Publish("bf4-26.04.fwpkg", pldm.Build(4, "26.04", firmware.Images()...)),
	})
}
