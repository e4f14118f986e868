package fields

import "slices"

var operatorKinds = []kind{
	{name: "NodeSRIOVDevicePluginConfig", acts: under("spec", "devicePluginResources")},
	{
		name: "DPFOperatorConfig",
		acts: slices.Concat(
			under("spec", "networking.controlPlaneMTU", "staticClusterManager.disable", "sfcController.secureFlowDeletionTimeout",
				"imagePullSecrets", "security.privilegedPodEnforcement"),
			under("spec.overrides", "paused", "argoCDNamespace", "kubernetesAPIServerVIP", "kubernetesAPIServerPort"),
			under("spec.provisioningController",
				"installInterface.installViaRedfish.skipDPUNodeDiscovery", "installInterface.installViaRedfish.bfbRegistryAddress",
				"registry.loadBalancerAddress", "registry.address", "registry.port", "maxDPUParallelInstallations",
				"multiDPUOperationsSyncWaitTime", "maxUnavailableDPUNodes", "osInstallTimeout", "nodeEffectRemovalTimeout"),
		),
		inert: slices.Concat(
			[]inert{{path: "spec.deploymentMode", unless: "zero-trust", reason: noHostTrusted}},
			because(noHostTrusted, under("spec", "dpuDetector", "networking.dpuNodeOOBBridgeName")...),
			because(noHostTrusted, under("spec.provisioningController",
				"installInterface.installViaHostAgent", "installInterface.installViaGNOI", "dmsTimeout", "hostAgentDNSPolicy")...),
			because(oneProcess, under("spec.provisioningController", "disable", "replicas", "image", "controller")...),
			because(oneProcess, under("spec.staticClusterManager", "replicas", "image", "controller")...),
			because(oneProcess, under("spec", "dpuServiceController", "serviceSetController")...),
			because("the manager serves images itself", "spec.provisioningController.installInterface.installViaRedfish.bfbRegistry"),
			because("images are kept in the manager's --data-dir", "spec.provisioningController.bfbPVCName"),
			because("bf.cfg is always made from the built-in template",
				under("spec.provisioningController", "bfCFGTemplateConfigMap", "enableDynamicBFCFGTemplates")...),
			because(noBlueField4, "spec.provisioningController.firmwareUpdateTimeout"),
			because("a card's old OS takes no part in an installation", "spec.provisioningController.preInstallAgentRegistrationTimeout"),
			because(noCertificates, under("spec", "provisioningController.customCASecretName",
				"provisioningController.bmcServerCertRenewBefore", "overrides.provisioningIssuerCASecretName")...),
			because(noKamaji, under("spec", "kamajiClusterManager", "security.vaultKMS")...),
			because("agents use ServiceAccount tokens", "spec.security.spiffe"),
			because("the MTU of ports comes from their chain's switch", "spec.networking.highSpeedMTU"),
			because(noComponent, under("spec.sfcController", "disable", "helmChart", "image", "controller")...),
			because(noComponent, under("spec", "multus",
				"sriovDevicePlugin", "flannel", "ovsCNI", "nvipam", "cniInstaller", "nodeSRIOVDevicePluginController",
				"monitoring", "security.kata")...),
			because("the components that use it are not deployed", under("spec.overrides", "dpuCNIBinPath", "dpuCNIPath",
				"dpuOpenvSwitchRunPath", "dpuOpenvSwitchBinPath", "dpuOpenvSwitchSystemSharedPath",
				"dpuOpenvSwitchSystemSharedLib64Path", "dpuLinkerCachePath", "dpuOptLibraryPath", "flannelSkipCNIConfigInstallation")...),
		),
	},
}
