package v1alpha1

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
)

// Prefix starts the group's labels, annotations and finalizers.
const Prefix = "provisioning.dpu.nvidia.com/"

// DPUEnabledLabel is "true" on a Node or DPUNode that has a DPU.
const DPUEnabledLabel = "feature.node.kubernetes.io/dpu-enabled"

// Labels that describe a DPUDevice. A DPU inherits them.
const (
	DPUNodeNameLabel         = Prefix + "dpunode-name"
	DPUDevicePCIAddressLabel = Prefix + "dpudevice-pciAddress"
	DPUDevicePSIDLabel       = Prefix + "dpudevice-psid"
	DPUDeviceOPNLabel        = Prefix + "dpudevice-opn"
	DPUDeviceNumOfPFsLabel   = Prefix + "dpudevice-num-of-pfs"
	DPUDevicePF0NameLabel    = Prefix + "dpudevice-pf0-name"
	DPUDeviceBMCIPLabel      = Prefix + "dpudevice-bmc-ip"
)

// Labels that users put on a DPUDevice.
const (
	HostlessLabel            = Prefix + "hostless"
	SkipDPUProvisioningLabel = Prefix + "skip-dpu-provisioning"
)

// Labels on a DPU.
const (
	DPUSetNameLabel            = Prefix + "dpuset-name"
	DPUSetNamespaceLabel       = Prefix + "dpuset-namespace"
	DPUDeviceNameLabel         = Prefix + "dpudevice-name"
	DPUTemplateSpecHashLabel   = Prefix + "dpuset-dpu-template-spec-hash"
	CollisionLabelPrefix       = Prefix + "collision-dpuset-"
	DPUFlavorTemplateNameLabel = Prefix + "dpuflavortemplate-name"
	DPUFlavorTemplateHashLabel = Prefix + "dpuflavortemplate-hash"
	DPUDeviceValuesHashLabel   = Prefix + "dpudevice-values-hash"
)

// Labels on a DPU's Node, beside DPUNodeNameLabel.
const (
	DPUNodeNamespaceLabel = Prefix + "dpunode-namespace"
	HostLabel             = Prefix + "host"
	DPFVersionLabel       = "operator.dpu.nvidia.com/dpf-version"
)

// Labels on objects that serve a cluster or a component.
const (
	ClusterLabel          = "dpu.nvidia.com/cluster"
	ClusterNamespaceLabel = "dpu.nvidia.com/cluster-namespace"
	ComponentLabel        = "dpu.nvidia.com/component"
)

const (
	// HoldAnnotation is "true" on a DPUNodeMaintenance until someone releases the hold.
	HoldAnnotation = Prefix + "wait-for-external-nodeeffect"
	// ExternalRebootRequiredAnnotation is on a DPUNode until someone has rebooted the host.
	ExternalRebootRequiredAnnotation = Prefix + "dpunode-external-reboot-required"
	// HostPowerCycleRequiredAnnotation on a DPU asks the host agent for a cold boot.
	HostPowerCycleRequiredAnnotation = Prefix + "host-power-cycle-required"
	// PowerCycleCommandAnnotation on a DPUNode picks the host agent's command: cycle or reset.
	PowerCycleCommandAnnotation = Prefix + "powercycle-command"
	// AllowFirmwareResetAnnotation on a DPU lets the agent choose RebootMethodFirmwareReset.
	AllowFirmwareResetAnnotation = Prefix + "allow-firmware-reset-reboot"
	// RotateBMCServerCertificateAnnotation on a DPUDevice asks for one rotation with each new value.
	RotateBMCServerCertificateAnnotation = Prefix + "rotate-bmc-server-certificate"
	// NumOfTrustedSFsAnnotation on a DPUFlavor is the number of trusted scalable functions.
	NumOfTrustedSFsAnnotation = Prefix + "num-of-trusted-sfs"
	// SkipBFCfgSizeCheckAnnotation on a DPUFlavor lifts the limit on the size of bf.cfg.
	SkipBFCfgSizeCheckAnnotation = Prefix + "skip-bfcfg-size-check"
	// LastAppliedLabelsAnnotation records the labels given to a DPU's Node, so that dropped ones can be removed.
	LastAppliedLabelsAnnotation = Prefix + "last-applied-labels-on-dpu"
	// LastAppliedAnnotationsAnnotation does the same for annotations.
	LastAppliedAnnotationsAnnotation = Prefix + "last-applied-annotations-on-dpu"
	// RebootMethodAggregatedAnnotation tells a reboot script which reboot the host needs.
	RebootMethodAggregatedAnnotation = Prefix + "reboot-method-aggregated"
	// RebootMethodsPerDPUAnnotation tells a reboot script what each DPU asked for.
	RebootMethodsPerDPUAnnotation = Prefix + "reboot-methods-per-dpu"
	// BMCFirmwareUpgradeAnnotation on a DPUDevice holds the progress of a BMC firmware upgrade. Removing it retries a failed one.
	BMCFirmwareUpgradeAnnotation = "pitcrew.dev/bmc-firmware-upgrade"
	// BMCUUIDAnnotation on a DPUDevice lets a scan tell its BMC from others without logging in.
	BMCUUIDAnnotation = "pitcrew.dev/bmc-uuid"
	// TrustBMCCertificateAnnotation on a DPUDevice holds the SHA-256 of a certificate
	// to accept from its BMC, as after a factory reset. It is removed once it has served.
	TrustBMCCertificateAnnotation = "pitcrew.dev/trust-bmc-certificate"
	// PreparingAnnotation on a DPUSet says that an edit which needs a stop is on its
	// way, and what it waits for. Other changes to its hosts then wait to share that stop.
	PreparingAnnotation = "pitcrew.dev/preparing"
	// AbandonAnnotation lets a deletion finish without the clean-up that it waits for.
	AbandonAnnotation = "pitcrew.dev/abandon"
)

// Finalizers.
const (
	BFBFinalizer                  = Prefix + "bfb-protection"
	BlueFieldSoftwareFinalizer    = Prefix + "bluefieldsoftware-protection"
	DPUFinalizer                  = Prefix + "dpu-protection"
	DPUSetFinalizer               = Prefix + "dpuset-protection"
	DPUDeviceFinalizer            = Prefix + "dpudevice-protection"
	DPUNodeFinalizer              = Prefix + "dpunode-protection"
	DPUNodeMaintenanceFinalizer   = Prefix + "dpunodemaintenance-protection"
	DPUClusterFinalizer           = Prefix + "cluster-manager-clean-up"
	DPUClusterInternalFinalizer   = Prefix + "cluster-manager-internal-clean-up"
	BMCCredentialFinalizer        = Prefix + "bmc-credential"
	SPIFFEDeregistrationFinalizer = Prefix + "spiffe-deregistration"
)

// Names of Secrets, and keys in Secrets and ConfigMaps.
const (
	BMCSharedPasswordSecretName = "bmc-shared-password"
	BMCPasswordKey              = "password"
	JoinSecretKey               = "join"
	KubeconfigKey               = "super-admin.conf"
	LegacyKubeconfigKey         = "admin.conf"
	PodTemplateKey              = "pod-template"
)

// The provisioning CA and the CAs that are trusted with it, in the manager's namespace.
const (
	CASecretName         = "dpf-provisioning-ca-secret"
	CATrustBundleName    = "dpf-ca-trust-bundle"
	CATrustBundleKey     = "ca.crt"
	CATrustBundleHashKey = "bundle-hash"
)

// AgentServiceAccountPrefix starts the name of every DPU agent's ServiceAccount.
const AgentServiceAccountPrefix = "da-"

const maxDPUNodeName = 48

// DPUName is the name of the DPU for a device in a host. It is also the DPU's
// host name and the name of its Node.
func DPUName(node, device string) string { return node + "-" + device }

// DPUDeviceName is the name of the DPUDevice that discovery creates for a card.
func DPUDeviceName(serial string) string { return strings.ToLower(serial) }

// DiscoveredDPUNodeName is the name of the DPUNode that discovery creates for a card.
func DiscoveredDPUNodeName(serial string) string { return "dpu-node-" + strings.ToLower(serial) }

// HostlessDPUNodeName is the name of the DPUNode that stands in for the host of
// a card that has none.
func HostlessDPUNodeName(device string) string {
	name := "hostless-" + device
	if len(name) <= maxDPUNodeName {
		return name
	}
	suffix := "-" + shortHash([]byte(device))
	return strings.TrimRight(name[:maxDPUNodeName-len(suffix)], ".-") + suffix
}

// JoinSecretName is the name of the Secret with a DPU's join command.
func JoinSecretName(dpu string) string { return dpu + "-kubeadm-join" }

// AgentServiceAccountName is the name of the ServiceAccount of a DPU's agent.
func AgentServiceAccountName(dpu string) string { return AgentServiceAccountPrefix + dpu }

// RebootJobName is the name of the Job that runs a host's reboot script.
func RebootJobName(node string) string { return node + "-script-job" }

// DefaultBFBFileName is the file name of a BFB that does not choose one.
func DefaultBFBFileName(namespace, name string) string { return namespace + "-" + name + ".bfb" }

// DPUNodeMaintenanceName is the name of the DPUNodeMaintenance that all who want
// the same action on a host share. A name past the kind's limit is cut and
// ends in a hash.
func DPUNodeMaintenanceName(node string, effect NodeEffect) string {
	const maxName = 63
	name := node + "-" + effect.suffix()
	if len(name) <= maxName {
		return name
	}
	suffix := "-" + shortHash([]byte(name))
	return strings.TrimRight(name[:maxName-len(suffix)], ".-") + suffix
}

func (a Action) suffix() string {
	switch {
	case a.IsDrain():
		return "k8sdrain"
	case a.IsHold():
		return "hold"
	case a.IsCustomAction():
		return "custom-action-" + *a.CustomAction
	case a.IsTaint():
		data, _ := json.Marshal(a.Taint) // A taint always encodes.
		return "taint-" + shortHash(data)
	case a.IsCustomLabel():
		data, _ := json.Marshal(a.CustomLabel) // So does a map of strings.
		return "cl-" + shortHash(data)
	default:
		return "noeffect"
	}
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:4])
}
