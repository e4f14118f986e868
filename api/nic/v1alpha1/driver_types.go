package v1alpha1

import corev1 "k8s.io/api/core/v1"

// OFEDDriverSpec describes the driver container.
type OFEDDriverSpec struct {
	ImageSpec `json:",inline"`

	// StartupProbe times the check that the driver has been built and loaded.
	StartupProbe *PodProbeSpec `json:"startupProbe,omitempty"`

	// LivenessProbe times the check that restarts a container whose module is gone.
	LivenessProbe *PodProbeSpec `json:"livenessProbe,omitempty"`

	// ReadinessProbe times the check that the module is loaded.
	ReadinessProbe *PodProbeSpec `json:"readinessProbe,omitempty"`

	// Env is passed to the driver container.
	Env []corev1.EnvVar `json:"env,omitempty"`

	// UpgradePolicy says how a running driver is replaced.
	UpgradePolicy *DriverUpgradePolicySpec `json:"upgradePolicy,omitempty"`

	// CertConfig holds certificates that the build trusts, a file for each key.
	CertConfig *ConfigMapNameReference `json:"certConfig,omitempty"`

	// RepoConfig holds the package repositories that the build uses, a file for each key.
	RepoConfig *ConfigMapNameReference `json:"repoConfig,omitempty"`

	// TerminationGracePeriodSeconds is how long the container has to unload the driver.
	// +kubebuilder:default=300
	// +kubebuilder:validation:Minimum=0
	TerminationGracePeriodSeconds *int64 `json:"terminationGracePeriodSeconds,omitempty"`

	// ForcePrecompiled makes it an error if a kernel has no precompiled image.
	// +kubebuilder:default=false
	ForcePrecompiled bool `json:"forcePrecompiled,omitempty"`
}

// PodProbeSpec times a probe.
type PodProbeSpec struct {
	// InitialDelaySeconds come before the first check.
	InitialDelaySeconds int32 `json:"initialDelaySeconds"`

	// PeriodSeconds lie between checks.
	PeriodSeconds int32 `json:"periodSeconds"`
}

// ConfigMapNameReference points at a ConfigMap in the manager's namespace.
type ConfigMapNameReference struct {
	// Name of the ConfigMap.
	Name string `json:"name,omitempty"`
}

// DriverUpgradePolicySpec says how a running driver is replaced.
type DriverUpgradePolicySpec struct {
	// AutoUpgrade has the coordinator replace outdated driver pods. Without it they stay until you delete them.
	// +kubebuilder:default=false
	AutoUpgrade bool `json:"autoUpgrade,omitempty"`

	// MaxParallelUpgrades is how many hosts may be stopped for the driver at once. Zero lifts the limit.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	MaxParallelUpgrades *int32 `json:"maxParallelUpgrades,omitempty"`

	// WaitForCompletion lets some pods finish between the cordon and the drain.
	WaitForCompletion *WaitForCompletionSpec `json:"waitForCompletion,omitempty"`

	// Drain evicts the node's pods. Without it the node is only cordoned.
	Drain *DrainSpec `json:"drain,omitempty"`

	// SafeLoad clears the node before every load of the driver, the first included. It needs autoUpgrade.
	// +kubebuilder:default=false
	SafeLoad bool `json:"safeLoad,omitempty"`
}

// WaitForCompletionSpec names the pods that may finish.
type WaitForCompletionSpec struct {
	// PodSelector is a label selector in kubectl's syntax. If it is empty, nothing is waited for.
	PodSelector string `json:"podSelector,omitempty"`

	// TimeoutSeconds ends the wait, and the upgrade goes on. Zero waits for ever.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
}

// DrainSpec says which pods to evict.
type DrainSpec struct {
	// Enable turns the drain on.
	// +kubebuilder:default=true
	Enable *bool `json:"enable,omitempty"`

	// Force also evicts pods that no controller would bring back.
	// +kubebuilder:default=false
	Force bool `json:"force,omitempty"`

	// PodSelector is a label selector in kubectl's syntax. Empty selects every pod.
	PodSelector string `json:"podSelector,omitempty"`

	// TimeoutSeconds is when a drain that has not ended is reported as failed. Zero never reports that.
	// +kubebuilder:default=300
	// +kubebuilder:validation:Minimum=0
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`

	// DeleteEmptyDir also evicts pods that would lose an emptyDir volume.
	// +kubebuilder:default=false
	DeleteEmptyDir bool `json:"deleteEmptyDir,omitempty"`
}

// AutoUpgrade reports whether there is a driver, and the coordinator upgrades it.
func (d *OFEDDriverSpec) AutoUpgrade() bool {
	return d != nil && d.UpgradePolicy != nil && d.UpgradePolicy.AutoUpgrade
}
