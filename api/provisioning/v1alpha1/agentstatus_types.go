package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

const (
	// ScriptLabelPrefix starts the Node labels that come from a card's node-label scripts.
	ScriptLabelPrefix = "scripts.dpu.nvidia.com/"
	// PreInstallAnnotation on a DPU says that the agent of the OS that it replaces can stage its firmware settings.
	PreInstallAnnotation = "pitcrew.dev/pre-install"
	// DPUCondPreInstall is on such a DPU: False while it waits for that agent, and True afterwards.
	DPUCondPreInstall = "PreInstall"
)

// AgentStatus is what the agent reports from inside a DPU.
type AgentStatus struct {
	// LastStartupTime is when the agent last started, by the card's clock.
	LastStartupTime *metav1.Time `json:"lastStartupTime,omitempty"`

	// BootID identifies the current boot of the card's OS. It is a pitcrew extension.
	BootID string `json:"bootID,omitempty"`

	// InitialBootID identifies the first boot after the flash.
	InitialBootID string `json:"initialBootID,omitempty"`

	// RebootMethod is the restart that the current boot needs. It is empty or
	// Unknown until the agent has decided.
	RebootMethod RebootMethodType `json:"rebootMethod,omitempty"`

	// LastObservedPendingNVConfig lets the next boot tell which settings a restart did not change.
	LastObservedPendingNVConfig *PendingNVConfigState `json:"lastObservedPendingNvconfig,omitempty"`

	// RebootSequenceCount counts the restarts asked for in a row, so that a loop can be stopped.
	// +kubebuilder:validation:Minimum=0
	RebootSequenceCount *int32 `json:"rebootSequenceCount,omitempty"`

	// KubeletVersion is the version of the card's kubelet.
	KubeletVersion string `json:"kubeletVersion,omitempty"`

	// NodeLabels are what the card's node-label scripts print. The DPU's Node gets each under the
	// prefix scripts.dpu.nvidia.com/. It is a pitcrew extension.
	// +kubebuilder:validation:MaxProperties=256
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// PreInstall is reported by the old OS of a card that is about to be installed again.
	PreInstall *AgentPreInstallStatus `json:"preInstall,omitempty"`

	// TrustBundleHash identifies the CA bundle that the card has.
	TrustBundleHash string `json:"trustBundleHash,omitempty"`

	// TrustBundleLastUpdateTime is when the card got that bundle.
	TrustBundleLastUpdateTime *metav1.Time `json:"trustBundleLastUpdateTime,omitempty"`

	// Conditions record the agent's steps, and why one fails.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Spiffe is the heartbeat of an agent with a SPIFFE identity.
	Spiffe *SpiffeStatus `json:"spiffe,omitempty"`

	// HostOSInit appears once the host is free to boot.
	HostOSInit *HostOSInitStatus `json:"hostOSInit,omitempty"`
}

// AgentPreInstallStatus is the work that an agent does before its OS is replaced.
type AgentPreInstallStatus struct {
	// AgentReported is when the agent noticed the new DPU object.
	AgentReported *metav1.Time `json:"agentReported,omitempty"`

	// Conditions record that work.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PendingNVConfigState holds the firmware settings that await a restart.
type PendingNVConfigState struct {
	// BootID is the boot in which they were seen.
	BootID string `json:"bootID,omitempty"`
	// Devices holds the settings of each device.
	Devices []PendingNVConfigDevice `json:"devices,omitempty"`
}

// PendingNVConfigDevice holds one device's pending settings.
type PendingNVConfigDevice struct {
	// Device is the name by which the firmware tools know the device.
	Device string `json:"device,omitempty"`
	// Entries are the settings.
	Entries []PendingNVConfigEntry `json:"entries,omitempty"`
}

// PendingNVConfigEntry is one pending firmware setting.
type PendingNVConfigEntry struct {
	// Name is the name of the setting.
	Name string `json:"name,omitempty"`
	// Default is its factory value.
	Default string `json:"default,omitempty"`
	// Current is the value in effect.
	Current string `json:"current,omitempty"`
	// NextBoot is the value after a restart.
	NextBoot string `json:"next_boot,omitempty"`
}

// SpiffeStatus is an agent's latest check of its own SPIFFE identity.
type SpiffeStatus struct {
	// LastProbeTime is when it checked, by the card's clock.
	LastProbeTime *metav1.Time `json:"lastProbeTime,omitempty"`
	// LastProbeMessage says what was wrong, if anything.
	// +kubebuilder:validation:MaxLength=256
	LastProbeMessage string `json:"lastProbeMessage,omitempty"`
}

// HostOSInitStatus says why the host is free to boot.
// +kubebuilder:validation:MaxProperties=1
type HostOSInitStatus struct {
	// Skipped means that the card never held the host back.
	Skipped *HostOSInitSkipped `json:"skipped,omitempty"`
	// Succeeded means that the card has let the host go.
	Succeeded *HostOSInitSucceeded `json:"succeeded,omitempty"`
}

// HostOSInitSkipped says why there was nothing to release.
type HostOSInitSkipped struct {
	// Reason is a code, such as ReleaseNotRequired.
	Reason string `json:"reason,omitempty"`
	// Message says the same for people.
	Message string `json:"message,omitempty"`
}

// HostOSInitSucceeded describes the release of a host.
type HostOSInitSucceeded struct {
	// ReleaseAfter is what the agent waited for.
	ReleaseAfter *HostOSInitReleaseAfter `json:"releaseAfter,omitempty"`
}
