package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// DriverType is how the GPUs are used.
// +kubebuilder:validation:Enum=container;vf-passthrough;pf-passthrough
type DriverType string

// The driver types.
const (
	// DriverContainer loads amdgpu, for containers.
	DriverContainer DriverType = "container"
	// DriverVFPassthrough loads gim and binds the virtual functions to VFIO, for virtual machines.
	DriverVFPassthrough DriverType = "vf-passthrough"
	// DriverPFPassthrough loads nothing and binds whole GPUs to VFIO.
	DriverPFPassthrough DriverType = "pf-passthrough"
)

// DriverSpec configures the kernel driver, which Kernel Module Management (KMM) builds and loads.
type DriverSpec struct {
	// Enable is false to use the driver that the host already has.
	// +kubebuilder:default=true
	// +optional
	Enable *bool `json:"enable,omitempty"`

	// DriverType chooses between containers and the two kinds of passthrough.
	// +kubebuilder:default=container
	// +optional
	DriverType DriverType `json:"driverType,omitempty"`

	// Version is the driver's release. If unset, the first installation picks one for the Nodes' OS, and
	// it stays.
	// +optional
	Version string `json:"version,omitempty"`

	// Image is the repository of the driver images, without a tag. It may use $MOD_NAMESPACE and
	// $MOD_NAME.
	// +kubebuilder:validation:Pattern=`^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[$a-zA-Z0-9_]+(?:[._-][$a-zA-Z0-9_]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$`
	// +optional
	Image string `json:"image,omitempty"`

	// ImageRegistrySecret holds the credentials for pulling from and pushing to that repository.
	// +optional
	ImageRegistrySecret *corev1.LocalObjectReference `json:"imageRegistrySecret,omitempty"`

	// ImageRegistryTLS relaxes the checks on its registry.
	// +optional
	ImageRegistryTLS RegistryTLS `json:"imageRegistryTLS,omitzero"`

	// ImageBuild says where a build gets its base image.
	// +optional
	ImageBuild ImageBuildSpec `json:"imageBuild,omitzero"`

	// ImageSign signs the modules for Secure Boot.
	// +optional
	ImageSign ImageSignSpec `json:"imageSign,omitzero"`

	// AMDGPUInstallerRepoURL is where a build gets the driver's packages. Unset means
	// https://repo.radeon.com.
	// +optional
	AMDGPUInstallerRepoURL string `json:"amdgpuInstallerRepoURL,omitempty"`

	// Blacklist keeps the host's own amdgpu from loading at the next boot. It needs the node labeller.
	// +optional
	Blacklist *bool `json:"blacklist,omitempty"`

	// KernelModuleConfig is passed to modprobe.
	// +optional
	KernelModuleConfig KernelModuleConfigSpec `json:"kernelModuleConfig,omitzero"`

	// Tolerations are given to the pods that load the driver and bind VFIO devices.
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// VFIOConfig picks the devices for passthrough.
	// +optional
	VFIOConfig VFIOConfigSpec `json:"vfioConfig,omitzero"`

	// UpgradePolicy has Nodes moved to a new version. Without it, an administrator relabels each one.
	// +optional
	UpgradePolicy *DriverUpgradePolicySpec `json:"upgradePolicy,omitempty"`
}

// RegistryTLS relaxes the checks on a registry.
type RegistryTLS struct {
	// Insecure allows plain HTTP.
	// +optional
	Insecure *bool `json:"insecure,omitempty"`

	// InsecureSkipTLSVerify accepts any certificate.
	// +optional
	InsecureSkipTLSVerify *bool `json:"insecureSkipTLSVerify,omitempty"`
}

// ImageBuildSpec says where a build gets its base image.
type ImageBuildSpec struct {
	// BaseImageRegistry has the OS images, such as ubuntu:24.04.
	// +kubebuilder:default="docker.io"
	// +optional
	BaseImageRegistry string `json:"baseImageRegistry,omitempty"`

	// BaseImageRegistryTLS relaxes the checks on it.
	// +optional
	BaseImageRegistryTLS RegistryTLS `json:"baseImageRegistryTLS,omitzero"`
}

// ImageSignSpec names the key pair that signs the modules. Give both halves or neither.
type ImageSignSpec struct {
	// KeySecret has the private key.
	// +optional
	KeySecret *corev1.LocalObjectReference `json:"keySecret,omitempty"`

	// CertSecret has the certificate.
	// +optional
	CertSecret *corev1.LocalObjectReference `json:"certSecret,omitempty"`
}

// KernelModuleConfigSpec is what modprobe is given.
type KernelModuleConfigSpec struct {
	// LoadArgs are its options for loading.
	// +optional
	LoadArgs []string `json:"loadArgs,omitempty"`

	// UnloadArgs are its options for unloading.
	// +optional
	UnloadArgs []string `json:"unloadArgs,omitempty"`

	// Parameters are the module's own, each as name=value.
	// +optional
	Parameters []string `json:"parameters,omitempty"`
}

// VFIOConfigSpec picks the devices that are bound to VFIO.
type VFIOConfigSpec struct {
	// DeviceIDs are PCI device IDs of four hex digits. They replace the built-in list.
	// +optional
	DeviceIDs []string `json:"deviceIDs,omitempty"`
}

// DriverUpgradePolicySpec says how Nodes move to a new driver.
type DriverUpgradePolicySpec struct {
	// Enable is false to leave upgrades to an administrator. Unset counts as true.
	// +optional
	Enable *bool `json:"enable,omitempty"`

	// MaxParallelUpgrades bounds the Nodes that are being upgraded at once. Zero sets no bound.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxParallelUpgrades *int `json:"maxParallelUpgrades,omitempty"`

	// MaxUnavailableNodes bounds the Nodes that are being upgraded or have failed. A percentage is rounded
	// up.
	// +kubebuilder:default="25%"
	// +optional
	MaxUnavailableNodes *intstr.IntOrString `json:"maxUnavailableNodes,omitempty"`

	// RebootRequired reboots the host once the new driver is loaded.
	// +kubebuilder:default=true
	// +optional
	RebootRequired *bool `json:"rebootRequired,omitempty"`

	// NodeDrainPolicy evicts the pods that use a GPU, within their disruption budgets. It wins over
	// podDeletionPolicy.
	// +optional
	NodeDrainPolicy *PodRemovalSpec `json:"nodeDrainPolicy,omitempty"`

	// PodDeletionPolicy deletes those pods, whatever their budgets.
	// +optional
	PodDeletionPolicy *PodRemovalSpec `json:"podDeletionPolicy,omitempty"`
}

// PodRemovalSpec says how the pods that use a GPU leave a Node.
type PodRemovalSpec struct {
	// Force also removes pods that no controller would bring back.
	// +kubebuilder:default=false
	// +optional
	Force *bool `json:"force,omitempty"`

	// TimeoutSeconds is how long the pods may take before the Node counts as failed. Zero leaves that to
	// the MaintenancePolicy.
	// +kubebuilder:default=300
	// +kubebuilder:validation:Minimum=0
	// +optional
	TimeoutSeconds *int `json:"timeoutSeconds,omitempty"`

	// GracePeriodSeconds replaces each pod's own grace period, unless it is negative.
	// +kubebuilder:default=-1
	// +optional
	GracePeriodSeconds *int `json:"gracePeriodSeconds,omitempty"`
}
