package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// DPUDevice is one physical card and the way to its BMC.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type DPUDevice struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUDeviceSpec `json:"spec"`
	// +optional
	Status DPUDeviceStatus `json:"status,omitzero"`
}

// DPUDeviceList is a list of DPUDevice objects.
// +kubebuilder:object:root=true
type DPUDeviceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUDevice `json:"items"`
}

// DPUDeviceSpec identifies a card.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.psid) || oldSelf.psid.size() == 0 || (has(self.psid) && self.psid == oldSelf.psid)",message="psid is immutable once set",fieldPath=".psid"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.opn) || oldSelf.opn.size() == 0 || (has(self.opn) && self.opn == oldSelf.opn)",message="opn is immutable once set",fieldPath=".opn"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.pf0Name) || oldSelf.pf0Name.size() == 0 || (has(self.pf0Name) && self.pf0Name == oldSelf.pf0Name)",message="pf0Name is immutable once set",fieldPath=".pf0Name"
type DPUDeviceSpec struct {
	// PSID is the card's firmware board ID. Prefer status.psid, which is read from the card.
	PSID string `json:"psid,omitempty"`

	// SerialNumber must be what the BMC reports, and unique across all namespaces.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="serialNumber is immutable"
	SerialNumber string `json:"serialNumber"`

	// OPN is the card's part number. Prefer status.opn, which is read from the card.
	OPN string `json:"opn,omitempty"`

	// BMCIP is the IPv4 address of the card's BMC. It may change.
	// +kubebuilder:validation:Format=ipv4
	BMCIP string `json:"bmcIp,omitempty"`

	// BMCPort is the port on which the BMC serves Redfish.
	// +kubebuilder:default=443
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="bmcPort is immutable"
	BMCPort int32 `json:"bmcPort,omitempty"`

	// NumberOfPFs is how many physical functions the card has.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="numberOfPFs is immutable"
	NumberOfPFs int32 `json:"numberOfPFs,omitempty"`

	// NICDeviceCount is how many east-west NICs the agent should find. Without it, eight.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=8
	NICDeviceCount int32 `json:"nicDeviceCount,omitempty"`

	// PF0Name is the host's name for the card's first interface.
	PF0Name string `json:"pf0Name,omitempty"`

	// BMCCredentialSecretName names a Secret in this namespace whose "password"
	// is for this BMC alone. Without it bmc-shared-password is used.
	BMCCredentialSecretName string `json:"bmcCredentialSecretName,omitempty"`

	// Cluster holds metadata for this card's Node, beside that from its DPUSet.
	Cluster *DPUDeviceClusterSpec `json:"cluster,omitempty"`

	// Values is this card's input to a DPUFlavorTemplate.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}

// DPUDeviceClusterSpec holds metadata for one card's Node.
type DPUDeviceClusterSpec struct {
	// NodeLabels are kept on the Node.
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`
	// NodeAnnotations are kept on the Node.
	NodeAnnotations map[string]string `json:"nodeAnnotations,omitempty"`
}

// DPUDeviceStatus is what has been read from a card.
// +structType=atomic
type DPUDeviceStatus struct {
	// PSID is the card's firmware board ID.
	PSID string `json:"psid,omitempty"`

	// SerialNumber is the serial number that the BMC reports.
	SerialNumber string `json:"serialNumber,omitempty"`

	// OPN is the card's part number.
	OPN string `json:"opn,omitempty"`

	// BMCIP is the address at which the card was identified.
	// +kubebuilder:validation:Format=ipv4
	BMCIP string `json:"bmcIp,omitempty"`

	// BMCPort is the port at which the card was identified.
	// +kubebuilder:default=443
	// +kubebuilder:validation:Minimum=1
	BMCPort int32 `json:"bmcPort,omitempty"`

	// PCIAddress is where the host sees the card.
	PCIAddress string `json:"pciAddress,omitempty"`

	// PF0Name is the host's name for the card's first interface.
	PF0Name string `json:"pf0Name,omitempty"`

	// PF0MAC is the hardware address of that interface.
	// +kubebuilder:validation:Pattern=`^([0-9A-Fa-f]{2}[:-]){5}([0-9A-Fa-f]{2})$`
	PF0MAC string `json:"pf0Mac,omitempty"`

	// DPUType is the generation of the card.
	// +kubebuilder:default=Unknown
	DPUType DPUType `json:"dpuType,omitempty"`

	// DPUMode is the mode that the card is in.
	// +kubebuilder:validation:Enum=dpu;nic
	// +kubebuilder:default=dpu
	DPUMode DpuModeType `json:"dpuMode,omitempty"`

	// SecureBoot is the state found on the card.
	SecureBoot *SecureBootStatus `json:"secureBoot,omitempty"`

	// BMCCredentialSecretName names the Secret whose password the BMC last accepted.
	BMCCredentialSecretName string `json:"bmcCredentialSecretName,omitempty"`

	// BMCCredentialVersion is the resourceVersion of bmc-shared-password when the
	// BMC last accepted its password. It is a pitcrew extension.
	BMCCredentialVersion string `json:"bmcCredentialVersion,omitempty"`

	// BMCServerCertificate describes the certificate that was issued to the BMC.
	BMCServerCertificate *CertificateStatus `json:"bmcServerCertificate,omitempty"`

	// CATrustBundle describes the CA bundle that was given to the BMC.
	CATrustBundle *TrustBundleStatus `json:"caTrustBundle,omitempty"`

	// Firmware holds the versions on the card. It is a pitcrew extension.
	Firmware *Firmware `json:"firmware,omitempty"`

	// Capacity holds the card's cores and memory, as far as the BMC reports
	// them. It is a pitcrew extension.
	Capacity corev1.ResourceList `json:"capacity,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions say whether the card can be installed, and if not, why.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// CertificateStatus describes an issued certificate.
type CertificateStatus struct {
	// NotAfter is when it expires.
	NotAfter *metav1.Time `json:"notAfter,omitempty"`
	// LastRotationTime is when it replaced the one before.
	LastRotationTime *metav1.Time `json:"lastRotationTime,omitempty"`
	// ObservedManualTrigger is the latest request for a rotation that has been met.
	ObservedManualTrigger string `json:"observedManualTrigger,omitempty"`
	// Fingerprint is the SHA-256 of the certificate by which the BMC is known: its
	// own, until it has been issued one. It is a pitcrew extension.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Issuer is the SHA-256 of the CA certificate that signed it. It is a pitcrew extension.
	Issuer string `json:"issuer,omitempty"`
	// Address is the IP address that it was issued for. It is a pitcrew extension.
	Address string `json:"address,omitempty"`
}

// TrustBundleStatus describes an installed CA bundle.
type TrustBundleStatus struct {
	// ObservedBundleHash identifies the bundle.
	ObservedBundleHash string `json:"observedBundleHash,omitempty"`
	// LastUpdateTime is when it was installed.
	LastUpdateTime *metav1.Time `json:"lastUpdateTime,omitempty"`
	// Certificates has the SHA-256 of each CA in it, so that one which leaves the
	// bundle can be told from one that someone else installed. It is a pitcrew extension.
	// +listType=atomic
	Certificates []string `json:"certificates,omitempty"`
}
