package v1alpha1

import (
	kubestoragev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// SVVolumeAttachment asks a vendor's CSI driver to let a DPU in. It is Kubernetes' VolumeAttachment
// under another name, so that no kubelet acts on it. The manager writes it, in DPU clusters.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type SVVolumeAttachment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec kubestoragev1.VolumeAttachmentSpec `json:"spec,omitzero"`
	// +optional
	Status kubestoragev1.VolumeAttachmentStatus `json:"status,omitzero"`
}

// SVVolumeAttachmentList is a list of SVVolumeAttachment objects.
// +kubebuilder:object:root=true
type SVVolumeAttachmentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []SVVolumeAttachment `json:"items"`
}

// VolumeAttachment asks the node driver of a DPU for a device. The manager writes it, in DPU clusters.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.nodeName`
type VolumeAttachment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec VolumeAttachmentSpec `json:"spec,omitzero"`
	// +optional
	Status VolumeAttachmentStatus `json:"status,omitzero"`
}

// VolumeAttachmentList is a list of VolumeAttachment objects.
// +kubebuilder:object:root=true
type VolumeAttachmentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []VolumeAttachment `json:"items"`
}

// VolumeAttachmentSpec pairs a Volume with a DPU.
type VolumeAttachmentSpec struct {
	// NodeName is the DPU's Node.
	NodeName string `json:"nodeName,omitempty"`

	// Source is the Volume.
	// +optional
	Source VolumeSource `json:"source,omitzero"`

	// VolumeAttachmentRef is the SVVolumeAttachment, if there is one.
	VolumeAttachmentRef *ObjectRef `json:"volumeAttachmentRef,omitempty"`

	// Parameters are what the vendor's driver answered, and go to its plugin.
	Parameters map[string]string `json:"parameters,omitempty"`

	FunctionTypeConfig `json:",inline"`
}

// VolumeSource points to a Volume.
type VolumeSource struct {
	// VolumeRef names it.
	VolumeRef *ObjectRef `json:"volumeRef,omitempty"`
}

// VolumeAttachmentStatus says how far a device has come.
type VolumeAttachmentStatus struct {
	// StorageAttached is the manager's sign that the node driver may begin.
	StorageAttached bool `json:"storageAttached,omitempty"`

	// Message is the current fault, if there is one.
	Message string `json:"message,omitempty"`

	// DPU is the node driver's record. Each part is written before it is used.
	// +optional
	DPU VolumeAttachmentStatusDPU `json:"dpu,omitzero"`
}

// VolumeAttachmentStatusDPU is what a DPU has set aside for an attachment.
type VolumeAttachmentStatusDPU struct {
	// Attached is true while the host can see the device.
	Attached bool `json:"attached,omitempty"`

	// PCIDeviceAddress is the function's, as bus:device.function.
	PCIDeviceAddress string `json:"pciDeviceAddress,omitempty"`

	// DeviceName is what the vendor's plugin calls the volume.
	DeviceName string `json:"deviceName,omitempty"`

	// BdevAttrs is set for a Block volume.
	// +optional
	BdevAttrs BdevAttrs `json:"bdevAttrs,omitzero"`

	// FSdevAttrs is set for a Filesystem volume.
	// +optional
	FSdevAttrs FSdevAttrs `json:"fsdevAttrs,omitzero"`

	// Hotplug is set once a function may have been made for the attachment.
	Hotplug *Hotplug `json:"hotplug,omitempty"`
}

// Hotplug identifies a function that is made for an attachment.
type Hotplug struct {
	// VUID is the function, once it is known.
	VUID string `json:"vuid,omitempty"`

	// Earlier lists the functions that there were before, by which ours is told from them until then.
	Earlier []string `json:"earlier,omitempty"`
}

// BdevAttrs identify an NVMe namespace.
type BdevAttrs struct {
	// NVMeNsID is its number.
	NVMeNsID int64 `json:"nvmeNsID,omitempty"`

	// NVMeUUID is its UUID.
	NVMeUUID string `json:"nvmeUUID,omitempty"`
}

// FSdevAttrs identify a VirtioFS share.
type FSdevAttrs struct {
	// FilesystemTag is what the host mounts.
	FilesystemTag string `json:"filesystemTag,omitempty"`
}
