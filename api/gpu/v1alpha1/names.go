package v1alpha1

import "k8s.io/utils/ptr"

// The names that a DeviceConfig uses on itself, its Nodes and its pods.
const (
	// Kind is the name of the kind, as a requestor of maintenance gives it.
	Kind = "DeviceConfig"

	// Finalizer keeps a DeviceConfig until its driver is unloaded and its Nodes are unlabelled.
	Finalizer = "amd.node.kubernetes.io/deviceconfig-finalizer"

	// GPULabel and VirtualGPULabel are set to "true" by Node Feature Discovery.
	GPULabel        = "feature.node.kubernetes.io/amd-gpu"
	VirtualGPULabel = "feature.node.kubernetes.io/amd-vgpu"

	// UpgradeStateLabel retries a Node's failed upgrade when set to UpgradeRequired. It is then removed.
	UpgradeStateLabel = "operator.amd.com/gpu-driver-upgrade-state"
	UpgradeRequired   = "upgrade-required"

	// UpgradeTaint is the key of the taint that a Node has during its upgrade.
	UpgradeTaint = "amd-gpu-driver-upgrade"

	// UpgradingLabel is on a Node during its upgrade, and keeps the components off it.
	UpgradingLabel = "gpu.pitcrew.dev/upgrading"

	// DriverUserLabel with the value "true" marks a pod that must be gone before the driver is unloaded.
	DriverUserLabel = "gpu.pitcrew.dev/uses-driver"

	// SkipImageCheckAnnotation with the value "true" on a DeviceConfig has hosts stopped
	// without first finding the new driver's image in its registry.
	SkipImageCheckAnnotation = "gpu.pitcrew.dev/skip-image-check"

	// WorkerActionLabel says what a VFIO worker pod does: LoadVFIO or UnloadVFIO.
	WorkerActionLabel = "gpu.operator.amd.com/worker-action"
	LoadVFIO          = "loadVFIO"
	UnloadVFIO        = "unloadVFIO"
)

// The conditions of a DeviceConfig.
const (
	// ConditionReady is True once the spec has been applied. It says nothing of the pods.
	ConditionReady = "Ready"
	// ConditionError is present, and True, while the spec is refused.
	ConditionError = "Error"
	// ConditionRolledOut is True once every Node has its driver and every component is up.
	ConditionRolledOut = "RolledOut"
)

// The reasons of those conditions.
const (
	ReasonOperatorReady   = "OperatorReady"
	ReasonValidationError = "ValidationError"
	ReasonApplyError      = "ApplyError"
	ReasonRolledOut       = "RolledOut"
	ReasonInProgress      = "InProgress"
	ReasonUpgradeFailed   = "UpgradeFailed"
	ReasonDeleting        = "Deleting"
)

// UpgradeState is how far the driver on a Node has come.
type UpgradeState string

// The states of an installation and of an upgrade.
const (
	InstallInProgress UpgradeState = "Install-In-Progress"
	InstallComplete   UpgradeState = "Install-Complete"
	UpgradeNotStarted UpgradeState = "Upgrade-Not-Started"
	UpgradeStarted    UpgradeState = "Upgrade-Started"
	UpgradeInProgress UpgradeState = "Upgrade-In-Progress"
	RebootInProgress  UpgradeState = "Reboot-In-Progress"
	UpgradeComplete   UpgradeState = "Upgrade-Complete"
)

// The states of an upgrade that has failed.
const (
	UpgradeFailed   UpgradeState = "Upgrade-Failed"
	UpgradeTimedOut UpgradeState = "Upgrade-Timed-Out"
	CordonFailed    UpgradeState = "Cordon-Failed"
	UncordonFailed  UpgradeState = "Uncordon-Failed"
	DrainFailed     UpgradeState = "Drain-Failed"
	RebootFailed    UpgradeState = "Reboot-Failed"
)

// Failed reports whether the state is one of failure.
func (s UpgradeState) Failed() bool {
	return s == UpgradeFailed || s == UpgradeTimedOut || s == CordonFailed || s == UncordonFailed || s == DrainFailed || s == RebootFailed
}

// DriverLabel is the label whose value is the driver type on the Nodes of a DeviceConfig with a driver.
func (c *DeviceConfig) DriverLabel() string { return c.nodeLabel("driver") }

// VFIOReadyLabel is the label of a Node whose devices have been bound to VFIO in its current boot.
func (c *DeviceConfig) VFIOReadyLabel() string { return c.nodeLabel("vfio.ready") }

func (c *DeviceConfig) nodeLabel(suffix string) string {
	return "gpu.operator.amd.com/" + c.Namespace + "." + c.Name + "." + suffix
}

// NodeSelector returns the labels of the Nodes that the DeviceConfig is for.
func (c *DeviceConfig) NodeSelector() map[string]string {
	if len(c.Spec.Selector) == 0 {
		return map[string]string{GPULabel: "true"}
	}
	return c.Spec.Selector
}

// Enabled reports whether the DeviceConfig looks after the driver.
func (d *DriverSpec) Enabled() bool { return ptr.Deref(d.Enable, false) }

// UsesKMM reports whether there is a kernel module to load.
func (d *DriverSpec) UsesKMM() bool { return d.Enabled() && d.DriverType != DriverPFPassthrough }

// Passthrough reports whether the GPUs are for virtual machines.
func (d *DriverSpec) Passthrough() bool {
	return d.DriverType == DriverVFPassthrough || d.DriverType == DriverPFPassthrough
}

// UpgradesItself reports whether Nodes are moved to a new driver without an administrator.
func (d *DriverSpec) UpgradesItself() bool {
	return d.UpgradePolicy != nil && ptr.Deref(d.UpgradePolicy.Enable, true)
}
