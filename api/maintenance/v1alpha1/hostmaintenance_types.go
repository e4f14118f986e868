package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// HostMaintenance gathers everything that is pending on one host, and shows
// the stop in which it is done. It is named after the host's Node and DPUNode.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=hm
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Waiting For",type=string,JSONPath=`.status.wait.reason`
// +kubebuilder:printcolumn:name="Since",type=date,JSONPath=`.status.wait.since`
// +kubebuilder:printcolumn:name="Stalled",type=string,JSONPath=`.status.conditions[?(@.type=="Stalled")].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.wait.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type HostMaintenance struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is written by requestors.
	// +optional
	Spec HostMaintenanceSpec `json:"spec,omitzero"`

	// Status is written by the coordinator alone.
	// +optional
	Status HostMaintenanceStatus `json:"status,omitzero"`
}

// HostMaintenanceList is a list of HostMaintenances.
//
// +kubebuilder:object:root=true
type HostMaintenanceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []HostMaintenance `json:"items"`
}

// HostMaintenanceSpec is what requestors ask of a host.
type HostMaintenanceSpec struct {
	// Changes has one entry for each piece of work.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	Changes []Change `json:"changes,omitempty"`

	// Retry is a counter. Raising it runs failed steps again, restarts
	// deadlines, and tells the requestors of failed changes to try again.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Retry int32 `json:"retry,omitempty"`

	// Skip lists changes that the host is not stopped for. If they are those of a
	// stop that has failed, the host stays as it is but counts against nothing.
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	Skip []Skip `json:"skip,omitempty"`
}

// Phase is how far a host has come.
// +kubebuilder:validation:Enum=Waiting;Draining;Changing;Rebooting;Verifying;Done;Failed
type Phase string

// The phases. A host holds its place in every limit from Draining until Done.
const (
	PhaseWaiting   Phase = "Waiting"
	PhaseDraining  Phase = "Draining"
	PhaseChanging  Phase = "Changing"
	PhaseRebooting Phase = "Rebooting"
	PhaseVerifying Phase = "Verifying"
	PhaseDone      Phase = "Done"
	PhaseFailed    Phase = "Failed"
)

// HostMaintenanceStatus is the coordinator's account of a host.
// +structType=atomic
type HostMaintenanceStatus struct {
	// ObservedGeneration is the generation that the rest of the status answers.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// ObservedRetry is the last spec.retry that was acted on.
	// +optional
	ObservedRetry int32 `json:"observedRetry,omitempty"`

	// Phase is how far the host has come.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Wait says what stands between the host and its next step.
	// +optional
	Wait *Wait `json:"wait,omitempty"`

	// Changes has an entry for each change that waits or is part of the stop.
	// +listType=atomic
	// +optional
	Changes []ChangeStatus `json:"changes,omitempty"`

	// Stop is present from admission until the host is released.
	// +optional
	Stop *Stop `json:"stop,omitempty"`

	// Stops counts the stops that have begun.
	// +optional
	Stops int32 `json:"stops,omitempty"`

	// Reboots counts the reboots that have begun, over all stops.
	// +optional
	Reboots int32 `json:"reboots,omitempty"`

	// History has the last eight stops that have ended, oldest first.
	// +listType=atomic
	// +optional
	History []PastStop `json:"history,omitempty"`

	// Conditions holds Stalled.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Wait is what a host waits for.
type Wait struct {
	// Reason is the cause in one word.
	Reason WaitReason `json:"reason"`

	// Message names the pod, limit, change or person that is waited for.
	Message string `json:"message"`

	// Since is when the host began to wait for this reason.
	Since metav1.Time `json:"since"`

	// Deadline is when the wait is cut short or reported as stalled. A wait
	// that a person ends, or a place in the queue, has none.
	// +optional
	Deadline *metav1.Time `json:"deadline,omitempty"`
}

// Step is where a change stands, as the coordinator sees it.
// +kubebuilder:validation:Enum=Queued;Admitted;Turn;Staged;Verify;Confirmed;Failed;Withdrawn
type Step string

const (
	// StepQueued waits for a stop.
	StepQueued Step = "Queued"
	// StepAdmitted is part of the stop and waits for its turn.
	StepAdmitted Step = "Admitted"
	// StepTurn tells the requestor to make the change now.
	StepTurn Step = "Turn"
	// StepStaged waits for the other changes and the reboot.
	StepStaged Step = "Staged"
	// StepVerify tells the requestor to read the result back now.
	StepVerify Step = "Verify"
	// StepConfirmed waits for the host's release.
	StepConfirmed Step = "Confirmed"
	// StepFailed keeps the host stopped until a retry or an edit.
	StepFailed Step = "Failed"
	// StepWithdrawn has left the spec. The host may still owe it a reboot.
	StepWithdrawn Step = "Withdrawn"
)

// ChangeStatus is the coordinator's answer to one change.
type ChangeStatus struct {
	// Name of the change.
	Name string `json:"name"`

	// Revision that the answer is for.
	Revision string `json:"revision"`

	// Step is where the change stands.
	Step Step `json:"step"`

	// Registered is when the coordinator first saw this revision.
	Registered metav1.MicroTime `json:"registered"`

	// Reboot is the reboot that the host still owes this change.
	// +optional
	Reboot RebootMethod `json:"reboot,omitempty"`

	// Started is true once the change has had a turn in this stop. Until then
	// it can leave the stop without a trace.
	// +optional
	Started bool `json:"started,omitempty"`

	// Drain is the drain that the change had at its turn. It stays in force for
	// the reboot if the change is withdrawn.
	// +optional
	Drain *Drain `json:"drain,omitempty"`

	// Slot names the pool in which the change holds a slot.
	// +optional
	Slot string `json:"slot,omitempty"`
}

// HeldLimit is a place taken in a pool.
type HeldLimit struct {
	// Name of the pool.
	Name string `json:"name"`

	// Changes lists what is counted, in a pool that counts changes and not hosts.
	// +listType=atomic
	// +optional
	Changes []string `json:"changes,omitempty"`
}

// Stop is one period for which a host is out of service.
type Stop struct {
	// Started is when the host was admitted.
	Started metav1.Time `json:"started"`

	// NodeUID identifies the host's Node at admission. A later Node of the
	// same name is another machine's, and is left alone.
	// +optional
	NodeUID types.UID `json:"nodeUID,omitempty"`

	// NodeGone is true once that Node has been deleted. The stop then counts
	// against no limit.
	// +optional
	NodeGone bool `json:"nodeGone,omitempty"`

	// Limits are the places that the host holds until it is released.
	// +listType=atomic
	// +optional
	Limits []HeldLimit `json:"limits,omitempty"`

	// Cleared lists the waits for pods, drains, holds, custom actions and health gates that are complete.
	// +listType=atomic
	// +optional
	Cleared []string `json:"cleared,omitempty"`

	// Closed is true once a flash or a reboot has begun. Changes that come
	// later get the next stop.
	// +optional
	Closed bool `json:"closed,omitempty"`

	// RebootPod is that of a change in this stop. It outlasts the change, as the reboot that is owed does.
	// +optional
	RebootPod *RebootPod `json:"rebootPod,omitempty"`

	// EarlierReboots is status.reboots as it stood at admission.
	// +optional
	EarlierReboots *int32 `json:"earlierReboots,omitempty"`

	// Failure is the last thing that the stop has failed by. It stays through a retry.
	// +optional
	Failure string `json:"failure,omitempty"`

	// Jobs are up to eight multi-node jobs that had a pod on the host at admission.
	// +listType=atomic
	// +optional
	Jobs []string `json:"jobs,omitempty"`

	// Reboot is the latest reboot of this stop.
	// +optional
	Reboot *Reboot `json:"reboot,omitempty"`
}

// Reboot is one restart of a host. It is recorded before it is begun.
type Reboot struct {
	// Method is the most disruptive one that a change asked for.
	Method RebootMethod `json:"method"`

	// BootID is the Node's boot ID from before the reboot.
	// +optional
	BootID string `json:"bootID,omitempty"`

	// ByPod is true if the stop's rebootPod does it, since the host had no DPUNode.
	// +optional
	ByPod bool `json:"byPod,omitempty"`

	// Recorded is when the reboot was decided on. What started earlier is from the old boot.
	// +optional
	Recorded *metav1.Time `json:"recorded,omitempty"`

	// Requested is true once the script or the person has been asked. Only then
	// is a new boot ID taken for this reboot.
	// +optional
	Requested bool `json:"requested,omitempty"`

	// Finished is true once the script or the person has reported it done.
	// +optional
	Finished bool `json:"finished,omitempty"`
}

// Change returns the change with that name, or nil.
func (h *HostMaintenance) Change(name string) *Change {
	for i := range h.Spec.Changes {
		if h.Spec.Changes[i].Name == name {
			return &h.Spec.Changes[i]
		}
	}
	return nil
}

// ChangeStatus returns the coordinator's answer to the named change, or nil.
func (s *HostMaintenanceStatus) ChangeStatus(name string) *ChangeStatus {
	for i := range s.Changes {
		if s.Changes[i].Name == name {
			return &s.Changes[i]
		}
	}
	return nil
}

// InStop reports whether the named change is part of the host's open stop.
func (h *HostMaintenance) InStop(name string) bool {
	answer := h.Status.ChangeStatus(name)
	return answer != nil && answer.Step != StepQueued
}

// HasTurn reports whether the requestor may make this revision of the change now.
func (h *HostMaintenance) HasTurn(name, revision string) bool {
	change, answer := h.Change(name), h.Status.ChangeStatus(name)
	return change != nil && change.Revision == revision && change.State == ChangePending &&
		answer != nil && answer.Revision == revision && answer.Step == StepTurn
}

// Reopened reports whether a change that was made and confirmed in the open stop
// has to be read back again, because the host has begun a reboot since.
func (h *HostMaintenance) Reopened(change *Change) bool {
	if change.State != ChangeConfirmed || change.ConfirmedReboots == nil || *change.ConfirmedReboots >= h.Status.Reboots {
		return false
	}
	answer := h.Status.ChangeStatus(change.Name)
	return answer != nil && answer.Started
}

// Settled reports whether the host is in service with nothing pending.
func (h *HostMaintenance) Settled() bool {
	for i := range h.Spec.Changes {
		if h.Spec.Changes[i].State != ChangeConfirmed {
			return false
		}
	}
	return h.Status.Stop == nil
}
