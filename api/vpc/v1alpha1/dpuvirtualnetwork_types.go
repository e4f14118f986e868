package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUVirtualNetwork is one layer 2 network of a VPC. Interfaces join it by their virtualNetwork.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="VPC",type=string,JSONPath=`.spec.vpcName`
// +kubebuilder:printcolumn:name="Subnet",type=string,JSONPath=`.spec.bridgedNetwork.ipam.ipv4.subnet`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="has(self.spec)",message="spec is required"
type DPUVirtualNetwork struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec DPUVirtualNetworkSpec `json:"spec,omitzero"`
	// +optional
	Status DPUVirtualNetworkStatus `json:"status,omitzero"`
}

// DPUVirtualNetworkList is a list of DPUVirtualNetwork objects.
// +kubebuilder:object:root=true
type DPUVirtualNetworkList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUVirtualNetwork `json:"items"`
}

// NetworkType is a kind of virtual network.
// +kubebuilder:validation:Enum=Bridged
type NetworkType string

// BridgedVirtualNetworkType is one switch that spans the VPC's nodes.
const BridgedVirtualNetworkType NetworkType = "Bridged"

// DPUVirtualNetworkSpec describes a network and its way out.
// +kubebuilder:validation:XValidation:rule="(has(self.bridgedNetwork) && has(self.bridgedNetwork.ipam) && has(self.bridgedNetwork.ipam.ipv4)) == (has(oldSelf.bridgedNetwork) && has(oldSelf.bridgedNetwork.ipam) && has(oldSelf.bridgedNetwork.ipam.ipv4))",message="the subnet cannot be added or removed"
type DPUVirtualNetworkSpec struct {
	// NodeSelector narrows the VPC's nodes to those on which interfaces may join.
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// VPCName names its DPUVPC, in this namespace.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="vpcName is immutable"
	VPCName string `json:"vpcName"`

	// Type is Bridged.
	Type NetworkType `json:"type"`

	// ExternallyRouted lets it reach what is outside the VPC, through each node's gateway address.
	ExternallyRouted bool `json:"externallyRouted"`

	// Masquerade shows the outside a node's gateway address in place of the sender's.
	// It counts only with externallyRouted.
	// +kubebuilder:default=true
	Masquerade *bool `json:"masquerade,omitempty"`

	// BridgedNetwork has its addresses. Without them it only switches frames.
	BridgedNetwork *BridgedNetworkSpec `json:"bridgedNetwork,omitempty"`
}

// IPv4 returns the network's addressing, or nil.
func (s *DPUVirtualNetworkSpec) IPv4() *BridgedNetworkIPAMIPv4Spec {
	if s.BridgedNetwork == nil || s.BridgedNetwork.IPAM == nil {
		return nil
	}
	return s.BridgedNetwork.IPAM.IPv4
}

// BridgedNetworkSpec describes a network of type Bridged.
type BridgedNetworkSpec struct {
	// IPAM has its addresses.
	IPAM *BridgedNetworkIPAMSpec `json:"ipam,omitempty"`
}

// BridgedNetworkIPAMSpec has a network's addresses, by family.
type BridgedNetworkIPAMSpec struct {
	// IPv4 is its subnet.
	IPv4 *BridgedNetworkIPAMIPv4Spec `json:"ipv4,omitempty"`
}

// BridgedNetworkIPAMIPv4Spec is a subnet, and how it is handed out.
type BridgedNetworkIPAMIPv4Spec struct {
	// DHCP gives each interface an address, and holds it to that one. Otherwise it may use any in the subnet.
	DHCP bool `json:"dhcp"`

	// Subnet is a CIDR, a /30 or larger. The VPC's router has its lowest usable address.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="subnet is immutable"
	Subnet string `json:"subnet"`

	// ExcludeIPs are never leased.
	// +kubebuilder:validation:MaxItems=1024
	ExcludeIPs []ExcludeIPsEntry `json:"excludeIPs,omitempty"`
}

// ExcludeIPsEntry is one address of the subnet, or a run of them.
// +kubebuilder:validation:XValidation:rule="has(self.ip) != has(self.range)",message="give either ip or range"
type ExcludeIPsEntry struct {
	// IP is a single address.
	IP string `json:"ip,omitempty"`

	// Range is a run of addresses.
	Range *RangeEntry `json:"range,omitempty"`
}

// RangeEntry is a run of addresses, with both of its ends.
type RangeEntry struct {
	// Start is the lowest.
	Start string `json:"start"`

	// End is the highest.
	End string `json:"end"`
}

// DPUVirtualNetworkStatus says whether a network can be used.
type DPUVirtualNetworkStatus struct {
	// Conditions are Valid, Programmed and Ready.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
