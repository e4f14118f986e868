package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ProvisioningControllerConfiguration configures the installation of DPUs.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.controller) || !has(self.controller.image)",message="image and controller.image exclude each other"
// +kubebuilder:validation:XValidation:rule="!has(self.bfCFGTemplateConfigMap) || !has(self.enableDynamicBFCFGTemplates) || !self.enableDynamicBFCFGTemplates",message="bfCFGTemplateConfigMap and enableDynamicBFCFGTemplates exclude each other"
type ProvisioningControllerConfiguration struct {
	BaseComponentConfig  `json:",inline"`
	BaseControllerConfig `json:",inline"`

	// Image is the older form of controller.image.
	Image Image `json:"image,omitempty"`

	// Controller overrides the image and resources of the controller.
	Controller *DefaultOverridesConfiguration `json:"controller,omitempty"`

	// BFCFGTemplateConfigMap names a ConfigMap with one bf.cfg template for all DPUs. Prefer
	// enableDynamicBFCFGTemplates.
	BFCFGTemplateConfigMap *string `json:"bfCFGTemplateConfigMap,omitempty"`

	// EnableDynamicBFCFGTemplates looks for a bf.cfg template for each pair of image and
	// cluster.
	EnableDynamicBFCFGTemplates *bool `json:"enableDynamicBFCFGTemplates,omitempty"`

	// BFBPVCName names a PersistentVolumeClaim to keep images on.
	BFBPVCName *string `json:"bfbPVCName,omitempty"`

	// DMSTimeout is how many seconds a host's management service has to answer.
	// +kubebuilder:validation:Minimum=1
	DMSTimeout *int32 `json:"dmsTimeout,omitempty"`

	// CustomCASecretName names a Secret with a further CA to trust.
	CustomCASecretName *string `json:"customCASecretName,omitempty"`

	// InstallInterface picks the way by which images reach the cards.
	InstallInterface *ProvisioningInstallInterface `json:"installInterface,omitempty"`

	// Registry says where BMCs and DPUs fetch their files.
	Registry *RegistryConfiguration `json:"registry,omitempty"`

	// MaxDPUParallelInstallations is how many cards may be flashed at once.
	// +kubebuilder:default=50
	// +kubebuilder:validation:Minimum=1
	MaxDPUParallelInstallations *int32 `json:"maxDPUParallelInstallations,omitempty"`

	// MultiDPUOperationsSyncWaitTime is how long a host with several cards waits for work on
	// the others, so that they share one drain.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=duration
	// +kubebuilder:validation:Pattern=`^([0-9]+(h|m|s|ms|us|µs|ns))+$`
	// +kubebuilder:default="30s"
	MultiDPUOperationsSyncWaitTime *metav1.Duration `json:"multiDPUOperationsSyncWaitTime,omitempty"`

	// MaxUnavailableDPUNodes is how many hosts may be out of service at once.
	// +kubebuilder:default=50
	// +kubebuilder:validation:Minimum=1
	MaxUnavailableDPUNodes *int32 `json:"maxUnavailableDPUNodes,omitempty"`

	// OSInstallTimeout is how long a flash may take before the DPU fails. Without it, 60m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=duration
	// +kubebuilder:validation:Pattern=`^([0-9]+(h|m|s|ms|us|µs|ns))+$`
	OSInstallTimeout *metav1.Duration `json:"osInstallTimeout,omitempty"`

	// FirmwareUpdateTimeout is how long a BlueField-4 may take to update its firmware. Without
	// it, 45m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=duration
	// +kubebuilder:validation:Pattern=`^([0-9]+(h|m|s|ms|us|µs|ns))+$`
	FirmwareUpdateTimeout *metav1.Duration `json:"firmwareUpdateTimeout,omitempty"`

	// PreInstallAgentRegistrationTimeout is how long a new installation waits to hear from the
	// card's old OS.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=duration
	// +kubebuilder:validation:Pattern=`^([0-9]+(h|m|s|ms|us|µs|ns))+$`
	// +kubebuilder:default="30s"
	PreInstallAgentRegistrationTimeout *metav1.Duration `json:"preInstallAgentRegistrationTimeout,omitempty"`

	// NodeEffectRemovalTimeout is how long other requestors may keep a node effect before the
	// DPU fails. Zero or absent means for ever.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=duration
	// +kubebuilder:validation:Pattern=`^([0-9]+(h|m|s|ms|us|µs|ns))+$`
	NodeEffectRemovalTimeout *metav1.Duration `json:"nodeEffectRemovalTimeout,omitempty"`

	// HostAgentDNSPolicy is the dnsPolicy of the agent on each trusted host.
	// +kubebuilder:validation:Enum=ClusterFirstWithHostNet;ClusterFirst;Default;None
	HostAgentDNSPolicy corev1.DNSPolicy `json:"hostAgentDNSPolicy,omitempty"`

	// BMCServerCertRenewBefore is how much life a BMC's certificate has left when it is
	// renewed. Without it, 720h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Format=duration
	// +kubebuilder:validation:Pattern=`^([0-9]+(h|m|s|ms|us|µs|ns))+$`
	BMCServerCertRenewBefore *metav1.Duration `json:"bmcServerCertRenewBefore,omitempty"`
}

// ProvisioningInstallInterface is one way for images to reach the cards.
// +kubebuilder:validation:XValidation:rule="has(self.installViaRedfish) != (has(self.installViaHostAgent) || has(self.installViaGNOI))",message="exactly one of installViaRedfish and installViaHostAgent (or installViaGNOI) must be set"
type ProvisioningInstallInterface struct {
	// InstallViaGNOI is the older name for installViaHostAgent.
	InstallViaGNOI *InstallViaGNOI `json:"installViaGNOI,omitempty"`

	// InstallViaHostAgent flashes each card from its host.
	InstallViaHostAgent *InstallViaHostAgent `json:"installViaHostAgent,omitempty"`

	// InstallViaRedfish flashes each card through its BMC.
	InstallViaRedfish *InstallViaRedfish `json:"installViaRedfish,omitempty"`
}

// InstallViaGNOI selects the interface of that name.
type InstallViaGNOI struct{}

// InstallViaHostAgent selects the interface of that name.
type InstallViaHostAgent struct{}

// InstallViaRedfish configures installation through BMCs.
type InstallViaRedfish struct {
	// BFBRegistryAddress is the older form of registry.loadBalancerAddress, as host:port.
	// +kubebuilder:validation:MinLength=1
	BFBRegistryAddress string `json:"bfbRegistryAddress,omitempty"`

	// BFBRegistry is the older form of registry.
	BFBRegistry *BFBRegistryConfiguration `json:"bfbRegistry,omitempty"`

	// SkipDPUNodeDiscovery can be set to false to have discovery create a DPUNode for each
	// card.
	// +kubebuilder:default=true
	SkipDPUNodeDiscovery *bool `json:"skipDPUNodeDiscovery,omitempty"`
}

// BFBRegistryConfiguration configures a separate image server.
type BFBRegistryConfiguration struct {
	// Disable leaves the server out.
	Disable *bool `json:"disable,omitempty"`

	// Port is the server's port.
	Port *int32 `json:"port,omitempty"`
}

// RegistryConfiguration says where BMCs and DPUs fetch their files.
type RegistryConfiguration struct {
	// Address is the older form of loadBalancerAddress.
	// +kubebuilder:validation:Pattern=`^http://`
	Address string `json:"address,omitempty"`

	// Port is the port that goes with address.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port *int32 `json:"port,omitempty"`

	// LoadBalancerAddress is the http:// URL at which BMCs and DPUs reach the manager's image
	// server.
	// +kubebuilder:validation:Pattern=`^http://`
	LoadBalancerAddress string `json:"loadBalancerAddress,omitempty"`
}
