package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// DPUServiceNAD keeps a NetworkAttachmentDefinition in each selected DPU cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type DPUServiceNAD struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUServiceNADSpec `json:"spec"`
	// +optional
	Status DPUServiceNADStatus `json:"status,omitzero"`
}

// DPUServiceNADList is a list of DPUServiceNAD objects.
// +kubebuilder:object:root=true
type DPUServiceNADList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUServiceNAD `json:"items"`
}

// The kinds of device that a DPUServiceNAD gives to a pod.
const (
	ResourceTypeVF   = "vf"
	ResourceTypeSF   = "sf"
	ResourceTypeVeth = "veth"
)

// DPUServiceNADSpec says how pods attach to a bridge.
type DPUServiceNADSpec struct {
	// DPUClusterSelector picks DPUClusters by label. Without it every one is picked.
	DPUClusterSelector *metav1.LabelSelector `json:"dpuClusterSelector,omitempty"`

	// ResourceType is the device that a pod gets: a virtual function, a scalable function or a veth.
	// +kubebuilder:validation:Enum=vf;sf;veth
	ResourceType string `json:"resourceType"`

	// Bridge is the OVS bridge that the device's other end joins.
	Bridge string `json:"bridge,omitempty"`

	// ServiceMTU is the interface's MTU, unless its chain gives one.
	// +kubebuilder:default=1500
	// +kubebuilder:validation:Minimum=1280
	// +kubebuilder:validation:Maximum=9216
	ServiceMTU int32 `json:"serviceMTU,omitempty"`

	// IPAM gives the interface an address from the pool that its chain port names.
	IPAM bool `json:"ipam,omitempty"`

	// ChainedCNIs are further plugins, which run in order after the OVS plugin.
	ChainedCNIs []CNIPlugin `json:"chainedCNIs,omitempty"`
}

// CNIPlugin is a plugin that runs after the OVS plugin.
type CNIPlugin struct {
	// Type is the plugin's name.
	// +kubebuilder:validation:Enum=rdma
	Type string `json:"type"`

	// Config holds further keys for the plugin.
	// +kubebuilder:pruning:PreserveUnknownFields
	Config *runtime.RawExtension `json:"config,omitempty"`
}

// DPUServiceNADStatus sums up the attachments.
type DPUServiceNADStatus struct {
	// Conditions say whether each selected cluster has its attachment.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
