package v1alpha1

// ConditionReady is True when every other condition of the object is.
const ConditionReady = "Ready"

// The reasons of every condition. Error may pass by itself; Failure needs a person.
const (
	ReasonSuccess          = "Success"
	ReasonPending          = "Pending"
	ReasonError            = "Error"
	ReasonFailure          = "Failure"
	ReasonRetrying         = "Retrying"
	ReasonAwaitingDeletion = "AwaitingDeletion"
)

// Conditions of a DPUDeployment.
const (
	ConditionPrerequisitesReady             = "PrerequisitesReady"
	ConditionVersionMatchingReady           = "VersionMatchingReady"
	ConditionResourceFittingReady           = "ResourceFittingReady"
	ConditionDPUSetsReconciled              = "DPUSetsReconciled"
	ConditionDPUSetsReady                   = "DPUSetsReady"
	ConditionDPUServicesReconciled          = "DPUServicesReconciled"
	ConditionDPUServicesReady               = "DPUServicesReady"
	ConditionDPUServiceChainsReconciled     = "DPUServiceChainsReconciled"
	ConditionDPUServiceChainsReady          = "DPUServiceChainsReady"
	ConditionDPUServiceInterfacesReconciled = "DPUServiceInterfacesReconciled"
	ConditionDPUServiceInterfacesReady      = "DPUServiceInterfacesReady"
)

// Conditions of a DPUService.
const (
	ConditionApplicationPrereqsReconciled  = "ApplicationPrereqsReconciled"
	ConditionApplicationsReconciled        = "ApplicationsReconciled"
	ConditionApplicationsReady             = "ApplicationsReady"
	ConditionDPUServiceInterfaceReconciled = "DPUServiceInterfaceReconciled"
	ConditionConfigPortsReconciled         = "ConfigPortsReconciled"
)

// ConditionDPUServiceTemplateReconciled says that a template's chart was read.
const ConditionDPUServiceTemplateReconciled = "DPUServiceTemplateReconciled"

// Conditions of a DPUServiceCredentialRequest.
const (
	ConditionServiceAccountReconciled = "ServiceAccountReconciled"
	ConditionSecretReconciled         = "SecretReconciled"
)

// Conditions of a DPUServiceIPAM.
const (
	ConditionDPUIPAMObjectReconciled = "DPUIPAMObjectReconciled"
	ConditionDPUIPAMObjectReady      = "DPUIPAMObjectReady"
)

// Conditions of a DPUServiceNAD.
const (
	ConditionDPUNADObjectReconciled = "DPUNADObjectReconciled"
	ConditionDPUNADObjectReady      = "DPUNADObjectReady"
)

// Conditions of a DPUServiceChain, of its sets and of their ServiceChains, in that order.
const (
	ConditionServiceChainSetReconciled = "ServiceChainSetReconciled"
	ConditionServiceChainSetReady      = "ServiceChainSetReady"
	ConditionServiceChainsReconciled   = "ServiceChainsReconciled"
	ConditionServiceChainsReady        = "ServiceChainsReady"
	ConditionServiceChainReconciled    = "ServiceChainReconciled"
)

// Conditions of a DPUServiceInterface, of its sets and of their ServiceInterfaces, in that order.
const (
	ConditionServiceInterfacePreReqsReady  = "ServiceInterfacePreReqsReady"
	ConditionServiceInterfaceSetReconciled = "ServiceInterfaceSetReconciled"
	ConditionServiceInterfaceSetReady      = "ServiceInterfaceSetReady"
	ConditionServiceInterfacesReconciled   = "ServiceInterfacesReconciled"
	ConditionServiceInterfacesReady        = "ServiceInterfacesReady"
	ConditionServiceInterfaceReconciled    = "ServiceInterfaceReconciled"
)

// Conditions of a NodeServiceInterfaces, and of a terminating entry.
const (
	ConditionNodeServiceInterfacesReconciled = "NodeServiceInterfacesReconciled"
	ConditionResourceReleased                = "ResourceReleased"
)
