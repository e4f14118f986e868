package v1alpha1

const (
	// ConfigName is the name of the one DPFOperatorConfig.
	ConfigName = "dpfoperatorconfig"
	// DefaultNamespace is where the manager and its DPFOperatorConfig usually live.
	DefaultNamespace = "dpf-operator-system"
	// Finalizer is the finalizer of a DPFOperatorConfig.
	Finalizer = "dpu.nvidia.com/dpfoperatorconfig"
)

// Condition types of a DPFOperatorConfig.
const (
	ConditionReady                      = "Ready"
	ConditionPreUpgradeValidationReady  = "PreUpgradeValidationReady"
	ConditionImagePullSecretsReconciled = "ImagePullSecretsReconciled"
	ConditionSystemComponentsReconciled = "SystemComponentsReconciled"
	ConditionSystemComponentsReady      = "SystemComponentsReady"
)
