package v1alpha1

const (
	// Finalizer keeps a HostMaintenance until its stop has been undone.
	Finalizer = "maintenance.pitcrew.dev/stop"

	// ManagedLabel marks the Jobs and DPUNodeMaintenances that the coordinator
	// made. Its value is always "true"; HostAnnotation names the host.
	ManagedLabel = "maintenance.pitcrew.dev/managed"

	// HostAnnotation names the host that an object was made for.
	HostAnnotation = "maintenance.pitcrew.dev/host"

	// StepAnnotation ties an object to one step of one stop, so that a leftover
	// from an earlier step is never taken for the current one.
	StepAnnotation = "maintenance.pitcrew.dev/step"

	// RequestorsAnnotation lists, as JSON, the requestors of a DPUNodeMaintenance
	// that stand for changes. The coordinator waits for the others to leave.
	RequestorsAnnotation = "maintenance.pitcrew.dev/requestors"

	// AddedRequestorsAnnotation lists, as JSON, the additional requestors that the coordinator
	// has put on a DPUNodeMaintenance, so that one that has left is not put back.
	AddedRequestorsAnnotation = "maintenance.pitcrew.dev/added-requestors"

	// WaitingForAnnotation is how an additional requestor of a DPUNodeMaintenance
	// says why it has not left. The host's status quotes it.
	WaitingForAnnotation = "maintenance.pitcrew.dev/waiting-for"

	// UndoAnnotation records on a Node what the coordinator did to it. It is
	// written with the change itself and removed when that is undone.
	UndoAnnotation = "maintenance.pitcrew.dev/undo"
)

// ConditionStalled is True on a host that has failed or is past a deadline.
const ConditionStalled = "Stalled"

// WaitReason says in one word what a host waits for.
type WaitReason string

// Reasons for which a host is not admitted.
const (
	WaitGathering        WaitReason = "Gathering"
	WaitPreparing        WaitReason = "Preparing"
	WaitChangeRefused    WaitReason = "ChangeRefused"
	WaitPaused           WaitReason = "Paused"
	WaitLimitReached     WaitReason = "LimitReached"
	WaitGoesLast         WaitReason = "GoesLast"
	WaitHostNotSupported WaitReason = "HostNotSupported"
)

// Reasons for which a MaintenancePolicy, or a person, keeps a host from being admitted.
const (
	WaitBudget        WaitReason = "Budget"
	WaitTopology      WaitReason = "Topology"
	WaitWindow        WaitReason = "Window"
	WaitCanary        WaitReason = "Canary"
	WaitCanaryFailed  WaitReason = "CanaryFailed"
	WaitHalted        WaitReason = "Halted"
	WaitInvalidPolicy WaitReason = "InvalidPolicy"
	WaitSkipped       WaitReason = "Skipped"
)

// Reasons for which a stop waits.
const (
	WaitHold            WaitReason = "Hold"
	WaitCustomAction    WaitReason = "CustomAction"
	WaitCompletion      WaitReason = "Completion"
	WaitDeviceUsers     WaitReason = "DeviceUsers"
	WaitEviction        WaitReason = "Eviction"
	WaitChange          WaitReason = "Change"
	WaitSlot            WaitReason = "Slot"
	WaitExternalReboot  WaitReason = "ExternalReboot"
	WaitRebootScript    WaitReason = "RebootScript"
	WaitRebootPod       WaitReason = "RebootPod"
	WaitConfirmation    WaitReason = "Confirmation"
	WaitNode            WaitReason = "Node"
	WaitOtherRequestors WaitReason = "OtherRequestors"
	WaitHealthGate      WaitReason = "HealthGate"
	WaitAPIServer       WaitReason = "APIServer"
)

// Reasons for which a stop has failed.
const (
	WaitChangeFailed       WaitReason = "ChangeFailed"
	WaitCustomActionFailed WaitReason = "CustomActionFailed"
	WaitRebootScriptFailed WaitReason = "RebootScriptFailed"
	WaitRebootPodFailed    WaitReason = "RebootPodFailed"
	WaitHealthGateFailed   WaitReason = "HealthGateFailed"
	WaitRequestRefused     WaitReason = "RequestRefused"
)
