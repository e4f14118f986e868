package v1alpha1

import "strings"

// The prefixes of the group's labels, annotations and finalizers.
const (
	Prefix    = "svc.dpu.nvidia.com/"
	DPUPrefix = "dpu.nvidia.com/"
)

// Finalizers. DPUDeploymentFinalizer also protects what a deployment refers to.
const (
	DPUDeploymentFinalizer               = DPUPrefix + "dpudeployment"
	DPUServiceFinalizer                  = DPUPrefix + "dpuservice"
	DPUServiceTemplateFinalizer          = DPUPrefix + "dpuservicetemplate"
	DPUServiceCredentialRequestFinalizer = DPUPrefix + "dpuservicecredentialrequest"
	DPUServiceIPAMFinalizer              = Prefix + "dpuserviceipam"
	DPUServiceNADFinalizer               = Prefix + "dpuservicenad"
	DPUServiceChainFinalizer             = Prefix + "dpuservicechain"
	DPUServiceInterfaceFinalizer         = Prefix + "dpuserviceinterface"
	ServiceChainSetFinalizer             = DPUPrefix + "servicechainset"
	ServiceInterfaceSetFinalizer         = DPUPrefix + "serviceinterfaceset"
)

// Finalizers that a DPU node puts on its objects, and takes off once it has cleaned its switch.
const (
	ServiceChainFinalizer          = Prefix + "ServiceChain-finalizer"
	ServiceInterfaceFinalizer      = Prefix + "ServiceInterface-finalizer"
	NodeServiceInterfacesFinalizer = Prefix + "nodeserviceinterfaces"
)

// Keys of services and their pods.
const (
	// ServiceLabel holds the service ID, on pods and interfaces.
	ServiceLabel = Prefix + "service"
	// InterfaceLabel holds a generated interface's name inside the pod.
	InterfaceLabel = Prefix + "interface"
	// DPUServiceNameLabel and DPUServiceNamespaceLabel name the DPUService that an object belongs to.
	DPUServiceNameLabel      = DPUPrefix + "dpuservice-name"
	DPUServiceNamespaceLabel = DPUPrefix + "dpuservice-namespace"
	// ImagePullSecretLabel has a Secret mirrored into DPU clusters.
	ImagePullSecretLabel = DPUPrefix + "image-pull-secret"
	// ConsumedByAnnotation names the one DPUService that uses a DPUServiceInterface.
	ConsumedByAnnotation = DPUPrefix + "consumed-by"
	// CriticalLabel, on a DPUService, puts DPUReadyTaint on a host while its DPU's pod is not ready.
	CriticalLabel = Prefix + "critical"
	DPUReadyTaint = DPUPrefix + "dpu-ready"
	// CustomFlowsLabel, on a pod, asks for the extra flows that its value names.
	CustomFlowsLabel   = Prefix + "custom-flows"
	CustomFlowsFirefly = "firefly"
	// ExposedPortLabel names the DPUCluster behind a config port's Service.
	ExposedPortLabel = DPUPrefix + "exposed-port-for-dpucluster"
	// DOCAVersionAnnotation, in Chart.yaml, holds a constraint on the BFB's DOCA version.
	DOCAVersionAnnotation = DPUPrefix + "doca-version"
	// NetworksAnnotation lists a pod's further networks for Multus.
	NetworksAnnotation = "k8s.v1.cni.cncf.io/networks"
	// NetworkDigestAnnotation records which addresses and MTUs a pod's networks were given.
	NetworkDigestAnnotation = DPUPrefix + "network-digest"
)

// The network that keeps a pod from starting until its chain's settings are merged in.
const (
	PlaceholderNetworkNamespace = "invalid-namespace"
	PlaceholderNetworkName      = "invalid-network"
	PlaceholderNetworkInterface = "invalid-interface"
)

// The policy against privileged pods, and the label of the namespaces that it covers.
const (
	PrivilegedPolicyName     = "dpf-deny-privileged-pods"
	PrivilegedAllowlistName  = "dpf-deny-privileged-pods-allowlist"
	PrivilegedNamespaceLabel = Prefix + "dpuservice-namespace"
)

// The keys of a credential's Secret: the first for type kubeconfig, the rest for tokenFile.
const (
	KubeconfigKey  = "kubeconfig"
	TokenFileKey   = "TOKEN_FILE"
	ServiceHostKey = "KUBERNETES_SERVICE_HOST"
	ServicePortKey = "KUBERNETES_SERVICE_PORT"
	CADataKey      = "KUBERNETES_CA_DATA"
)

// Keys of deployments and their revisions.
const (
	// OwnedByDPUDeploymentLabel holds "<namespace>_<name>", on a deployment's children and DPU nodes.
	OwnedByDPUDeploymentLabel = Prefix + "owned-by-dpudeployment"
	// DPUDeploymentServiceLabel holds a service's key in the deployment's spec.services.
	DPUDeploymentServiceLabel = Prefix + "dpudeployment-service"
	// ConsumedByDPUDeploymentLabelPrefix, with a deployment's hash, marks what it refers to.
	ConsumedByDPUDeploymentLabelPrefix = Prefix + "consumed-by-dpudeployment-"
	// DPUServiceVersionAnnotation holds the hash of a revision's template and configuration.
	DPUServiceVersionAnnotation = Prefix + "dpuservice-version"
	// DPUServiceChainVersionKey is an annotation on a chain's revision, and a label on its DPU nodes.
	DPUServiceChainVersionKey = Prefix + "dpuservicechain-version"
	// InClusterVersionLabelPrefix, with a hash, places a service of the management cluster.
	InClusterVersionLabelPrefix = Prefix + "dpuservice-in-cluster-version-"
	// TemplateDelimiterAnnotation changes a configuration's template delimiters, as in "[[,]]".
	TemplateDelimiterAnnotation = Prefix + "template-delimiter"
)

// DPUServiceVersionLabel returns the node label whose value names the DPUService
// that a node runs for one key of a deployment's spec.services.
func DPUServiceVersionLabel(key string) string { return Prefix + "dpuservice-" + key + "-version" }

// Labels that name the parent of an object in a DPU cluster.
const (
	DPUServiceChainNameLabel          = DPUPrefix + "dpuservicechain-name"
	DPUServiceChainNamespaceLabel     = DPUPrefix + "dpuservicechain-namespace"
	DPUServiceInterfaceNameLabel      = DPUPrefix + "dpuserviceinterface-name"
	DPUServiceInterfaceNamespaceLabel = DPUPrefix + "dpuserviceinterface-namespace"
	DPUServiceIPAMNameLabel           = DPUPrefix + "dpuserviceipam-name"
	DPUServiceIPAMNamespaceLabel      = DPUPrefix + "dpuserviceipam-namespace"
	DPUServiceNADNameLabel            = DPUPrefix + "dpuservicenad-name"
	DPUServiceNADNamespaceLabel       = DPUPrefix + "dpuservicenad-namespace"
	ServiceChainSetNameLabel          = Prefix + "servicechainset-name"
	ServiceChainSetNamespaceLabel     = Prefix + "servicechainset-namespace"
	ServiceInterfaceSetNameLabel      = Prefix + "serviceinterfaceset-name"
	ServiceInterfaceSetNamespaceLabel = Prefix + "serviceinterfaceset-namespace"
)

// Keys of interfaces, pools and network attachments.
const (
	// NoopPhysicalRemovalAnnotation leaves an uplink on the switch when its interface is deleted.
	NoopPhysicalRemovalAnnotation = Prefix + "noop-physical-removal"
	// InterfaceModeAnnotation fixes for life whether a set makes ServiceInterfaces or entries.
	InterfaceModeAnnotation = Prefix + "interface-mode"
	InterfaceModeLegacy     = "legacy"
	InterfaceModeNSI        = "nsi"
	// NodeLabel and NSITypeLabel repeat a NodeServiceInterfaces' node and type.
	NodeLabel    = Prefix + "node"
	NSITypeLabel = Prefix + "nsi-type"
	// VPCProvisionerLabel, on a set, names who serves its virtual network.
	VPCProvisionerLabel = "vpc.dpu.nvidia.com/provisioner"
	// PoolNameAnnotation gives a DPUServiceIPAM's pools another name than its own.
	PoolNameAnnotation = Prefix + "dpuserviceipam-child-object-name-override"
	// UseTrustedSFsAnnotation, with any value, makes a DPUServiceNAD ask for trusted scalable functions.
	UseTrustedSFsAnnotation = "dpuservicenad.svc.dpu.nvidia.com/use-trusted-sfs"
	// ResourceNameAnnotation names the device that a pod on an attachment needs.
	ResourceNameAnnotation = "k8s.v1.cni.cncf.io/resourceName"
)

// The types of NodeServiceInterfaces. NSITypeVPC may be followed by a hyphen and a provisioner.
const (
	NSITypeSFC = "sfc"
	NSITypeVPC = "vpc"
)

// The devices that a DPU's device plugin offers.
const (
	ResourceSF        = "nvidia.com/bf_sf"
	ResourceTrustedSF = "nvidia.com/bf_sf_trusted"
	ResourceVF        = "nvidia.com/bf_vf"
)

// EntryName returns the name of a set's entry in a NodeServiceInterfaces.
func EntryName(namespace, set string) string { return namespace + "_" + set }

// SplitEntryName returns the namespace and name of the set that owns an entry.
func SplitEntryName(entry string) (namespace, set string, ok bool) { return strings.Cut(entry, "_") }

// IsReservedKey reports whether a label or annotation key belongs to the controllers.
func IsReservedKey(key string) bool {
	return strings.Contains(key, DPUPrefix) || strings.HasSuffix(key, "dpu.nvidia.com")
}
