package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// DPUDeployment installs a fleet of DPUs, runs services on them and wires
// those services together.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 20",message="the name must be at most 20 characters"
type DPUDeployment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUDeploymentSpec `json:"spec"`
	// +optional
	Status DPUDeploymentStatus `json:"status,omitzero"`
}

// DPUDeploymentList is a list of DPUDeployment objects.
// +kubebuilder:object:root=true
type DPUDeploymentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUDeployment `json:"items"`
}

// DPUDeploymentSpec names the DPUs, their services and the chain between them.
type DPUDeploymentSpec struct {
	// DPUs says which cards to install, and with what.
	DPUs DPUs `json:"dpus"`

	// Services are the services to run. A key must equal the deploymentServiceName
	// of the template and of the configuration that its value names.
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=50
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.size() <= 28)",message="a service's key must be at most 28 characters"
	Services map[string]DPUDeploymentServiceConfiguration `json:"services"`

	// ServiceChains wires the services to each other and to the DPU's ports.
	ServiceChains *ServiceChains `json:"serviceChains,omitempty"`

	// RevisionHistoryLimit caps how many revisions of a service or chain exist at once.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	RevisionHistoryLimit int32 `json:"revisionHistoryLimit,omitempty"`
}

// DPUs says which cards a deployment installs, and with what.
// +kubebuilder:validation:XValidation:rule="has(self.bfb) != has(self.blueFieldSoftware)",message="exactly one of bfb and blueFieldSoftware must be set"
// +kubebuilder:validation:XValidation:rule="has(self.flavor) != has(self.flavorTemplate)",message="exactly one of flavor and flavorTemplate must be set"
type DPUs struct {
	// BFB names the image to install.
	// +kubebuilder:validation:MinLength=1
	BFB string `json:"bfb,omitempty"`

	// BlueFieldSoftware names the software for a BlueField-4, in place of a BFB.
	// +kubebuilder:validation:MinLength=1
	BlueFieldSoftware string `json:"blueFieldSoftware,omitempty"`

	// Flavor names the DPUFlavor to install with the image.
	// +kubebuilder:validation:MinLength=1
	Flavor string `json:"flavor,omitempty"`

	// FlavorTemplate names a template from which each card gets a flavor of its own.
	// +kubebuilder:validation:MinLength=1
	FlavorTemplate string `json:"flavorTemplate,omitempty"`

	// AstraEnabled has each card configure its host's east-west NICs.
	AstraEnabled *bool `json:"astraEnabled,omitempty"`

	// DPUSets select the cards. Each entry becomes one DPUSet.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	// +listType=atomic
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.nameSuffix == b.nameSuffix))",message="each nameSuffix must be unique"
	DPUSets []DPUSet `json:"dpuSets,omitempty"`

	// NodeEffect prepares each host before its card is disturbed.
	NodeEffect provisioningv1.Action `json:"nodeEffect"`

	// DPUSetStrategy says how DPUs are replaced after the image or flavor changes.
	DPUSetStrategy provisioningv1.DPUSetStrategy `json:"dpuSetStrategy"`

	// SecureBoot is the state of UEFI Secure Boot that each card must have.
	SecureBoot *bool `json:"secureBoot,omitempty"`
}

// DPUSet selects some of a deployment's cards.
// +kubebuilder:validation:XValidation:rule="!(has(self.nodeSelector) && has(self.dpuNodeSelector))",message="nodeSelector and dpuNodeSelector exclude each other"
// +kubebuilder:validation:XValidation:rule="!(has(self.dpuSelector) && has(self.dpuDeviceSelector))",message="dpuSelector and dpuDeviceSelector exclude each other"
type DPUSet struct {
	// NameSuffix follows the deployment's name and a hyphen in the DPUSet's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=24
	NameSuffix string `json:"nameSuffix"`

	// NodeSelector is the older name of dpuNodeSelector.
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// DPUSelector is the older form of dpuDeviceSelector.matchLabels.
	DPUSelector map[string]string `json:"dpuSelector,omitempty"`

	// DPUNodeSelector picks hosts by label. Without it every host in the namespace is picked.
	DPUNodeSelector *metav1.LabelSelector `json:"dpuNodeSelector,omitempty"`

	// DPUDeviceSelector picks cards in those hosts by label. Without it every card is picked.
	DPUDeviceSelector *metav1.LabelSelector `json:"dpuDeviceSelector,omitempty"`

	// DPUClusterSelector holds labels that a DPUCluster must have for these DPUs to join it.
	DPUClusterSelector map[string]string `json:"dpuClusterSelector,omitempty"`

	// DPUAnnotations are put on each DPU.
	// +kubebuilder:validation:MaxProperties=50
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.startsWith('noderesources.dpu.nvidia.com') || (!key.contains('dpu.nvidia.com/') && !key.endsWith('dpu.nvidia.com')))",message="keys under dpu.nvidia.com are reserved, except those under noderesources.dpu.nvidia.com"
	DPUAnnotations map[string]string `json:"dpuAnnotations,omitempty"`
}

// DPUDeploymentServiceConfiguration names the two objects that make one service.
type DPUDeploymentServiceConfiguration struct {
	// ServiceTemplate names a DPUServiceTemplate in this namespace.
	ServiceTemplate string `json:"serviceTemplate"`

	// ServiceConfiguration names a DPUServiceConfiguration in this namespace.
	ServiceConfiguration string `json:"serviceConfiguration"`

	// DependsOn lists services that must exist before this one is created.
	// With it, the configuration's values are rendered as a Go template.
	// +kubebuilder:validation:MinItems=1
	DependsOn []LocalObjectDependency `json:"dependsOn,omitempty"`
}

// LocalObjectDependency points to another service of the same deployment.
type LocalObjectDependency struct {
	// Name is the service's key in spec.services.
	Name string `json:"name"`
}

// ServiceChains is a deployment's chain.
type ServiceChains struct {
	// UpgradePolicy says whether a change of the chain disturbs the hosts.
	// +kubebuilder:default={}
	// +optional
	UpgradePolicy UpgradePolicy `json:"upgradePolicy,omitzero"`

	// Switches are the groups of ports that are connected to each other.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	Switches []DPUDeploymentSwitch `json:"switches"`
}

// DPUDeploymentSwitch connects some ports to each other.
type DPUDeploymentSwitch struct {
	// Ports are the ports to connect.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	Ports []DPUDeploymentPort `json:"ports"`

	// ServiceMTU is the MTU of the service interfaces among the ports.
	// +kubebuilder:default=1500
	// +kubebuilder:validation:Minimum=1280
	// +kubebuilder:validation:Maximum=9216
	ServiceMTU int32 `json:"serviceMTU,omitempty"`
}

// DPUDeploymentPort is one port of a deployment's switch.
// +kubebuilder:validation:XValidation:rule="has(self.service) != has(self.serviceInterface)",message="exactly one of service and serviceInterface must be set"
type DPUDeploymentPort struct {
	// Service is an interface of one of the deployment's services.
	Service *DPUDeploymentService `json:"service,omitempty"`

	// ServiceInterface is any other interface, found by its labels.
	ServiceInterface *ServiceIfc `json:"serviceInterface,omitempty"`
}

// DPUDeploymentService points to an interface of one of a deployment's services.
type DPUDeploymentService struct {
	// Name is the service's key in spec.services.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=28
	Name string `json:"name"`

	// InterfaceName is one of the interfaces that the service's configuration lists.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=15
	InterfaceName string `json:"interface"`

	// IPAM gives the interface an address.
	IPAM *IPAM `json:"ipam,omitempty"`
}

// UpgradePolicy says how a change reaches the DPUs.
type UpgradePolicy struct {
	// ApplyNodeEffect, when true, makes a change a new revision, to which each host
	// moves under its node effect. When false, the change is made in place.
	// +kubebuilder:default=true
	ApplyNodeEffect *bool `json:"applyNodeEffect,omitempty"`
}

// ShouldApplyNodeEffect reports whether a change is disruptive, which it is by default.
func (p UpgradePolicy) ShouldApplyNodeEffect() bool {
	return p.ApplyNodeEffect == nil || *p.ApplyNodeEffect
}

// DPUDeploymentStatus sums up everything that a deployment generates.
type DPUDeploymentStatus struct {
	// Conditions say how far the deployment has come, and what it waits for.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
