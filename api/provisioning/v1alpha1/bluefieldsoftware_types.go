package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// BlueFieldSoftware is the operating system and firmware for a BlueField-4.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=bluefieldsoftwares
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 187",message="the name must be at most 187 characters"
type BlueFieldSoftware struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BlueFieldSpec `json:"spec"`
	// +kubebuilder:default={phase: Initializing}
	// +optional
	Status BlueFieldSoftwareStatus `json:"status,omitzero"`
}

// BlueFieldSoftwareList is a list of BlueFieldSoftware objects.
// +kubebuilder:object:root=true
type BlueFieldSoftwareList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []BlueFieldSoftware `json:"items"`
}

// BlueFieldSpec says where each part of the software comes from.
type BlueFieldSpec struct {
	// PLDMFwBundle locates the card's own firmware, as a PLDM package.
	// +kubebuilder:validation:MinLength=1
	PLDMFwBundle string `json:"pldmFwBundle,omitempty"`

	// ForceFwUpdate installs the firmware even when that is a downgrade.
	// +kubebuilder:default=false
	ForceFwUpdate *bool `json:"forceFwUpdate,omitempty"`

	// OSISO locates the installer of the operating system.
	// +kubebuilder:validation:MinLength=1
	OSISO string `json:"osIso"`

	// PlatformPLDMFwBundle locates the platform's PLDM package, which carries NIC firmware.
	// +kubebuilder:validation:MinLength=1
	PlatformPLDMFwBundle string `json:"platformPldmFwBundle,omitempty"`

	// NICFw locates east-west NIC firmware that the platform's package lacks.
	// +kubebuilder:validation:MinLength=1
	NICFw string `json:"nicFw,omitempty"`
}

// BlueFieldSoftwarePhase sums up the state of a BlueFieldSoftware.
// +kubebuilder:validation:Enum=Initializing;Downloading;Extracting;Ready;Deleting;Error
type BlueFieldSoftwarePhase string

// The phases of a BlueFieldSoftware.
const (
	BlueFieldSoftwareInitializing BlueFieldSoftwarePhase = "Initializing"
	BlueFieldSoftwareDownloading  BlueFieldSoftwarePhase = "Downloading"
	BlueFieldSoftwareExtracting   BlueFieldSoftwarePhase = "Extracting"
	BlueFieldSoftwareReady        BlueFieldSoftwarePhase = "Ready"
	BlueFieldSoftwareDeleting     BlueFieldSoftwarePhase = "Deleting"
	BlueFieldSoftwareError        BlueFieldSoftwarePhase = "Error"
)

// BlueFieldSoftwareStatus is what is known about the software.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.versions) || has(self.versions)",message="versions cannot be removed",fieldPath=".versions"
type BlueFieldSoftwareStatus struct {
	// Phase sums up the conditions.
	// +kubebuilder:default=Initializing
	// +required
	Phase BlueFieldSoftwarePhase `json:"phase,omitempty"`

	// Versions are those found in the downloads.
	Versions *BluefieldSoftwareVersions `json:"versions,omitempty"`

	// DownloadedComponents names the files fetched so far.
	DownloadedComponents *DownloadedComponents `json:"downloadedComponents,omitempty"`

	// Files identifies the content of each download. It is a pitcrew extension.
	// +listType=map
	// +listMapKey=part
	Files []SoftwareFile `json:"files,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions say how far the downloads have come.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// BluefieldSoftwareVersions are the versions of the parts of the software.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.fwBundleVersion) || oldSelf.fwBundleVersion.size() == 0 || (has(self.fwBundleVersion) && self.fwBundleVersion == oldSelf.fwBundleVersion)",message="fwBundleVersion is immutable once set",fieldPath=".fwBundleVersion"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.osISOVersion) || oldSelf.osISOVersion.size() == 0 || (has(self.osISOVersion) && self.osISOVersion == oldSelf.osISOVersion)",message="osISOVersion is immutable once set",fieldPath=".osISOVersion"
type BluefieldSoftwareVersions struct {
	// DOCA is the DOCA release, in its short form.
	DOCA string `json:"doca,omitempty"`
	// FwBundleVersion is the version of the PLDM package.
	FwBundleVersion string `json:"fwBundleVersion,omitempty"`
	// OSISOVersion is the release as the installer's file name spells it.
	OSISOVersion string `json:"osISOVersion,omitempty"`
	// EWNICFwVersion is the firmware version for east-west NICs.
	EWNICFwVersion string `json:"ewNicFwVersion,omitempty"`
	// BMCVersion is the firmware version for the BMC.
	BMCVersion string `json:"bmcVersion,omitempty"`
	// BMCERoTVersion is the firmware version for the BMC's root of trust.
	BMCERoTVersion string `json:"bmcErotVersion,omitempty"`
	// SBIOSVersion is the version of the system BIOS.
	SBIOSVersion string `json:"sbiosVersion,omitempty"`
	// BFNICFwVersion is the firmware version for the card's own NIC.
	BFNICFwVersion string `json:"bfNicFwVersion,omitempty"`
}

// DownloadedComponents names the local copy of each download.
type DownloadedComponents struct {
	// PLDMFwBundle is the copy of spec.pldmFwBundle.
	PLDMFwBundle string `json:"pldmFwBundle,omitempty"`
	// PlatformPLDMFwBundle is the copy of spec.platformPldmFwBundle.
	PlatformPLDMFwBundle string `json:"platformPldmFwBundle,omitempty"`
	// OSISO is the copy of spec.osIso.
	OSISO string `json:"osIso,omitempty"`
	// NICFw is the copy of spec.nicFw.
	NICFw string `json:"nicFw,omitempty"`
}

// SoftwarePart is one of the downloads, named as its field in the spec is.
// +kubebuilder:validation:Enum=osIso;pldmFwBundle;platformPldmFwBundle;nicFw
type SoftwarePart string

// The parts of a BlueFieldSoftware.
const (
	PartOSISO                SoftwarePart = "osIso"
	PartPLDMFwBundle         SoftwarePart = "pldmFwBundle"
	PartPlatformPLDMFwBundle SoftwarePart = "platformPldmFwBundle"
	PartNICFw                SoftwarePart = "nicFw"
)

// SoftwareFile is a download that has passed its checks. The part stays tied to these bytes.
type SoftwareFile struct {
	// Part is the field of the spec that locates the file.
	Part SoftwarePart `json:"part"`
	// Digest is the file's SHA-256.
	Digest string `json:"digest"`
	// Size is its length in bytes.
	Size int64 `json:"size"`
	// Source is a short hash of the URL that last served these bytes.
	Source string `json:"source"`
}

// URL returns where a part comes from, or "" if the software has no such part.
func (s *BlueFieldSoftware) URL(part SoftwarePart) string {
	switch part {
	case PartOSISO:
		return s.Spec.OSISO
	case PartPLDMFwBundle:
		return s.Spec.PLDMFwBundle
	case PartPlatformPLDMFwBundle:
		return s.Spec.PlatformPLDMFwBundle
	case PartNICFw:
		return s.Spec.NICFw
	}
	return ""
}

// File returns a part's download, or nil if the spec has no such part or it has not been fetched.
func (s *BlueFieldSoftware) File(part SoftwarePart) *SoftwareFile {
	for i := range s.Status.Files {
		if s.Status.Files[i].Part == part && s.URL(part) != "" {
			return &s.Status.Files[i]
		}
	}
	return nil
}
