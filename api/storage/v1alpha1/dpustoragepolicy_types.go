package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPUStoragePolicy is a class of volumes: the vendors that may hold them, and their parameters.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="SelectionAlgorithm",type=string,JSONPath=`.spec.selectionAlgorithm`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec)",message="spec is required"
type DPUStoragePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec DPUStoragePolicySpec `json:"spec,omitzero"`
	// +optional
	Status DPUStoragePolicyStatus `json:"status,omitzero"`
}

// DPUStoragePolicyList is a list of DPUStoragePolicy objects.
// +kubebuilder:object:root=true
type DPUStoragePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUStoragePolicy `json:"items"`
}

// SelectionAlgorithm is a way to pick a vendor.
// +kubebuilder:validation:Enum=Random;NumberVolumes
type SelectionAlgorithm string

// The ways to pick a vendor.
const (
	SelectionAlgorithmRandom        SelectionAlgorithm = "Random"
	SelectionAlgorithmNumberVolumes SelectionAlgorithm = "NumberVolumes"
)

// DPUStoragePolicySpec applies to volumes when they are made.
type DPUStoragePolicySpec struct {
	// DPUStorageVendors names the vendors to pick from.
	// +kubebuilder:validation:MinItems=1
	DPUStorageVendors []string `json:"dpuStorageVendors"`

	// Parameters go to the vendor's plugin and to the emulated controller.
	// +kubebuilder:default={}
	Parameters map[string]string `json:"parameters,omitempty"`

	// SelectionAlgorithm picks any vendor (Random), or the one that holds the fewest volumes (NumberVolumes).
	// +kubebuilder:default=NumberVolumes
	SelectionAlgorithm SelectionAlgorithm `json:"selectionAlgorithm,omitempty"`
}

// DPUStoragePolicyStatus says whether a policy can be used.
type DPUStoragePolicyStatus struct {
	// Conditions say whether its vendors exist and one of them is Ready.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
