package v1alpha1

// DPUType is the generation of a card.
// +kubebuilder:validation:Enum=Unknown;BlueField2;BlueField3;BlueField4
type DPUType string

// The generations of card.
const (
	DPUTypeUnknown    DPUType = "Unknown"
	DPUTypeBlueField2 DPUType = "BlueField2"
	DPUTypeBlueField3 DPUType = "BlueField3"
	DPUTypeBlueField4 DPUType = "BlueField4"
)

// DpuModeType says whether a card's Arm cores or its host own the NIC.
type DpuModeType string

// The modes of a card. ZeroTrustMode is valid only in a DPUFlavor, which ignores it.
const (
	DpuMode       DpuModeType = "dpu"
	NicMode       DpuModeType = "nic"
	ZeroTrustMode DpuModeType = "zero-trust"
)

// DPUInstallInterfaceType is the way by which an image reaches a card.
// +kubebuilder:validation:Enum=gNOI;hostAgent;redfish
type DPUInstallInterfaceType string

// The ways to install an image.
const (
	InstallViaGNOI      DPUInstallInterfaceType = "gNOI"
	InstallViaHostAgent DPUInstallInterfaceType = "hostAgent"
	InstallViaRedfish   DPUInstallInterfaceType = "redfish"
)

// RebootMethodType is the kind of restart that brings new firmware or firmware
// settings into effect.
// +kubebuilder:validation:Enum=Unknown;NoAction;PowerCycle;SystemReboot;SystemLevelReset;FirmwareReset;DPUWarmReboot;HostlessDPUReboot
type RebootMethodType string

const (
	// RebootMethodUnknown means that the agent has not decided yet.
	RebootMethodUnknown RebootMethodType = "Unknown"
	// RebootMethodNoAction means that nothing is pending.
	RebootMethodNoAction RebootMethodType = "NoAction"
	// RebootMethodPowerCycle takes power away from the whole host.
	RebootMethodPowerCycle RebootMethodType = "PowerCycle"
	// RebootMethodSystemReboot restarts the host with the power on.
	RebootMethodSystemReboot RebootMethodType = "SystemReboot"
	// RebootMethodSystemLevelReset restarts the host and the card together.
	RebootMethodSystemLevelReset RebootMethodType = "SystemLevelReset"
	// RebootMethodFirmwareReset resets the card while the host stays up.
	RebootMethodFirmwareReset RebootMethodType = "FirmwareReset"
	// RebootMethodDPUWarmReboot restarts only the card's operating system.
	RebootMethodDPUWarmReboot RebootMethodType = "DPUWarmReboot"
	// RebootMethodHostlessDPUReboot restarts a card that has no host, through its BMC.
	RebootMethodHostlessDPUReboot RebootMethodType = "HostlessDPUReboot"
)

// Firmware holds the firmware versions on a card. One that is absent is unknown.
type Firmware struct {
	// BMC is the version on the management controller.
	BMC string `json:"bmc,omitempty"`
	// NIC is the version on the network adapter.
	NIC string `json:"nic,omitempty"`
	// UEFI is the version of the boot firmware.
	UEFI string `json:"uefi,omitempty"`
}

// SecureBootStatus is the state of UEFI Secure Boot on a card.
type SecureBootStatus struct {
	// Enabled is true if the card checks signatures when it boots.
	Enabled *bool `json:"enabled,omitempty"`
}
