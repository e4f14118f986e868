// Package fields says which spec fields act and which do not. One table drives
// both the admission warnings and the list in docs/compatibility.md.
package fields

import "slices"

// kind accounts for every spec field of one kind. A path covers all that is
// below it, and "[]" in a path stands for each item of a list.
type kind struct {
	name  string
	acts  []string
	inert []inert
}

// inert is a field that has no effect.
type inert struct {
	path   string
	reason string
}

var table = slices.Concat(operatorKinds, provisioningKinds, svcKinds, storageKinds, vpcKinds, nicKinds, gpuKinds, dataplaneKinds)

var provisioningKinds = []kind{
	{name: "BFB", acts: under("spec", "url", "fileName", "versions")},
	{name: "BlueFieldSoftware", acts: []string{"spec"}},
	{
		name: "DPU",
		acts: slices.Concat(
			under("spec", "dpuNodeName", "dpuDeviceName", "serialNumber", "pciAddress", "bfb", "blueFieldSoftware", "dpuFlavor", "astraEnabled", "secureBoot", "cluster"),
			nodeEffect("spec", "applyOnLabelChange"),
		),
		inert: because("the address comes from the DPUDevice", "spec.bmcIP"),
	},
	{name: "DPUCluster", acts: under("spec", "type", "maxNodes", "kubeconfig", "clusterEndpoint")},
	{
		name: "DPUDevice",
		acts: under("spec", "serialNumber", "bmcIp", "bmcPort", "bmcCredentialSecretName", "cluster", "psid", "opn", "numberOfPFs", "pf0Name",
			"nicDeviceCount", "values"),
	},
	{name: "DPUDiscovery", acts: under("spec", "ipRangeSpec", "scanInterval", "workers")},
	{
		name: "DPUFlavor",
		acts: slices.Concat(
			under("spec", "nvconfig", "bfcfgParameters", "dpuResources", "systemReservedResources", "configFiles", "grub", "sysctl", "ovs",
				"packages", "systemdServices", "containerdConfig", "hostOSInit", "dpuMode", "scalableFunctions", "hostNetworkInterfaceConfigs"),
			under("spec.ewNicConfigurations[]", "numVfs", "linkType", "rawNvConfig", "networkBay", "force"),
		),
		inert: because("pitcrew has no Spectrum-X profiles; give their settings in rawNvConfig", "spec.ewNicConfigurations[].spectrumXOptimized"),
	},
	{name: "DPUFlavorTemplate", acts: []string{"spec"}},
	{
		name:  "DPUNode",
		acts:  under("spec", "dpus", "nodeRebootMethod"),
		inert: because("the DOCA management service is not used", "spec.nodeDMSAddress"),
	},
	{
		name:  "DPUNodeMaintenance",
		acts:  slices.Concat(under("spec", "dpuNodeName", "requestor"), nodeEffect("spec")),
		inert: because("it concerns a DPU's labels, and this object names no DPU", "spec.nodeEffect.applyOnLabelChange"),
	},
	{
		name: "DPUSet",
		acts: slices.Concat(
			under("spec", "strategy", "dpuNodeSelector", "dpuSelector", "dpuDeviceSelector", "dpuTemplate.annotations"),
			under("spec.dpuTemplate.spec", "bfb", "blueFieldSoftware", "dpuFlavor", "dpuFlavorTemplate", "astraEnabled", "secureBoot", "cluster"),
			nodeEffect("spec.dpuTemplate.spec", "applyOnLabelChange"),
		),
	},
	{name: "HostMaintenance", acts: []string{"spec"}},
	{name: "MaintenancePolicy", acts: []string{"spec"}},
}

// nodeEffect lists the fields that act in the node effect under a parent.
func nodeEffect(parent string, further ...string) []string {
	return under(parent+".nodeEffect",
		append(further, "drain", "taint", "customLabel", "customAction", "hold", "noEffect", "force", "nodeMaintenanceAdditionalRequestors")...)
}

func under(parent string, names ...string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = parent + "." + name
	}
	return paths
}

func because(reason string, paths ...string) []inert {
	entries := make([]inert, len(paths))
	for i, path := range paths {
		entries[i] = inert{path: path, reason: reason}
	}
	return entries
}
