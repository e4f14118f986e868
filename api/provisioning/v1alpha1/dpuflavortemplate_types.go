package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPUFlavorTemplate yields a DPUFlavor for each card from that card's values.
// +kubebuilder:object:root=true
type DPUFlavorTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUFlavorTemplateSpec `json:"spec"`
}

// DPUFlavorTemplateList is a list of DPUFlavorTemplate objects.
// +kubebuilder:object:root=true
type DPUFlavorTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUFlavorTemplate `json:"items"`
}

// DPUFlavorTemplateSpec is a flavor with blanks in it.
type DPUFlavorTemplateSpec struct {
	// Template is a Go template that yields a flavor in YAML or JSON. Its input is
	// the DPUDevice's spec.values.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1048576
	Template string `json:"template"`

	// DPUResources replaces the field of that name in each flavor.
	DPUResources corev1.ResourceList `json:"dpuResources,omitempty"`

	// SystemReservedResources replaces the field of that name in each flavor.
	SystemReservedResources corev1.ResourceList `json:"systemReservedResources,omitempty"`
}
