package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// NodeServiceInterfaces holds many of one DPU node's interfaces in one object.
// Each ServiceInterfaceSet owns one entry.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=nodeserviceinterfaces,singular=nodeserviceinterfaces
// +kubebuilder:selectablefield:JSONPath=`.spec.node`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.spec.node`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NodeServiceInterfaces struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodeServiceInterfacesSpec `json:"spec"`
	// +optional
	Status NodeServiceInterfacesStatus `json:"status,omitzero"`
}

// NodeServiceInterfacesList is a list of NodeServiceInterfaces objects.
// +kubebuilder:object:root=true
type NodeServiceInterfacesList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodeServiceInterfaces `json:"items"`
}

// NodeServiceInterfacesSpec lists a node's interfaces of one type.
type NodeServiceInterfacesSpec struct {
	// Node names the DPU node.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="node is immutable"
	Node string `json:"node"`

	// Type says who serves the interfaces: sfc for chains, and vpc or
	// vpc-<provisioner> for virtual networks.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="type is immutable"
	Type string `json:"type"`

	// Interfaces has one entry for each set that selects the node.
	// +kubebuilder:validation:MaxItems=256
	// +listType=map
	// +listMapKey=name
	Interfaces []InterfaceEntry `json:"interfaces,omitempty"`
}

// InterfaceEntry is one set's interface on one node.
type InterfaceEntry struct {
	// Name is the set's namespace and name, joined by an underscore.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Terminating asks the node to remove the interface. The entry is dropped
	// once its status has ResourceReleased.
	Terminating bool `json:"terminating,omitempty"`

	// Labels are what chains find the interface by.
	// +kubebuilder:validation:MaxProperties=50
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are those of the set's template.
	// +kubebuilder:validation:MaxProperties=50
	Annotations map[string]string `json:"annotations,omitempty"`

	InterfaceDefinition `json:",inline"`
}

// InterfaceEntryStatus is what the node reports about one entry.
type InterfaceEntryStatus struct {
	// Name is the entry's name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Params is what the node must remember in order to remove the interface.
	Params map[string]string `json:"params,omitempty"`

	// Conditions are Ready and ResourceReleased. Their observedGeneration is that of the whole object.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// NodeServiceInterfacesStatus is what the node reports.
type NodeServiceInterfacesStatus struct {
	// Conditions sum up the entries.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// InterfaceStatuses reports on each entry.
	// +listType=map
	// +listMapKey=name
	InterfaceStatuses []InterfaceEntryStatus `json:"interfaceStatuses,omitempty"`
}
