package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// BFB is a BlueField boot image that the manager downloads, checks and keeps
// for flashing.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=bfbs
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 187",message="the name must be at most 187 characters"
type BFB struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BFBSpec `json:"spec"`
	// +kubebuilder:default={phase: Initializing}
	// +optional
	Status BFBStatus `json:"status,omitzero"`
}

// BFBList is a list of BFB objects.
// +kubebuilder:object:root=true
type BFBList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []BFB `json:"items"`
}

// BFBSpec says where an image comes from.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.fileName) || oldSelf.fileName.size() == 0 || (has(self.fileName) && self.fileName == oldSelf.fileName)",message="fileName is immutable once set",fieldPath=".fileName"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.versions) || (has(self.versions) && self.versions == oldSelf.versions)",message="versions is immutable once set",fieldPath=".versions"
type BFBSpec struct {
	// FileName is the name under which the image is reported. Without it the
	// name is made from the object's namespace and name.
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9\_\-\.]+\.bfb$`
	FileName string `json:"fileName,omitempty"`

	// URL is the HTTP or HTTPS address of the image.
	// +kubebuilder:validation:Pattern=`^(http|https)://.+$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="url is immutable"
	URL string `json:"url"`

	// Versions are reported in place of those found in the image. Give all four or none.
	// +kubebuilder:validation:XValidation:rule="has(self.bsp) && has(self.doca) && has(self.uefi) && has(self.atf) && self.bsp.size() > 0 && self.doca.size() > 0 && self.uefi.size() > 0 && self.atf.size() > 0",message="versions needs all of bsp, doca, uefi and atf"
	Versions *BFBVersions `json:"versions,omitempty"`
}

// BFBVersions are the versions of the parts of an image.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.bsp) || oldSelf.bsp.size() == 0 || (has(self.bsp) && self.bsp == oldSelf.bsp)",message="bsp is immutable once set",fieldPath=".bsp"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.doca) || oldSelf.doca.size() == 0 || (has(self.doca) && self.doca == oldSelf.doca)",message="doca is immutable once set",fieldPath=".doca"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.uefi) || oldSelf.uefi.size() == 0 || (has(self.uefi) && self.uefi == oldSelf.uefi)",message="uefi is immutable once set",fieldPath=".uefi"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.atf) || oldSelf.atf.size() == 0 || (has(self.atf) && self.atf == oldSelf.atf)",message="atf is immutable once set",fieldPath=".atf"
type BFBVersions struct {
	// BSP is the version of the board support package.
	BSP string `json:"bsp,omitempty"`
	// DOCA is the DOCA release.
	DOCA string `json:"doca,omitempty"`
	// UEFI is the version of the boot firmware.
	UEFI string `json:"uefi,omitempty"`
	// ATF is the version of Arm Trusted Firmware.
	ATF string `json:"atf,omitempty"`
}

// BFBPhase sums up the state of an image.
// +kubebuilder:validation:Enum=Initializing;Downloading;Ready;Deleting;Error
type BFBPhase string

// The phases of a BFB.
const (
	BFBInitializing BFBPhase = "Initializing"
	BFBDownloading  BFBPhase = "Downloading"
	BFBReady        BFBPhase = "Ready"
	BFBDeleting     BFBPhase = "Deleting"
	BFBError        BFBPhase = "Error"
)

// BFBStatus is what is known about an image.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.versions) || has(self.versions)",message="versions cannot be removed",fieldPath=".versions"
type BFBStatus struct {
	// FileName is spec.fileName, or the name chosen in its absence.
	FileName string `json:"fileName,omitempty"`

	// Phase sums up the conditions.
	// +kubebuilder:default=Initializing
	// +required
	Phase BFBPhase `json:"phase,omitempty"`

	// Versions come from the spec if it has them, and otherwise from the image.
	// +optional
	Versions BFBVersions `json:"versions,omitzero"`

	// Digest identifies the content of the image, as "sha256:" and 64 hex digits.
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	Digest string `json:"digest,omitempty"`

	// Size is the length of the image in bytes.
	// +kubebuilder:validation:Minimum=0
	Size int64 `json:"size,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions say how far the download has come, and why it failed.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
