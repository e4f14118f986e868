package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

// OVNChassis is one DPU node's part in its VPC, and the record of its addresses. It is pitcrew's
// own kind: the manager writes it in the DPU cluster, under the Node's name, and the node reports in it.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,path=ovnchassis,singular=ovnchassis
// +kubebuilder:printcolumn:name="VPC",type=string,JSONPath=`.spec.vpc`
// +kubebuilder:printcolumn:name="Tunnel",type=string,JSONPath=`.spec.tunnel.address`
// +kubebuilder:printcolumn:name="Gateway",type=string,JSONPath=`.spec.gateway.address`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type OVNChassis struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec OVNChassisSpec `json:"spec"`
	// +optional
	Status OVNChassisStatus `json:"status,omitzero"`
}

// OVNChassisList is a list of OVNChassis objects.
// +kubebuilder:object:root=true
type OVNChassisList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []OVNChassis `json:"items"`
}

// OVNChassisSpec is all that a node needs to know.
type OVNChassisSpec struct {
	// VPC is the DPUVPC that has the node, as namespace/name.
	VPC string `json:"vpc"`

	// Owner marks the chassis in the southbound database as that of the VPC's class.
	Owner string `json:"owner"`

	// Southbound is where ovn-controller finds that database.
	Southbound string `json:"southbound"`

	// Credentials are what it logs in with, if the database has TLS.
	Credentials *ChassisCredentials `json:"credentials,omitempty"`

	// MTU is that of the network that carries the tunnels.
	MTU int32 `json:"mtu"`

	// Tunnel is the node's end of the tunnels. It is absent until the pool has an address for the node.
	Tunnel *ChassisAddress `json:"tunnel,omitempty"`

	// Gateway is the node's address towards the outside.
	Gateway *ChassisAddress `json:"gateway,omitempty"`

	// TransitAddress links the node's gateway to the VPC's router.
	TransitAddress string `json:"transitAddress,omitempty"`

	// Ports are the node's interfaces in the VPC's networks.
	// +kubebuilder:validation:MaxItems=1024
	// +listType=map
	// +listMapKey=name
	Ports []ChassisPort `json:"ports,omitempty"`
}

// ChassisCredentials points into the Secret pitcrew-ovn-tls, whose keys begin with the owner.
type ChassisCredentials struct {
	// Namespace has the Secret.
	Namespace string `json:"namespace"`

	// Digest changes with the certificates.
	Digest string `json:"digest"`
}

// ChassisAddress is an address out of a pool.
type ChassisAddress struct {
	// Address has the length of its subnet's prefix, as in 192.0.2.6/24.
	Address string `json:"address"`

	// Router is the subnet's gateway.
	Router string `json:"router,omitempty"`

	// Network is the whole pool, if the other nodes are behind the router.
	Network string `json:"network,omitempty"`
}

// ChassisPort is one interface. It has one of pf, vf and service.
type ChassisPort struct {
	// Name is that of the logical port in OVN.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Interface is a ServiceInterface as namespace/name, or the name of an entry.
	Interface string `json:"interface"`

	// Network names the DPUVirtualNetwork, in the VPC's namespace.
	Network string `json:"network"`

	// Address is what DHCP offers it.
	Address string `json:"address,omitempty"`

	// AnyMAC turns port security off.
	AnyMAC bool `json:"anyMAC,omitempty"`

	// PF is a physical function of the host.
	PF *svcv1.PF `json:"pf,omitempty"`

	// VF is a virtual function of the host.
	VF *svcv1.VF `json:"vf,omitempty"`

	// Service is an interface of a pod in the VPC's namespace.
	Service *svcv1.ServiceDef `json:"service,omitempty"`
}

// OVNChassisStatus is what the node reports.
type OVNChassisStatus struct {
	// Conditions has Ready, which says that the switch is set up as a chassis, or has been cleaned.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ports has each port of the spec, and any other that may still be on the switch.
	// +listType=map
	// +listMapKey=name
	Ports []ChassisPortStatus `json:"ports,omitempty"`
}

// ChassisPortStatus is the state of one port on the node.
type ChassisPortStatus struct {
	// Name is that of the logical port.
	Name string `json:"name"`

	// Device is the port on br-int. A service has none without its pod.
	Device string `json:"device,omitempty"`

	// MAC is the Ethernet address of the host's function or the pod's interface.
	// +kubebuilder:validation:Pattern=`^([0-9a-f]{2}:){5}[0-9a-f]{2}$`
	MAC string `json:"mac,omitempty"`

	// Problem says why the port is not as it should be.
	Problem string `json:"problem,omitempty"`
}
