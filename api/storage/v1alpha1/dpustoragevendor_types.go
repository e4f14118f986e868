package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPUStorageVendor is one storage system: a StorageClass in DPU clusters, and a plugin on their DPUs.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="StorageClassName",type=string,JSONPath=`.spec.storageClassName`
// +kubebuilder:printcolumn:name="PluginName",type=string,JSONPath=`.spec.pluginName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec)",message="spec is required"
type DPUStorageVendor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec DPUStorageVendorSpec `json:"spec,omitzero"`
	// +optional
	Status DPUStorageVendorStatus `json:"status,omitzero"`
}

// DPUStorageVendorList is a list of DPUStorageVendor objects.
// +kubebuilder:object:root=true
type DPUStorageVendorList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUStorageVendor `json:"items"`
}

// DPUStorageVendorSpec names the two parts that a vendor supplies.
type DPUStorageVendorSpec struct {
	// StorageClassName is the class, in a DPU cluster, of the claims that make this vendor's volumes.
	// +kubebuilder:validation:MinLength=1
	StorageClassName string `json:"storageClassName"`

	// PluginName is the plugin that connects a DPU to such a volume.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9][A-Za-z0-9._-]*$')",message="must be letters, digits, dots, dashes and underscores"
	PluginName string `json:"pluginName"`
}

// DPUStorageVendorStatus says where a vendor can be used.
type DPUStorageVendorStatus struct {
	// DPUClusters have the StorageClass and its CSIDriver.
	DPUClusters []ObjectReference `json:"dpuClusters,omitempty"`

	// Conditions say whether any cluster has them, and if none, what is missing.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
