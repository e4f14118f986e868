package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPUVolumeAttachment has a DPU present a DPUVolume to its host.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="DPUVolumeName",type=string,JSONPath=`.spec.dpuVolumeName`
// +kubebuilder:printcolumn:name="DPUNodeName",type=string,JSONPath=`.spec.dpuNodeName`
// +kubebuilder:printcolumn:name="FunctionType",type=string,JSONPath=`.spec.functionType`
// +kubebuilder:printcolumn:name="HotplugFunction",type=boolean,JSONPath=`.spec.hotplugFunction`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec)",message="spec is required"
// +kubebuilder:selectablefield:JSONPath=`.spec.dpuVolumeName`
// +kubebuilder:selectablefield:JSONPath=`.spec.dpuNodeName`
type DPUVolumeAttachment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec DPUVolumeAttachmentSpec `json:"spec,omitzero"`
	// +optional
	Status DPUVolumeAttachmentStatus `json:"status,omitzero"`
}

// DPUVolumeAttachmentList is a list of DPUVolumeAttachment objects.
// +kubebuilder:object:root=true
type DPUVolumeAttachmentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUVolumeAttachment `json:"items"`
}

// DPUVolumeAttachmentSpec pairs a volume with a host.
// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="the spec is immutable"
// +kubebuilder:validation:XValidation:rule="!self.hotplugFunction || self.functionType == 'pf'",message="only a pf can be hot-plugged"
type DPUVolumeAttachmentSpec struct {
	// DPUNodeName names the host.
	// +kubebuilder:validation:MinLength=1
	DPUNodeName string `json:"dpuNodeName"`

	// DPUVolumeName names the volume.
	// +kubebuilder:validation:MinLength=1
	DPUVolumeName string `json:"dpuVolumeName"`

	FunctionTypeConfig `json:",inline"`
}

// DPUVolumeAttachmentStatus says how far an attachment has come.
type DPUVolumeAttachmentStatus struct {
	// Placement is recorded before anything is attached. From then on this attachment holds the volume.
	Placement *Placement `json:"placement,omitempty"`

	// ControllerAttached is true once the storage system lets the DPU in.
	// +optional
	ControllerAttached bool `json:"controllerAttached"`

	// DPUAttached is true while the host can see the device.
	// +optional
	DPUAttached bool `json:"dpuAttached"`

	// AttachmentMetadata is what the vendor's driver answered when it let the DPU in.
	AttachmentMetadata map[string]string `json:"attachmentMetadata,omitempty"`

	// DPU tells the host where to find the device.
	DPU *AttachmentStatusDPU `json:"dpu,omitempty"`

	// Message is the current fault, if there is one.
	Message string `json:"message,omitempty"`

	// Conditions say what the attachment waits for.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// Placement is the DPU that serves an attachment.
type Placement struct {
	// DPU is its name, and that of its Node.
	DPU string `json:"dpu"`

	// DPUCluster is its cluster.
	DPUCluster ObjectReference `json:"dpuCluster"`
}

// AttachmentStatusDPU tells a host where to find a device.
type AttachmentStatusDPU struct {
	// PCIAddress is the function's, as bus:device.function.
	PCIAddress string `json:"pciAddress,omitempty"`

	// DeviceName is what the vendor's plugin calls the volume on the DPU.
	DeviceName string `json:"deviceName,omitempty"`

	// NVMEAttrs is set for a Block volume.
	NVMEAttrs *NVMEAttrs `json:"nvmeAttrs,omitempty"`

	// VirtioFSAttrs is set for a Filesystem volume.
	VirtioFSAttrs *VirtioFSAttrs `json:"virtioFSAttrs,omitempty"`
}

// NVMEAttrs identify an NVMe namespace.
type NVMEAttrs struct {
	// NamespaceID is its number.
	NamespaceID int64 `json:"namespaceID,omitempty"`

	// NamespaceUUID is the same for as long as the attachment lasts.
	NamespaceUUID string `json:"namespaceUUID,omitempty"`
}

// VirtioFSAttrs identify a VirtioFS share.
type VirtioFSAttrs struct {
	// FilesystemTag is what the host mounts.
	FilesystemTag string `json:"filesystemTag,omitempty"`
}
