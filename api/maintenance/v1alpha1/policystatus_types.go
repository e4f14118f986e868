package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The conditions of a MaintenancePolicy.
const (
	// ConditionAdmitting is False while the policy holds every waiting host back. Its reason is then the hosts' WaitReason.
	ConditionAdmitting = "Admitting"
	// ConditionServingNodeMaintenance is present with spec.serveNodeMaintenance, and False while that kind's CRD is missing.
	ConditionServingNodeMaintenance = "ServingNodeMaintenance"
)

// MaintenancePolicyStatus shows how the fleet stands against a policy's rules.
// +structType=atomic
type MaintenancePolicyStatus struct {
	// ObservedGeneration is the generation that the rest of the status answers.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Budget is present if the policy has maxUnavailable or topology.
	// +optional
	Budget *BudgetStatus `json:"budget,omitempty"`

	// Window is the one that is open, or else the next to open.
	// +optional
	Window *WindowStatus `json:"window,omitempty"`

	// Canaries has the requestors whose changes have not passed their canaries, up to 16.
	// +listType=atomic
	// +optional
	Canaries []CanaryStatus `json:"canaries,omitempty"`

	// Failures counts the open stops that have failed and have not been skipped.
	// +optional
	Failures int32 `json:"failures,omitempty"`

	// Conditions holds Admitting, and ServingNodeMaintenance.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// BudgetStatus is the sum of the hosts that are down. Each host is counted under the first cause that fits.
type BudgetStatus struct {
	// Hosts is the size of the fleet, less the excluded hosts.
	Hosts int32 `json:"hosts"`

	// MaxUnavailable is the budget as a number of hosts.
	// +optional
	MaxUnavailable *int32 `json:"maxUnavailable,omitempty"`

	// Unavailable is the sum of stopped, notReady and cordoned.
	Unavailable int32 `json:"unavailable"`

	// Stopped counts the hosts that are in a stop.
	Stopped int32 `json:"stopped"`

	// NotReady counts the Nodes that are not Ready.
	NotReady int32 `json:"notReady"`

	// Cordoned counts the Nodes that someone else has cordoned, or tainted to drain them.
	Cordoned int32 `json:"cordoned"`

	// Excluded counts the hosts that are down and left out of the sum, being excluded or skipped.
	Excluded int32 `json:"excluded"`

	// Down names up to 32 hosts of the sum, first those that are in no stop.
	// +listType=atomic
	// +optional
	Down []DownHost `json:"down,omitempty"`

	// Topology has an entry for each of spec.topology.
	// +listType=atomic
	// +optional
	Topology []TopologyStatus `json:"topology,omitempty"`
}

// DownCause says why a host is out of service.
// +kubebuilder:validation:Enum=Stopped;NotReady;Cordoned
type DownCause string

// The causes, as BudgetStatus counts them.
const (
	DownStopped  DownCause = "Stopped"
	DownNotReady DownCause = "NotReady"
	DownCordoned DownCause = "Cordoned"
)

// DownHost is a host that is out of service.
type DownHost struct {
	// Name of the host.
	Name string `json:"name"`

	// Cause says why.
	Cause DownCause `json:"cause"`
}

// TopologyStatus shows where hosts are down.
type TopologyStatus struct {
	// Key is the label.
	Key string `json:"key"`

	// Domains are up to 32 of its values that have a host down. A host without the label shows as "host NAME".
	// +listType=atomic
	// +optional
	Domains []string `json:"domains,omitempty"`
}

// WindowStatus is one occurrence of a policy's windows. Those that touch count as one.
type WindowStatus struct {
	// Open is true while it lasts.
	Open bool `json:"open"`

	// Opens is its start, while that is still to come.
	// +optional
	Opens *metav1.Time `json:"opens,omitempty"`

	// Closes is its end. Windows that cover the whole week have none.
	// +optional
	Closes *metav1.Time `json:"closes,omitempty"`
}

// CanaryStatus shows how one requestor's canaries fare.
type CanaryStatus struct {
	// Requestor is whose changes are being tried.
	Requestor Requestor `json:"requestor"`

	// Hosts are the canaries so far.
	// +listType=atomic
	// +optional
	Hosts []string `json:"hosts,omitempty"`

	// Failed are those of them that have failed, or are unhealthy since their return.
	// +listType=atomic
	// +optional
	Failed []string `json:"failed,omitempty"`

	// SoakEnds is when the last of the canaries that have returned will have soaked.
	// +optional
	SoakEnds *metav1.Time `json:"soakEnds,omitempty"`
}
