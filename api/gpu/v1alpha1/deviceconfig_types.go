package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DeviceConfig describes the driver and the software around it for the AMD GPUs of some Nodes. A Node
// belongs to at most one.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=gpue
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Rolled Out",type=string,JSONPath=`.status.conditions[?(@.type=="RolledOut")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="RolledOut")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DeviceConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is wanted.
	// +optional
	Spec DeviceConfigSpec `json:"spec,omitzero"`

	// Status is what has been observed.
	// +optional
	Status DeviceConfigStatus `json:"status,omitzero"`
}

// DeviceConfigList is a list of DeviceConfigs.
//
// +kubebuilder:object:root=true
type DeviceConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []DeviceConfig `json:"items"`
}

// DeviceConfigSpec lists the components and the Nodes that get them.
type DeviceConfigSpec struct {
	// Selector holds the labels that a Node must have. If empty, it is feature.node.kubernetes.io/amd-
	// gpu=true.
	// +optional
	Selector map[string]string `json:"selector,omitempty"`

	// Driver configures the kernel driver. Without this block the host's own is used.
	// +optional
	Driver DriverSpec `json:"driver,omitzero"`

	// DevicePlugin configures the device plugin, which always runs, and the node labeller.
	// +optional
	DevicePlugin DevicePluginSpec `json:"devicePlugin,omitzero"`

	// MetricsExporter configures the exporter of GPU metrics and health.
	// +optional
	MetricsExporter MetricsExporterSpec `json:"metricsExporter,omitzero"`

	// TestRunner configures the tests that run on a GPU that turns unhealthy.
	// +optional
	TestRunner TestRunnerSpec `json:"testRunner,omitzero"`

	// ConfigManager configures the component that partitions GPUs.
	// +optional
	ConfigManager ConfigManagerSpec `json:"configManager,omitzero"`

	// CommonConfig holds the helper images that several components use.
	// +optional
	CommonConfig CommonConfigSpec `json:"commonConfig,omitzero"`
}

// DevicePluginSpec configures the device plugin and the node labeller.
type DevicePluginSpec struct {
	// DevicePluginImage replaces the plugin's stock image.
	// +kubebuilder:validation:Pattern=`^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$`
	// +optional
	DevicePluginImage string `json:"devicePluginImage,omitempty"`

	// DevicePluginImagePullPolicy says when the plugin's image is pulled.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	DevicePluginImagePullPolicy corev1.PullPolicy `json:"devicePluginImagePullPolicy,omitempty"`

	// DevicePluginTolerations are given to the plugin's pods.
	// +optional
	DevicePluginTolerations []corev1.Toleration `json:"devicePluginTolerations,omitempty"`

	// DevicePluginArguments become flags of the plugin. The keys are resource_naming_strategy (single or
	// mixed) and driver_type.
	// +optional
	DevicePluginArguments map[string]string `json:"devicePluginArguments,omitempty"`

	// EnableNodeLabeller deploys the labeller, which describes a Node's GPUs in its labels and writes the
	// blacklist.
	// +kubebuilder:default=true
	// +optional
	EnableNodeLabeller *bool `json:"enableNodeLabeller,omitempty"`

	// NodeLabellerImage replaces the labeller's stock image.
	// +kubebuilder:validation:Pattern=`^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$`
	// +optional
	NodeLabellerImage string `json:"nodeLabellerImage,omitempty"`

	// NodeLabellerImagePullPolicy says when the labeller's image is pulled.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	NodeLabellerImagePullPolicy corev1.PullPolicy `json:"nodeLabellerImagePullPolicy,omitempty"`

	// NodeLabellerTolerations are given to the labeller's pods.
	// +optional
	NodeLabellerTolerations []corev1.Toleration `json:"nodeLabellerTolerations,omitempty"`

	// NodeLabellerArguments name further labels to write, such as compute-memory-partition.
	// +optional
	NodeLabellerArguments []string `json:"nodeLabellerArguments,omitempty"`

	// ImageRegistrySecret holds the credentials for pulling both images.
	// +optional
	ImageRegistrySecret *corev1.LocalObjectReference `json:"imageRegistrySecret,omitempty"`

	// UpgradePolicy says how the pods of both are replaced.
	// +optional
	UpgradePolicy *DaemonSetUpgradeSpec `json:"upgradePolicy,omitempty"`
}

// DaemonSetUpgradeSpec says how a component's pods are replaced after an edit.
type DaemonSetUpgradeSpec struct {
	// UpgradeStrategy is OnDelete to leave that to an administrator. Unset means RollingUpdate.
	// +kubebuilder:validation:Enum=RollingUpdate;OnDelete
	// +optional
	UpgradeStrategy string `json:"upgradeStrategy,omitempty"`

	// MaxUnavailable bounds the pods that a rolling update has down at once.
	// +kubebuilder:default=1
	// +optional
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`
}

// TestRunnerSpec configures the test runner, which needs the metrics exporter.
type TestRunnerSpec struct {
	// Enable deploys the test runner.
	// +optional
	Enable *bool `json:"enable,omitempty"`

	// Image replaces the test runner's stock image.
	// +kubebuilder:validation:Pattern=`^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$`
	// +optional
	Image string `json:"image,omitempty"`

	// ImagePullPolicy says when that image is pulled.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// ImageRegistrySecret holds the credentials for pulling it.
	// +optional
	ImageRegistrySecret *corev1.LocalObjectReference `json:"imageRegistrySecret,omitempty"`

	// Selector takes the place of spec.selector for the test runner.
	// +optional
	Selector map[string]string `json:"selector,omitempty"`

	// Tolerations are given to its pods.
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// UpgradePolicy says how its pods are replaced.
	// +optional
	UpgradePolicy *DaemonSetUpgradeSpec `json:"upgradePolicy,omitempty"`

	// Config names a ConfigMap with the runner's config.json.
	// +optional
	Config *corev1.LocalObjectReference `json:"config,omitempty"`

	// LogsLocation says where the results go.
	// +optional
	LogsLocation LogsLocation `json:"logsLocation,omitzero"`
}

// LogsLocation says where the test runner keeps its results.
type LogsLocation struct {
	// MountPath is the folder as the container sees it.
	// +kubebuilder:default="/var/log/amd-test-runner"
	// +optional
	MountPath string `json:"mountPath,omitempty"`

	// HostPath is the folder on the host.
	// +kubebuilder:default="/var/log/amd-test-runner"
	// +optional
	HostPath string `json:"hostPath,omitempty"`

	// LogsExportSecrets hold credentials for the stores that results are copied to.
	// +optional
	LogsExportSecrets []corev1.LocalObjectReference `json:"logsExportSecrets,omitempty"`
}

// ConfigManagerSpec configures the device config manager.
type ConfigManagerSpec struct {
	// Enable deploys the config manager.
	// +optional
	Enable *bool `json:"enable,omitempty"`

	// Image replaces the config manager's stock image.
	// +kubebuilder:validation:Pattern=`^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$`
	// +optional
	Image string `json:"image,omitempty"`

	// ImagePullPolicy says when that image is pulled.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// ImageRegistrySecret holds the credentials for pulling it.
	// +optional
	ImageRegistrySecret *corev1.LocalObjectReference `json:"imageRegistrySecret,omitempty"`

	// Selector takes the place of spec.selector for the config manager.
	// +optional
	Selector map[string]string `json:"selector,omitempty"`

	// ConfigManagerTolerations are given to its pods.
	// +optional
	ConfigManagerTolerations []corev1.Toleration `json:"configManagerTolerations,omitempty"`

	// UpgradePolicy says how its pods are replaced.
	// +optional
	UpgradePolicy *DaemonSetUpgradeSpec `json:"upgradePolicy,omitempty"`

	// Config names a ConfigMap whose config.json has the partition profiles.
	// +optional
	Config *corev1.LocalObjectReference `json:"config,omitempty"`
}

// CommonConfigSpec holds the helper images.
type CommonConfigSpec struct {
	// InitContainerImage runs the init containers that wait for the driver. It needs a POSIX shell.
	// +optional
	InitContainerImage string `json:"initContainerImage,omitempty"`

	// UtilsContainer runs the pods that bind VFIO devices and reboot a Node.
	// +optional
	UtilsContainer UtilsContainerSpec `json:"utilsContainer,omitzero"`
}

// UtilsContainerSpec is the image for work on the host itself.
type UtilsContainerSpec struct {
	// Image replaces the stock one. It needs sh, modprobe and /nsenter.
	// +kubebuilder:validation:Pattern=`^([a-z0-9]+(?:[._-][a-z0-9]+)*(:[0-9]+)?)(/[a-z0-9]+(?:[._-][a-z0-9]+)*)*(?::[a-z0-9._-]+)?(?:@[a-zA-Z0-9]+:[a-f0-9]+)?$`
	// +optional
	Image string `json:"image,omitempty"`

	// ImagePullPolicy says when it is pulled.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// ImageRegistrySecret holds the credentials for pulling it.
	// +optional
	ImageRegistrySecret *corev1.LocalObjectReference `json:"imageRegistrySecret,omitempty"`
}

// DeviceConfigStatus shows how far the components have come.
type DeviceConfigStatus struct {
	// ObservedGeneration is the generation that was last applied.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready, RolledOut and, while the spec is refused, Error.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Driver repeats the counts of the KMM Module.
	// +optional
	Driver DeploymentStatus `json:"driver,omitzero"`

	// DevicePlugin counts the plugin's pods.
	// +optional
	DevicePlugin DeploymentStatus `json:"devicePlugin,omitzero"`

	// MetricsExporter counts the exporter's pods.
	// +optional
	MetricsExporter DeploymentStatus `json:"metricsExporter,omitzero"`

	// ConfigManager counts the config manager's pods.
	// +optional
	ConfigManager DeploymentStatus `json:"configManager,omitzero"`

	// NodeModuleStatus has an entry for each Node that belongs to this object.
	// +optional
	NodeModuleStatus map[string]ModuleStatus `json:"nodeModuleStatus,omitempty"`
}

// DeploymentStatus counts one component's Nodes.
type DeploymentStatus struct {
	// NodesMatchingSelectorNumber counts those that its selector takes.
	// +optional
	NodesMatchingSelectorNumber int32 `json:"nodesMatchingSelectorNumber,omitempty"`

	// DesiredNumber counts those that should run it.
	// +optional
	DesiredNumber int32 `json:"desiredNumber,omitempty"`

	// AvailableNumber counts those on which it is up.
	// +optional
	AvailableNumber int32 `json:"availableNumber,omitempty"`
}

// ModuleStatus is the state of the driver on one Node.
type ModuleStatus struct {
	// ContainerImage is the image that KMM loaded the driver from.
	// +optional
	ContainerImage string `json:"containerImage,omitempty"`

	// KernelVersion is the kernel that it was loaded into.
	// +optional
	KernelVersion string `json:"kernelVersion,omitempty"`

	// LastTransitionTime is when either was last seen to change.
	// +optional
	LastTransitionTime string `json:"lastTransitionTime,omitempty"`

	// Status is how far the installation or upgrade has come.
	// +optional
	Status UpgradeState `json:"status,omitempty"`

	// UpgradeStartTime is when the host was stopped for its latest upgrade.
	// +optional
	UpgradeStartTime string `json:"upgradeStartTime,omitempty"`

	// BootID is the Node's boot ID from before that upgrade's reboot.
	// +optional
	BootID string `json:"bootId,omitempty"`
}
