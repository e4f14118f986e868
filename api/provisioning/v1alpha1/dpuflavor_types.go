package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OSMemoryAnnotation on a DPUFlavor is the memory that its huge pages must leave to the OS. Without it, 6Gi.
const OSMemoryAnnotation = "pitcrew.dev/os-memory"

// DPUFlavor is the configuration that is installed with an image. Its spec is
// immutable: to change a fleet, create another flavor and point the DPUSet at it.
// +kubebuilder:object:root=true
type DPUFlavor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Spec DPUFlavorSpec `json:"spec,omitzero"`
}

// DPUFlavorList is a list of DPUFlavor objects.
// +kubebuilder:object:root=true
type DPUFlavorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUFlavor `json:"items"`
}

// DPUFlavorSpec configures a card's firmware and operating system.
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="spec is immutable"
// +kubebuilder:validation:XValidation:rule="!has(self.systemReservedResources) || has(self.dpuResources)",message="systemReservedResources needs dpuResources"
type DPUFlavorSpec struct {
	// Grub configures the boot loader.
	Grub *DPUFlavorGrub `json:"grub,omitempty"`

	// Sysctl configures the running kernel.
	Sysctl *DPUFlavorSysctl `json:"sysctl,omitempty"`

	// NVConfig holds firmware settings: one entry for all ports, or one for each port.
	// +kubebuilder:validation:MaxItems=3
	// +kubebuilder:validation:XValidation:rule="self.size() <= 1 || self.all(c, has(c.device) && c.device != '*')",message="an entry for all devices must be the only entry"
	// +kubebuilder:validation:XValidation:rule="self.filter(c, has(c.device) && c.device in ['p0', 'P0']).size() <= 1 && self.filter(c, has(c.device) && c.device in ['p1', 'P1']).size() <= 1",message="each device may appear only once, ignoring case"
	// +optional
	NVConfig []NVConfig `json:"nvconfig,omitzero"`

	// OVS configures Open vSwitch.
	OVS *DPUFlavorOVS `json:"ovs,omitempty"`

	// BFCfgParameters are KEY=VALUE settings for the installer's bf.cfg.
	// +optional
	BFCfgParameters []string `json:"bfcfgParameters,omitzero"`

	// ConfigFiles are written to the card's file system.
	// +kubebuilder:validation:MaxItems=1024
	// +optional
	ConfigFiles []ConfigFile `json:"configFiles,omitzero"`

	// Packages must be installed on the card.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	Packages []PackageSpec `json:"packages,omitzero"`

	// SystemdServices are started or enabled on the card.
	// +kubebuilder:validation:MaxItems=64
	// +optional
	SystemdServices []SystemdServiceSpec `json:"systemdServices,omitzero"`

	// ContainerdConfig configures the container runtime.
	ContainerdConfig *ContainerdConfig `json:"containerdConfig,omitempty"`

	// DPUResources is the least that a card must have to get this flavor.
	// +optional
	DPUResources corev1.ResourceList `json:"dpuResources,omitzero"`

	// SystemReservedResources is the part of dpuResources that services may not use.
	// +optional
	SystemReservedResources corev1.ResourceList `json:"systemReservedResources,omitzero"`

	// DpuMode is superseded by the DPFOperatorConfig's deploymentMode. A flavor that says
	// zero-trust is refused in host-trusted mode, and one that says nic is always refused.
	// +kubebuilder:validation:Enum=dpu;zero-trust;nic
	DpuMode DpuModeType `json:"dpuMode,omitempty"`

	// HostNetworkInterfaceConfigs configure the host's side of each port.
	// +optional
	HostNetworkInterfaceConfigs []NetworkInterfaceConfig `json:"hostNetworkInterfaceConfigs,omitzero"`

	// EWNICConfigurations configure the host's east-west NICs. The first entry is applied to all of them.
	// +kubebuilder:validation:MaxItems=16
	// +optional
	EWNICConfigurations []NicConfiguration `json:"ewNicConfigurations,omitzero"`

	// ScalableFunctions are created on the card by the agent.
	ScalableFunctions *ScalableFunctions `json:"scalableFunctions,omitempty"`

	// HostOSInit says when a host that nvconfig holds back may boot.
	HostOSInit *HostOSInit `json:"hostOSInit,omitempty"`
}

// DPUFlavorGrub configures the boot loader.
type DPUFlavorGrub struct {
	// KernelParameters go on the kernel's command line.
	// +optional
	KernelParameters []string `json:"kernelParameters,omitzero"`
}

// DPUFlavorSysctl configures the running kernel.
type DPUFlavorSysctl struct {
	// Parameters are settings of the form key=value.
	// +optional
	Parameters []string `json:"parameters,omitzero"`
}

// NVConfig holds firmware settings for one port or for all.
type NVConfig struct {
	// Device is p0 or p1, in either case, or * for all ports. Without it, all ports.
	// +kubebuilder:validation:Enum="*";p0;p1;P0;P1
	Device string `json:"device,omitempty"`

	// Parameters are settings of the form KEY=VALUE, as mlxconfig takes them.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=200
	// +kubebuilder:validation:items:Pattern=`^[^=\s]+=[^\s]*$`
	Parameters []string `json:"parameters,omitempty"`
}

// DPUFlavorOVS configures Open vSwitch.
type DPUFlavorOVS struct {
	// RawConfigScript is a shell script that sets the switch up.
	RawConfigScript *string `json:"rawConfigScript,omitempty"`
}

// ConfigFileType says who writes a file.
// +kubebuilder:validation:Enum=cloud-init;agent-applied
type ConfigFileType string

// The writers of files.
const (
	ConfigFileTypeCloudInit    ConfigFileType = "cloud-init"
	ConfigFileTypeAgentApplied ConfigFileType = "agent-applied"
)

// DPUFlavorFileOp says what happens to a file that is already there.
// +kubebuilder:validation:Enum=override;append
type DPUFlavorFileOp string

// The ways to write a file.
const (
	FileOverride DPUFlavorFileOp = "override"
	FileAppend   DPUFlavorFileOp = "append"
)

// ConfigFile is a file on the card.
// +kubebuilder:validation:XValidation:rule="self.type != 'cloud-init' || (has(self.raw) && !has(self.contentFrom))",message="a cloud-init file needs raw and cannot have contentFrom"
// +kubebuilder:validation:XValidation:rule="self.type != 'agent-applied' || (has(self.contentFrom) && !has(self.raw))",message="an agent-applied file needs contentFrom and cannot have raw"
type ConfigFile struct {
	// Type is cloud-init for a file written from raw at the first boot, or
	// agent-applied for one that the agent writes from contentFrom.
	// +kubebuilder:default=cloud-init
	Type ConfigFileType `json:"type,omitempty"`

	// Path is the file's absolute path.
	Path string `json:"path"`

	// Operation is override to replace the file, as when it is absent, or append to add to it.
	Operation DPUFlavorFileOp `json:"operation,omitempty"`

	// Raw is the content of a cloud-init file. It may be empty.
	Raw *string `json:"raw,omitempty"`

	// ContentFrom points to the content of an agent-applied file.
	ContentFrom *ConfigFileContentSource `json:"contentFrom,omitempty"`

	// Permissions is the file's mode in octal, such as "0644".
	Permissions string `json:"permissions,omitempty"`
}

// ConfigFileContentSource points to the content of a file.
type ConfigFileContentSource struct {
	// ConfigMapKeyRef is an entry of a ConfigMap beside the DPU.
	ConfigMapKeyRef *corev1.ConfigMapKeySelector `json:"configMapKeyRef,omitempty"`
}

// PackageSpec is a package that a card must have.
type PackageSpec struct {
	// Name is its name in the package manager.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Version limits the versions that will do.
	Version *PackageVersionSpec `json:"version,omitempty"`

	// RepoFileRef names the one repository file on the card that may supply the package.
	RepoFileRef *string `json:"repoFileRef,omitempty"`
}

// PackageVersionMatchPolicy says how versions are compared.
// +kubebuilder:validation:Enum=Exact;AtLeast
type PackageVersionMatchPolicy string

// The ways to compare versions.
const (
	PackageVersionMatchExact   PackageVersionMatchPolicy = "Exact"
	PackageVersionMatchAtLeast PackageVersionMatchPolicy = "AtLeast"
)

// PackageVersionSpec limits the versions of a package.
type PackageVersionSpec struct {
	// Value is a version.
	// +kubebuilder:validation:MinLength=1
	Value string `json:"value"`

	// MatchPolicy says whether later versions will do too.
	// +kubebuilder:default=AtLeast
	MatchPolicy PackageVersionMatchPolicy `json:"matchPolicy,omitempty"`
}

// SystemdServiceOperation is what is done to a service.
// +kubebuilder:validation:Enum=Start;Enable;EnableAndStart
type SystemdServiceOperation string

// What can be done to a service.
const (
	SystemdServiceStart          SystemdServiceOperation = "Start"
	SystemdServiceEnable         SystemdServiceOperation = "Enable"
	SystemdServiceEnableAndStart SystemdServiceOperation = "EnableAndStart"
)

// SystemdServiceSpec is a service on the card.
type SystemdServiceSpec struct {
	// Name names the unit.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Operation says whether it runs now, at each boot, or both.
	Operation SystemdServiceOperation `json:"operation"`
}

// ContainerdConfig configures the container runtime.
type ContainerdConfig struct {
	// RegistryEndpoint is a mirror of nvcr.io to pull images from.
	RegistryEndpoint *string `json:"registryEndpoint,omitempty"`
}

// NetworkInterfaceConfig configures the host's side of one port.
type NetworkInterfaceConfig struct {
	// MTU is the largest packet that the interface carries.
	// +kubebuilder:validation:Minimum=1280
	// +kubebuilder:validation:Maximum=9216
	MTU *int32 `json:"mtu,omitempty"`

	// DHCP has the interface ask for an address.
	DHCP *bool `json:"dhcp,omitempty"`

	// PortNumber is the port, 0 or 1.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1
	PortNumber int32 `json:"portNumber"`

	// NVConfig holds further firmware settings for the port.
	NVConfig *NVConfig `json:"nvconfig,omitempty"`
}

// NicConfiguration configures east-west NICs.
// +kubebuilder:validation:XValidation:rule="has(self.linkType) != has(self.networkBay)",message="exactly one of linkType and networkBay must be set"
// +kubebuilder:validation:XValidation:rule="!has(self.spectrumXOptimized) || !self.spectrumXOptimized.enabled || (self.numVfs == 1 && (!has(self.linkType) || self.linkType == 'Ethernet'))",message="spectrumXOptimized needs Ethernet and one VF"
type NicConfiguration struct {
	// NumVFs is how many virtual functions each NIC gets.
	NumVFs int32 `json:"numVfs"`

	// LinkType is the protocol on the wire. A network bay sets its own.
	// +kubebuilder:validation:Enum=Ethernet;Infiniband
	LinkType string `json:"linkType,omitempty"`

	// SpectrumXOptimized tunes the NICs for a Spectrum-X fabric.
	SpectrumXOptimized *SpectrumXOptimizedSpec `json:"spectrumXOptimized,omitempty"`

	// RawNVConfig holds firmware settings that win over all computed ones.
	// +optional
	RawNVConfig []NvConfigParam `json:"rawNvConfig,omitzero"`

	// NetworkBay configures a ConnectX-9 network bay.
	NetworkBay *NetworkBaySpec `json:"networkBay,omitempty"`

	// Force applies settings that mlxconfig would refuse for their dependencies.
	// +kubebuilder:default=false
	Force *bool `json:"force,omitempty"`
}

// SpectrumXOptimizedSpec tunes a NIC for a Spectrum-X fabric. Fields beyond
// those listed are kept.
// +kubebuilder:pruning:PreserveUnknownFields
type SpectrumXOptimizedSpec struct {
	// Enabled turns the tuning on.
	Enabled bool `json:"enabled"`
	// Version is the reference architecture to follow.
	Version string `json:"version,omitempty"`
	// Overlay is the kind of overlay network in use.
	Overlay string `json:"overlay,omitempty"`
	// MultiplaneMode says how traffic is spread over the planes.
	MultiplaneMode string `json:"multiplaneMode,omitempty"`
	// NumberOfPlanes is how many planes the fabric has.
	NumberOfPlanes *int32 `json:"numberOfPlanes,omitempty"`
}

// NvConfigParam is one firmware setting.
type NvConfigParam struct {
	// Name names the setting.
	Name string `json:"name"`
	// Value is what it is set to.
	Value string `json:"value"`
}

// NetworkBaySpec configures a network bay. Fields beyond those listed are kept.
// +kubebuilder:pruning:PreserveUnknownFields
type NetworkBaySpec struct {
	// Conf names the system configuration for the bay's chips.
	Conf string `json:"conf,omitempty"`
}

// ScalableFunctions lists the scalable functions with a special purpose.
type ScalableFunctions struct {
	// DMA reaches the host's memory over the second link of a socket-direct BlueField-4.
	DMA *DMAScalableFunction `json:"dma,omitempty"`
}

// DMAScalableFunction is a scalable function for access to the host's memory.
type DMAScalableFunction struct {
	// Enabled has the function created.
	Enabled bool `json:"enabled"`

	// SFNum is its number. Without it, 8000.
	// +kubebuilder:validation:Minimum=1
	SFNum *int32 `json:"sfNum,omitempty"`

	// MACAddress is its hardware address. Without it one is derived.
	// +kubebuilder:validation:Pattern=`^([0-9A-Fa-f]{2}:){5}[0-9A-Fa-f]{2}$`
	MACAddress string `json:"macAddress,omitempty"`
}

// HostOSInit says when a host that is held back may boot.
type HostOSInit struct {
	// ReleaseAfter is what to wait for. Without it, the critical pods.
	ReleaseAfter *HostOSInitReleaseAfter `json:"releaseAfter,omitempty"`
}

// HostOSInitReleaseAfter picks one operational condition of the DPU to wait for.
// +kubebuilder:validation:MinProperties=1
// +kubebuilder:validation:MaxProperties=1
type HostOSInitReleaseAfter struct {
	// OperationalReady waits until everything on the DPU is ready.
	OperationalReady *HostOSInitGate `json:"operationalReady,omitempty"`
	// DPUServiceCriticalPodsReady waits only for the pods of critical services.
	DPUServiceCriticalPodsReady *HostOSInitGate `json:"dpuServiceCriticalPodsReady,omitempty"`
}

// HostOSInitGate selects a condition by being present.
type HostOSInitGate struct{}
