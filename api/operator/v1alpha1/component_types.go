package v1alpha1

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Image names a container image, with an optional tag and digest.
// +kubebuilder:validation:Pattern=`^((?:(?:(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9])(?:\.(?:[a-zA-Z0-9]|[a-zA-Z0-9][a-zA-Z0-9-]*[a-zA-Z0-9]))*|\[(?:[a-fA-F0-9:]+)\])(?::[0-9]+)?/)?[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*(?:/[a-z0-9]+(?:(?:[._]|__|[-]+)[a-z0-9]+)*)*)(?::([\w][\w.-]{0,127}))?(?:@([A-Za-z][A-Za-z0-9]*(?:[-_+.][A-Za-z][A-Za-z0-9]*)*[:][[:xdigit:]]{32,}))?$`
type Image string

// HelmChart is the oci:// or https:// address of a chart.
// +kubebuilder:validation:Pattern=`^(oci://|https://).+$`
type HelmChart string

// BaseComponentConfig is what every component has.
type BaseComponentConfig struct {
	// Disable turns the component off.
	Disable *bool `json:"disable,omitempty"`
}

// Disabled reports whether the component has been turned off.
func (c BaseComponentConfig) Disabled() bool { return c.Disable != nil && *c.Disable }

// BaseControllerConfig is what every controller has.
type BaseControllerConfig struct {
	// Replicas is how many copies run, of which one leads.
	// +kubebuilder:default=2
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3
	Replicas *int32 `json:"replicas,omitempty"`
}

// HelmComponentConfig is what every component with a chart has.
type HelmComponentConfig struct {
	// HelmChart replaces the component's chart.
	HelmChart HelmChart `json:"helmChart,omitempty"`
}

// ImageComponentConfig overrides the image of a container.
type ImageComponentConfig struct {
	// Image replaces the container's image.
	Image Image `json:"image,omitempty"`
}

// DefaultOverridesConfiguration overrides the image and resources of a container.
type DefaultOverridesConfiguration struct {
	ImageComponentConfig `json:",inline"`

	// Resources replaces the container's requests and limits.
	Resources *ResourceRequirements `json:"resources,omitempty"`
}

// ResourceRequirements are the requests and limits of a container.
type ResourceRequirements struct {
	// Requests are reserved for the container.
	Requests *Resources `json:"requests,omitempty"`

	// Limits are the most that it may use.
	Limits *Resources `json:"limits,omitempty"`
}

// Resources are amounts of processor time and memory.
type Resources struct {
	// CPU is in cores.
	CPU *resource.Quantity `json:"cpu,omitempty"`

	// Memory is in bytes.
	Memory *resource.Quantity `json:"memory,omitempty"`
}

// DPUServiceControllerConfiguration configures the deployment of services to DPUs.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.controller) || !has(self.controller.image)",message="image and controller.image exclude each other"
type DPUServiceControllerConfiguration struct {
	BaseComponentConfig  `json:",inline"`
	BaseControllerConfig `json:",inline"`

	// Image is the older form of controller.image.
	Image Image `json:"image,omitempty"`

	// Controller overrides the image and resources of the controller.
	Controller *DefaultOverridesConfiguration `json:"controller,omitempty"`

	// DisableDPUReadyTaints keeps hosts schedulable while their DPU is not ready.
	DisableDPUReadyTaints *bool `json:"disableDPUReadyTaints,omitempty"`
}

// ServiceSetControllerConfiguration configures the controller of service chains and interfaces.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.controller) || !has(self.controller.image)",message="image and controller.image exclude each other"
type ServiceSetControllerConfiguration struct {
	BaseComponentConfig  `json:",inline"`
	BaseControllerConfig `json:",inline"`
	HelmComponentConfig  `json:",inline"`

	// Image is the older form of controller.image.
	Image Image `json:"image,omitempty"`

	// Controller overrides the image and resources of the controller.
	Controller *DefaultOverridesConfiguration `json:"controller,omitempty"`
}

// DPUDetectorConfiguration configures the search for cards in trusted hosts.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.daemon) || !has(self.daemon.image)",message="image and daemon.image exclude each other"
type DPUDetectorConfiguration struct {
	BaseComponentConfig `json:",inline"`

	// Image is the older form of daemon.image.
	Image Image `json:"image,omitempty"`

	// Daemon overrides the image and resources of the detector.
	Daemon *DefaultOverridesConfiguration `json:"daemon,omitempty"`
}

// MultusConfiguration configures the CNI multiplexer on DPUs.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.cni) || !has(self.cni.image)",message="image and cni.image exclude each other"
type MultusConfiguration struct {
	BaseComponentConfig `json:",inline"`
	HelmComponentConfig `json:",inline"`

	// Image is the older form of cni.image.
	Image Image `json:"image,omitempty"`

	// CNI overrides the image and resources of the plugin.
	CNI *DefaultOverridesConfiguration `json:"cni,omitempty"`
}

// SRIOVDevicePluginConfiguration configures the device plugin on DPUs.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.deviceplugin) || !has(self.deviceplugin.image)",message="image and deviceplugin.image exclude each other"
type SRIOVDevicePluginConfiguration struct {
	BaseComponentConfig `json:",inline"`
	HelmComponentConfig `json:",inline"`

	// Image is the older form of deviceplugin.image.
	Image Image `json:"image,omitempty"`

	// DevicePlugin overrides the image and resources of the plugin.
	DevicePlugin *DefaultOverridesConfiguration `json:"deviceplugin,omitempty"`
}

// OVSCNIConfiguration configures the CNI plugin for Open vSwitch.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.cni) || !has(self.cni.image)",message="image and cni.image exclude each other"
type OVSCNIConfiguration struct {
	BaseComponentConfig `json:",inline"`
	HelmComponentConfig `json:",inline"`

	// Image is the older form of cni.image.
	Image Image `json:"image,omitempty"`

	// CNI overrides the image and resources of the plugin.
	CNI *DefaultOverridesConfiguration `json:"cni,omitempty"`
}

// NVIPAMConfiguration configures address management on DPUs.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.controller) || !has(self.controller.image)",message="image and controller.image exclude each other"
type NVIPAMConfiguration struct {
	BaseComponentConfig  `json:",inline"`
	BaseControllerConfig `json:",inline"`
	HelmComponentConfig  `json:",inline"`

	// Image is the older form of controller.image.
	Image Image `json:"image,omitempty"`

	// Controller overrides the image and resources of the controller.
	Controller *DefaultOverridesConfiguration `json:"controller,omitempty"`

	// Node overrides the image and resources of the daemon on each DPU.
	Node *DefaultOverridesConfiguration `json:"node,omitempty"`
}

// CNIInstallerConfiguration configures the installation of CNI plugins on DPUs.
type CNIInstallerConfiguration struct {
	BaseComponentConfig `json:",inline"`
	HelmComponentConfig `json:",inline"`

	// Installer overrides the image and resources of the installer.
	Installer *DefaultOverridesConfiguration `json:"installer,omitempty"`
}

// SFCControllerConfiguration configures the programming of service chains on DPUs.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.controller) || !has(self.controller.image)",message="image and controller.image exclude each other"
type SFCControllerConfiguration struct {
	BaseComponentConfig `json:",inline"`
	HelmComponentConfig `json:",inline"`

	// Image is the older form of controller.image.
	Image Image `json:"image,omitempty"`

	// Controller overrides the image and resources of the controller.
	Controller *DefaultOverridesConfiguration `json:"controller,omitempty"`

	// SecureFlowDeletionTimeout is how long a DPU keeps its flows without the API server. Zero
	// means for ever.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="secureFlowDeletionTimeout must be a duration of at least 0s"
	SecureFlowDeletionTimeout *metav1.Duration `json:"secureFlowDeletionTimeout,omitempty"`
}

// KamajiClusterManagerConfiguration configures DPUClusters of type kamaji.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.controller) || !has(self.controller.image)",message="image and controller.image exclude each other"
type KamajiClusterManagerConfiguration struct {
	BaseComponentConfig  `json:",inline"`
	BaseControllerConfig `json:",inline"`

	// Image is the older form of controller.image.
	Image Image `json:"image,omitempty"`

	// Controller overrides the image and resources of the controller.
	Controller *DefaultOverridesConfiguration `json:"controller,omitempty"`

	// EtcdEncryptionAtRest encrypts the data of clusters that are created from now on.
	EtcdEncryptionAtRest *EtcdEncryptionAtRestConfiguration `json:"etcdEncryptionAtRest,omitempty"`
}

// StaticClusterManagerConfiguration configures DPUClusters of type static.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.controller) || !has(self.controller.image)",message="image and controller.image exclude each other"
type StaticClusterManagerConfiguration struct {
	BaseComponentConfig  `json:",inline"`
	BaseControllerConfig `json:",inline"`

	// Image is the older form of controller.image.
	Image Image `json:"image,omitempty"`

	// Controller overrides the image and resources of the controller.
	Controller *DefaultOverridesConfiguration `json:"controller,omitempty"`
}

// NodeSRIOVDevicePluginControllerConfiguration configures the device plugin on hosts.
type NodeSRIOVDevicePluginControllerConfiguration struct {
	BaseComponentConfig  `json:",inline"`
	BaseControllerConfig `json:",inline"`

	// Controller overrides the image and resources of the controller.
	Controller *DefaultOverridesConfiguration `json:"controller,omitempty"`

	// DevicePlugin configures the pod on each host.
	DevicePlugin *NodeSRIOVDevicePluginSettings `json:"devicePlugin,omitempty"`
}

// NodeSRIOVDevicePluginSettings configures the device plugin's pod on each host.
type NodeSRIOVDevicePluginSettings struct {
	// Image replaces the plugin's image.
	Image Image `json:"image,omitempty"`

	// InitImage replaces the image that writes the plugin's configuration.
	InitImage Image `json:"initImage,omitempty"`

	// DefaultResourcePrefix starts the names of resources that choose no prefix. Without it,
	// nvidia.com.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	DefaultResourcePrefix string `json:"defaultResourcePrefix,omitempty"`
}

// FlannelConfiguration configures the pod network on DPUs.
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.cni) || !has(self.cni.image)",message="image and cni.image exclude each other"
// +kubebuilder:validation:XValidation:rule="!has(self.image) || !has(self.daemon) || !has(self.daemon.image)",message="image and daemon.image exclude each other"
type FlannelConfiguration struct {
	BaseComponentConfig `json:",inline"`
	HelmComponentConfig `json:",inline"`

	// CNI overrides the image that installs the plugin.
	CNI *ImageComponentConfig `json:"cni,omitempty"`

	// Daemon overrides the image and resources of the daemon.
	Daemon *DefaultOverridesConfiguration `json:"daemon,omitempty"`

	// Images is the older form of cni.image and daemon.image.
	Images *FlannelImages `json:"image,omitempty"`

	// PodCIDR is the range that pods get their addresses from.
	PodCIDR string `json:"podCIDR,omitempty"`
}

// FlannelImages names both of Flannel's images.
type FlannelImages struct {
	// FlannelCNI is the image that installs the plugin.
	// +kubebuilder:validation:MinLength=1
	FlannelCNI string `json:"flannelCNI"`

	// KubeFlannel is the image of the daemon.
	// +kubebuilder:validation:MinLength=1
	KubeFlannel string `json:"kubeFlannel"`
}

// MonitoringConfiguration configures the collection of metrics and logs.
type MonitoringConfiguration struct {
	// Disable turns all monitoring off.
	Disable *bool `json:"disable,omitempty"`

	// KubeStateMetrics configures metrics about API objects.
	KubeStateMetrics *MonitoringDaemonConfiguration `json:"kubeStateMetrics,omitempty"`

	// NodeProblemDetector configures health checks on DPUs.
	NodeProblemDetector *MonitoringDaemonConfiguration `json:"nodeProblemDetector,omitempty"`

	// OpenTelemetryCollector configures the forwarding of logs and metrics.
	OpenTelemetryCollector *OpenTelemetryCollectorConfiguration `json:"openTelemetryCollector,omitempty"`
}

// MonitoringDaemonConfiguration configures one monitoring component.
type MonitoringDaemonConfiguration struct {
	BaseComponentConfig `json:",inline"`
	HelmComponentConfig `json:",inline"`

	// Daemon overrides the image and resources of the daemon.
	Daemon *DefaultOverridesConfiguration `json:"daemon,omitempty"`
}

// OpenTelemetryCollectorConfiguration configures the forwarding of logs and metrics.
type OpenTelemetryCollectorConfiguration struct {
	BaseComponentConfig `json:",inline"`
	HelmComponentConfig `json:",inline"`

	// Daemon overrides the image and resources of the collector.
	Daemon *DefaultOverridesConfiguration `json:"daemon,omitempty"`

	// Logging says where logs go. Without it they are not forwarded.
	Logging *OpenTelemetryExport `json:"logging,omitempty"`

	// Metrics says where metrics go. Without it they are not forwarded.
	Metrics *OpenTelemetryExport `json:"metrics,omitempty"`
}

// OpenTelemetryExport is a destination for telemetry.
type OpenTelemetryExport struct {
	// Endpoint is the address of an OTLP receiver.
	Endpoint string `json:"endpoint"`
}
