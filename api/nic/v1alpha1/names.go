package v1alpha1

const (
	// PolicyKind is the kind of a NicClusterPolicy.
	PolicyKind = "NicClusterPolicy"
	// PolicyName is the name of the one policy that counts.
	PolicyName = "nic-cluster-policy"
	// ConditionReady is True while the policy's state is ready.
	ConditionReady = "Ready"
	// DriverChange is the name of the driver's change on a HostMaintenance.
	DriverChange = "nic-driver"
)

// Node labels that Node Feature Discovery sets.
const (
	FeaturePrefix  = "feature.node.kubernetes.io/"
	NICLabel       = FeaturePrefix + "pci-15b3.present"
	OSLabel        = FeaturePrefix + "system-os_release.ID"
	OSVersionLabel = FeaturePrefix + "system-os_release.VERSION_ID"
	KernelLabel    = FeaturePrefix + "kernel-version.full"
)

// Labels and annotations of Nodes.
const (
	// WaitLabel is "false" while pods may use the node's driver.
	WaitLabel = "network.nvidia.com/operator.mofed.wait"
	// PoolLabel selects the node for one driver DaemonSet. It outlasts the labels that it was derived from.
	PoolLabel = "nic.pitcrew.dev/driver-pool"
	// PlatformAnnotation records those labels, as os/version/kernel/architecture.
	PlatformAnnotation = "nic.pitcrew.dev/driver-platform"
	// AffinityAnnotation identifies the nodeAffinity that the node last met.
	AffinityAnnotation = "nic.pitcrew.dev/driver-affinity"
	// ReplaceAnnotation has the UID of a driver pod that is to be replaced although it is current.
	ReplaceAnnotation = "nic.pitcrew.dev/replace-driver-pod"

	// UpgradeStateLabel shows an UpgradeState.
	UpgradeStateLabel = "nvidia.com/ofed-driver-upgrade-state"
	// SkipLabel, set to "true", keeps an upgrade from starting on the node.
	SkipLabel = "nvidia.com/ofed-driver-upgrade.skip"
	// RequestedAnnotation, set to "true", asks for the driver to be loaded afresh.
	RequestedAnnotation = "nvidia.com/ofed-driver-upgrade-requested"
	// SafeLoadAnnotation is set by a driver pod that waits for its removal.
	SafeLoadAnnotation = "nvidia.com/ofed-driver-upgrade.driver-wait-for-safe-load"
	// WasCordonedAnnotation marks a node that was cordoned before its upgrade.
	WasCordonedAnnotation = "nvidia.com/ofed-driver-upgrade.node-initial-state.unschedulable"
	// CompletionStartAnnotation is when the wait for pods to finish began, in Unix seconds.
	CompletionStartAnnotation = "nvidia.com/ofed-driver-upgrade-wait-for-pod-completion-start-time"
)

// Labels and annotations of workloads.
const (
	// StateLabel names the component that an object is part of.
	StateLabel = "nvidia.network-operator.state"
	// DriverLabel marks driver DaemonSets and pods. Its value is empty.
	DriverLabel = "nvidia.com/ofed-driver"
	// RevisionAnnotation identifies what a driver pod was made from.
	RevisionAnnotation = "nic.pitcrew.dev/driver-revision"
	// TemplateAnnotation identifies the whole of its template.
	TemplateAnnotation = "nic.pitcrew.dev/driver-template"
	// UsesDriverLabel, set to "true", marks a pod that must be gone before the driver unloads.
	UsesDriverLabel = "nic.pitcrew.dev/uses-driver"
	// SkipDrainLabel, set to "true", lets a pod stay through a driver upgrade.
	SkipDrainLabel = "nvidia.com/ofed-driver-upgrade-drain.skip"
)

// UpgradeState is how far a node's driver upgrade has come.
type UpgradeState string

// The states, in order. A node may pass one too quickly to show it.
const (
	UpgradeRequired           UpgradeState = "upgrade-required"
	UpgradeWaitForJobs        UpgradeState = "wait-for-jobs-required"
	UpgradeDrainRequired      UpgradeState = "drain-required"
	UpgradePodRestartRequired UpgradeState = "pod-restart-required"
	UpgradeUncordonRequired   UpgradeState = "uncordon-required"
	UpgradeDone               UpgradeState = "upgrade-done"
	UpgradeFailed             UpgradeState = "upgrade-failed"
)
