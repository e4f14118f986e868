package v1alpha1

// ConditionReady is the summary condition of every kind that has one.
const ConditionReady = "Ready"

// Condition types of a BFB and a BlueFieldSoftware.
const (
	BFBCondInitialized = "Initialized"
	BFBCondDownloaded  = "Downloaded"
	BFBCondReady       = "Ready"
	BFBCondError       = "Error"
	BFBCondDeleted     = "Deleted"
)

// Condition types of a DPUDevice.
const (
	DPUDeviceCondNodeAttached              = "NodeAttached"
	DPUDeviceCondInitialized               = "Initialized"
	DPUDeviceCondDiscovered                = "Discovered"
	DPUDeviceCondResettingBMC              = "ResettingBMC"
	DPUDeviceCondReady                     = "Ready"
	DPUDeviceCondError                     = "Error"
	DPUDeviceCondBMCCredentialsReady       = "BMCCredentialsReady"
	DPUDeviceCondBMCServerCertificateReady = "BMCServerCertificateReady"
	DPUDeviceCondCATrustBundleReady        = "CATrustBundleReady"
	DPUDeviceCondSPIFFEEntryReady          = "SPIFFEEntryReady"
)

// DPUDiscoveryCondReady is the condition type of a DPUDiscovery.
const DPUDiscoveryCondReady = "Ready"

// Condition types of a DPUNode.
const (
	DPUNodeCondReady                = "Ready"
	DPUNodeCondInvalidDPUDetails    = "InvalidDPUDetails"
	DPUNodeCondDPUUpdateInProgress  = "DPUUpdateInProgress"
	DPUNodeCondNeedHostAgentUpgrade = "NeedHostAgentUpgrade"
	DPUNodeCondOOBBridgeConfigured  = "OOBBridgeConfigured"
	DPUNodeCondRshimAvailable       = "RshimAvailable"
	DPUNodeCondRebootInProgress     = "DPUNodeRebootInProgress"
	DPUNodeCondNodeEffectInProgress = "DPUNodeNodeEffectInProgress"
)

// Condition types of a DPUNodeMaintenance.
const (
	DPUNodeMaintenanceCondNodeEffectApplied = "NodeEffectApplied"
	DPUNodeMaintenanceCondNodeEffectRemoved = "NodeEffectRemoved"
)

// Condition types of a DPUSet.
const (
	DPUSetCondReady             = "Ready"
	DPUSetCondPrereqsReconciled = "DPUSetPrereqsReconciled"
)

// Condition types of a DPUCluster.
const (
	DPUClusterCondCreated  = "Created"
	DPUClusterCondReady    = "Ready"
	DPUClusterCondUpgraded = "Upgraded"
)

// Condition types of a DPU, in the order of an installation.
const (
	DPUCondInitialized            = "Initialized"
	DPUCondBFBReady               = "BFBReady"
	DPUCondBlueFieldSoftwareReady = "BlueFieldSoftwareReady"
	DPUCondDPUFlavorRendered      = "DPUFlavorRendered"
	DPUCondDPUFlavorExists        = "DPUFlavorExists"
	DPUCondPending                = "Pending"
	DPUCondNodeEffectReady        = "NodeEffectReady"
	DPUCondInterfaceInitialized   = "InterfaceInitialized"
	DPUCondArmForceRestarted      = "ArmForceRestarted"
	DPUCondFWConfigured           = "FWConfigured"
	DPUCondFwBundleSubmitted      = "FwBundleSubmitted"
	DPUCondFwBundleUpdated        = "FwBundleUpdated"
	DPUCondBFBPrepared            = "BFBPrepared"
	DPUCondBFBTransferred         = "BFBTransferred"
	DPUCondIsoTransferred         = "IsoTransferred"
	DPUCondConfigTransferred      = "ConfigTransferred"
	DPUCondVirtualMediaInserted   = "VirtualMediaInserted"
	DPUCondChangeBootTarget       = "ChangeBootTarget"
	DPUCondChassisReset           = "ChassisReset"
	DPUCondOSInstalled            = "OSInstalled"
	DPUCondDPUConfig              = "DPUConfig"
	DPUCondRebooted               = "Rebooted"
	DPUCondHostNetworkReady       = "HostNetworkReady"
	DPUCondDPUClusterReady        = "DPUClusterReady"
	DPUCondHostOSInitRelease      = "HostOSInitRelease"
	DPUCondNodeEffectRemoved      = "NodeEffectRemoved"
	DPUCondReady                  = "Ready"
	DPUCondError                  = "Error"
	DPUCondDeleting               = "Deleting"
)

// Condition types in a DPU's operationalConditions.
const (
	DPUOperationalCondOperationalReady               = "OperationalReady"
	DPUOperationalCondNodeProblemsReady              = "NodeProblemsReady"
	DPUOperationalCondDPUServiceCriticalPodsReady    = "DPUServiceCriticalPodsReady"
	DPUOperationalCondDPUServiceNonCriticalPodsReady = "DPUServiceNonCriticalPodsReady"
	DPUOperationalCondDPUServiceInterfacesReady      = "DPUServiceInterfacesReady"
	DPUOperationalCondDPUServiceChainsReady          = "DPUServiceChainsReady"
)

// AgentCondFailed is true in agentStatus.conditions once the agent has given up.
const AgentCondFailed = "Failed"

// Reasons that clients of the API match on.
const (
	ReasonFailedToExecute                = "FailedToExecute"
	ReasonReleaseNotRequired             = "ReleaseNotRequired"
	ReasonRebootScriptFailed             = "RebootScriptFailed"
	ReasonClusterMetadataConflict        = "ClusterMetadataConflict"
	ReasonModeSwitchNotAllowed           = "ModeSwitchNotAllowed"
	ReasonDPUFlavorRequiresZeroTrustMode = "DPUFlavorRequiresZeroTrustMode"
	ReasonOutdatedBFB                    = "OutdatedBFB"
	ReasonOutdatedDPUFlavor              = "OutdatedDPUFlavor"
	ReasonOutdatedSecureBoot             = "OutdatedSecureBoot"
	ReasonOutdatedBlueFieldSoftware      = "OutdatedBlueFieldSoftware"
)
