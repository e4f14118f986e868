package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUNodeMaintenance keeps a node effect on a host for as long as anyone asks for it.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="the name must be at most 63 characters"
type DPUNodeMaintenance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUNodeMaintenanceSpec `json:"spec"`
	// +optional
	Status DPUNodeMaintenanceStatus `json:"status,omitzero"`
}

// DPUNodeMaintenanceList is a list of DPUNodeMaintenance objects.
// +kubebuilder:object:root=true
type DPUNodeMaintenanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPUNodeMaintenance `json:"items"`
}

// DPUNodeMaintenanceSpec says what is done to which host, and for whom.
type DPUNodeMaintenanceSpec struct {
	// DPUNodeName names the host.
	DPUNodeName string `json:"dpuNodeName"`

	// NodeEffect is what is done to it.
	NodeEffect *NodeEffect `json:"nodeEffect,omitempty"`

	// Requestor lists those who need the effect. When none is left, the effect is
	// undone and this object is deleted.
	Requestor []string `json:"requestor,omitempty"`
}

// DPUNodeMaintenanceStatus says whether the effect is in place.
// +structType=atomic
type DPUNodeMaintenanceStatus struct {
	// Conditions say whether the effect is in place, and what it waits for.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// NodeEffectSyncStartTime is when the wait for the host's other DPUs began.
	NodeEffectSyncStartTime *metav1.Time `json:"nodeEffectSyncStartTime,omitempty"`

	// MultiDPUOperationsSyncWaitTime is the length of that wait.
	MultiDPUOperationsSyncWaitTime *metav1.Duration `json:"multiDPUOperationsSyncWaitTime,omitempty"`

	// MaxUnavailableDPUNodes is the limit on hosts out of service that applied.
	// +kubebuilder:validation:Minimum=1
	MaxUnavailableDPUNodes *int32 `json:"maxUnavailableDPUNodes,omitempty"`
}
