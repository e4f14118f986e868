package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPUServiceIPAM keeps a pool of addresses for services in each selected DPU cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type DPUServiceIPAM struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUServiceIPAMSpec `json:"spec"`
	// +optional
	Status DPUServiceIPAMStatus `json:"status,omitzero"`
}

// DPUServiceIPAMList is a list of DPUServiceIPAM objects.
// +kubebuilder:object:root=true
type DPUServiceIPAMList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUServiceIPAM `json:"items"`
}

// DPUServiceIPAMSpec says which addresses to divide, and how. It has exactly one
// of ipv4Network and ipv4Subnet.
type DPUServiceIPAMSpec struct {
	// ObjectMeta is put on each pool. Chains find a pool by its labels.
	// +optional
	ObjectMeta ObjectMeta `json:"metadata,omitzero"`

	// IPV4Network gives each node a subnet and a gateway of its own.
	IPV4Network *IPV4Network `json:"ipv4Network,omitempty"`

	// IPV4Subnet gives each node a block of one subnet, with one gateway for all.
	IPV4Subnet *IPV4Subnet `json:"ipv4Subnet,omitempty"`

	// ClusterSelector is the older name of dpuClusterSelector, and counts only without it.
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// DPUClusterSelector picks DPUClusters by label. Without it every one is picked.
	DPUClusterSelector *metav1.LabelSelector `json:"dpuClusterSelector,omitempty"`

	// NodeSelector picks the DPU nodes that get addresses. Without it every node does.
	NodeSelector *corev1.NodeSelector `json:"nodeSelector,omitempty"`
}

// IPV4Network is a network that is cut into one subnet for each node.
type IPV4Network struct {
	// Network is the CIDR to cut up. It may grow, and never shrink.
	Network string `json:"network"`

	// GatewayIndex is the gateway's offset in each node's subnet. Without it there is no gateway.
	GatewayIndex *int32 `json:"gatewayIndex,omitempty"`

	// PrefixSize is the prefix length of each node's subnet. It cannot be changed.
	PrefixSize int32 `json:"prefixSize"`

	// Exclusions is the older form of excludeRanges, for single addresses.
	Exclusions []string `json:"exclusions,omitempty"`

	// Allocations pins subnets to nodes, by node name.
	Allocations map[string]string `json:"allocations,omitempty"`

	// ExcludeRanges are addresses that no pod gets.
	ExcludeRanges []IPRange `json:"excludeRanges,omitempty"`

	// DefaultGateway gives pods a default route through the gateway.
	DefaultGateway bool `json:"defaultGateway,omitempty"`

	// Routes are destinations that pods reach through the gateway.
	Routes []Route `json:"routes,omitempty"`

	// SubnetsPerDPUCluster is each cluster's share, counted in node subnets. It may
	// only be raised. Without it the network serves one cluster.
	SubnetsPerDPUCluster *int32 `json:"subnetsPerDPUCluster,omitempty"`
}

// IPV4Subnet is a subnet that is cut into one block for each node.
type IPV4Subnet struct {
	// Subnet is the CIDR to cut up. It may grow, and never shrink.
	Subnet string `json:"subnet"`

	// Gateway is the address of the subnet's router.
	Gateway string `json:"gateway"`

	// PerNodeIPCount is the size of each node's block. It cannot be changed.
	PerNodeIPCount int32 `json:"perNodeIPCount"`

	// ExcludeRanges are addresses that no pod gets.
	ExcludeRanges []IPRange `json:"excludeRanges,omitempty"`

	// DefaultGateway gives pods a default route through the gateway.
	DefaultGateway bool `json:"defaultGateway,omitempty"`

	// Routes are destinations that pods reach through the gateway.
	Routes []Route `json:"routes,omitempty"`

	// BlocksPerDPUCluster is each cluster's share, counted in node blocks. It may
	// only be raised. Without it the subnet serves one cluster.
	BlocksPerDPUCluster *int32 `json:"blocksPerDPUCluster,omitempty"`
}

// IPRange is a run of addresses that includes both its ends.
type IPRange struct {
	// StartIP is the first address.
	StartIP string `json:"startIP"`

	// EndIP is the last address.
	EndIP string `json:"endIP"`
}

// Route is a destination behind a pool's gateway.
type Route struct {
	// Dst is the destination's CIDR.
	Dst string `json:"dst"`
}

// DPUClusterAllocation is one cluster's share of the addresses.
type DPUClusterAllocation struct {
	// DPUCluster is the share's owner, as "namespace/name".
	DPUCluster string `json:"dpuCluster"`

	// IPRanges are the share's addresses.
	IPRanges []IPRange `json:"ipRanges,omitempty"`
}

// DPUServiceIPAMStatus sums up the pools, and records who has which addresses.
type DPUServiceIPAMStatus struct {
	// Conditions say whether each selected cluster has its pool.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// DPUClusterAllocations are the clusters' shares. They never overlap and never move.
	DPUClusterAllocations []DPUClusterAllocation `json:"dpuClusterAllocations,omitempty"`
}
