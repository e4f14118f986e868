package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUNode is a host with DPUs in it. A Kubernetes Node of the same name is the
// same machine, so the name must be unique across all namespaces.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 48",message="the name must be at most 48 characters"
type DPUNode struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	// +kubebuilder:default={}
	Spec DPUNodeSpec `json:"spec,omitzero"`
	// +optional
	Status DPUNodeStatus `json:"status,omitzero"`
}

// DPUNodeList is a list of DPUNode objects.
// +kubebuilder:object:root=true
type DPUNodeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUNode `json:"items"`
}

// DPUNodeSpec lists a host's cards and says how to reboot it.
type DPUNodeSpec struct {
	// NodeRebootMethod says who reboots the host when a card needs that.
	// +kubebuilder:default={hostAgent: {}}
	NodeRebootMethod *NodeRebootMethod `json:"nodeRebootMethod,omitempty"`

	// NodeDMSAddress is left from an older way to install, and unused.
	NodeDMSAddress *DMSAddress `json:"nodeDMSAddress,omitempty"`

	// DPUs lists the DPUDevices in the host. No other host may list them.
	DPUs []DPURef `json:"dpus,omitempty"`
}

// NodeRebootMethod is one way to reboot a host.
// +kubebuilder:validation:XValidation:rule="(has(self.gNOI) || has(self.hostAgent) ? 1 : 0) + (has(self.external) ? 1 : 0) + (has(self.script) ? 1 : 0) + (has(self.none) ? 1 : 0) == 1",message="exactly one of hostAgent (or gNOI), external, script and none must be set"
type NodeRebootMethod struct {
	// GNOI is the older name for hostAgent.
	GNOI *GNOI `json:"gNOI,omitempty"`

	// HostAgent has an agent on the host reboot it.
	HostAgent *HostAgent `json:"hostAgent,omitempty"`

	// External leaves the reboot to you. The manager sets the annotation
	// dpunode-external-reboot-required, and you remove it afterwards.
	External *External `json:"external,omitempty"`

	// Script runs a Job that reboots the host.
	Script *Script `json:"script,omitempty"`

	// None restarts only the card, through its BMC. It suits cards without a host.
	None *None `json:"none,omitempty"`
}

// GNOI selects the reboot method of that name.
type GNOI struct{}

// HostAgent selects the reboot method of that name.
type HostAgent struct{}

// External selects the reboot method of that name.
type External struct{}

// None selects the reboot method of that name.
type None struct{}

// Script points to the Job that reboots a host.
type Script struct {
	// Name names a ConfigMap in this namespace with the Job's pod template under the key pod-template.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// DMSAddress is the address of a DOCA management service.
type DMSAddress struct {
	// IP is its IPv4 address.
	// +kubebuilder:validation:Format=ipv4
	IP string `json:"ip"`

	// Port is its TCP port.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`
}

// DPURef points to a DPUDevice in the same namespace.
type DPURef struct {
	// Name names the DPUDevice.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// DPUNodeStatus is what is known about a host.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.kubeNodeRef) || oldSelf.kubeNodeRef.size() == 0 || (has(self.kubeNodeRef) && self.kubeNodeRef == oldSelf.kubeNodeRef)",message="kubeNodeRef is immutable once set",fieldPath=".kubeNodeRef"
// +structType=atomic
type DPUNodeStatus struct {
	// Conditions say whether the host is ready, and what is being done to it.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// DPUInstallInterface is the way by which images reach the host's cards.
	DPUInstallInterface DPUInstallInterfaceType `json:"dpuInstallInterface,omitempty"`

	// KubeNodeRef names the host's Node, if it has one. It never changes once set.
	KubeNodeRef string `json:"kubeNodeRef,omitempty"`

	// RebootInProgress is true from the request for a reboot until its end.
	RebootInProgress *bool `json:"rebootInProgress,omitempty"`

	// RebootMethod is the most disruptive reboot that the host's cards have asked
	// for. It stays after the reboot.
	RebootMethod RebootMethodType `json:"rebootMethod,omitempty"`

	// HostAgent is written by the agent on a trusted host, which may write no
	// other part of the status. It is a pitcrew extension.
	HostAgent *HostAgentStatus `json:"hostAgent,omitempty"`

	// RebootRequest is present while that agent is asked to reboot the host. It is a pitcrew extension.
	RebootRequest *HostRebootRequest `json:"rebootRequest,omitempty"`
}
