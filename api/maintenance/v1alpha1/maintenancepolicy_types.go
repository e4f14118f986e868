package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// MaintenancePolicy holds rules for the whole fleet. Where there are
// several, a host must satisfy them all.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Paused",type=boolean,JSONPath=`.spec.paused`
// +kubebuilder:printcolumn:name="Down",type=integer,JSONPath=`.status.budget.unavailable`
// +kubebuilder:printcolumn:name="Budget",type=integer,JSONPath=`.status.budget.maxUnavailable`
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Admitting")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Admitting")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type MaintenancePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the rules.
	// +optional
	Spec MaintenancePolicySpec `json:"spec,omitzero"`

	// Status is written by the coordinator.
	// +optional
	Status MaintenancePolicyStatus `json:"status,omitzero"`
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
// +kubebuilder:validation:XValidation:rule="!has(self.liftRequestorLimits) || !self.liftRequestorLimits || has(self.maxUnavailable) || (has(self.topology) && size(self.topology) > 0)",message="liftRequestorLimits needs maxUnavailable or topology, or every host would stop at once"
type MaintenancePolicySpec struct {
	// Paused admits no further host. Stops that have begun run to their end.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// MaxUnavailable is how many hosts may be down at once, for whatever reason:
	// a number, or a percentage of the fleet, which is rounded down but not to zero.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number of hosts, or a percentage from 0% to 100%"
	// +optional
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// Topology bounds how many racks, zones or the like may have a host down at once.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=key
	// +optional
	Topology []TopologyBudget `json:"topology,omitempty"`

	// Exclude picks hosts that maxUnavailable and topology do not count when they
	// are down for a reason of their own, or have failed. A stop under way always counts.
	// +optional
	Exclude *HostSelector `json:"exclude,omitempty"`

	// LiftRequestorLimits sets aside the limits that changes bring, such as a
	// DPUSet's maxUnavailable, so that only policies bound the hosts that stop. Slots still apply.
	// +optional
	LiftRequestorLimits bool `json:"liftRequestorLimits,omitempty"`

	// Windows are when hosts may be stopped. A stop begins only if it is expected
	// to end before the window does. Without any, all times are allowed.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Windows []Window `json:"windows,omitempty"`

	// StopEstimate is how long a stop is expected to take until the fleet's history
	// has one like it. The default is 30m, and of several policies the longest counts.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	// +optional
	StopEstimate *metav1.Duration `json:"stopEstimate,omitempty"`

	// Canary has a few hosts try each new revision first.
	// +optional
	Canary *Canary `json:"canary,omitempty"`

	// HealthGate is checked before a changed Node returns to service.
	// +optional
	HealthGate *HealthGate `json:"healthGate,omitempty"`

	// HaltAfterFailures admits no further host while this many stops have failed
	// and have neither been completed nor skipped.
	// +kubebuilder:validation:Minimum=1
	// +optional
	HaltAfterFailures *int32 `json:"haltAfterFailures,omitempty"`

	// Order says which hosts go first. The default is JobAware in a policy that
	// has maxUnavailable or topology. One policy that is JobAware makes it so.
	// +optional
	Order Order `json:"order,omitempty"`

	// JobLabels are further pod labels whose value names a job within its
	// namespace. They are tried in order, and before the built-in ones.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=317
	// +listType=atomic
	// +optional
	JobLabels []string `json:"jobLabels,omitempty"`

	// ServeNodeMaintenance makes each NodeMaintenance of maintenance.nvidia.com a
	// change on its Node. No maintenance operator may be running beside it.
	// +optional
	ServeNodeMaintenance bool `json:"serveNodeMaintenance,omitempty"`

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
