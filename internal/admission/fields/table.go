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
	// unless is the one value with which the field does act.
	unless string
	// evenAsDefault warns about a field that the user may not have written.
	evenAsDefault bool
}

const (
	noBlueField4   = "BlueField-4 is not supported"
	noTemplates    = "flavor templates are not rendered"
	noEastWest     = "east-west NICs are not configured"
	noHostTrusted  = "host-trusted mode is not supported"
	noHostAgent    = "there is no host agent, so such a node is refused before any drain; use external, script or none"
	notApplied     = "the DPU agent does not apply it"
	noComponent    = "the component is not deployed"
	noKamaji       = "hosted control planes are not created"
	noCertificates = "no certificates are issued to BMCs or DPUs"
	oneProcess     = "the controller is part of the manager, which does not deploy itself"
)

var table = slices.Concat(operatorKinds, provisioningKinds, svcKinds, nicKinds, gpuKinds, dataplaneKinds)

var provisioningKinds = []kind{
	{name: "BFB", acts: under("spec", "url", "fileName", "versions")},
	{name: "BlueFieldSoftware", inert: because(noBlueField4, "spec")},
	{
		name: "DPU",
		acts: slices.Concat(
			under("spec", "dpuNodeName", "dpuDeviceName", "serialNumber", "bfb", "dpuFlavor", "secureBoot", "cluster"),
			nodeEffect("spec", "applyOnLabelChange"),
		),
		inert: slices.Concat(
			installation("spec"),
			because("cards are reached through their BMC", "spec.pciAddress"),
			because("the address comes from the DPUDevice", "spec.bmcIP"),
		),
	},
	{name: "DPUCluster", acts: under("spec", "type", "maxNodes", "kubeconfig", "clusterEndpoint")},
	{
		name: "DPUDevice",
		acts: under("spec", "serialNumber", "bmcIp", "bmcPort", "bmcCredentialSecretName", "cluster", "psid", "opn", "numberOfPFs", "pf0Name"),
		inert: []inert{
			{path: "spec.nicDeviceCount", reason: noEastWest},
			{path: "spec.values", reason: noTemplates},
		},
	},
	{name: "DPUDiscovery", acts: under("spec", "ipRangeSpec", "scanInterval", "workers")},
	{
		name: "DPUFlavor",
		acts: slices.Concat(
			under("spec", "nvconfig", "bfcfgParameters", "dpuResources", "systemReservedResources"),
			under("spec.configFiles[]", "type", "path", "operation", "raw", "permissions"),
		),
		inert: slices.Concat(
			because("agent-applied files are not written", "spec.configFiles[].contentFrom"),
			because(notApplied, under("spec", "grub", "sysctl", "ovs", "packages", "systemdServices", "containerdConfig", "hostOSInit")...),
			because("the mode comes from the DPFOperatorConfig", "spec.dpuMode"),
			because(noHostTrusted, "spec.hostNetworkInterfaceConfigs"),
			because(noEastWest, "spec.ewNicConfigurations"),
			because(noBlueField4, "spec.scalableFunctions"),
		),
	},
	{name: "DPUFlavorTemplate", inert: because(noTemplates, "spec")},
	{
		name: "DPUNode",
		acts: under("spec", "dpus", "nodeRebootMethod.external", "nodeRebootMethod.script", "nodeRebootMethod.none"),
		inert: []inert{
			{path: "spec.nodeRebootMethod.hostAgent", reason: noHostAgent, evenAsDefault: true},
			{path: "spec.nodeRebootMethod.gNOI", reason: noHostAgent},
			{path: "spec.nodeDMSAddress", reason: "the DOCA management service is not used"},
		},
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
			under("spec.dpuTemplate.spec", "bfb", "dpuFlavor", "secureBoot", "cluster"),
			nodeEffect("spec.dpuTemplate.spec", "applyOnLabelChange"),
		),
		inert: slices.Concat(installation("spec.dpuTemplate.spec"), because(noTemplates, "spec.dpuTemplate.spec.dpuFlavorTemplate")),
	},
	{name: "HostMaintenance", acts: []string{"spec"}},
	{name: "MaintenancePolicy", acts: []string{"spec"}},
}

// nodeEffect lists the fields that act in the node effect under a parent.
func nodeEffect(parent string, further ...string) []string {
	return under(parent+".nodeEffect",
		append(further, "drain", "taint", "customLabel", "customAction", "hold", "noEffect", "force", "nodeMaintenanceAdditionalRequestors")...)
}

// installation lists the inert fields that a DPU shares with a DPUSet's template.
func installation(parent string) []inert {
	return []inert{
		{path: parent + ".blueFieldSoftware", reason: noBlueField4},
		{path: parent + ".astraEnabled", reason: noEastWest},
	}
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
