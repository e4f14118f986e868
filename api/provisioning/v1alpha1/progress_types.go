package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DPUProgress is what the manager has to remember about a DPU to carry on
// after a restart without repeating a flash or a reboot.
type DPUProgress struct {
	// Since is when the current wait began. Deadlines count from here.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`

	// Install describes the latest attempt to flash the card. It is written
	// before the BMC is asked to start.
	// +optional
	Install *InstallAttempt `json:"install,omitempty"`

	// Card describes a change to the card itself, which has to take effect before the flash.
	// +optional
	Card *CardChange `json:"card,omitempty"`

	// BootID is the boot of the DPU's OS that asked for the pending reboot.
	// +optional
	BootID string `json:"bootID,omitempty"`

	// ObservedReboots is the host's reboot count when that reboot was asked for.
	// +optional
	ObservedReboots int32 `json:"observedReboots,omitempty"`

	// JoinExpires is when the DPU's token for joining its cluster runs out.
	// +optional
	JoinExpires *metav1.Time `json:"joinExpires,omitempty"`

	// NodeLabels are those of spec.cluster.nodeLabels that the DPU's Node has been
	// given. With applyOnLabelChange they follow the spec only during a stop.
	// +optional
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// ObservedRetry is the host's retry counter when the DPU failed. A higher
	// value on the HostMaintenance starts the DPU over.
	// +optional
	ObservedRetry int32 `json:"observedRetry,omitempty"`
}

// InstallAttempt is one try at flashing a card through its BMC.
type InstallAttempt struct {
	// Number counts the attempts for this DPU, from 1.
	Number int32 `json:"number"`

	// Failures counts the attempts that have failed since the DPU last started over.
	// +optional
	Failures int32 `json:"failures,omitempty"`

	// BFB names the image that is flashed. It is empty for a BlueField-4.
	BFB string `json:"bfb"`

	// BlueFieldSoftware names the software whose installer a BlueField-4 is booted from.
	// +optional
	BlueFieldSoftware string `json:"blueFieldSoftware,omitempty"`

	// Digest identifies that image's content.
	Digest string `json:"digest"`

	// PriorOS is the initial boot ID of the OS that the attempt replaces, if an
	// agent there had reported one. Only a report with another ends the install.
	// +optional
	PriorOS string `json:"priorOS,omitempty"`

	// PriorTasks are the BMC's tasks from before the attempt. Any other task is
	// the attempt's own, even if the reply that named it was lost.
	// +listType=atomic
	// +optional
	PriorTasks []string `json:"priorTasks,omitempty"`

	// BMCStartTime is when the BMC last started, in its own words. A BMC that
	// restarts forgets its tasks.
	// +optional
	BMCStartTime string `json:"bmcStartTime,omitempty"`

	// Over is true once the attempt is known not to be writing to the card.
	// +optional
	Over bool `json:"over,omitempty"`
}

// CardChangeKind is what is being changed on a card.
// +kubebuilder:validation:Enum=Mode;SecureBoot;Firmware
type CardChangeKind string

// The changes that come before a flash.
const (
	CardChangeMode       CardChangeKind = "Mode"
	CardChangeSecureBoot CardChangeKind = "SecureBoot"
	CardChangeFirmware   CardChangeKind = "Firmware"
)

// CardChangeStep is how far a change to a card has come.
// +kubebuilder:validation:Enum=Intended;Uploaded;Staged;PowerCycled
type CardChangeStep string

// The steps of a change to a card. Only firmware is uploaded, and Secure Boot needs no power cycle.
const (
	CardChangeIntended    CardChangeStep = "Intended"
	CardChangeUploaded    CardChangeStep = "Uploaded"
	CardChangeStaged      CardChangeStep = "Staged"
	CardChangePowerCycled CardChangeStep = "PowerCycled"
)

// CardChange is a switch of mode or of Secure Boot, or a firmware update. It is
// written before the BMC is asked for anything, and removed once the card shows the result.
type CardChange struct {
	// Kind is what is being changed.
	Kind CardChangeKind `json:"kind"`

	// Step is how far the change has come.
	Step CardChangeStep `json:"step"`

	// Failure says why the change was given up. A retry clears it.
	// +optional
	Failure string `json:"failure,omitempty"`

	// Restarts counts the restarts of the Arm cores for Secure Boot, or those of the BMC during an upload.
	// +optional
	Restarts int32 `json:"restarts,omitempty"`

	// BMCTime is the BMC's clock at the last restart of the Arm cores, or, for
	// firmware, when the BMC itself last started.
	// +optional
	BMCTime string `json:"bmcTime,omitempty"`

	// Digest identifies the firmware bundle.
	// +optional
	Digest string `json:"digest,omitempty"`

	// Force is true if the BMC is told to take older firmware too.
	// +optional
	Force bool `json:"force,omitempty"`

	// PriorTasks are the BMC's tasks from before the upload.
	// +listType=atomic
	// +optional
	PriorTasks []string `json:"priorTasks,omitempty"`
}
