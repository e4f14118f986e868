package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPUServiceTemplate is the part of a DPUDeployment's service that is the same
// wherever it runs: the chart, and what it needs.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type DPUServiceTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUServiceTemplateSpec `json:"spec"`
	// +optional
	Status DPUServiceTemplateStatus `json:"status,omitzero"`
}

// DPUServiceTemplateList is a list of DPUServiceTemplate objects.
// +kubebuilder:object:root=true
type DPUServiceTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUServiceTemplate `json:"items"`
}

// DPUServiceTemplateSpec is a service's chart and needs.
type DPUServiceTemplateSpec struct {
	// DeploymentServiceName is the key under which a DPUDeployment must list this service.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=28
	DeploymentServiceName string `json:"deploymentServiceName"`

	// HelmChart is the chart and its base values. A configuration's values are merged over them.
	HelmChart HelmChart `json:"helmChart"`

	// ResourceRequirements are what the service takes of one DPU. A deployment's
	// services must together fit in what its flavor leaves.
	ResourceRequirements corev1.ResourceList `json:"resourceRequirements,omitempty"`

	// Security is passed on to each DPUService that runs in DPU clusters.
	Security *DPUServiceSecurity `json:"security,omitempty"`
}

// DPUServiceTemplateStatus is what was read from a template's chart.
type DPUServiceTemplateStatus struct {
	// Conditions say whether the chart could be read.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Versions are the chart's version constraints, by the annotation that states each.
	Versions map[string]string `json:"versions,omitempty"`
}
