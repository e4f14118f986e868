package v1beta1

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OpenStackDataPlaneService is one Ansible playbook or role, with its inputs. A Deployment runs it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=osdps;osdpservice;osdpservices
// +kubebuilder:subresource:status
type OpenStackDataPlaneService struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to run.
	// +optional
	Spec ServiceSpec `json:"spec,omitzero"`

	// Status stays empty: a Deployment reports on the runs.
	// +optional
	Status ServiceStatus `json:"status,omitzero"`
}

// OpenStackDataPlaneServiceList is a list of Services.
//
// +kubebuilder:object:root=true
type OpenStackDataPlaneServiceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []OpenStackDataPlaneService `json:"items"`
}

// ServiceSpec needs one of playbook, playbookContents and role. The first of them that is set counts.
type ServiceSpec struct {
	// Playbook is a playbook in the runner image, by path or by its name in a collection.
	// +optional
	Playbook string `json:"playbook,omitempty"`

	// PlaybookContents is the text of a playbook, of at most 120 KiB.
	// +optional
	PlaybookContents string `json:"playbookContents,omitempty"`

	// Role is a role in the runner image.
	// +optional
	Role string `json:"role,omitempty"`

	// EDPMServiceType names the service's folders. Of several services with one type, a NodeSet runs only the first. Unset, it is the object's name.
	// +optional
	EDPMServiceType string `json:"edpmServiceType,omitempty"`

	// DeployOnAllNodeSets runs the service once, on the hosts of all of a Deployment's NodeSets.
	// +optional
	DeployOnAllNodeSets bool `json:"deployOnAllNodeSets,omitempty"`

	// DataSources have each of their keys mounted in the service's folder under /var/lib/openstack/configs.
	// +optional
	DataSources []DataSource `json:"dataSources,omitempty"`

	// CACerts is the Secret that is mounted in the service's folder under /var/lib/openstack/cacerts. The empty string mounts none.
	// +kubebuilder:default=combined-ca-bundle
	// +kubebuilder:validation:MaxLength=253
	// +optional
	CACerts *string `json:"caCerts,omitempty"`

	// TLSCerts are issued for each host of a NodeSet that has tlsEnabled.
	// +optional
	TLSCerts map[string]ServiceCert `json:"tlsCerts,omitempty"`

	// CertsFrom names the service whose certificates stand in if this one has no tlsCerts.
	// +optional
	CertsFrom string `json:"certsFrom,omitempty"`

	// AddCertMounts gives this service the certificates and CAs of every service in the run.
	// +kubebuilder:default=false
	// +optional
	AddCertMounts bool `json:"addCertMounts,omitempty"`

	// OpenStackAnsibleEERunnerImage replaces the runner image.
	// +optional
	OpenStackAnsibleEERunnerImage string `json:"openStackAnsibleEERunnerImage,omitempty"`

	// ContainerImageFields are the OpenStackVersion's images that a run records as deployed.
	// +optional
	ContainerImageFields []string `json:"containerImageFields,omitempty"`
}

// ServiceCert describes a certificate that each host gets.
type ServiceCert struct {
	// Contents has dnsnames, ips or both.
	// +kubebuilder:validation:MinItems=1
	Contents []string `json:"contents"`

	// Networks are those whose names and addresses go in. Empty means all.
	// +optional
	Networks []NetworkName `json:"networks,omitempty"`

	// Issuer is a label that exactly one cert-manager Issuer has. Unset, it is osp-rootca-issuer-internal.
	// +optional
	Issuer string `json:"issuer,omitempty"`

	// KeyUsages are asked of the issuer.
	// +optional
	KeyUsages []KeyUsage `json:"keyUsages,omitempty"`

	// EDPMRoleServiceName replaces the service's type in the path where the certificates are mounted.
	// +optional
	EDPMRoleServiceName string `json:"edpmRoleServiceName,omitempty"`
}

// What a ServiceCert may contain.
const (
	CertDNSNames = "dnsnames"
	CertIPs      = "ips"
)

// KeyUsage is a use of a key, as cert-manager spells it.
// +kubebuilder:validation:Enum="signing";"digital signature";"content commitment";"key encipherment";"key agreement";"data encipherment";"cert sign";"crl sign";"encipher only";"decipher only";"any";"server auth";"client auth";"code signing";"email protection";"s/mime";"ipsec end system";"ipsec tunnel";"ipsec user";"timestamping";"ocsp signing";"microsoft sgc";"netscape sgc"
type KeyUsage string

// DataSource is a ConfigMap or a Secret.
type DataSource struct {
	// Prefix goes before each key that becomes a variable.
	// +optional
	Prefix string `json:"prefix,omitempty"`

	// ConfigMapRef names a ConfigMap.
	// +optional
	ConfigMapRef *SourceRef `json:"configMapRef,omitempty"`

	// SecretRef names a Secret.
	// +optional
	SecretRef *SourceRef `json:"secretRef,omitempty"`
}

// SourceRef names an object in the same namespace.
// +structType=atomic
type SourceRef struct {
	// Name of the object.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Name string `json:"name,omitempty"`

	// Optional lets the object be missing.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// ServiceStatus is not written.
type ServiceStatus struct {
	// Conditions has none.
	// +optional
	Conditions Conditions `json:"conditions,omitempty"`
}

// Type returns edpmServiceType, or its default.
func (s *OpenStackDataPlaneService) Type() string { return cmp.Or(s.Spec.EDPMServiceType, s.Name) }
