package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Volume is the copy of a DPUVolume that DPUs read. The manager writes it, in DPU clusters.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Volume struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec VolumeSpec `json:"spec,omitzero"`
	// +optional
	Status VolumeStatus `json:"status,omitzero"`
}

// VolumeList is a list of Volume objects.
// +kubebuilder:object:root=true
type VolumeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Volume `json:"items"`
}

// VolumeSpec is what a DPU needs to know of a volume.
type VolumeSpec struct {
	// StorageParameters are the policy's, overlaid with the volume's.
	StorageParameters map[string]string `json:"storageParameters,omitempty"`

	// Request is what was asked for.
	Request VolumeRequest `json:"request"`

	// StoragePolicyRef is the policy.
	StoragePolicyRef *ObjectRef `json:"storagePolicyRef,omitempty"`

	// StoragePolicyParameters lie under StorageParameters.
	StoragePolicyParameters map[string]string `json:"storagePolicyParameters,omitempty"`

	// VolumeSpecDPU is what was given.
	// +optional
	VolumeSpecDPU VolumeSpecDPU `json:"volume,omitzero"`
}

// VolumeRequest is what was asked of a volume.
type VolumeRequest struct {
	// CapacityRange bounds the size.
	// +optional
	CapacityRange CapacityRange `json:"capacityRange,omitzero"`

	// AccessModes are those of the claim.
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`

	// VolumeMode is Block or, also if it is empty, Filesystem.
	VolumeMode corev1.PersistentVolumeMode `json:"volumeMode,omitempty"`
}

// CapacityRange bounds a size.
type CapacityRange struct {
	// Request is the least.
	Request *resource.Quantity `json:"request,omitempty"`

	// Limit is the most.
	Limit *resource.Quantity `json:"limit,omitempty"`
}

// VolumeSpecDPU is the storage behind a volume.
type VolumeSpecDPU struct {
	// ID is what the plugin knows the volume by: the name of its claim.
	ID string `json:"id,omitempty"`

	// Capacity is its size.
	Capacity *resource.Quantity `json:"capacity,omitempty"`

	// AccessModes are those that it supports.
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`

	// ReclaimPolicy says whether the claim goes with the volume.
	// +kubebuilder:validation:Enum=Delete;Retain
	ReclaimPolicy corev1.PersistentVolumeReclaimPolicy `json:"reclaimPolicy,omitempty"`

	// StorageVendorName is the vendor.
	StorageVendorName string `json:"storageVendorName,omitempty"`

	// StorageVendorPluginName is the plugin to call.
	StorageVendorPluginName string `json:"storageVendorPluginName,omitempty"`

	// VolumeAttributes go to that plugin.
	VolumeAttributes map[string]string `json:"volumeAttributes,omitempty"`

	// CSIReference says how the storage was made.
	// +optional
	CSIReference CSIReference `json:"csiReference,omitzero"`
}

// CSIReference says how storage was made.
type CSIReference struct {
	// CSIDriverName is the driver.
	CSIDriverName string `json:"csiDriverName,omitempty"`

	// StorageClassName is the class.
	StorageClassName string `json:"storageClassName,omitempty"`

	// PVCRef is the claim.
	PVCRef *ObjectRef `json:"pvcRef,omitempty"`
}

// VolumeState says whether a Volume can be attached.
// +kubebuilder:validation:Enum=InProgress;Available
type VolumeState string

// The states of a Volume.
const (
	VolumeStateInProgress VolumeState = "InProgress"
	VolumeStateAvailable  VolumeState = "Available"
)

// VolumeStatus says whether a Volume can be attached.
type VolumeStatus struct {
	// State is Available if it can.
	State VolumeState `json:"state,omitempty"`
}
