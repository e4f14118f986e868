package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// HistoryLength is how many past stops a host keeps.
const HistoryLength = 8

// Outcome is how a stop ended.
// +kubebuilder:validation:Enum=Succeeded;Withdrawn;Abandoned
type Outcome string

const (
	// OutcomeSucceeded is a stop in which all that was begun was confirmed.
	OutcomeSucceeded Outcome = "Succeeded"
	// OutcomeWithdrawn is a stop whose changes were taken back or skipped.
	OutcomeWithdrawn Outcome = "Withdrawn"
	// OutcomeAbandoned is a stop that was cut short, since its Node or its HostMaintenance was deleted.
	OutcomeAbandoned Outcome = "Abandoned"
)

// PastStop is a stop that has ended.
type PastStop struct {
	// Started is when the host was admitted.
	Started metav1.Time `json:"started"`

	// Ended is when it was released.
	Ended metav1.Time `json:"ended"`

	// Outcome is how it ended.
	Outcome Outcome `json:"outcome"`

	// Changes are those that were in the stop at its end.
	// +listType=atomic
	// +optional
	Changes []PastChange `json:"changes,omitempty"`

	// Reboots counts the stop's reboots.
	// +optional
	Reboots int32 `json:"reboots,omitempty"`

	// Failure is the last thing that the stop failed by, even if it succeeded afterwards.
	// +optional
	Failure string `json:"failure,omitempty"`

	// Jobs are the multi-node jobs that had a pod on the host at its admission.
	// +listType=atomic
	// +optional
	Jobs []string `json:"jobs,omitempty"`
}

// PastChange is a change of a stop that has ended.
type PastChange struct {
	// Name of the change.
	Name string `json:"name"`

	// Revision that it had last.
	Revision string `json:"revision"`

	// Requestor is who asked. A change that was withdrawn has none.
	// +optional
	Requestor *Requestor `json:"requestor,omitempty"`

	// Stage of the change. One that was withdrawn has none.
	// +optional
	Stage Stage `json:"stage,omitempty"`

	// Confirmed is true if the change was made and read back.
	// +optional
	Confirmed bool `json:"confirmed,omitempty"`
}

// Skip passes one revision of a change over on one host.
type Skip struct {
	// Name of the change.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=400
	Name string `json:"name"`

	// Revision that is passed over. Any other is made as usual.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Revision string `json:"revision"`
}

// Skips reports whether that revision of a change is passed over.
func (h *HostMaintenance) Skips(name, revision string) bool {
	return slices.Contains(h.Spec.Skip, Skip{Name: name, Revision: revision})
}

// SetAside reports whether the host's stop has failed and all its changes are
// skipped. Such a host stays out of service, and holds no other back.
func (h *HostMaintenance) SetAside() bool {
	if len(h.Spec.Skip) == 0 || h.Status.Stop == nil || h.Status.Stop.Failure == "" {
		return false
	}
	return !slices.ContainsFunc(h.Status.Changes, func(answer ChangeStatus) bool {
		return answer.Step != StepQueued && !h.Skips(answer.Name, answer.Revision)
	})
}
