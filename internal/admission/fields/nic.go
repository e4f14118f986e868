package fields

var nicKinds = []kind{{
	name: "NicClusterPolicy",
	acts: under("spec", "nodeAffinity", "tolerations", "ofedDriver", "rdmaSharedDevicePlugin", "sriovDevicePlugin",
		"ibKubernetes", "secondaryNetwork", "nvIpam", "nicFeatureDiscovery", "docaTelemetryService"),
}}
