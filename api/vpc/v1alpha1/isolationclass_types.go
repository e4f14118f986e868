package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// IsolationClass says who builds the VPCs that name it, and with what.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Provisioner",type=string,JSONPath=`.spec.provisioner`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec)",message="spec is required"
type IsolationClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec IsolationClassSpec `json:"spec,omitzero"`
	// +optional
	Status IsolationClassStatus `json:"status,omitzero"`
}

// IsolationClassList is a list of IsolationClass objects.
// +kubebuilder:object:root=true
type IsolationClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []IsolationClass `json:"items"`
}

// IsolationClassSpec names a provisioner and configures it.
type IsolationClassSpec struct {
	// Provisioner is ovn.vpc.dpu.nvidia.com for pitcrew. Any other is left to its own controller.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="provisioner is immutable"
	Provisioner string `json:"provisioner"`

	// Parameters are the provisioner's settings. OVN needs ovn-nb-endpoint and ovn-sb-endpoint.
	Parameters map[string]string `json:"parameters,omitempty"`
}

// IsolationClassStatus is written only for the classes that pitcrew serves.
type IsolationClassStatus struct {
	// Conditions say whether the parameters can be used, and whether the databases answer.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
