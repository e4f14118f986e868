package v1beta1

import corev1 "k8s.io/api/core/v1"

// BaremetalSetTemplate is passed on to the OpenStackBaremetalSet that provisions the hosts.
type BaremetalSetTemplate struct {
	// OSImage is the file name of the disk image.
	// +kubebuilder:default=edpm-hardened-uefi.qcow2
	// +optional
	OSImage string `json:"osImage,omitempty"`

	// OSContainerImageURL is where the disk image comes from.
	// +optional
	OSContainerImageURL string `json:"osContainerImageUrl,omitempty"`

	// OSImageDeploymentType says whether that is unpacked and served, or handed to Metal3 as it is.
	// +kubebuilder:default=SelfExtracting
	// +kubebuilder:validation:Enum=SelfExtracting;PassThrough
	// +optional
	OSImageDeploymentType string `json:"osImageDeploymentType,omitempty"`

	// ApacheImageURL is the image of the server for the disk image.
	// +optional
	ApacheImageURL string `json:"apacheImageUrl,omitempty"`

	// AgentImageURL is the image that finds that server's address.
	// +optional
	AgentImageURL string `json:"agentImageUrl,omitempty"`

	// AutomatedCleaningMode says whether a host's disks are wiped.
	// +kubebuilder:default=metadata
	// +kubebuilder:validation:Enum=metadata;disabled
	// +optional
	AutomatedCleaningMode string `json:"automatedCleaningMode,omitempty"`

	// ProvisionServerName names an OpenStackProvisionServer to share.
	// +optional
	ProvisionServerName string `json:"provisionServerName,omitempty"`

	// ProvisionServerNodeSelector places a new one.
	// +optional
	ProvisionServerNodeSelector map[string]string `json:"provisionServerNodeSelector,omitempty"`

	// ProvisioningInterface is the interface on which it listens.
	// +optional
	ProvisioningInterface string `json:"provisioningInterface,omitempty"`

	// DeploymentSSHSecret holds the keys that may log in. Empty means ansibleSSHPrivateKeySecret.
	// +required
	DeploymentSSHSecret string `json:"deploymentSSHSecret"`

	// CtlplaneInterface is a host's interface on the network ctlplane.
	// +required
	CtlplaneInterface string `json:"ctlplaneInterface"`

	// CtlplaneBond makes that interface a bond.
	// +optional
	CtlplaneBond *Bond `json:"ctlplaneBond,omitempty"`

	// BMHNamespace holds the BareMetalHosts.
	// +kubebuilder:default=openshift-machine-api
	// +optional
	BMHNamespace string `json:"bmhNamespace,omitempty"`

	// BMHLabelSelector narrows them by label.
	// +optional
	BMHLabelSelector map[string]string `json:"bmhLabelSelector,omitempty"`

	// HardwareReqs narrows them by hardware.
	// +optional
	HardwareReqs HardwareReqs `json:"hardwareReqs,omitzero"`

	// PasswordSecret holds root's password under NodeRootPassword.
	// +optional
	PasswordSecret *corev1.SecretReference `json:"passwordSecret,omitempty"`

	// CloudUserName is the account that is made.
	// +kubebuilder:default=cloud-admin
	// +required
	CloudUserName string `json:"cloudUserName,omitempty"`

	// DomainName is the hosts' domain.
	// +optional
	DomainName string `json:"domainName,omitempty"`
}

// Bond joins interfaces.
type Bond struct {
	// BondInterfaces are its members.
	// +kubebuilder:validation:MinItems=2
	// +required
	BondInterfaces []string `json:"bondInterfaces,omitempty"`

	// BondMode is the kernel's bonding mode.
	// +kubebuilder:default=active-backup
	// +optional
	BondMode string `json:"bondMode,omitempty"`

	// BondOptions are further settings.
	// +optional
	BondOptions map[string]string `json:"bondOptions,omitempty"`
}

// HardwareReqs is what a host must have.
type HardwareReqs struct {
	// CPUReqs concerns processors.
	// +optional
	CPUReqs CPUReqs `json:"cpuReqs,omitzero"`

	// MemReqs concerns memory.
	// +optional
	MemReqs MemReqs `json:"memReqs,omitzero"`

	// DiskReqs concerns disks.
	// +optional
	DiskReqs DiskReqs `json:"diskReqs,omitzero"`
}

// CPUReqs is what a host's processors must be.
type CPUReqs struct {
	// Arch is their architecture.
	// +kubebuilder:validation:Enum=x86_64;ppc64le
	// +optional
	Arch string `json:"arch,omitempty"`

	// CountReq is their number.
	// +optional
	CountReq CountReq `json:"countReq,omitzero"`

	// MhzReq is their speed.
	// +optional
	MhzReq MhzReq `json:"mhzReq,omitzero"`
}

// MemReqs is what a host's memory must be.
type MemReqs struct {
	// GbReq is its size.
	// +optional
	GbReq GbReq `json:"gbReq,omitzero"`
}

// DiskReqs is what a host's disk must be.
type DiskReqs struct {
	// GbReq is its size.
	// +optional
	GbReq GbReq `json:"gbReq,omitzero"`

	// SSDReq is its kind.
	// +optional
	SSDReq SSDReq `json:"ssdReq,omitzero"`
}

// CountReq is a least number.
type CountReq struct {
	// Count is the number.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Count int `json:"count,omitempty"`

	// ExactMatch refuses a host with more.
	// +optional
	ExactMatch bool `json:"exactMatch,omitempty"`
}

// MhzReq is a least speed.
type MhzReq struct {
	// Mhz is the speed in megahertz.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Mhz int `json:"mhz,omitempty"`

	// ExactMatch refuses a host with more.
	// +optional
	ExactMatch bool `json:"exactMatch,omitempty"`
}

// GbReq is a least size.
type GbReq struct {
	// Gb is the size in gigabytes.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Gb int `json:"gb,omitempty"`

	// ExactMatch refuses a host with more.
	// +optional
	ExactMatch bool `json:"exactMatch,omitempty"`
}

// SSDReq is a kind of disk.
type SSDReq struct {
	// SSD asks for a solid-state disk.
	// +optional
	SSD bool `json:"ssd,omitempty"`

	// ExactMatch makes a false ssd ask for a spinning one.
	// +optional
	ExactMatch bool `json:"exactMatch,omitempty"`
}
