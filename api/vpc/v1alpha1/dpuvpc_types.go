package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUVPC is one tenant's set of DPU nodes and virtual networks, cut off from all others.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Tenant",type=string,JSONPath=`.spec.tenant`
// +kubebuilder:printcolumn:name="Nodes",type=integer,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec)",message="spec is required"
type DPUVPC struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec DPUVPCSpec `json:"spec,omitzero"`
	// +optional
	Status DPUVPCStatus `json:"status,omitzero"`
}

// DPUVPCList is a list of DPUVPC objects.
// +kubebuilder:object:root=true
type DPUVPCList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUVPC `json:"items"`
}

// DPUVPCSpec says whose a VPC is, and which nodes it has.
type DPUVPCSpec struct {
	// Tenant is recorded on the VPC's rows in OVN.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="tenant is immutable"
	Tenant string `json:"tenant"`

	// NodeSelector picks among the Nodes of all DPU clusters, and without it all are picked.
	// A node that another VPC has stays there.
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// IsolationClassName names the class that builds it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="isolationClassName is immutable"
	IsolationClassName string `json:"isolationClassName"`

	// InterNetworkAccess lets its networks reach each other.
	InterNetworkAccess bool `json:"interNetworkAccess"`
}

// DPUVPCStatus says what a VPC consists of.
type DPUVPCStatus struct {
	// VirtualNetworks are those that name it.
	VirtualNetworks []VirtualNetworkStatus `json:"virtualNetworks,omitempty"`

	// Nodes counts the nodes that belong to it.
	Nodes int32 `json:"nodes,omitempty"`

	// DPUClusters, as namespace/name, have those nodes. A cluster is recorded before any of its nodes joins.
	// +listType=set
	DPUClusters []string `json:"dpuClusters,omitempty"`

	// Conditions are Valid, Programmed, NodesReady and Ready.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

// VirtualNetworkStatus is one network of a VPC.
type VirtualNetworkStatus struct {
	// Name is that of a DPUVirtualNetwork in the VPC's namespace.
	Name string `json:"name"`
}
