package v1alpha1

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// DPUService keeps a Helm chart installed in each selected DPU cluster, or in
// the management cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type DPUService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUServiceSpec `json:"spec"`
	// +optional
	Status DPUServiceStatus `json:"status,omitzero"`
}

// DPUServiceList is a list of DPUService objects.
// +kubebuilder:object:root=true
type DPUServiceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUService `json:"items"`
}

// DPUServiceSpec says which chart to install, where and with what values.
// +kubebuilder:validation:XValidation:rule="!has(self.interfaces) || has(self.serviceID)",message="interfaces requires serviceID"
// +kubebuilder:validation:XValidation:rule="!(has(self.deployInCluster) && self.deployInCluster) || !has(self.configPorts)",message="configPorts cannot be set when deployInCluster is true"
// +kubebuilder:validation:XValidation:rule="!(has(self.deployInCluster) && self.deployInCluster) || !has(self.dpuClusterSelector)",message="dpuClusterSelector cannot be set when deployInCluster is true"
// +kubebuilder:validation:XValidation:rule="!(has(self.deployInCluster) && self.deployInCluster) || !has(self.security) || !has(self.security.privileged)",message="security.privileged cannot be set when deployInCluster is true"
type DPUServiceSpec struct {
	// DPUClusterSelector picks DPUClusters by label. Without it every one is picked.
	DPUClusterSelector *metav1.LabelSelector `json:"dpuClusterSelector,omitempty"`

	// HelmChart is the chart and its values.
	HelmChart HelmChart `json:"helmChart"`

	// ServiceID labels the service's pods, so that interfaces and chains find them.
	// Without it, one is derived from the service's namespace and name.
	ServiceID string `json:"serviceID,omitempty"`

	// ServiceDaemonSet is passed to the chart as the value serviceDaemonSet, over helmChart.values.
	ServiceDaemonSet *ServiceDaemonSetValues `json:"serviceDaemonSet,omitempty"`

	// DeployInCluster installs the chart in the management cluster, and not in DPU clusters.
	DeployInCluster bool `json:"deployInCluster,omitempty"`

	// Interfaces names the DPUServiceInterfaces, in this namespace, that the pods attach to.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	Interfaces []string `json:"interfaces,omitempty"`

	// Paused leaves the releases as they are: nothing is upgraded, repaired or uninstalled.
	Paused bool `json:"paused,omitempty"`

	// ConfigPorts makes ports of the service reachable from the management cluster.
	ConfigPorts *ConfigPorts `json:"configPorts,omitempty"`

	// Security says what the service's pods may do.
	Security *DPUServiceSecurity `json:"security,omitempty"`
}

// HelmChart is a chart and its values.
type HelmChart struct {
	// Source says where the chart comes from.
	Source ApplicationSource `json:"source"`

	// Values override the chart's defaults.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}

// ApplicationSource says where a chart comes from.
type ApplicationSource struct {
	// RepoURL is an OCI registry (oci://) or a chart repository (https://).
	// +kubebuilder:validation:Pattern=`^(oci://|https://).+$`
	RepoURL string `json:"repoURL"`

	// Path is the chart's directory within the repository.
	Path string `json:"path,omitempty"`

	// Version is the chart's version.
	// +kubebuilder:validation:MinLength=1
	Version string `json:"version"`

	// Chart is the chart's name.
	Chart string `json:"chart,omitempty"`

	// ReleaseName names the Helm release, in place of a name made from the cluster's and the service's.
	ReleaseName string `json:"releaseName,omitempty"`
}

// ServiceDaemonSetValues are the settings that every service's chart applies to its DaemonSet.
type ServiceDaemonSetValues struct {
	// NodeSelector picks the nodes that run a pod.
	NodeSelector *corev1.NodeSelector `json:"nodeSelector,omitempty"`

	// UpdateStrategy says how the DaemonSet replaces its pods.
	UpdateStrategy *appsv1.DaemonSetUpdateStrategy `json:"updateStrategy,omitempty"`

	// Labels are put on the pods.
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are put on the pods.
	Annotations map[string]string `json:"annotations,omitempty"`

	// Resources are what each pod needs, as one flat list.
	Resources corev1.ResourceList `json:"resources,omitempty"`
}

// DPUServiceSecurity says what a service's pods may do.
type DPUServiceSecurity struct {
	// Privileged says whether DPU clusters admit the service's privileged containers.
	// Nothing else in a pod's security context is checked.
	Privileged *bool `json:"privileged,omitempty"`
}

// ConfigPorts are the ports of a service that the management cluster can reach.
// +kubebuilder:validation:XValidation:rule="self.serviceType == 'NodePort' || self.ports.all(port, !has(port.nodePort))",message="nodePort can only be set when serviceType is NodePort"
type ConfigPorts struct {
	// ServiceType is the type of the Service in the management cluster. None makes it headless.
	// +kubebuilder:default=NodePort
	// +kubebuilder:validation:Enum=NodePort;ClusterIP;None
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="serviceType is immutable"
	ServiceType corev1.ServiceType `json:"serviceType,omitempty"`

	// Ports are matched by name with those of the chart's own Service.
	// +listType=map
	// +listMapKey=name
	Ports []ConfigPort `json:"ports"`
}

// ServiceTypeNone is the ConfigPorts type of a headless Service.
const ServiceTypeNone corev1.ServiceType = "None"

// ConfigPort is one port that the management cluster can reach.
type ConfigPort struct {
	// Name is the port's name in the chart's Service.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:Pattern=`^[a-z0-9-]+$`
	Name string `json:"name"`

	// Port is the port's number in the management cluster.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port"`

	// Protocol is TCP or UDP.
	// +kubebuilder:validation:Enum=TCP;UDP
	Protocol corev1.Protocol `json:"protocol"`

	// NodePort is the port to open on each host. Without it Kubernetes picks one.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	NodePort *int32 `json:"nodePort,omitempty"`
}

// DPUServiceStatus sums up a service's releases.
type DPUServiceStatus struct {
	// Conditions say whether the releases are installed and their workloads ready.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// ConfigPorts are the ports in use, by the name of the DPUCluster.
	ConfigPorts map[string][]ConfigPort `json:"configPorts,omitempty"`

	// ServiceID is the ID on the service's pods, whether given or derived.
	ServiceID string `json:"serviceID,omitempty"`
}
