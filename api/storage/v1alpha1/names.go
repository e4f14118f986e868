package v1alpha1

// Prefix begins this group's finalizers, labels and annotations.
const Prefix = "storage.dpu.nvidia.com/"

// Finalizers.
const (
	DPUStorageVendorFinalizer    = Prefix + "dpustoragevendor"
	DPUStoragePolicyFinalizer    = Prefix + "dpustoragepolicy"
	DPUVolumeFinalizer           = Prefix + "dpuvolume"
	DPUVolumeAttachmentFinalizer = Prefix + "dpuvolumeattachment"
	// VolumeAttachmentFinalizer says that the DPU may have a device for the attachment.
	VolumeAttachmentFinalizer = "storage.nvidia.com/dpu-attachment-protection"
	// AttacherFinalizer, on an SVVolumeAttachment, says that the vendor may have published the volume.
	AttacherFinalizer = Prefix + "attacher"
	// InUseFinalizer is on a DPU that serves a volume. Such a DPU stays in its cluster, and is not flashed.
	InUseFinalizer = Prefix + "volumes-in-use"
)

// Condition types, beside Ready.
const (
	ConditionReady                         = "Ready"
	ConditionDPUStorageVendorReconciled    = "DPUStorageVendorReconciled"
	ConditionDPUStoragePolicyReconciled    = "DPUStoragePolicyReconciled"
	ConditionValid                         = "Valid"
	ConditionDPUVolumeReconciled           = "DPUVolumeReconciled"
	ConditionScheduled                     = "Scheduled"
	ConditionBound                         = "Bound"
	ConditionDPUVolumeAttachmentReconciled = "DPUVolumeAttachmentReconciled"
	ConditionControllerAttached            = "ControllerAttached"
	ConditionDPUAttached                   = "DPUAttached"
)

// ObjectReference points to an object in a namespace.
type ObjectReference struct {
	// Name names the object.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Namespace is where it lives.
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace"`
}

// ObjectRef points to an object, between the kinds of a DPU cluster.
type ObjectRef struct {
	// Name names the object.
	Name string `json:"name,omitempty"`

	// Namespace is where it lives.
	Namespace string `json:"namespace,omitempty"`
}

// FunctionType is a kind of PCI function.
// +kubebuilder:validation:Enum=pf;vf
type FunctionType string

// The kinds of PCI function.
const (
	FunctionTypePF FunctionType = "pf"
	FunctionTypeVF FunctionType = "vf"
)

// FunctionTypeConfig says what the host sees a volume through.
type FunctionTypeConfig struct {
	// FunctionType chooses a physical or a virtual function.
	FunctionType FunctionType `json:"functionType"`

	// HotplugFunction makes a new physical function appear, in place of using one that is there.
	HotplugFunction bool `json:"hotplugFunction"`
}
