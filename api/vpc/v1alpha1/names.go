package v1alpha1

// OVNProvisioner is the provisioner that pitcrew serves.
const OVNProvisioner = "ovn.vpc.dpu.nvidia.com"

// OVNPrefix begins that provisioner's annotations.
const OVNPrefix = OVNProvisioner + "/"

// Finalizer is on each object of this group that pitcrew serves.
const Finalizer = "pitcrew.dev/vpc"

// OwnerAnnotation is the mark of an IsolationClass's rows in OVN's databases.
// It starts as the class's UID, and a class that is restored with it finds its rows again.
const OwnerAnnotation = "pitcrew.dev/ovn-owner"

// Annotations of a ServiceInterface. An entry has those that are reported among the params of its status.
const (
	// UnknownMACAnnotation, when "true", lets an interface use any address.
	UnknownMACAnnotation = OVNPrefix + "unknown-mac"
	// MACAnnotation reports the Ethernet address that the interface may use.
	MACAnnotation = OVNPrefix + "lsp-mac-address"
	// AddressAnnotation reports the address that DHCP offers it.
	AddressAnnotation = OVNPrefix + "lsp-ip-address"
	// ConnectedAnnotation reports whether OVN has bound its port.
	ConnectedAnnotation = OVNPrefix + "lsp-connected"
)

// The parameters of an IsolationClass of OVNProvisioner.
const (
	ParameterNorthbound          = "ovn-nb-endpoint"
	ParameterSouthbound          = "ovn-sb-endpoint"
	ParameterNorthboundReconnect = "ovn-nb-reconnect-time"
	ParameterSouthboundReconnect = "ovn-sb-reconnect-time"
	ParameterTLSSecret           = "ovn-tls-secret"
	ParameterTLSServerName       = "ovn-tls-server-name"
	ParameterChassisTLSSecret    = "ovn-chassis-tls-secret"
	ParameterTunnelPool          = "vtep-pool"
	ParameterGatewayPool         = "gateway-pool"
)

// What a DPU has for virtual networks.
const (
	// IntegrationBridge has the ports of virtual networks.
	IntegrationBridge = "br-int"
	// ExternalBridge has the tunnel's address, and leads to the outside.
	ExternalBridge = "br-ovn-ext"
	// PhysicalNetwork is OVN's name for what ExternalBridge leads to.
	PhysicalNetwork = "pitcrew-external"
	// AttachedMACKey is the external ID in which the CNI plugin records the Ethernet address of a pod's interface.
	AttachedMACKey = "attached-mac"
	// DHCPSocket is where the CNI plugin dhcp finds its daemon.
	DHCPSocket = "/run/vpc/cni/dhcp.sock"
	// ChassisSecret, in a DPU cluster, has the certificates with which its nodes reach southbound databases.
	ChassisSecret = "pitcrew-ovn-tls"
)

// Condition types. Ready is True when the object's others are.
const (
	ConditionReady = "Ready"
	// ConditionValid says that the spec, and what it refers to, can be used.
	ConditionValid = "Valid"
	// ConditionProgrammed says that OVN's databases answer, and have the object's rows.
	ConditionProgrammed = "Programmed"
	// ConditionNodesReady says that each node that a VPC selects is its own, and is a working chassis.
	ConditionNodesReady = "NodesReady"
)
