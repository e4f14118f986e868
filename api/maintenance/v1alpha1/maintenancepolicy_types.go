package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// MaintenancePolicy holds rules for the whole fleet. Where several set the
// same rule, the most cautious value counts.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Paused",type=boolean,JSONPath=`.spec.paused`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MaintenancePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the rules.
	// +optional
	Spec MaintenancePolicySpec `json:"spec,omitzero"`
}

// MaintenancePolicyList is a list of MaintenancePolicies.
//
// +kubebuilder:object:root=true
type MaintenancePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MaintenancePolicy `json:"items"`
}

// MaintenancePolicySpec holds the rules of a MaintenancePolicy.
type MaintenancePolicySpec struct {
	// Paused admits no further host. Stops that have begun run to their end.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Gather says how long hosts wait for changes to meet. Of several policies
	// the longest wait counts.
	// +optional
	Gather GatherTimes `json:"gather,omitzero"`

	// Deadlines say how long each part of a stop may take. Of several policies
	// the shortest counts.
	// +optional
	Deadlines Deadlines `json:"deadlines,omitzero"`
}

// GatherTimes are the waits before admission.
type GatherTimes struct {
	// Quiet is how long no new change must have been registered. The default is 5s.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	// +optional
	Quiet *metav1.Duration `json:"quiet,omitempty"`

	// Max caps that wait, counted from the host's oldest change. The default is 1m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	// +optional
	Max *metav1.Duration `json:"max,omitempty"`

	// Preparing is how long a Preparing change holds back the host's other
	// changes. The default is 30m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	// +optional
	Preparing *metav1.Duration `json:"preparing,omitempty"`
}

// Deadlines bound the parts of a stop that no person gates. A host past one is
// reported and keeps its place; it goes on by itself if the wait ends after all.
type Deadlines struct {
	// Drain bounds evictions and custom actions. The default is 10m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	// +optional
	Drain *metav1.Duration `json:"drain,omitempty"`

	// Change bounds each turn. The default is 3h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	// +optional
	Change *metav1.Duration `json:"change,omitempty"`

	// Reboot bounds a reboot script, and the Node's return. The default is 30m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	// +optional
	Reboot *metav1.Duration `json:"reboot,omitempty"`

	// Verify bounds the wait for confirmations. The default is 1h.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	// +optional
	Verify *metav1.Duration `json:"verify,omitempty"`
}
