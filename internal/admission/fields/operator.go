package fields

import "slices"

const (
	partOfManager = "the controller is part of the manager, whose chart sets its image, replicas and resources"
	noOVSCNI      = "cniInstaller installs this plugin"
)

var operatorKinds = []kind{
	{name: "NodeSRIOVDevicePluginConfig", acts: under("spec", "devicePluginResources")},
	{
		name: "DPFOperatorConfig",
		acts: slices.Concat(
			under("spec", "deploymentMode", "networking", "imagePullSecrets", "dpuDetector",
				"multus", "flannel", "nvipam", "sriovDevicePlugin", "cniInstaller", "sfcController", "monitoring"),
			under("spec", "staticClusterManager.disable", "dpuServiceController.disable", "dpuServiceController.disableDPUReadyTaints"),
			under("spec.nodeSRIOVDevicePluginController", "disable", "devicePlugin"),
			under("spec.security", "privilegedPodEnforcement", "kata", "vaultKMS", "spiffe"),
			under("spec.kamajiClusterManager", "disable", "etcdEncryptionAtRest"),
			under("spec.overrides", "paused", "argoCDNamespace", "kubernetesAPIServerVIP", "kubernetesAPIServerPort", "dpuCNIBinPath", "dpuCNIPath",
				"dpuOpenvSwitchRunPath", "dpuOpenvSwitchBinPath", "dpuOpenvSwitchSystemSharedPath",
				"dpuOpenvSwitchSystemSharedLib64Path", "dpuLinkerCachePath", "dpuOptLibraryPath", "flannelSkipCNIConfigInstallation",
				"provisioningIssuerCASecretName"),
			under("spec.provisioningController.installInterface",
				"installViaRedfish.skipDPUNodeDiscovery", "installViaRedfish.bfbRegistryAddress", "installViaHostAgent", "installViaGNOI"),
			under("spec.provisioningController", "disable", "registry", "maxDPUParallelInstallations", "dmsTimeout", "hostAgentDNSPolicy",
				"multiDPUOperationsSyncWaitTime", "maxUnavailableDPUNodes", "osInstallTimeout", "nodeEffectRemovalTimeout",
				"bfCFGTemplateConfigMap", "enableDynamicBFCFGTemplates", "preInstallAgentRegistrationTimeout",
				"firmwareUpdateTimeout", "bmcServerCertRenewBefore", "customCASecretName"),
		),
		inert: slices.Concat(
			inManager("provisioningController", "image"),
			inManager("dpuServiceController", "image"),
			inManager("staticClusterManager", "image"),
			inManager("kamajiClusterManager", "image"),
			inManager("serviceSetController", "image", "helmChart"),
			inManager("nodeSRIOVDevicePluginController"),
			because("chains and interfaces are always served; sfcController.disable keeps them off the DPUs", "spec.serviceSetController.disable"),
			because(noOVSCNI, "spec.ovsCNI"),
			because("the manager serves images itself", "spec.provisioningController.installInterface.installViaRedfish.bfbRegistry"),
			because("images are kept in the manager's --data-dir", "spec.provisioningController.bfbPVCName"),
		),
	},
}

// inManager lists what a controller's section says about a Deployment that it does not have.
func inManager(section string, further ...string) []inert {
	return because(partOfManager, under("spec."+section, append(further, "replicas", "controller")...)...)
}
