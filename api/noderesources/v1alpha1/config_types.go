package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// ConfigAnnotation on a DPU names the NodeSRIOVDevicePluginConfig for its virtual functions.
	ConfigAnnotation = "noderesources.dpu.nvidia.com/nodesriovdevicepluginconfig"
	// PluginLabel on a host's Node picks the DaemonSet that has the host's configuration.
	PluginLabel = "noderesources.pitcrew.dev/device-plugin"
	// ConditionReady is True while every host that uses a config runs the plugin with it.
	ConditionReady = "Ready"
)

// NodeSRIOVDevicePluginConfig divides a DPU's virtual functions into resources that
// pods on its host can request. A DPU in the same namespace opts in by annotation.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeSRIOVDevicePluginConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec NodeSRIOVDevicePluginConfigSpec `json:"spec,omitzero"`
	// +optional
	Status NodeSRIOVDevicePluginConfigStatus `json:"status,omitzero"`
}

// NodeSRIOVDevicePluginConfigList is a list of NodeSRIOVDevicePluginConfig objects.
// +kubebuilder:object:root=true
type NodeSRIOVDevicePluginConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeSRIOVDevicePluginConfig `json:"items"`
}

// NodeSRIOVDevicePluginConfigSpec says what a host offers.
type NodeSRIOVDevicePluginConfigSpec struct {
	// DevicePluginResources has an entry for each resource. No function may be in two.
	// +kubebuilder:validation:MinItems=1
	DevicePluginResources []DevicePluginResource `json:"devicePluginResources"`
}

// DevicePluginResourceType is a kind of function.
// +kubebuilder:validation:Enum=vf
type DevicePluginResourceType string

// DevicePluginResourceTypeVF stands for SR-IOV virtual functions.
const DevicePluginResourceTypeVF DevicePluginResourceType = "vf"

// DevicePluginResource is a pool of functions that pods request under one name.
type DevicePluginResource struct {
	// Name is what follows the slash in a pod's request.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9_-]+$`
	Name string `json:"name"`

	// ResourcePrefix is what precedes it. Without one, the DPFOperatorConfig's default.
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	ResourcePrefix string `json:"resourcePrefix,omitempty"`

	// Type is the kind of function in the pool.
	Type DevicePluginResourceType `json:"type"`

	// Options change what a pod gets with each function.
	Options *DevicePluginResourceOptions `json:"options,omitempty"`

	// Ranges pick the functions.
	// +kubebuilder:validation:MinItems=1
	Ranges []VFRange `json:"ranges"`
}

// DevicePluginResourceOptions change what a pod gets with each function.
type DevicePluginResourceOptions struct {
	// IsRdma hands the pod the function's RDMA devices too.
	IsRdma *bool `json:"isRdma,omitempty"`
}

// VFRange is consecutive virtual functions of one port.
// +kubebuilder:validation:XValidation:rule="!has(self.start) || !has(self.end) || self.start <= self.end",message="start must not be above end"
type VFRange struct {
	// PFIndex numbers the card's physical functions from 0.
	// +kubebuilder:validation:Minimum=0
	PFIndex int32 `json:"pfIndex"`

	// Start is the first function in the range. Without it, 0.
	// +kubebuilder:validation:Minimum=0
	Start *int32 `json:"start,omitempty"`

	// End is the last. Without it, the highest that the port has.
	// +kubebuilder:validation:Minimum=0
	End *int32 `json:"end,omitempty"`
}

// NodeSRIOVDevicePluginConfigStatus says whether hosts offer the resources.
type NodeSRIOVDevicePluginConfigStatus struct {
	// Conditions has Ready, whose message says what is in the way.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
