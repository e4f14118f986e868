package v1beta1

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// OpenStackDataPlaneNodeSet is a group of hosts that Ansible reaches over SSH, with their variables and services.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=osdpns;osdpnodeset;osdpnodesets
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[0].status`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[0].message`
type OpenStackDataPlaneNodeSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the hosts. An edit runs nothing until the next Deployment.
	// +optional
	Spec NodeSetSpec `json:"spec,omitzero"`

	// Status says whether the hosts can be deployed, and whether they have been.
	// +optional
	Status NodeSetStatus `json:"status,omitzero"`
}

// OpenStackDataPlaneNodeSetList is a list of NodeSets.
//
// +kubebuilder:object:root=true
type OpenStackDataPlaneNodeSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackDataPlaneNodeSet `json:"items"`
}

// NodeSetSpec describes a group of hosts.
type NodeSetSpec struct {
	// BaremetalSetTemplate says how hosts that are not preProvisioned get their operating system.
	// +optional
	BaremetalSetTemplate *BaremetalSetTemplate `json:"baremetalSetTemplate,omitempty"`

	// NodeTemplate is what the hosts share.
	NodeTemplate NodeTemplate `json:"nodeTemplate"`

	// Nodes are the hosts. What one sets wins over the template.
	Nodes map[string]Node `json:"nodes"`

	// Env is added to the runner's environment.
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// NetworkAttachments are NetworkAttachmentDefinitions that the runner's pods join.
	// +optional
	NetworkAttachments []string `json:"networkAttachments,omitempty"`

	// Services are run in this order.
	// +kubebuilder:default={redhat,download-cache,bootstrap,configure-network,validate-network,install-os,configure-os,ssh-known-hosts,run-os,reboot-os,install-certs,ovn,neutron-metadata,libvirt,nova,telemetry}
	// +optional
	Services []string `json:"services,omitzero"`

	// Tags become the variable nodeset_tags.
	// +optional
	Tags []string `json:"tags,omitempty"`

	// SecretMaxSize is how many bytes of certificates are packed into one Secret.
	// +kubebuilder:default=1048576
	// +optional
	SecretMaxSize int `json:"secretMaxSize,omitempty"`

	// PreProvisioned says that the hosts have an operating system already.
	// +optional
	PreProvisioned bool `json:"preProvisioned,omitempty"`

	// TLSEnabled has the services' certificates issued.
	// +kubebuilder:default=true
	// +optional
	TLSEnabled *bool `json:"tlsEnabled,omitempty"`
}

// NodeTemplate is what a NodeSet's hosts share.
type NodeTemplate struct {
	// AnsibleSSHPrivateKeySecret is the Secret whose key ssh-privatekey logs in to the hosts.
	// +kubebuilder:validation:MaxLength=253
	AnsibleSSHPrivateKeySecret string `json:"ansibleSSHPrivateKeySecret"`

	// Ansible gives the variables of the group.
	// +optional
	Ansible AnsibleOptions `json:"ansible,omitzero"`

	// ExtraMounts are added to the runner's pods.
	// +optional
	ExtraMounts []ExtraMount `json:"extraMounts,omitempty"`

	// ManagementNetwork becomes the variable management_network.
	// +kubebuilder:default=ctlplane
	// +optional
	ManagementNetwork string `json:"managementNetwork,omitempty"`

	// Networks are those of each host that lists none.
	// +optional
	Networks []Network `json:"networks,omitempty"`

	// UserData is cloud-init's user data, for provisioning.
	// +optional
	UserData *corev1.SecretReference `json:"userData,omitempty"`

	// NetworkData is cloud-init's network data, for provisioning.
	// +optional
	NetworkData *corev1.SecretReference `json:"networkData,omitempty"`
}

// Node is one host.
type Node struct {
	// HostName is the host's name, with or without a domain. Unset, it is the key in nodes.
	// +optional
	HostName string `json:"hostName,omitempty"`

	// Ansible gives the variables of the host.
	// +optional
	Ansible AnsibleOptions `json:"ansible,omitzero"`

	// ManagementNetwork becomes the variable management_network.
	// +optional
	ManagementNetwork string `json:"managementNetwork,omitempty"`

	// Networks replace those of the template.
	// +optional
	Networks []Network `json:"networks,omitempty"`

	// BMHLabelSelector narrows the BareMetalHosts that may become this host.
	// +optional
	BMHLabelSelector map[string]string `json:"bmhLabelSelector,omitempty"`

	// CtlplaneInterface replaces that of baremetalSetTemplate.
	// +optional
	CtlplaneInterface string `json:"ctlplaneInterface,omitempty"`

	// UserData replaces that of the template.
	// +optional
	UserData *corev1.SecretReference `json:"userData,omitempty"`

	// NetworkData replaces that of the template.
	// +optional
	NetworkData *corev1.SecretReference `json:"networkData,omitempty"`
}

// AnsibleOptions are variables for a group or a host.
type AnsibleOptions struct {
	// AnsibleHost is the address that SSH connects to. Unset, it is the host's name.
	// +optional
	AnsibleHost string `json:"ansibleHost,omitempty"`

	// AnsiblePort is the port that SSH connects to.
	// +optional
	AnsiblePort int `json:"ansiblePort,omitempty"`

	// AnsibleUser is who logs in. Unset everywhere, it is cloud-admin.
	// +optional
	AnsibleUser string `json:"ansibleUser,omitempty"`

	// AnsibleVars is a map of variables. They win over those of ansibleVarsFrom.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	AnsibleVars *runtime.RawExtension `json:"ansibleVars,omitempty"`

	// AnsibleVarsFrom makes a variable of each key, read as JSON if it is JSON. Later sources win.
	// +optional
	AnsibleVarsFrom []DataSource `json:"ansibleVarsFrom,omitempty"`
}

// NetworkName is the name of a network or a subnet.
// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][a-zA-Z0-9\-_]*[a-zA-Z0-9]$`
type NetworkName string

// Network is a host's place on a network.
type Network struct {
	// Name of the network.
	Name NetworkName `json:"name"`

	// SubnetName is the NetConfig's subnet that the address comes from.
	SubnetName NetworkName `json:"subnetName"`

	// FixedIP is the address, if it is not left to the NetConfig.
	// +optional
	FixedIP string `json:"fixedIP,omitempty"`

	// DefaultRoute makes the subnet's gateway the host's default.
	// +optional
	DefaultRoute bool `json:"defaultRoute,omitempty"`
}

// NodeSetStatus is the state of a NodeSet.
type NodeSetStatus struct {
	// ObservedGeneration is the generation that the rest of the status answers.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions has Ready first.
	// +optional
	Conditions Conditions `json:"conditions,omitempty"`

	// DeploymentStatuses has each Deployment's conditions for this NodeSet.
	// +optional
	DeploymentStatuses map[string]Conditions `json:"deploymentStatuses,omitempty"`

	// InventorySecretName is the Secret with the inventory.
	// +optional
	InventorySecretName string `json:"inventorySecretName,omitempty"`

	// InventoryInputs is a hash of what the inventory was made from. No run starts on an outdated one.
	// +optional
	InventoryInputs string `json:"inventoryInputs,omitempty"`

	// AllHostnames has each host's name on each network.
	// +optional
	AllHostnames map[string]map[string]string `json:"allHostnames,omitempty"`

	// AllIPs has each host's address on each network.
	// +optional
	AllIPs map[string]map[string]string `json:"allIPs,omitempty"`

	// DNSClusterAddresses are the name servers of the runner's pods.
	// +optional
	DNSClusterAddresses []string `json:"dnsClusterAddresses,omitempty"`

	// CtlplaneSearchDomain is the search domain of the runner's pods.
	// +optional
	CtlplaneSearchDomain string `json:"ctlplaneSearchDomain,omitempty"`

	// ConfigHash identifies the spec.
	// +optional
	ConfigHash string `json:"configHash,omitempty"`

	// BMHRefHash identifies the BareMetalHosts in use.
	// +optional
	BMHRefHash string `json:"bmhRefHash,omitempty"`

	// DeployedConfigHash is the last configHash that reached every host.
	// +optional
	DeployedConfigHash string `json:"deployedConfigHash,omitempty"`

	// DeployedBMHHash is the bmhRefHash of that time.
	// +optional
	DeployedBMHHash string `json:"deployedBmhHash,omitempty"`

	// DeployedTime is when it reached the last host.
	// +optional
	DeployedTime *metav1.MicroTime `json:"deployedTime,omitempty"`

	Applied `json:",inline"`
}

// Applied is what runs have put on hosts.
type Applied struct {
	// ConfigMapHashes identifies the contents of each ConfigMap that was used.
	// +optional
	ConfigMapHashes map[string]string `json:"configMapHashes,omitempty"`

	// SecretHashes identifies the contents of each Secret that was used.
	// +optional
	SecretHashes map[string]string `json:"secretHashes,omitempty"`

	// ContainerImages has the image for each of the services' containerImageFields.
	// +optional
	ContainerImages map[string]string `json:"containerImages,omitempty"`

	// DeployedVersion is the OpenStackVersion's targetVersion.
	// +optional
	DeployedVersion string `json:"deployedVersion,omitempty"`
}

// NamedNode is an entry of spec.nodes, with its hostName and networks filled in.
// +kubebuilder:object:generate=false
type NamedNode struct {
	Node
	// Key is its key in spec.nodes.
	Key string
	// Name is its name in the inventory: hostName up to the first dot.
	Name string
}

// Hosts returns the hosts in the order of the inventory.
func (n *OpenStackDataPlaneNodeSet) Hosts() []NamedNode {
	hosts := make([]NamedNode, 0, len(n.Spec.Nodes))
	for key, node := range n.Spec.Nodes {
		node.HostName = cmp.Or(node.HostName, key)
		if len(node.Networks) == 0 {
			node.Networks = n.Spec.NodeTemplate.Networks
		}
		name, _, _ := strings.Cut(node.HostName, ".")
		hosts = append(hosts, NamedNode{Node: node, Key: key, Name: name})
	}
	slices.SortFunc(hosts, func(a, b NamedNode) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Key, b.Key)) })
	return hosts
}

// TLS returns tlsEnabled, or its default.
func (n *OpenStackDataPlaneNodeSet) TLS() bool { return n.Spec.TLSEnabled == nil || *n.Spec.TLSEnabled }

// VarsFrom returns the ansibleVarsFrom of the template and of every host.
func (n *OpenStackDataPlaneNodeSet) VarsFrom() []DataSource {
	sources := slices.Clone(n.Spec.NodeTemplate.Ansible.AnsibleVarsFrom)
	for _, host := range n.Hosts() {
		sources = append(sources, host.Ansible.AnsibleVarsFrom...)
	}
	return sources
}
