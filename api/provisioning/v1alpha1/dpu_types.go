package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// DPU is one installation of an image and a flavor on one card. Deleting a DPU
// that belongs to a DPUSet installs the card again.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:path=dpus
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Operational",type=string,JSONPath=`.status.operationalConditions[?(@.type=="OperationalReady")].status`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type DPU struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DPUSpec `json:"spec"`
	// +kubebuilder:default={phase: Initializing}
	// +optional
	Status DPUStatus `json:"status,omitzero"`
}

// DPUList is a list of DPU objects.
// +kubebuilder:object:root=true
type DPUList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []DPU `json:"items"`
}

// DPUSpec says which card to install, and with what.
// +kubebuilder:validation:XValidation:rule="has(self.bfb) != has(self.blueFieldSoftware)",message="exactly one of bfb and blueFieldSoftware must be set"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.secureBoot) || (has(self.secureBoot) && self.secureBoot == oldSelf.secureBoot)",message="secureBoot is immutable once set",fieldPath=".secureBoot"
// +kubebuilder:validation:XValidation:rule="has(self.cluster) || !has(oldSelf.cluster) || ((!has(oldSelf.cluster.name) || oldSelf.cluster.name.size() == 0) && (!has(oldSelf.cluster.__namespace__) || oldSelf.cluster.__namespace__.size() == 0))",message="cluster cannot be removed once it is assigned",fieldPath=".cluster"
type DPUSpec struct {
	// DPUNodeName names the host that the card sits in.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="dpuNodeName is immutable"
	DPUNodeName string `json:"dpuNodeName"`

	// DPUDeviceName names the card.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="dpuDeviceName is immutable"
	DPUDeviceName string `json:"dpuDeviceName"`

	// BFB names the image to install.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	BFB string `json:"bfb,omitempty"`

	// BlueFieldSoftware names the software to install on a BlueField-4, in place of a BFB.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	BlueFieldSoftware string `json:"blueFieldSoftware,omitempty"`

	// SerialNumber is the serial number that the card must have.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="serialNumber is immutable"
	SerialNumber string `json:"serialNumber"`

	// PCIAddress is where the host sees the card, such as 0000-2b-00.
	// +kubebuilder:validation:Pattern=`^([0-9a-fA-F]{4}[-])?[0-9a-fA-F]{2}[-][0-9a-fA-F]{2}$`
	PCIAddress string `json:"pciAddress,omitempty"`

	// NodeEffect prepares the host before the card is disturbed.
	NodeEffect NodeEffect `json:"nodeEffect"`

	// Cluster is the Kubernetes cluster that the card joins.
	// +optional
	Cluster K8sCluster `json:"cluster,omitzero"`

	// DPUFlavor names the configuration to install with the image.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="dpuFlavor is immutable"
	DPUFlavor string `json:"dpuFlavor"`

	// AstraEnabled has the card configure the host's east-west NICs.
	AstraEnabled *bool `json:"astraEnabled,omitempty"`

	// SecureBoot is the state of UEFI Secure Boot that the card must have.
	SecureBoot *bool `json:"secureBoot,omitempty"`

	// BMCIP is superseded by the DPUDevice's bmcIp.
	BMCIP string `json:"bmcIP,omitempty"`
}

// K8sCluster is a DPU's place in a cluster.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.name) || oldSelf.name.size() == 0 || (has(self.name) && self.name == oldSelf.name)",message="name is immutable once set",fieldPath=".name"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.__namespace__) || oldSelf.__namespace__.size() == 0 || (has(self.__namespace__) && self.__namespace__ == oldSelf.__namespace__)",message="namespace is immutable once set"
type K8sCluster struct {
	// Name names the DPUCluster. If it is empty the manager picks one and writes it here.
	Name string `json:"name,omitempty"`

	// Namespace is the namespace of that DPUCluster.
	Namespace string `json:"namespace,omitempty"`

	ClusterSpec `json:",inline"`
}

// ClusterSpec says which clusters a DPU may join and how its Node looks there.
type ClusterSpec struct {
	// NodeLabels are kept on the DPU's Node.
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// NodeAnnotations are kept on the DPU's Node.
	NodeAnnotations map[string]string `json:"nodeAnnotations,omitempty"`

	// Selector limits the choice to DPUClusters with matching labels.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// DPUPhase is a step in the life of a DPU.
// +kubebuilder:validation:Enum="Initializing";"Node Effect";"Pending";"Update Firmware";"Config FW Parameters";"Prepare BFB";"OS Installing";"DPU Config";"DPU Cluster Config";"Host Network Configuration";"Host OS Init Release";"Ready";"Error";"Deleting";"Rebooting";"Perform ARM Force Restart";"Initialize Interface";"Node Effect Removal";"Checking Host Reboot Required"
type DPUPhase string

// The phases of a DPU, in the order of an installation.
const (
	DPUInitializing               DPUPhase = "Initializing"
	DPUPending                    DPUPhase = "Pending"
	DPUNodeEffect                 DPUPhase = "Node Effect"
	DPUInitializeInterface        DPUPhase = "Initialize Interface"
	DPUPerformArmForceRestart     DPUPhase = "Perform ARM Force Restart"
	DPUConfigFWParameters         DPUPhase = "Config FW Parameters"
	DPUUpdateFirmware             DPUPhase = "Update Firmware"
	DPUPrepareBFB                 DPUPhase = "Prepare BFB"
	DPUOSInstalling               DPUPhase = "OS Installing"
	DPUConfig                     DPUPhase = "DPU Config"
	DPUCheckingHostRebootRequired DPUPhase = "Checking Host Reboot Required"
	DPURebooting                  DPUPhase = "Rebooting"
	DPUHostNetworkConfiguration   DPUPhase = "Host Network Configuration"
	DPUClusterConfig              DPUPhase = "DPU Cluster Config"
	DPUHostOSInitRelease          DPUPhase = "Host OS Init Release"
	DPUNodeEffectRemoval          DPUPhase = "Node Effect Removal"
	DPUReady                      DPUPhase = "Ready"
	DPUError                      DPUPhase = "Error"
	DPUDeleting                   DPUPhase = "Deleting"
)

// DeploymentMode says whether hosts are trusted to manage their DPUs.
// +kubebuilder:validation:Enum=zero-trust;host-trusted
type DeploymentMode string

// The deployment modes, as in a DPFOperatorConfig.
const (
	DeploymentModeZeroTrust   DeploymentMode = "zero-trust"
	DeploymentModeHostTrusted DeploymentMode = "host-trusted"
)

// IdentityMode is how a DPU's agent proves who it is.
// +kubebuilder:validation:Enum=spiffe;bootstrap-token
type IdentityMode string

// The identity modes. An empty mode means IdentityModeBootstrapToken.
const (
	IdentityModeSpiffe         IdentityMode = "spiffe"
	IdentityModeBootstrapToken IdentityMode = "bootstrap-token"
)

// DPUStatus says how far an installation has come.
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.dpfVersion) || oldSelf.dpfVersion.size() == 0 || (has(self.dpfVersion) && self.dpfVersion == oldSelf.dpfVersion)",message="dpfVersion is immutable once set",fieldPath=".dpfVersion"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.identityMode) || (has(self.identityMode) && self.identityMode == oldSelf.identityMode)",message="identityMode is immutable once set",fieldPath=".identityMode"
// +structType=atomic
type DPUStatus struct {
	// Phase is the step that the DPU is at.
	// +kubebuilder:default=Initializing
	// +required
	Phase DPUPhase `json:"phase,omitempty"`

	// PreviousPhase is the step before that.
	PreviousPhase DPUPhase `json:"previousPhase,omitempty"`

	// Outdated is present while the DPUSet asks for something that only a new installation can give.
	Outdated *DPUOutdated `json:"outdated,omitempty"`

	// Conditions record each step of the installation, and what blocks the current one.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// OperationalConditions describe the health of what runs on an installed DPU.
	// +listType=map
	// +listMapKey=type
	OperationalConditions []metav1.Condition `json:"operationalConditions,omitempty"`

	// BFBFile names the image that is installed.
	BFBFile string `json:"bfbFile,omitempty"`

	// BFCFGFile names the bf.cfg that goes with the image.
	BFCFGFile string `json:"bfCFGFile,omitempty"`

	// BFBVersion is the version of the image.
	BFBVersion string `json:"bfbVersion,omitempty"`

	// DPFVersion is the version of the manager that installed the card.
	DPFVersion string `json:"dpfVersion,omitempty"`

	// PCIDevice describes the card as its host sees it.
	PCIDevice string `json:"pciDevice,omitempty"`

	// RequiredReset is true if the card needs a reset.
	RequiredReset *bool `json:"requiredReset,omitempty"`

	// Firmware holds the versions on the card.
	// +optional
	Firmware Firmware `json:"firmware,omitzero"`

	// Addresses are those of the DPU's Node.
	Addresses []corev1.NodeAddress `json:"addresses,omitempty"`

	// DPUInstallInterface is the way by which the image reaches the card.
	DPUInstallInterface DPUInstallInterfaceType `json:"dpuInstallInterface,omitempty"`

	// PostProvisioningNodeEffect is true while the node effect is in place only for a change of labels.
	PostProvisioningNodeEffect *bool `json:"postProvisioningNodeEffect,omitempty"`

	// ObservedGeneration is the generation that this status describes.
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// DPUType is the generation of the card.
	// +kubebuilder:default=Unknown
	DPUType DPUType `json:"dpuType,omitempty"`

	// AgentLastStartupTime is the latest start of the agent that the manager has acted on.
	AgentLastStartupTime *metav1.Time `json:"agentLastStartupTime,omitempty"`

	// AgentStatus is written by the agent on the card, which may write nothing else.
	AgentStatus *AgentStatus `json:"agentStatus,omitempty"`

	// RebootStatus follows the latest reboot of the host for this DPU.
	RebootStatus *RebootStatus `json:"rebootStatus,omitempty"`

	// DPUMode is the mode that the card is in.
	// +kubebuilder:validation:Enum=dpu;nic
	// +kubebuilder:default=dpu
	DPUMode DpuModeType `json:"dpuMode,omitempty"`

	// DeploymentMode is the mode in which the card is installed.
	DeploymentMode DeploymentMode `json:"deploymentMode,omitempty"`

	// Hostless is true for a card that sits in no host.
	Hostless bool `json:"hostless,omitempty"`

	// SecureBoot is the state found on the card.
	SecureBoot *SecureBootStatus `json:"secureBoot,omitempty"`

	// IdentityMode is how the agent authenticates. It never changes once set.
	IdentityMode IdentityMode `json:"identityMode,omitempty"`

	// RedfishTaskID is the BMC's latest task for this DPU.
	RedfishTaskID string `json:"redfishTaskId,omitempty"`

	// Progress lets a restarted manager carry on. It is a pitcrew extension.
	Progress *DPUProgress `json:"progress,omitempty"`
}

// DPUOutdated says how a DPU differs from its DPUSet's template.
type DPUOutdated struct {
	// TimeStamp is when the reason first applied.
	TimeStamp metav1.Time `json:"timeStamp"`
	// Reason is a code for the first difference, such as OutdatedBFB.
	Reason string `json:"reason"`
	// Message lists all the differences.
	Message string `json:"message"`
}

// RebootStatusPhase is a step in the reboot of a host.
// +kubebuilder:validation:Enum=WaitForShutdown;Pending;Succeeded;Failed;Unknown
type RebootStatusPhase string

// The steps of a reboot.
const (
	RebootStatusWaitForShutdown RebootStatusPhase = "WaitForShutdown"
	RebootStatusPending         RebootStatusPhase = "Pending"
	RebootStatusSucceeded       RebootStatusPhase = "Succeeded"
	RebootStatusFailed          RebootStatusPhase = "Failed"
	RebootStatusUnknown         RebootStatusPhase = "Unknown"
)

// RebootStatus follows one reboot of a host.
type RebootStatus struct {
	// Phase is the step that the reboot is at.
	Phase RebootStatusPhase `json:"phase,omitempty"`
	// Method is the kind of reboot that the card needs.
	Method RebootMethodType `json:"method,omitempty"`
	// Reason is a code for why the reboot is at this step.
	Reason string `json:"reason,omitempty"`
	// Message says the same for people.
	Message string `json:"message,omitempty"`
	// LastTransitionTime is when the step began.
	LastTransitionTime *metav1.Time `json:"lastTransitionTime,omitempty"`
}
