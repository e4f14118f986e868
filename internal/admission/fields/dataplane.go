package fields

import "slices"

var dataplaneKinds = []kind{
	{
		name: "OpenStackDataPlaneDeployment",
		acts: under("spec", "nodeSets", "servicesOverride", "ansibleTags", "ansibleSkipTags", "ansibleLimit", "ansibleExtraVars",
			"ansibleEEEnvConfigMapName", "ansibleJobNodeSelector", "backoffLimit", "preserveJobs", "deploymentRequeueTime"),
	},
	{
		name: "OpenStackDataPlaneNodeSet",
		acts: slices.Concat(
			under("spec", "baremetalSetTemplate", "nodes", "env", "networkAttachments", "services", "tags", "secretMaxSize", "preProvisioned", "tlsEnabled"),
			under("spec.nodeTemplate", "ansibleSSHPrivateKeySecret", "managementNetwork", "networks", "userData", "networkData"),
			under("spec.nodeTemplate.ansible", "ansiblePort", "ansibleUser", "ansibleVars", "ansibleVarsFrom"),
			under("spec.nodeTemplate.extraMounts[]", "propagation", "volumes", "mounts"),
		),
		inert: slices.Concat(
			because("each node has an address of its own", "spec.nodeTemplate.ansible.ansibleHost"),
			because("it is only a note for people", "spec.nodeTemplate.extraMounts[].extraVolType"),
		),
	},
	{
		name: "OpenStackDataPlaneService",
		acts: under("spec", "playbook", "playbookContents", "role", "edpmServiceType", "deployOnAllNodeSets", "dataSources[].configMapRef",
			"dataSources[].secretRef", "caCerts", "tlsCerts", "certsFrom", "addCertMounts", "openStackAnsibleEERunnerImage", "containerImageFields"),
		inert: because("a source's files keep the names of its keys", "spec.dataSources[].prefix"),
	},
}
