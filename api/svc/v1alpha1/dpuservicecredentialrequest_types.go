package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUServiceCredentialRequest keeps a fresh token of a ServiceAccount, of any
// cluster, in a Secret of the management cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type DPUServiceCredentialRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUServiceCredentialRequestSpec `json:"spec"`
	// +optional
	Status DPUServiceCredentialRequestStatus `json:"status,omitzero"`
}

// DPUServiceCredentialRequestList is a list of DPUServiceCredentialRequest objects.
// +kubebuilder:object:root=true
type DPUServiceCredentialRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUServiceCredentialRequest `json:"items"`
}

// The forms in which a credential is stored.
const (
	SecretTypeKubeconfig = "kubeconfig"
	SecretTypeTokenFile  = "tokenFile"
)

// DPUServiceCredentialRequestSpec says whose token to keep, and where.
type DPUServiceCredentialRequestSpec struct {
	// ServiceAccount is created in the target cluster if it is missing.
	ServiceAccount NamespacedName `json:"serviceAccount"`

	// Duration is how long each token is valid: ten minutes or more. A token is
	// renewed at 80% of its life, or after a day if that is sooner.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10m')",message="duration must be at least 10m"
	Duration *metav1.Duration `json:"duration,omitempty"`

	// TargetCluster is the DPUCluster that issues the token. Without it the management cluster does.
	TargetCluster *NamespacedName `json:"targetCluster,omitempty"`

	// Type is kubeconfig for one file with everything, or tokenFile for the token,
	// the server's address and its CA under separate keys.
	// +kubebuilder:validation:Enum=kubeconfig;tokenFile
	Type string `json:"type"`

	// Secret receives the credential.
	Secret NamespacedName `json:"secret"`

	// ObjectMeta is put on the Secret.
	// +optional
	ObjectMeta ObjectMeta `json:"metadata,omitzero"`
}

// NamespacedName points to an object in any namespace.
type NamespacedName struct {
	// Name is the object's name.
	Name string `json:"name"`

	// Namespace is the object's namespace. Without it, that of the object that points.
	Namespace string `json:"namespace,omitempty"`
}

// DPUServiceCredentialRequestStatus records what was issued, so that it can be renewed and removed.
type DPUServiceCredentialRequestStatus struct {
	// Conditions say whether the ServiceAccount and the Secret are in place.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// ServiceAccount is the token's owner, as "namespace/name".
	ServiceAccount string `json:"serviceAccount,omitempty"`

	// TargetCluster is the DPUCluster that issued the token, as "namespace/name".
	TargetCluster string `json:"targetCluster,omitempty"`

	// TargetClusterUID tells that DPUCluster from a later one of the same name.
	TargetClusterUID string `json:"targetClusterUID,omitempty"`

	// ExpirationTimestamp is when the token stops working.
	ExpirationTimestamp *metav1.Time `json:"expirationTimestamp,omitempty"`

	// IssuedAt is when the token was made.
	IssuedAt *metav1.Time `json:"issuedAt,omitempty"`

	// Secret holds the credential, as "namespace/name".
	Secret string `json:"secret,omitempty"`
}
