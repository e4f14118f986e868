package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPFOperatorConfig configures the installation. There is one, named
// dpfoperatorconfig, in the manager's namespace.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DPFOperatorConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPFOperatorConfigSpec `json:"spec"`
	// +optional
	Status DPFOperatorConfigStatus `json:"status,omitzero"`
}

// DPFOperatorConfigList is a list of DPFOperatorConfig objects.
// +kubebuilder:object:root=true
type DPFOperatorConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPFOperatorConfig `json:"items"`
}

// DeploymentMode says whether hosts are trusted to manage their DPUs.
// +kubebuilder:validation:Enum=zero-trust;host-trusted
type DeploymentMode string

const (
	// DeploymentModeZeroTrust reaches each DPU through its BMC.
	DeploymentModeZeroTrust DeploymentMode = "zero-trust"
	// DeploymentModeHostTrusted reaches each DPU through its host.
	DeploymentModeHostTrusted DeploymentMode = "host-trusted"
)

// DPFOperatorConfigSpec holds the settings of each part of the system.
// +kubebuilder:validation:XValidation:rule="self.deploymentMode != 'zero-trust' || self.?provisioningController.?installInterface.?installViaRedfish.hasValue()",message="zero-trust needs provisioningController.installInterface.installViaRedfish"
// +kubebuilder:validation:XValidation:rule="self.deploymentMode != 'host-trusted' || !self.?provisioningController.?installInterface.?installViaRedfish.hasValue()",message="host-trusted cannot use installViaRedfish"
// +kubebuilder:validation:XValidation:rule="self.deploymentMode != 'zero-trust' || self.networking.controlPlaneMTU <= 1500",message="zero-trust needs a controlPlaneMTU of at most 1500"
// +kubebuilder:validation:XValidation:rule="self.deploymentMode != 'zero-trust' || self.networking.dpuNodeOOBBridgeName == 'br-dpu'",message="zero-trust cannot change dpuNodeOOBBridgeName"
// +kubebuilder:validation:XValidation:rule="self.deploymentMode == 'zero-trust' || !self.?security.?spiffe.hasValue()",message="security.spiffe needs zero-trust"
// +kubebuilder:validation:XValidation:rule="!oldSelf.?security.?spiffe.hasValue() || self.?security.?spiffe.hasValue()",message="security.spiffe cannot be removed"
type DPFOperatorConfigSpec struct {
	// Overrides holds settings that few installations need, and the API server's address.
	Overrides *Overrides `json:"overrides,omitempty"`

	// Networking describes the networks that DPUs are attached to.
	// +kubebuilder:default={controlPlaneMTU: 1500}
	Networking *Networking `json:"networking,omitempty"`

	// Monitoring configures the collection of metrics and logs.
	Monitoring *MonitoringConfiguration `json:"monitoring,omitempty"`

	// Security configures isolation, identity and encryption.
	Security *SecurityConfiguration `json:"security,omitempty"`

	// ImagePullSecrets names Secrets in this namespace with registry credentials.
	ImagePullSecrets []string `json:"imagePullSecrets,omitempty"`

	// DeploymentMode is zero-trust to reach DPUs through their BMCs, or host-trusted to reach
	// them through their hosts.
	DeploymentMode DeploymentMode `json:"deploymentMode"`

	// DPUServiceController configures the deployment of services to DPUs.
	DPUServiceController *DPUServiceControllerConfiguration `json:"dpuServiceController,omitempty"`

	// ProvisioningController configures the installation of DPUs.
	// +optional
	ProvisioningController ProvisioningControllerConfiguration `json:"provisioningController,omitzero"`

	// ServiceSetController configures the controller of service chains and interfaces.
	ServiceSetController *ServiceSetControllerConfiguration `json:"serviceSetController,omitempty"`

	// DPUDetector configures the search for cards in trusted hosts.
	DPUDetector *DPUDetectorConfiguration `json:"dpuDetector,omitempty"`

	// Multus configures the CNI multiplexer on DPUs.
	Multus *MultusConfiguration `json:"multus,omitempty"`

	// SRIOVDevicePlugin configures the device plugin on DPUs.
	SRIOVDevicePlugin *SRIOVDevicePluginConfiguration `json:"sriovDevicePlugin,omitempty"`

	// Flannel configures the pod network on DPUs.
	Flannel *FlannelConfiguration `json:"flannel,omitempty"`

	// OVSCNI is superseded by cniInstaller.
	OVSCNI *OVSCNIConfiguration `json:"ovsCNI,omitempty"`

	// NVIPAM configures address management on DPUs.
	NVIPAM *NVIPAMConfiguration `json:"nvipam,omitempty"`

	// CNIInstaller configures the installation of CNI plugins on DPUs.
	CNIInstaller *CNIInstallerConfiguration `json:"cniInstaller,omitempty"`

	// SFCController configures the programming of service chains on DPUs.
	SFCController *SFCControllerConfiguration `json:"sfcController,omitempty"`

	// KamajiClusterManager configures DPUClusters of type kamaji.
	KamajiClusterManager *KamajiClusterManagerConfiguration `json:"kamajiClusterManager,omitempty"`

	// StaticClusterManager must be present for DPUClusters of type static to be used.
	StaticClusterManager *StaticClusterManagerConfiguration `json:"staticClusterManager,omitempty"`

	// NodeSRIOVDevicePluginController configures the device plugin on hosts, which is off
	// unless this is present.
	NodeSRIOVDevicePluginController *NodeSRIOVDevicePluginControllerConfiguration `json:"nodeSRIOVDevicePluginController,omitempty"`
}

// Networking describes the networks that DPUs are attached to.
type Networking struct {
	// ControlPlaneMTU is the MTU of a DPU's management interface. Zero-trust allows at most
	// 1500.
	// +kubebuilder:default=1500
	// +kubebuilder:validation:Minimum=1280
	// +kubebuilder:validation:Maximum=9216
	ControlPlaneMTU *int32 `json:"controlPlaneMTU,omitempty"`

	// HighSpeedMTU is the MTU of a DPU's data ports.
	// +kubebuilder:default=1500
	// +kubebuilder:validation:Minimum=1280
	// +kubebuilder:validation:Maximum=9216
	HighSpeedMTU *int32 `json:"highSpeedMTU,omitempty"`

	// DPUNodeOOBBridgeName names the bridge by which a trusted host connects its DPUs to the
	// management network.
	// +kubebuilder:default="br-dpu"
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:Pattern=`^[a-z][a-z0-9-]*$`
	DPUNodeOOBBridgeName string `json:"dpuNodeOOBBridgeName,omitempty"`
}

// Overrides holds settings that few installations need, and the API server's address.
type Overrides struct {
	// Paused stops new work from starting.
	Paused *bool `json:"paused,omitempty"`

	// DPUCNIBinPath is a DPU's directory of CNI plugins, if not /opt/cni/bin.
	DPUCNIBinPath string `json:"dpuCNIBinPath,omitempty"`

	// DPUCNIConfigPath is a DPU's directory of CNI configuration, if not /etc/cni/net.d.
	DPUCNIConfigPath string `json:"dpuCNIPath,omitempty"`

	// DPUOpenvSwitchRunPath is where Open vSwitch keeps its sockets, if not
	// /var/run/openvswitch.
	DPUOpenvSwitchRunPath string `json:"dpuOpenvSwitchRunPath,omitempty"`

	// DPUOpenvSwitchBinPath is where Open vSwitch has its programs, if not /usr/bin.
	DPUOpenvSwitchBinPath string `json:"dpuOpenvSwitchBinPath,omitempty"`

	// DPUOpenvSwitchSystemSharedLibPath is where those programs find their libraries, if not
	// /lib.
	DPUOpenvSwitchSystemSharedLibPath string `json:"dpuOpenvSwitchSystemSharedPath,omitempty"`

	// FlannelSkipCNIConfigInstallation can be set to false to have Flannel write its own CNI
	// configuration.
	FlannelSkipCNIConfigInstallation *bool `json:"flannelSkipCNIConfigInstallation,omitempty"`

	// DPUOpenvSwitchSystemSharedLib64Path is a lib64 directory that Open vSwitch also needs.
	// +kubebuilder:validation:MinLength=1
	DPUOpenvSwitchSystemSharedLib64Path string `json:"dpuOpenvSwitchSystemSharedLib64Path,omitempty"`

	// DPULinkerCachePath is a linker cache that Open vSwitch also needs.
	// +kubebuilder:validation:MinLength=1
	DPULinkerCachePath string `json:"dpuLinkerCachePath,omitempty"`

	// DPUOptLibraryPath is a directory of vendor libraries that Open vSwitch also needs.
	// +kubebuilder:validation:MinLength=1
	DPUOptLibraryPath string `json:"dpuOptLibraryPath,omitempty"`

	// KubernetesAPIServerVIP is the address at which DPUs reach this cluster's API server.
	// Zero-trust installs nothing without it.
	KubernetesAPIServerVIP string `json:"kubernetesAPIServerVIP,omitempty"`

	// KubernetesAPIServerPort is the port at that address.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	KubernetesAPIServerPort *int32 `json:"kubernetesAPIServerPort,omitempty"`

	// ArgoCDNamespace is where Argo CD runs, if not in this namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	ArgoCDNamespace string `json:"argoCDNamespace,omitempty"`

	// ProvisioningIssuerCASecretName names another CA to issue certificates from, while the CA
	// is being replaced.
	// +kubebuilder:validation:MinLength=1
	ProvisioningIssuerCASecretName string `json:"provisioningIssuerCASecretName,omitempty"`
}

// DPFOperatorConfigStatus says whether the configuration is in effect.
type DPFOperatorConfigStatus struct {
	// Conditions say whether the system can work with this configuration, and if not, why.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Version is the version of the running manager.
	Version string `json:"version,omitempty"`
}
