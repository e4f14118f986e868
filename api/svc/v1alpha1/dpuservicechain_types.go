package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUServiceChain keeps a ServiceChainSet in each selected DPU cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type DPUServiceChain struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUServiceChainSpec `json:"spec"`
	// +optional
	Status DPUServiceChainStatus `json:"status,omitzero"`
}

// DPUServiceChainList is a list of DPUServiceChain objects.
// +kubebuilder:object:root=true
type DPUServiceChainList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUServiceChain `json:"items"`
}

// DPUServiceChainSpec says which clusters get the set.
type DPUServiceChainSpec struct {
	// ClusterSelector is the older name of dpuClusterSelector, and counts only without it.
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// DPUClusterSelector picks DPUClusters by label. Without it every one is picked.
	DPUClusterSelector *metav1.LabelSelector `json:"dpuClusterSelector,omitempty"`

	// Template is what each cluster's set is made from.
	Template ServiceChainSetSpecTemplate `json:"template"`
}

// ServiceChainSetSpecTemplate is the pattern for a ServiceChainSet.
type ServiceChainSetSpecTemplate struct {
	// Spec is the set's spec.
	Spec ServiceChainSetSpec `json:"spec"`

	// ObjectMeta is put on the set.
	// +optional
	ObjectMeta ObjectMeta `json:"metadata,omitzero"`
}

// DPUServiceChainStatus sums up the sets.
type DPUServiceChainStatus struct {
	// Conditions say whether each selected cluster has the set, and whether it is ready.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// ServiceChainSet keeps a ServiceChain on each selected node of its DPU cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type ServiceChainSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ServiceChainSetSpec `json:"spec"`
	// +optional
	Status ServiceChainSetStatus `json:"status,omitzero"`
}

// ServiceChainSetList is a list of ServiceChainSet objects.
// +kubebuilder:object:root=true
type ServiceChainSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ServiceChainSet `json:"items"`
}

// ServiceChainSetSpec says which nodes get what.
type ServiceChainSetSpec struct {
	// NodeSelector picks DPU nodes by label. Without it every node is picked.
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// Template is what each node gets.
	Template ServiceChainSpecTemplate `json:"template"`
}

// ServiceChainSpecTemplate is the pattern for a ServiceChain.
type ServiceChainSpecTemplate struct {
	// Spec is the same for every node, but for the node's name, which the set fills in.
	Spec ServiceChainSpec `json:"spec"`

	// ObjectMeta is put on what each node gets.
	// +optional
	ObjectMeta ObjectMeta `json:"metadata,omitzero"`
}

// ServiceChainSetStatus sums up a set's nodes.
type ServiceChainSetStatus struct {
	// Conditions name the nodes that are not ready, and say why.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// NumberApplied counts the selected nodes that have the current template.
	NumberApplied int32 `json:"numberApplied,omitempty"`

	// NumberReady counts those of them that report it ready.
	NumberReady int32 `json:"numberReady,omitempty"`
}
