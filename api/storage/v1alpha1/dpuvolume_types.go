package v1alpha1

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPUVolume is storage that DPUs can present to their hosts.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="DPUStoragePolicyName",type=string,JSONPath=`.spec.dpuStoragePolicyName`
// +kubebuilder:printcolumn:name="VolumeMode",type=string,JSONPath=`.spec.volumeMode`
// +kubebuilder:printcolumn:name="Size",type=string,JSONPath=`.spec.resources.requests.storage`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec)",message="spec is required"
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 249",message="the name must be at most 249 characters"
type DPUVolume struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec DPUVolumeSpec `json:"spec,omitzero"`
	// +optional
	Status DPUVolumeStatus `json:"status,omitzero"`
}

// DPUVolumeList is a list of DPUVolume objects.
// +kubebuilder:object:root=true
type DPUVolumeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUVolume `json:"items"`
}

// DPUVolumeSpec asks for a volume.
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the spec is immutable"
type DPUVolumeSpec struct {
	// DPUStoragePolicyName names the policy that picks the vendor.
	// +kubebuilder:validation:MinLength=1
	DPUStoragePolicyName string `json:"dpuStoragePolicyName"`

	// Parameters add to the policy's, and win over them.
	// +kubebuilder:default={}
	Parameters map[string]string `json:"parameters,omitempty"`

	// AccessModes are those of the claim. Several hosts get the volume at once only
	// with ReadWriteMany, or with ReadOnlyMany alone.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=3
	// +kubebuilder:validation:XValidation:rule="self.all(m, m in ['ReadWriteOnce', 'ReadOnlyMany', 'ReadWriteMany'])",message="only ReadWriteOnce, ReadOnlyMany and ReadWriteMany are supported"
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes"`

	// Resources has the size, as requests.storage.
	// +kubebuilder:validation:XValidation:rule="has(self.requests) && 'storage' in self.requests",message="requests.storage is required"
	Resources corev1.VolumeResourceRequirements `json:"resources"`

	// VolumeMode is Block for an NVMe namespace, or Filesystem for a VirtioFS share.
	// +kubebuilder:default=Filesystem
	// +kubebuilder:validation:Enum=Filesystem;Block
	VolumeMode corev1.PersistentVolumeMode `json:"volumeMode,omitempty"`
}

// Shareable reports whether several hosts may have the volume at once.
func (s *DPUVolumeSpec) Shareable() bool {
	return slices.Contains(s.AccessModes, corev1.ReadWriteMany) || !slices.Contains(s.AccessModes, corev1.ReadWriteOnce)
}

// DPUVolumePhase says whether a volume has storage.
// +kubebuilder:validation:Enum=Pending;Bound
type DPUVolumePhase string

// The phases of a DPUVolume.
const (
	DPUVolumePhasePending DPUVolumePhase = "Pending"
	DPUVolumePhaseBound   DPUVolumePhase = "Bound"
)

// DPUVolumeStatus says where a volume is.
type DPUVolumeStatus struct {
	// Phase is Bound while the claim is.
	Phase DPUVolumePhase `json:"phase,omitempty"`

	// State records what was chosen for the volume, before its claim is made.
	State *DPUVolumeState `json:"state,omitempty"`

	// Conditions say what the volume waits for.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// DPUVolumeState is what was chosen for a volume. It does not follow later edits of the policy or the vendor.
type DPUVolumeState struct {
	// DPUCluster has the claim.
	DPUCluster *ObjectReference `json:"dpuCluster,omitempty"`

	// Parameters are the policy's, overlaid with the volume's.
	Parameters map[string]string `json:"parameters,omitempty"`

	// SelectedDPUStorageVendorName is the vendor.
	SelectedDPUStorageVendorName string `json:"selectedDPUStorageVendorName,omitempty"`

	// StorageVendorPluginName is that vendor's plugin.
	StorageVendorPluginName string `json:"storageVendorPluginName,omitempty"`

	// StorageClassName is that vendor's class.
	StorageClassName string `json:"storageClassName,omitempty"`

	// CSIDriverName is the provisioner of that class.
	CSIDriverName string `json:"csiDriverName,omitempty"`

	// PersistentVolumeClaimRef is the claim.
	PersistentVolumeClaimRef *ObjectReference `json:"persistentVolumeClaimRef,omitempty"`

	// VolumeInfo describes what the claim is bound to.
	VolumeInfo *VolumeInfo `json:"volumeInfo,omitempty"`
}

// VolumeInfo is copied from a PersistentVolume in a DPU cluster.
type VolumeInfo struct {
	// VolumeName is its name.
	VolumeName string `json:"volumeName,omitempty"`

	// Capacity may be more than was asked for.
	Capacity corev1.ResourceList `json:"capacity,omitempty"`

	// AccessModes are those that it supports.
	AccessModes []corev1.PersistentVolumeAccessMode `json:"accessModes,omitempty"`

	// VolumeMode is Block or Filesystem.
	VolumeMode corev1.PersistentVolumeMode `json:"volumeMode,omitempty"`

	// VolumeAttributes come from the vendor's driver, and go to its plugin.
	VolumeAttributes map[string]string `json:"volumeAttributes,omitempty"`
}
