package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HostSelector picks hosts. A host is picked if either field takes it.
type HostSelector struct {
	// Names of hosts.
	// +kubebuilder:validation:MaxItems=1024
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=set
	// +optional
	Names []string `json:"names,omitempty"`

	// Selector is matched against the labels of a host's Node, or of its DPUNode if it has no Node.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// TopologyBudget bounds how widely hosts may be down over the values of a label.
type TopologyBudget struct {
	// Key is the label whose values are the domains, such as racks. A host
	// without the label is a domain of its own.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	Key string `json:"key"`

	// MaxDomains is how many domains may have a host down at once.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=1
	// +optional
	MaxDomains int32 `json:"maxDomains,omitempty"`
}

// Weekday is a day of the week.
// +kubebuilder:validation:Enum=Monday;Tuesday;Wednesday;Thursday;Friday;Saturday;Sunday
type Weekday string

// Window is a recurring period in which hosts may be stopped. Its times are
// those on the wall, so it is an hour shorter or longer when the clocks change within it.
type Window struct {
	// Days are those on which the window opens. Without any it opens daily.
	// +kubebuilder:validation:MaxItems=7
	// +listType=set
	// +optional
	Days []Weekday `json:"days,omitempty"`

	// Start is when it opens, as HH:MM.
	// +kubebuilder:validation:Pattern=`^([01][0-9]|2[0-3]):[0-5][0-9]$`
	Start string `json:"start"`

	// End is when it closes, as HH:MM. Unless that is after start, it is on the next day.
	// +kubebuilder:validation:Pattern=`^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$`
	End string `json:"end"`

	// TimeZone is an IANA name, such as Europe/Berlin.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:default=UTC
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// Canary has a few hosts try each new revision before the others get it.
type Canary struct {
	// Count is how many hosts must succeed first.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=1
	// +optional
	Count int32 `json:"count,omitempty"`

	// Hosts are preferred as canaries. Others serve if too few of these have the change.
	// +optional
	Hosts *HostSelector `json:"hosts,omitempty"`

	// Soak is how long each canary must then stay healthy in service.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	// +optional
	Soak *metav1.Duration `json:"soak,omitempty"`
}

// HealthGate is what a changed Node must pass before it returns to service.
// +kubebuilder:validation:XValidation:rule="has(self.nodeCondition) || has(self.job)",message="set nodeCondition, job or both"
type HealthGate struct {
	// NodeCondition must hold on the Node.
	// +optional
	NodeCondition *NodeConditionGate `json:"nodeCondition,omitempty"`

	// Job must succeed on the Node, once the condition holds.
	// +optional
	Job *JobGate `json:"job,omitempty"`

	// Timeout is how long the gate may take before the host counts as failed. The default is 10m.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// NodeConditionGate names a condition of a Node, and the status that is healthy.
type NodeConditionGate struct {
	// Type of the condition. A Node that lacks it does not pass.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=316
	Type string `json:"type"`

	// Status is the healthy value.
	// +kubebuilder:validation:Enum="True";"False"
	// +kubebuilder:default="True"
	// +optional
	Status corev1.ConditionStatus `json:"status,omitempty"`

	// Fresh accepts only a report whose heartbeat is from after the host's changes were confirmed.
	// +optional
	Fresh bool `json:"fresh,omitempty"`
}

// JobGate names the ConfigMap that holds a check's Pod, under its one key with "yaml" in the name.
type JobGate struct {
	// Namespace has the ConfigMap, and gets the Jobs.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	// ConfigMap is its name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	ConfigMap string `json:"configMap"`
}

// Order says which of the waiting hosts go first.
// +kubebuilder:validation:Enum=JobAware;OldestFirst
type Order string

const (
	// OrderJobAware takes idle hosts first, and the hosts of one multi-node job together.
	OrderJobAware Order = "JobAware"
	// OrderOldestFirst takes hosts as their changes were registered, and looks at no pod.
	OrderOldestFirst Order = "OldestFirst"
)
