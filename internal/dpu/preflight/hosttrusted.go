package preflight

import (
	"fmt"
	"strings"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
)

// trustedHost checks what an install over rshim needs, and refuses what only a BMC can do.
// It finds nothing in zero-trust mode. The DPUNode and the DPUDevice must exist.
func (in Inputs) trustedHost() *Problem {
	if in.Settings.Host == nil {
		return nil
	}
	wait := func(reason, format string, args ...any) *Problem {
		return &Problem{Condition: provisioningv1.DPUCondInitialized, Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
	if reason, message := node.HostProblem(in.Node, in.Settings.Host.Bridge); reason != "" {
		return wait(reason, "DPUNode %s: %s", in.Node.Name, message)
	}
	card, has := in.Node.Status.HostAgent.Card(in.spec.SerialNumber), in.Device.Status.SecureBoot
	switch want := in.spec.SecureBoot; {
	case card == nil:
		return wait("CardNotFound", "the agent on host %s finds no card with serial number %s", in.Node.Name, in.spec.SerialNumber)
	case card.DPUType == provisioningv1.DPUTypeBlueField4 || in.spec.BlueFieldSoftware != "":
		return refuse(wait("BlueField4RequiresZeroTrustMode", "a BlueField-4 is installed through its BMC, which takes deploymentMode zero-trust"))
	case in.spec.PCIAddress != "" && !sameSlot(in.spec.PCIAddress, card.PCIAddress):
		return refuse(wait("PCIAddressMismatch", "pciAddress is %s, and the host has card %s at %s", in.spec.PCIAddress, card.SerialNumber, card.PCIAddress))
	case card.RshimProblem != "":
		return wait("RshimNotAvailable", "DPUNode %s: %s", in.Node.Name, card.RshimProblem)
	case in.Device.Status.PCIAddress != card.PCIAddress:
		return wait("DPUDeviceNotReady", "DPUDevice %s does not show what its host has found yet", in.Device.Name)
	case card.DPUMode == provisioningv1.NicMode:
		return refuse(wait("NICMode", "the card is in NIC mode, which host-trusted mode does not change; switch it to DPU mode first"))
	case want != nil && (has == nil || has.Enabled == nil || *has.Enabled != *want):
		return refuse(wait("SecureBootMismatch",
			"secureBoot is %t, which the card's boot log does not show, and host-trusted mode cannot change it; change it on the card, or leave the field out", *want))
	case in.Flavor != nil && flavor.HoldsHost(in.Flavor):
		return refuse(wait(provisioningv1.ReasonDPUFlavorRequiresZeroTrustMode,
			"DPUFlavor %s sets DELAY_HOST_OS_INIT=0x3: the host would wait for a DPU that needs the host to reach the API server", in.Flavor.Name))
	}
	return nil
}

// sameSlot compares a PCI address that may lack its domain with one that has it.
func sameSlot(given, found string) bool {
	return strings.EqualFold(given, found) || strings.EqualFold("0000-"+given, found)
}
