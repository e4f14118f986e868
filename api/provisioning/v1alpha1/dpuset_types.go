package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// DPUSet keeps one DPU, made from a template, on each card that it selects.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type DPUSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUSetSpec `json:"spec"`
	// +optional
	Status DPUSetStatus `json:"status,omitzero"`
}

// DPUSetList is a list of DPUSet objects.
// +kubebuilder:object:root=true
type DPUSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUSet `json:"items"`
}

// DPUSetSpec says which cards to install, with what and how fast.
// +kubebuilder:validation:XValidation:rule="!(has(self.dpuSelector) && has(self.dpuDeviceSelector))",message="dpuSelector and dpuDeviceSelector exclude each other"
type DPUSetSpec struct {
	// Strategy says how DPUs are replaced after the template changes.
	Strategy DPUSetStrategy `json:"strategy"`

	// DPUNodeSelector picks hosts by label. Without it every host in the namespace is picked.
	DPUNodeSelector *metav1.LabelSelector `json:"dpuNodeSelector,omitempty"`

	// DPUSelector is the older form of dpuDeviceSelector.matchLabels.
	DPUSelector map[string]string `json:"dpuSelector,omitempty"`

	// DPUDeviceSelector picks cards in those hosts by label. Without it every card is picked.
	DPUDeviceSelector *metav1.LabelSelector `json:"dpuDeviceSelector,omitempty"`

	// DPUTemplate is what each DPU is made from.
	DPUTemplate DPUTemplate `json:"dpuTemplate"`
}

// StrategyType says who replaces outdated DPUs.
// +kubebuilder:validation:Enum=OnDelete;RollingUpdate
type StrategyType string

const (
	// OnDeleteStrategyType marks outdated DPUs and leaves their deletion to the user.
	OnDeleteStrategyType StrategyType = "OnDelete"
	// RollingUpdateStrategyType replaces outdated DPUs a few at a time.
	RollingUpdateStrategyType StrategyType = "RollingUpdate"
)

// DPUSetStrategy says how outdated DPUs are replaced.
type DPUSetStrategy struct {
	// Type is RollingUpdate to replace them a few at a time, or OnDelete to leave that to you.
	Type StrategyType `json:"type"`

	// RollingUpdate sets the pace of a rolling update.
	RollingUpdate *RollingUpdateDPU `json:"rollingUpdate,omitempty"`
}

// RollingUpdateDPU sets the pace of a rolling update.
type RollingUpdateDPU struct {
	// MaxUnavailable is how many of the set's DPUs may be out of service at once:
	// a count, or a percentage that is rounded up. Without it, one.
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 2147483647 : self.matches('^(100|[1-9][0-9]?)%$')",message="maxUnavailable must be a positive integer or a percentage from 1% to 100%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
}

// DPUTemplate is the pattern for a set's DPUs.
type DPUTemplate struct {
	// Annotations are put on each DPU.
	Annotations map[string]string `json:"annotations,omitempty"`

	// Spec is the part of a DPU's spec that is the same for every card.
	Spec DPUTemplateSpec `json:"spec"`
}

// DPUTemplateSpec says what to install on each of a set's cards.
// +kubebuilder:validation:XValidation:rule="has(self.bfb) != has(self.blueFieldSoftware)",message="exactly one of bfb and blueFieldSoftware must be set"
// +kubebuilder:validation:XValidation:rule="has(self.dpuFlavor) != has(self.dpuFlavorTemplate)",message="exactly one of dpuFlavor and dpuFlavorTemplate must be set"
type DPUTemplateSpec struct {
	// BFB is the image to install.
	// +optional
	BFB BFBReference `json:"bfb,omitzero"`

	// BlueFieldSoftware is the software to install on a BlueField-4, in place of a BFB.
	BlueFieldSoftware *BlueFieldSoftwareReference `json:"blueFieldSoftware,omitempty"`

	// NodeEffect prepares each host before its card is disturbed.
	NodeEffect NodeEffect `json:"nodeEffect"`

	// Cluster says which clusters the DPUs may join and how their Nodes look.
	Cluster *ClusterSpec `json:"cluster,omitempty"`

	// DPUFlavor names the configuration to install with the image.
	// +kubebuilder:validation:MinLength=1
	DPUFlavor string `json:"dpuFlavor,omitempty"`

	// DPUFlavorTemplate names a template from which each card gets a flavor of its own.
	// +kubebuilder:validation:MinLength=1
	DPUFlavorTemplate string `json:"dpuFlavorTemplate,omitempty"`

	// AstraEnabled has each card configure its host's east-west NICs.
	AstraEnabled *bool `json:"astraEnabled,omitempty"`

	// SecureBoot is the state of UEFI Secure Boot that each card must have.
	SecureBoot *bool `json:"secureBoot,omitempty"`
}

// BFBReference points to a BFB in the same namespace.
type BFBReference struct {
	// Name names the BFB.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// BlueFieldSoftwareReference points to a BlueFieldSoftware in the same namespace.
type BlueFieldSoftwareReference struct {
	// Name names the BlueFieldSoftware.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// DPUSetStatus sums up a set's DPUs.
type DPUSetStatus struct {
	// DPUStatistics counts the DPUs by phase.
	DPUStatistics map[DPUPhase]int32 `json:"dpuStatistics,omitempty"`

	// Conditions say whether every selected card is up to date and ready, and if not, why.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}
