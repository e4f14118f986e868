package fields

import "slices"

const setNamesNode = "the set fills in each node's name; use nodeSelector"

var svcKinds = []kind{
	kind{
		name: "DPUDeployment",
		acts: slices.Concat(
			under("spec", "services", "revisionHistoryLimit", "serviceChains.upgradePolicy", "serviceChains.switches[].serviceMTU"),
			under("spec.dpus", "bfb", "blueFieldSoftware", "flavor", "flavorTemplate", "astraEnabled", "dpuSets", "nodeEffect", "dpuSetStrategy", "secureBoot"),
			under("spec.serviceChains.switches[].ports[]", "service.name", "service.interface", "serviceInterface.matchLabels"),
		),
	}.with(portIPAM("spec.serviceChains.switches[].ports[].service"), portIPAM("spec.serviceChains.switches[].ports[].serviceInterface")),
	{name: "DPUService", acts: []string{"spec"}},
	kind{name: "DPUServiceChain"}.with(clusterTemplate(), nodeTemplate("spec.template.spec"), chain("spec.template.spec.template.spec")),
	{
		name: "DPUServiceConfiguration",
		acts: under("spec", "deploymentServiceName", "serviceConfiguration", "upgradePolicy", "interfaces[].name", "interfaces[].network", "interfaces[].virtualNetwork"),
	},
	{name: "DPUServiceCredentialRequest", acts: []string{"spec"}},
	{name: "DPUServiceIPAM", acts: []string{"spec"}},
	kind{name: "DPUServiceInterface"}.with(clusterTemplate(), nodeTemplate("spec.template.spec"), definition("spec.template.spec.template.spec")),
	{name: "DPUServiceNAD", acts: []string{"spec"}},
	{name: "DPUServiceTemplate", acts: []string{"spec"}},
	kind{
		name: "NodeServiceInterfaces",
		acts: slices.Concat(under("spec", "node", "type"), under("spec.interfaces[]", "name", "terminating", "labels", "annotations")),
	}.with(definition("spec.interfaces[]")),
	kind{name: "ServiceChain", acts: []string{"spec.node"}}.with(chain("spec")),
	kind{name: "ServiceChainSet"}.with(nodeTemplate("spec"), chain("spec.template.spec")),
	kind{name: "ServiceInterface", acts: []string{"spec.node"}}.with(definition("spec")),
	kind{name: "ServiceInterfaceSet"}.with(nodeTemplate("spec"), definition("spec.template.spec")),
}

// with adds the fields of parts that several kinds share.
func (k kind) with(parts ...kind) kind {
	for _, part := range parts {
		k.acts, k.inert = slices.Concat(k.acts, part.acts), slices.Concat(k.inert, part.inert)
	}
	return k
}

func clusterTemplate() kind {
	return kind{acts: under("spec", "clusterSelector", "dpuClusterSelector", "template.metadata")}
}

func nodeTemplate(set string) kind {
	return kind{acts: under(set, "nodeSelector", "template.metadata"), inert: because(setNamesNode, set+".template.spec.node")}
}

func chain(spec string) kind {
	return kind{acts: under(spec+".switches[]", "serviceMTU", "ports[].serviceInterface.matchLabels")}.
		with(portIPAM(spec + ".switches[].ports[].serviceInterface"))
}

func portIPAM(port string) kind {
	return kind{
		acts:  under(port+".ipam", "matchLabels", "defaultGateway"),
		inert: because("routes come from the pool; set defaultGateway on the DPUServiceIPAM", port+".ipam.setDefaultRoute"),
	}
}

func definition(spec string) kind {
	return kind{
		acts: under(spec, "interfaceType", "physical", "vlan", "ovn", "patch", "pf.nicSelector", "pf.pfID", "vf.nicSelector", "vf.pfID", "vf.vfID",
			"service.serviceID", "service.network", "service.interfaceName", "pf.virtualNetwork", "vf.virtualNetwork", "service.virtualNetwork"),
		inert: because("pfID names the function's parent", spec+".vf.parentInterfaceRef"),
	}
}
