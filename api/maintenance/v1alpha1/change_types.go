package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Change is one requestor's work on one host. The requestor owns it through
// server-side apply, and reports its progress in it.
// +structType=atomic
type Change struct {
	// Name tells the change apart from the others on the host.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=400
	Name string `json:"name"`

	// Requestor is who asks.
	Requestor Requestor `json:"requestor"`

	// Revision identifies what is wanted. A new revision starts the change
	// over, in the same stop if the change is already part of one.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Revision string `json:"revision"`

	// Stage places the change in the order of turns.
	// +kubebuilder:default=Playbook
	// +optional
	Stage Stage `json:"stage,omitempty"`

	// State is the requestor's progress.
	// +kubebuilder:default=Pending
	// +optional
	State ChangeState `json:"state,omitempty"`

	// Message says what a Preparing change waits for, or why one has Failed.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	Message string `json:"message,omitempty"`

	// Effects clear the host before any change is made.
	// +optional
	Effects Effects `json:"effects,omitzero"`

	// Reboot is the reboot that the change needs. The value it has when the
	// change is Staged counts. If the change is withdrawn after its turn came,
	// the host is still rebooted by the last value seen.
	// +optional
	Reboot RebootMethod `json:"reboot,omitempty"`

	// RebootPod lets a host that has no DPUNode be rebooted.
	// +optional
	RebootPod *RebootPod `json:"rebootPod,omitempty"`

	// ObservedReboots is status.reboots as it stood when the change was staged.
	// Raise it, still Staged, to ask for a further reboot in the same stop.
	// +kubebuilder:validation:Minimum=0
	// +optional
	ObservedReboots int32 `json:"observedReboots,omitempty"`

	// ConfirmedReboots is status.reboots as it stood when the change was confirmed.
	// Set it if the change has to outlast any later reboot in the same stop: the
	// host then stays down until the change is confirmed again with the new count.
	// +kubebuilder:validation:Minimum=0
	// +optional
	ConfirmedReboots *int32 `json:"confirmedReboots,omitempty"`

	// Limits bound how many hosts stop at once.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Limits []Limit `json:"limits,omitempty"`

	// Slot is a scarce resource that the change needs from admission until it is Staged.
	// +optional
	Slot *Pool `json:"slot,omitempty"`

	// ExpectSiblings holds the host back until further changes of the same
	// stage have been registered.
	// +optional
	ExpectSiblings *Siblings `json:"expectSiblings,omitempty"`

	// DPU names the DPU that the change provisions. Such a change is shown in a
	// DPUNodeMaintenance for the tools that read one.
	// +optional
	DPU *DPUChange `json:"dpu,omitempty"`
}

// Requestor identifies the object that a change is made for.
type Requestor struct {
	// Kind of the object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// Namespace of the object, if it has one.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name of the object.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// String returns the requestor as it appears in messages.
func (r Requestor) String() string {
	if r.Namespace == "" {
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Stage orders the changes of a stop. Changes of one stage run together.
// +kubebuilder:validation:Enum=Playbook;GPU;NIC;Flash
type Stage string

// The stages, in order. The flash is last because it can cut the host's network.
const (
	StagePlaybook Stage = "Playbook"
	StageGPU      Stage = "GPU"
	StageNIC      Stage = "NIC"
	StageFlash    Stage = "Flash"
)

// ChangeState is a requestor's report on its change.
// +kubebuilder:validation:Enum=Preparing;Pending;Staged;Confirmed;Failed
type ChangeState string

const (
	// ChangePreparing is a change that still downloads, builds or checks. It
	// holds the host's other changes back until a deadline.
	ChangePreparing ChangeState = "Preparing"
	// ChangePending is a change that waits for its turn, or is using it.
	ChangePending ChangeState = "Pending"
	// ChangeStaged is a change that has been made and awaits its reboot or its check.
	ChangeStaged ChangeState = "Staged"
	// ChangeConfirmed is a change whose result has been read back. It asks for nothing more.
	ChangeConfirmed ChangeState = "Confirmed"
	// ChangeFailed is a change that cannot go on without a retry or an edit.
	ChangeFailed ChangeState = "Failed"
)

// RebootMethod is a way to restart a host. Unset means that none is needed.
// +kubebuilder:validation:Enum=SystemReboot;SystemLevelReset;PowerCycle
type RebootMethod string

// The methods, from the least disruptive. Each also does the work of those before it.
const (
	RebootNone             RebootMethod = ""
	RebootSystem           RebootMethod = "SystemReboot"
	RebootSystemLevelReset RebootMethod = "SystemLevelReset"
	RebootPowerCycle       RebootMethod = "PowerCycle"
)

// Effects are the ways to clear a host. A stop applies those of all its changes.
type Effects struct {
	// Drain cordons the Node and evicts its pods.
	// +optional
	Drain *Drain `json:"drain,omitempty"`

	// Cordon keeps new pods off the Node, and evicts none.
	// +optional
	Cordon bool `json:"cordon,omitempty"`

	// WaitForCompletion cordons the Node, and holds every drain of the stop back until some pods have ended.
	// +optional
	WaitForCompletion *Completion `json:"waitForCompletion,omitempty"`

	// DeviceUsers must all be gone before the change has its turn. Those that
	// no drain evicts, such as a DaemonSet's, are named and waited for.
	// +optional
	DeviceUsers *DeviceUsers `json:"deviceUsers,omitempty"`

	// Taint is put on the Node.
	// +optional
	Taint *corev1.Taint `json:"taint,omitempty"`

	// Labels are put on the Node.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Hold keeps every change waiting until someone releases the annotation on
	// the DPUNodeMaintenance named after the host with "-hold".
	// +optional
	Hold bool `json:"hold,omitempty"`

	// CustomAction names a ConfigMap, beside the host's DPUNode, with a Pod
	// that must succeed before any change is made.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	CustomAction string `json:"customAction,omitempty"`

	// Immediate admits the host without waiting for more changes to gather.
	// +optional
	Immediate bool `json:"immediate,omitempty"`
}

// Drain says which pods to evict. Its permissions cover only the pods that it selects.
type Drain struct {
	// PodSelector is a label selector in kubectl's syntax. Empty selects every pod.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	PodSelector string `json:"podSelector,omitempty"`

	// Force also evicts pods that no controller would bring back.
	// +optional
	Force bool `json:"force,omitempty"`

	// DeleteEmptyDir also evicts pods that would lose an emptyDir volume.
	// +optional
	DeleteEmptyDir bool `json:"deleteEmptyDir,omitempty"`

	// Only narrows the drain to the users of a device.
	// +optional
	Only *DeviceUsers `json:"only,omitempty"`

	// Delete deletes the pods instead of evicting them, whatever their disruption budgets say.
	// +optional
	Delete bool `json:"delete,omitempty"`

	// GracePeriodSeconds replaces the pods' own.
	// +kubebuilder:validation:Minimum=0
	// +optional
	GracePeriodSeconds *int64 `json:"gracePeriodSeconds,omitempty"`

	// TimeoutSeconds replaces the MaintenancePolicy's deadline for this drain.
	// +kubebuilder:validation:Minimum=0
	// +optional
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
}

// NeedsNode reports whether any of the effects acts on a Node.
func (e *Effects) NeedsNode() bool {
	return e.Drain != nil || e.Cordon || e.WaitForCompletion != nil || e.DeviceUsers != nil || e.Taint != nil || len(e.Labels) > 0
}

// Pool is a count that changes on many hosts share.
type Pool struct {
	// Name identifies the pool and appears in status, so it should name the
	// object and field that set it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Name string `json:"name"`

	// Max is the size of the pool.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:default=1
	// +optional
	Max int32 `json:"max,omitempty"`
}

// Limit is a pool that a host draws on for the whole of its stop.
type Limit struct {
	Pool `json:",inline"`

	// PerChange counts each change instead of each host. A host that needs more
	// than the whole pool goes alone.
	// +optional
	PerChange bool `json:"perChange,omitempty"`

	// Unavailable marks a change whose subject is out of service already. It
	// counts against the pool even while it waits, and the pool never holds it back.
	// +optional
	Unavailable bool `json:"unavailable,omitempty"`
}

// Siblings describes changes that are known to be on their way.
type Siblings struct {
	// Count is how many changes of this stage the host should have in all.
	// +kubebuilder:validation:Minimum=2
	Count int32 `json:"count"`

	// Timeout is how long to wait for them.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(\.[0-9]+)?(h|m|s|ms))+$`
	Timeout metav1.Duration `json:"timeout"`
}

// DPUChange is the part of a change that DPUNodeMaintenance shows.
type DPUChange struct {
	// Name of the DPU.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// AdditionalRequestors are listed beside the DPU. The host is released only
	// once each has removed itself from the DPUNodeMaintenance.
	// +listType=atomic
	// +optional
	AdditionalRequestors []string `json:"additionalRequestors,omitempty"`
}
