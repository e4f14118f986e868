package v1alpha1

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// DPUServiceConfiguration is the part of a DPUDeployment's service that belongs
// to one site: its values and its interfaces.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type DPUServiceConfiguration struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUServiceConfigurationSpec `json:"spec"`
	// +optional
	Status DPUServiceConfigurationStatus `json:"status,omitzero"`
}

// DPUServiceConfigurationList is a list of DPUServiceConfiguration objects.
// +kubebuilder:object:root=true
type DPUServiceConfigurationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUServiceConfiguration `json:"items"`
}

// DPUServiceConfigurationSpec is a service's values and interfaces.
// +kubebuilder:validation:XValidation:rule="!has(self.interfaces) || !has(self.serviceConfiguration) || !has(self.serviceConfiguration.deployInCluster) || !self.serviceConfiguration.deployInCluster",message="interfaces cannot be set when deployInCluster is true"
type DPUServiceConfigurationSpec struct {
	// DeploymentServiceName is the key under which a DPUDeployment must list this service.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=28
	DeploymentServiceName string `json:"deploymentServiceName"`

	// ServiceConfiguration is passed on to the DPUService.
	// +optional
	ServiceConfiguration ServiceConfiguration `json:"serviceConfiguration,omitzero"`

	// Interfaces are the network interfaces of the service's pods. Each becomes a DPUServiceInterface.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=50
	Interfaces []ServiceInterfaceTemplate `json:"interfaces,omitempty"`

	// UpgradePolicy says whether a change of the service disturbs the hosts.
	// +kubebuilder:default={}
	// +optional
	UpgradePolicy UpgradePolicy `json:"upgradePolicy,omitzero"`
}

// ServiceConfiguration is what a configuration sets on its DPUService.
// +kubebuilder:validation:XValidation:rule="!(has(self.deployInCluster) && self.deployInCluster) || !has(self.configPorts)",message="configPorts cannot be set when deployInCluster is true"
type ServiceConfiguration struct {
	// HelmChart holds values for the template's chart.
	// +optional
	HelmChart ServiceConfigurationHelmChart `json:"helmChart,omitzero"`

	// ServiceDaemonSet is passed to the chart as the value serviceDaemonSet.
	// +optional
	ServiceDaemonSet DPUServiceConfigurationServiceDaemonSetValues `json:"serviceDaemonSet,omitzero"`

	// DeployInCluster installs the chart in the management cluster, and not in DPU clusters.
	DeployInCluster bool `json:"deployInCluster,omitempty"`

	// ConfigPorts makes ports of the service reachable from the management cluster.
	ConfigPorts *ConfigPorts `json:"configPorts,omitempty"`
}

// ServiceConfigurationHelmChart holds values for a template's chart.
type ServiceConfigurationHelmChart struct {
	// Values are merged over the template's. Maps are merged key by key, and lists are replaced.
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`
}

// DPUServiceConfigurationServiceDaemonSetValues are ServiceDaemonSetValues without
// the node selector, which the deployment sets.
type DPUServiceConfigurationServiceDaemonSetValues struct {
	// UpdateStrategy says how the DaemonSet replaces its pods.
	UpdateStrategy *appsv1.DaemonSetUpdateStrategy `json:"updateStrategy,omitempty"`

	// Labels are put on the pods.
	// +kubebuilder:validation:MaxProperties=50
	// +kubebuilder:validation:XValidation:rule="self.all(key, key == 'svc.dpu.nvidia.com/custom-flows' || (!key.contains('dpu.nvidia.com/') && !key.endsWith('dpu.nvidia.com')))",message="keys under dpu.nvidia.com are reserved, except svc.dpu.nvidia.com/custom-flows"
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations are put on the pods.
	// +kubebuilder:validation:MaxProperties=50
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.contains('dpu.nvidia.com/') && !key.endsWith('dpu.nvidia.com'))",message="keys under dpu.nvidia.com are reserved"
	Annotations map[string]string `json:"annotations,omitempty"`

	// Resources are what each pod needs, as one flat list.
	Resources corev1.ResourceList `json:"resources,omitempty"`
}

// ServiceInterfaceTemplate is one network interface of a service's pods.
type ServiceInterfaceTemplate struct {
	// Name is the interface's name inside the pod.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=15
	Name string `json:"name"`

	// Network names a NetworkAttachmentDefinition, as "name" in this namespace or as "namespace/name".
	Network string `json:"network"`

	// VirtualNetwork names a DPUVirtualNetwork, in this namespace, for the interface to join.
	VirtualNetwork string `json:"virtualNetwork,omitempty"`
}

// DPUServiceConfigurationStatus is empty: the DPUDeployment reports on a configuration.
type DPUServiceConfigurationStatus struct{}
