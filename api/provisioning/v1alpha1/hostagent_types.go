package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
)

const (
	// HostAgentPrefix starts the names of a host agent's ServiceAccount, Role and Secret.
	HostAgentPrefix = "host-agent-"
	// FoundByAnnotation on a DPUDevice names the host whose agent created it.
	FoundByAnnotation = "pitcrew.dev/found-by"
	// DPUNodeCondHostAgentRunning is True while the container of a trusted host's agent runs.
	DPUNodeCondHostAgentRunning = "HostAgentRunning"
)

// HostAgentName is the name of the ServiceAccount, the Role and the Secret of a host's agent.
func HostAgentName(node string) string { return HostAgentPrefix + node }

// HostAgentPodName is the name of the pod of a host's agent.
func HostAgentPodName(node string) string { return node + "-dms" }

// HostAgentStatus is what the agent on a trusted host sees and has done.
type HostAgentStatus struct {
	// Bridge is the out-of-band bridge that the agent looked for.
	Bridge string `json:"bridge,omitempty"`

	// BridgeProblem says why DPUs could not use that bridge.
	BridgeProblem string `json:"bridgeProblem,omitempty"`

	// ResetProblem says why the host could not do a system-level reset.
	ResetProblem string `json:"resetProblem,omitempty"`

	// PowerCycleProblem says why the host could not cut its own power.
	PowerCycleProblem string `json:"powerCycleProblem,omitempty"`

	// DiscoveryProblem says why a card has no DPUDevice, or is not in spec.dpus.
	DiscoveryProblem string `json:"discoveryProblem,omitempty"`

	// Cards are those on the host's PCI buses.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	Cards []HostCard `json:"cards,omitempty"`

	// Reboot answers the latest request for a reboot.
	Reboot *HostRebootReport `json:"reboot,omitempty"`
}

// HostCard is a card as its host sees it.
type HostCard struct {
	// SerialNumber is from the card's vital product data.
	SerialNumber string `json:"serialNumber"`

	// PCIAddress is the card's slot, such as 0000-2b-00.
	PCIAddress string `json:"pciAddress"`

	// DPUType is the generation of the card.
	DPUType DPUType `json:"dpuType,omitempty"`

	// DPUMode is the mode that the card is in, if rshim tells.
	// +kubebuilder:validation:Enum=dpu;nic
	DPUMode DpuModeType `json:"dpuMode,omitempty"`

	// SecureBoot is the state of UEFI Secure Boot, if the card's boot log tells.
	SecureBoot *bool `json:"secureBoot,omitempty"`

	// OPN is the card's part number.
	OPN string `json:"opn,omitempty"`

	// PSID is the card's firmware board ID.
	PSID string `json:"psid,omitempty"`

	// NICFirmware is the version on the network adapter.
	NICFirmware string `json:"nicFirmware,omitempty"`

	// PF0Name is the host's name for the card's first interface.
	PF0Name string `json:"pf0Name,omitempty"`

	// PF0MAC is the hardware address of that interface.
	// +kubebuilder:validation:Pattern=`^([0-9A-Fa-f]{2}[:-]){5}([0-9A-Fa-f]{2})$`
	PF0MAC string `json:"pf0Mac,omitempty"`

	// Capacity holds the cores and memory that the card's product name gives.
	Capacity corev1.ResourceList `json:"capacity,omitempty"`

	// RshimProblem says why the host cannot install the card.
	RshimProblem string `json:"rshimProblem,omitempty"`

	// Install is the latest attempt to flash the card.
	Install *HostInstallReport `json:"install,omitempty"`

	// Network says how the host's side of the card's network stands in this boot.
	Network *HostNetworkReport `json:"network,omitempty"`
}

// HostInstallState is how far a flash over rshim has come.
// +kubebuilder:validation:Enum=Fetching;Written;Unsure;Failed;Cancelled
type HostInstallState string

const (
	// HostInstallFetching is reported while the image cannot be downloaded. The card is untouched.
	HostInstallFetching HostInstallState = "Fetching"
	// HostInstallWritten means that the card has taken the whole image.
	HostInstallWritten HostInstallState = "Written"
	// HostInstallUnsure means that the agent stopped at the very end of the write, so the card may be installing.
	HostInstallUnsure HostInstallState = "Unsure"
	// HostInstallFailed means that the attempt will install nothing.
	HostInstallFailed HostInstallState = "Failed"
	// HostInstallCancelled means that the attempt was called off before the card was touched.
	HostInstallCancelled HostInstallState = "Cancelled"
)

// HostInstallReport is the outcome of one attempt to flash a card.
type HostInstallReport struct {
	// ID identifies the DPU and the attempt.
	ID string `json:"id"`
	// State is how far the attempt has come.
	State HostInstallState `json:"state"`
	// Message says what went wrong.
	Message string `json:"message,omitempty"`
}

// HostNetworkReport is the outcome of setting up a card's VFs and host interfaces.
type HostNetworkReport struct {
	// ID is the UID of the DPU that it was done for.
	ID string `json:"id"`
	// Problem is empty if all of it is in place.
	Problem string `json:"problem,omitempty"`
}

// HostRebootRequest asks a host's agent to end one boot. It means nothing in any other.
type HostRebootRequest struct {
	// ID is new for each reboot, and for each retry of one.
	ID string `json:"id"`
	// BootID is the boot to end.
	BootID string `json:"bootID"`
	// Method is the kind of reboot.
	Method RebootMethodType `json:"method"`
	// PowerCommand is what a power cycle tells the host's BMC.
	// +kubebuilder:validation:Enum=cycle;reset
	PowerCommand string `json:"powerCommand,omitempty"`
}

// HostRebootReport is stored before the agent begins a reboot, which tells that reboot from a chance one.
type HostRebootReport struct {
	// ID is that of the request.
	ID string `json:"id"`
	// Failure says why the host did not go down. The agent does not try again by itself.
	Failure string `json:"failure,omitempty"`
}

// Card returns the card with a serial number, or nil. The status may be nil.
func (s *HostAgentStatus) Card(serial string) *HostCard {
	if s == nil {
		return nil
	}
	for i := range s.Cards {
		if DPUDeviceName(s.Cards[i].SerialNumber) == DPUDeviceName(serial) {
			return &s.Cards[i]
		}
	}
	return nil
}
