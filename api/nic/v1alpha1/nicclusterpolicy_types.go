package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// NicClusterPolicy lists the software that runs for the cluster's NVIDIA NICs.
// Only the one named nic-cluster-policy counts.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=ncp
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.state`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type NicClusterPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec has a section for each component that is wanted.
	// +optional
	Spec NicClusterPolicySpec `json:"spec,omitempty"`

	// Status says how each component stands.
	// +optional
	Status NicClusterPolicyStatus `json:"status,omitzero"`
}

// NicClusterPolicyList is a list of NicClusterPolicies.
//
// +kubebuilder:object:root=true
type NicClusterPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []NicClusterPolicy `json:"items"`
}

// NicClusterPolicySpec has a section for each component. Taking one out removes the component.
type NicClusterPolicySpec struct {
	// NodeAffinity narrows the nodes of every DaemonSet.
	NodeAffinity *corev1.NodeAffinity `json:"nodeAffinity,omitempty"`

	// Tolerations let every DaemonSet onto tainted nodes.
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// OFEDDriver replaces the kernel's own driver with NVIDIA's.
	OFEDDriver *OFEDDriverSpec `json:"ofedDriver,omitempty"`

	// RdmaSharedDevicePlugin lets many pods share one RDMA device.
	RdmaSharedDevicePlugin *DevicePluginSpec `json:"rdmaSharedDevicePlugin,omitempty"`

	// SriovDevicePlugin hands whole functions of a NIC to pods.
	SriovDevicePlugin *DevicePluginSpec `json:"sriovDevicePlugin,omitempty"`

	// IBKubernetes gives InfiniBand pods their GUIDs and partition keys, through UFM.
	IBKubernetes *IBKubernetesSpec `json:"ibKubernetes,omitempty"`

	// SecondaryNetwork has the CNI plugins for a pod's further interfaces.
	SecondaryNetwork *SecondaryNetworkSpec `json:"secondaryNetwork,omitempty"`

	// NvIpam hands out addresses from a block for each node.
	NvIpam *NVIPAMSpec `json:"nvIpam,omitempty"`

	// NicFeatureDiscovery tells Node Feature Discovery about the NICs.
	NicFeatureDiscovery *ImageSpec `json:"nicFeatureDiscovery,omitempty"`

	// DOCATelemetryService exports the NICs' counters to Prometheus.
	DOCATelemetryService *DOCATelemetryServiceSpec `json:"docaTelemetryService,omitempty"`
}

// State is how a policy or one of its components stands.
// +kubebuilder:validation:Enum=ignore;notReady;ready;error
type State string

const (
	// StateIgnore is for a component that is not asked for, or a policy of another name.
	StateIgnore State = "ignore"
	// StateNotReady is on its way up, or on its way out.
	StateNotReady State = "notReady"
	// StateReady runs as asked wherever it should.
	StateReady State = "ready"
	// StateError could not be applied.
	StateError State = "error"
)

// NicClusterPolicyStatus says how a policy stands.
type NicClusterPolicyStatus struct {
	// State is ready unless a component is notReady or in error.
	State State `json:"state"`

	// Reason sums up the components' messages.
	Reason string `json:"reason,omitempty"`

	// AppliedStates has an entry for every component, wanted or not.
	AppliedStates []AppliedState `json:"appliedStates,omitempty"`

	// Conditions holds Ready, whose observedGeneration dates the whole status.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// AppliedState is how one component stands.
type AppliedState struct {
	// Name identifies the component.
	Name string `json:"name"`

	// State is how it stands.
	State State `json:"state"`

	// Message says what it waits for, or what is amiss.
	Message string `json:"message,omitempty"`
}
