package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ServiceInterface is one port that chains can use on one DPU node.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:selectablefield:JSONPath=`.spec.node`
// +kubebuilder:printcolumn:name="IfType",type=string,JSONPath=`.spec.interfaceType`
// +kubebuilder:printcolumn:name="IfName",type=string,JSONPath=`.spec.service.interfaceName`
// +kubebuilder:printcolumn:name="Node",type=string,JSONPath=`.spec.node`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type ServiceInterface struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ServiceInterfaceSpec `json:"spec"`
	// +optional
	Status ServiceInterfaceStatus `json:"status,omitzero"`
}

// ServiceInterfaceList is a list of ServiceInterface objects.
// +kubebuilder:object:root=true
type ServiceInterfaceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ServiceInterface `json:"items"`
}

// The types of interface.
const (
	InterfaceTypeVLAN     = "vlan"
	InterfaceTypePhysical = "physical"
	InterfaceTypePF       = "pf"
	InterfaceTypeVF       = "vf"
	InterfaceTypeOVN      = "ovn"
	InterfaceTypePatch    = "patch"
	InterfaceTypeService  = "service"
)

// ServiceInterfaceSpec is an interface and its node.
// +kubebuilder:validation:XValidation:rule="has(self.pf) && has(self.pf.virtualNetwork) ? has(oldSelf.pf) && has(oldSelf.pf.virtualNetwork) && self.pf.virtualNetwork == oldSelf.pf.virtualNetwork : !(has(oldSelf.pf) && has(oldSelf.pf.virtualNetwork))",message="pf.virtualNetwork cannot be added, changed or removed"
// +kubebuilder:validation:XValidation:rule="has(self.vf) && has(self.vf.virtualNetwork) ? has(oldSelf.vf) && has(oldSelf.vf.virtualNetwork) && self.vf.virtualNetwork == oldSelf.vf.virtualNetwork : !(has(oldSelf.vf) && has(oldSelf.vf.virtualNetwork))",message="vf.virtualNetwork cannot be added, changed or removed"
// +kubebuilder:validation:XValidation:rule="has(self.service) && has(self.service.virtualNetwork) ? has(oldSelf.service) && has(oldSelf.service.virtualNetwork) && self.service.virtualNetwork == oldSelf.service.virtualNetwork : !(has(oldSelf.service) && has(oldSelf.service.virtualNetwork))",message="service.virtualNetwork cannot be added, changed or removed"
type ServiceInterfaceSpec struct {
	// Node names the DPU node.
	Node string `json:"node,omitempty"`

	InterfaceDefinition `json:",inline"`
}

// InterfaceDefinition says what an interface is, in a ServiceInterface and in an
// InterfaceEntry alike.
// +kubebuilder:validation:XValidation:rule="self.interfaceType != 'vlan' || has(self.vlan)",message="interfaceType vlan requires the field vlan"
// +kubebuilder:validation:XValidation:rule="self.interfaceType != 'physical' || has(self.physical)",message="interfaceType physical requires the field physical"
// +kubebuilder:validation:XValidation:rule="self.interfaceType != 'pf' || has(self.pf)",message="interfaceType pf requires the field pf"
// +kubebuilder:validation:XValidation:rule="self.interfaceType != 'vf' || has(self.vf)",message="interfaceType vf requires the field vf"
// +kubebuilder:validation:XValidation:rule="self.interfaceType != 'patch' || has(self.patch)",message="interfaceType patch requires the field patch"
// +kubebuilder:validation:XValidation:rule="self.interfaceType != 'service' || has(self.service)",message="interfaceType service requires the field service"
type InterfaceDefinition struct {
	// InterfaceType names the field that describes the interface.
	// +kubebuilder:validation:Enum=vlan;physical;pf;vf;ovn;patch;service
	InterfaceType string `json:"interfaceType"`

	// Physical is one of the DPU's uplinks.
	Physical *Physical `json:"physical,omitempty"`

	// Vlan is a VLAN on another interface.
	Vlan *VLAN `json:"vlan,omitempty"`

	// VF is the representor of one of the host's virtual functions.
	VF *VF `json:"vf,omitempty"`

	// PF is the representor of one of the host's physical functions.
	PF *PF `json:"pf,omitempty"`

	// Service is an interface of a service's pod.
	Service *ServiceDef `json:"service,omitempty"`

	// OVN is a patch to OVN's bridge. Prefer patch, which replaces it.
	OVN *OVN `json:"ovn,omitempty"`

	// Patch is a patch to another bridge.
	Patch *PatchDef `json:"patch,omitempty"`
}

// VirtualNetworkName returns the virtual network that the interface joins, or "".
func (d InterfaceDefinition) VirtualNetworkName() string {
	switch {
	case d.InterfaceType == InterfaceTypePF && d.PF != nil:
		return d.PF.VirtualNetwork
	case d.InterfaceType == InterfaceTypeVF && d.VF != nil:
		return d.VF.VirtualNetwork
	case d.InterfaceType == InterfaceTypeService && d.Service != nil:
		return d.Service.VirtualNetwork
	}
	return ""
}

// Physical is one of a DPU's uplinks.
type Physical struct {
	// InterfaceName is the uplink's name, such as p0.
	InterfaceName string `json:"interfaceName"`
}

// VLAN is a VLAN on another interface.
type VLAN struct {
	// VlanID is the tag.
	VlanID int32 `json:"vlanID"`

	// ParentInterfaceRef names the interface that carries the VLAN.
	ParentInterfaceRef string `json:"parentInterfaceRef"`
}

// VF is the representor of a virtual function.
type VF struct {
	// NICSelector picks the card. Without it, the DPU itself.
	NICSelector *NICSelectorSpec `json:"nicSelector,omitempty"`

	// VFID is the virtual function's index.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=255
	VFID int32 `json:"vfID"`

	// PFID is the index of its physical function.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=255
	PFID int32 `json:"pfID"`

	// ParentInterfaceRef names the interface that the function belongs to.
	ParentInterfaceRef string `json:"parentInterfaceRef,omitempty"`

	// VirtualNetwork names a DPUVirtualNetwork, in this namespace, for the interface to join.
	VirtualNetwork string `json:"virtualNetwork,omitempty"`
}

// PF is the representor of a physical function.
type PF struct {
	// NICSelector picks the card. Without it, the DPU itself.
	NICSelector *NICSelectorSpec `json:"nicSelector,omitempty"`

	// PFID is the physical function's index.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=255
	PFID int32 `json:"pfID"`

	// VirtualNetwork names a DPUVirtualNetwork, in this namespace, for the interface to join.
	VirtualNetwork string `json:"virtualNetwork,omitempty"`
}

// NICSelectorType says how a card is picked.
// +kubebuilder:validation:Enum=dpu;pci
type NICSelectorType string

const (
	// NICSelectorTypeDPU picks the DPU itself.
	NICSelectorTypeDPU NICSelectorType = "dpu"
	// NICSelectorTypePCI picks a card by a PCI address that the DPU sees.
	NICSelectorTypePCI NICSelectorType = "pci"
)

// NICSelectorSpec picks the card that a function belongs to.
// +kubebuilder:validation:XValidation:rule="self.type != 'pci' || has(self.pci)",message="type pci requires the field pci"
type NICSelectorSpec struct {
	// Type is dpu for the DPU itself, or pci for the card at an address.
	Type NICSelectorType `json:"type"`

	// PCI is the card's address, for type pci.
	PCI *PCISelector `json:"pci,omitempty"`

	// ControllerNumber is the host that owns the function: 0 is the DPU's own
	// cores, and hosts count from 1. Without it, 1.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=255
	ControllerNumber *int32 `json:"controllerNumber,omitempty"`
}

// PCISelector picks a card by address.
type PCISelector struct {
	// Address is that of one of the card's functions, in lower case, such as 0000:03:00.0.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{4}:[0-9a-f]{2}:[01][0-9a-f]\.[0-7]$`
	Address string `json:"address"`
}

// ServiceDef is an interface of a service's pod.
type ServiceDef struct {
	// ServiceID is the ID on the service's pods.
	ServiceID string `json:"serviceID"`

	// Network names a NetworkAttachmentDefinition, as "name" in this namespace or as "namespace/name".
	Network string `json:"network"`

	// InterfaceName is the interface's name inside the pod.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=15
	InterfaceName string `json:"interfaceName"`

	// VirtualNetwork names a DPUVirtualNetwork, in this namespace, for the interface to join.
	VirtualNetwork string `json:"virtualNetwork,omitempty"`
}

// OVN is a patch to OVN's bridge.
type OVN struct {
	// ExternalBridge names that bridge.
	// +kubebuilder:default=br-ovn
	ExternalBridge string `json:"externalBridge,omitempty"`
}

// PatchDef is a pair of patch ports between the chains' bridge and another.
type PatchDef struct {
	// PeerBridge names the other bridge, which must exist already.
	PeerBridge string `json:"peerBridge"`

	// PeerPatchName names the port on that bridge. Without it a name is generated.
	PeerPatchName string `json:"peerPatchName,omitempty"`

	// PeerExternalIDs are put on that port. The key dpf-id is reserved.
	// +kubebuilder:validation:XValidation:rule="!('dpf-id' in self)",message="the key dpf-id is reserved"
	PeerExternalIDs map[string]string `json:"peerExternalIDs,omitempty"`
}

// ServiceInterfaceStatus is what the node reports.
type ServiceInterfaceStatus struct {
	// Conditions say whether the port exists on the node's switch.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
