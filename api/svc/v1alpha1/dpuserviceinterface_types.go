package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUServiceInterface keeps a ServiceInterfaceSet in each selected DPU cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="IfType",type=string,JSONPath=`.spec.template.spec.template.spec.interfaceType`
// +kubebuilder:printcolumn:name="IfName",type=string,JSONPath=`.spec.template.spec.template.spec.service.interfaceName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type DPUServiceInterface struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUServiceInterfaceSpec `json:"spec"`
	// +optional
	Status DPUServiceInterfaceStatus `json:"status,omitzero"`
}

// DPUServiceInterfaceList is a list of DPUServiceInterface objects.
// +kubebuilder:object:root=true
type DPUServiceInterfaceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUServiceInterface `json:"items"`
}

// DPUServiceInterfaceSpec says which clusters get the set.
type DPUServiceInterfaceSpec struct {
	// ClusterSelector is the older name of dpuClusterSelector, and counts only without it.
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// DPUClusterSelector picks DPUClusters by label. Without it every one is picked.
	DPUClusterSelector *metav1.LabelSelector `json:"dpuClusterSelector,omitempty"`

	// Template is what each cluster's set is made from.
	Template ServiceInterfaceSetSpecTemplate `json:"template"`
}

// ServiceInterfaceSetSpecTemplate is the pattern for a ServiceInterfaceSet.
type ServiceInterfaceSetSpecTemplate struct {
	// Spec is the set's spec.
	Spec ServiceInterfaceSetSpec `json:"spec"`

	// ObjectMeta is put on the set.
	// +optional
	ObjectMeta ObjectMeta `json:"metadata,omitzero"`
}

// DPUServiceInterfaceStatus sums up the sets.
type DPUServiceInterfaceStatus struct {
	// Conditions say whether each selected cluster has the set, and whether it is ready.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// ServiceInterfaceSet keeps an interface on each selected node of its DPU cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="IfType",type=string,JSONPath=`.spec.template.spec.interfaceType`
// +kubebuilder:printcolumn:name="IfName",type=string,JSONPath=`.spec.template.spec.service.interfaceName`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type ServiceInterfaceSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ServiceInterfaceSetSpec `json:"spec"`
	// +optional
	Status ServiceInterfaceSetStatus `json:"status,omitzero"`
}

// ServiceInterfaceSetList is a list of ServiceInterfaceSet objects.
// +kubebuilder:object:root=true
type ServiceInterfaceSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ServiceInterfaceSet `json:"items"`
}

// ServiceInterfaceSetSpec says which nodes get what.
type ServiceInterfaceSetSpec struct {
	// NodeSelector picks DPU nodes by label. Without it every node is picked.
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// Template is what each node gets.
	Template ServiceInterfaceSpecTemplate `json:"template"`
}

// ServiceInterfaceSpecTemplate is the pattern for a ServiceInterface.
type ServiceInterfaceSpecTemplate struct {
	// Spec is the same for every node, but for the node's name, which the set fills in.
	Spec ServiceInterfaceSpec `json:"spec"`

	// ObjectMeta is put on what each node gets.
	// +optional
	ObjectMeta ObjectMeta `json:"metadata,omitzero"`
}

// ServiceInterfaceSetStatus sums up a set's nodes.
type ServiceInterfaceSetStatus struct {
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

	// InterfaceMode is nsi if each node's interface is an entry of its NodeServiceInterfaces,
	// and legacy if it is a ServiceInterface. It is chosen once.
	// +kubebuilder:validation:Enum=nsi;legacy
	InterfaceMode string `json:"interfaceMode,omitempty"`
}
