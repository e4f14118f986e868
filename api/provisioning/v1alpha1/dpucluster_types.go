package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUCluster is a Kubernetes cluster that DPUs join as nodes.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="MaxNodes",type=integer,JSONPath=`.spec.maxNodes`
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name="NodesCount",type=integer,JSONPath=`.status.nodesCount`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type DPUCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUClusterSpec `json:"spec"`
	// +kubebuilder:default={phase: Pending}
	// +optional
	Status DPUClusterStatus `json:"status,omitzero"`
}

// DPUClusterList is a list of DPUCluster objects.
// +kubebuilder:object:root=true
type DPUClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUCluster `json:"items"`
}

// ClusterType says who runs a cluster's control plane.
type ClusterType string

// The built-in cluster types.
const (
	StaticCluster ClusterType = "static"
	KamajiCluster ClusterType = "kamaji"
)

// DPUClusterSpec says how to reach a cluster and how large it may grow.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.kubeconfig) || oldSelf.kubeconfig.size() == 0 || (has(self.kubeconfig) && self.kubeconfig == oldSelf.kubeconfig)",message="kubeconfig is immutable once set",fieldPath=".kubeconfig"
type DPUClusterSpec struct {
	// Type is "static" for a cluster that you run, "kamaji" for a hosted control
	// plane, or "prefix/name" for one that another controller provides.
	// +kubebuilder:validation:Pattern=`kamaji|static|[^/]+/.*`
	Type ClusterType `json:"type"`

	// MaxNodes is how many DPUs may be assigned to the cluster.
	// +kubebuilder:default=1000
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3000
	MaxNodes int32 `json:"maxNodes,omitempty"`

	// Kubeconfig names a Secret in this namespace with an administrator's
	// kubeconfig under the key super-admin.conf.
	Kubeconfig string `json:"kubeconfig,omitempty"`

	// ClusterEndpoint says how a hosted control plane is exposed.
	ClusterEndpoint *ClusterEndpointSpec `json:"clusterEndpoint,omitempty"`
}

// ClusterEndpointSpec says how a hosted control plane is exposed.
type ClusterEndpointSpec struct {
	// Keepalived exposes it on a floating address.
	Keepalived *KeepalivedSpec `json:"keepalived,omitempty"`
}

// KeepalivedSpec describes a floating address held by VRRP.
type KeepalivedSpec struct {
	// VIP is the address.
	VIP string `json:"vip"`

	// VirtualRouterID must differ from that of any other VRRP group on the network.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=255
	VirtualRouterID int32 `json:"virtualRouterID"`

	// Interface is the network interface that carries the address.
	// +kubebuilder:validation:MinLength=1
	Interface string `json:"interface"`

	// NodeSelector narrows the control-plane nodes that may hold the address.
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
}

// ClusterPhase sums up the state of a cluster.
// +kubebuilder:validation:Enum=Pending;Creating;Ready;NotReady;Failed
type ClusterPhase string

// The phases of a DPUCluster.
const (
	ClusterPending  ClusterPhase = "Pending"
	ClusterCreating ClusterPhase = "Creating"
	ClusterReady    ClusterPhase = "Ready"
	ClusterNotReady ClusterPhase = "NotReady"
	ClusterFailed   ClusterPhase = "Failed"
)

// DPUClusterStatus is what is known about a cluster.
type DPUClusterStatus struct {
	// Phase sums up the conditions.
	// +kubebuilder:default=Pending
	Phase ClusterPhase `json:"phase,omitempty"`

	// Version is the version that the cluster's API server reports.
	Version string `json:"version,omitempty"`

	// NodesCount counts the DPUs that have been given a place here.
	// +kubebuilder:validation:Minimum=0
	// +optional
	NodesCount int32 `json:"nodesCount"`

	// EtcdEncryptionAtRest says how a hosted control plane encrypts its data.
	EtcdEncryptionAtRest *DPUClusterEtcdEncryptionAtRestStatus `json:"etcdEncryptionAtRest,omitempty"`

	// Conditions say whether the cluster can be reached, and if not, why.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DPUClusterEtcdEncryptionAtRestStatus says how a cluster encrypts its data.
type DPUClusterEtcdEncryptionAtRestStatus struct {
	// Provider is the source of keys that the cluster was created with.
	// +kubebuilder:validation:Enum=staticKey;vaultKMS
	Provider string `json:"provider"`

	// StaticKey describes the key, if the provider is staticKey.
	StaticKey *DPUClusterStaticKeyEncryptionStatus `json:"staticKey,omitempty"`
}

// DPUClusterStaticKeyEncryptionStatus describes a static encryption key.
type DPUClusterStaticKeyEncryptionStatus struct {
	// ActiveKeyRef says, for information only, where the key in use came from.
	ActiveKeyRef *ObservedSecretKeyRef `json:"activeKeyRef,omitempty"`
}

// ObservedSecretKeyRef points to one entry in one revision of a Secret.
type ObservedSecretKeyRef struct {
	// Name names the Secret.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Key names the entry.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`
	// Namespace is where the Secret lives.
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace"`
	// UID tells the Secret from others that had its name.
	// +kubebuilder:validation:MinLength=1
	UID string `json:"uid"`
	// ResourceVersion is the revision that was read.
	// +kubebuilder:validation:MinLength=1
	ResourceVersion string `json:"resourceVersion"`
}
