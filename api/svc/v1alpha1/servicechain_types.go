package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ServiceChain connects interfaces on one DPU node.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.node`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.spec.node`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ServiceChain struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ServiceChainSpec `json:"spec"`
	// +optional
	Status ServiceChainStatus `json:"status,omitzero"`
}

// ServiceChainList is a list of ServiceChain objects.
// +kubebuilder:object:root=true
type ServiceChainList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ServiceChain `json:"items"`
}

// ServiceChainSpec says what is connected to what.
type ServiceChainSpec struct {
	// Node names the DPU node.
	Node string `json:"node,omitempty"`

	// Switches are the groups of ports that are connected to each other.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	Switches []Switch `json:"switches"`
}

// Switch connects some ports to each other.
type Switch struct {
	// Ports are the ports to connect.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	Ports []Port `json:"ports"`

	// ServiceMTU is the MTU of the service interfaces among the ports.
	// +kubebuilder:default=1500
	// +kubebuilder:validation:Minimum=1280
	// +kubebuilder:validation:Maximum=9216
	ServiceMTU int32 `json:"serviceMTU,omitempty"`
}

// Port is one port of a switch.
type Port struct {
	// ServiceInterface finds the port's interface.
	ServiceInterface ServiceIfc `json:"serviceInterface"`
}

// ServiceIfc finds an interface by its labels.
type ServiceIfc struct {
	// MatchLabels must match exactly one interface of this namespace on the node.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=50
	MatchLabels map[string]string `json:"matchLabels"`

	// IPAM gives an address to an interface of type service.
	IPAM *IPAM `json:"ipam,omitempty"`
}

// IPAM says where a service's interface gets its address.
type IPAM struct {
	// MatchLabels finds the pool, by the labels in a DPUServiceIPAM's spec.metadata.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=50
	MatchLabels map[string]string `json:"matchLabels"`

	// DefaultGateway gives the interface the gateway's own address.
	DefaultGateway *bool `json:"defaultGateway,omitempty"`

	// SetDefaultRoute asks for a default route through the interface.
	SetDefaultRoute *bool `json:"setDefaultRoute,omitempty"`
}

// ServiceChainStatus is what the node reports.
type ServiceChainStatus struct {
	// Conditions say whether every port was found and connected.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	ChainWiring `json:",inline"`
}
