// Package catalog knows a namespace's services: the built-in ones, and whose certificates each uses.
package catalog

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
)

// Service is short for the kind.
type Service = dataplanev1.OpenStackDataPlaneService

// Labels of the Issuers that the built-in services look for.
const (
	DefaultIssuer = "osp-rootca-issuer-internal"
	OVNIssuer     = "osp-rootca-issuer-ovn"
	LibvirtIssuer = "osp-rootca-issuer-libvirt"
)

// Catalog has services by name.
type Catalog map[string]*Service

// New returns the listed services and the built-in ones, which win: an edit to one is undone anyway.
func New(listed []Service) Catalog {
	c := Catalog{}
	for i := range listed {
		c[listed[i].Name] = &listed[i]
	}
	for _, service := range BuiltIn() {
		c[service.Name] = service
	}
	return c
}

// Get returns a service that can be run.
func (c Catalog) Get(name string) (*Service, error) {
	service := c[name]
	if service == nil {
		return nil, fmt.Errorf("%s %s does not exist", dataplanev1.KindService, name)
	}
	if err := service.Validate().ToAggregate(); err != nil {
		return nil, fmt.Errorf("%s %s: %w", dataplanev1.KindService, name, err)
	}
	return service, nil
}

// CertOwner returns the service whose certificates the named one uses: itself, the one in
// certsFrom, or the one that its type names.
func (c Catalog) CertOwner(name string) (*Service, error) {
	service, err := c.Get(name)
	switch {
	case err != nil || len(service.Spec.TLSCerts) > 0:
		return service, err
	case service.Spec.CertsFrom != "":
		owner, err := c.Get(service.Spec.CertsFrom)
		if err != nil {
			return nil, fmt.Errorf("spec.certsFrom of service %s: %w", name, err)
		}
		return owner, nil
	case c[service.Type()] != nil && len(c[service.Type()].Spec.TLSCerts) > 0:
		return c.Get(service.Type())
	}
	return service, nil
}

type spec = dataplanev1.ServiceSpec

// BuiltIn returns the services that every namespace with a NodeSet has.
func BuiltIn() []*Service {
	bundle := func() *string { return new("combined-ca-bundle") }
	return []*Service{
		builtIn("redhat", spec{}),
		builtIn("download-cache", spec{}),
		builtIn("bootstrap", spec{CACerts: bundle()}),
		builtIn("configure-network", spec{}),
		builtIn("validate-network", spec{}),
		builtIn("install-os", spec{}),
		builtIn("configure-os", spec{}),
		builtIn("ssh-known-hosts", spec{DeployOnAllNodeSets: true}),
		builtIn("run-os", spec{}),
		builtIn(dataplanev1.RebootService, spec{Playbook: "osp.edpm.reboot"}),
		builtIn("install-certs", spec{AddCertMounts: true}),
		builtIn("ovn", spec{
			CACerts: bundle(), TLSCerts: cert(OVNIssuer, "server auth", "client auth"),
			DataSources:          []dataplanev1.DataSource{{ConfigMapRef: &dataplanev1.SourceRef{Name: "ovncontroller-config"}}},
			ContainerImageFields: []string{"OvnControllerImage"},
		}),
		builtIn("neutron-metadata", spec{
			CACerts: bundle(), TLSCerts: cert(OVNIssuer, "client auth"),
			DataSources: append(secrets("neutron-ovn-metadata-agent-neutron-config", "nova-metadata-neutron-config"),
				dataplanev1.DataSource{ConfigMapRef: &dataplanev1.SourceRef{Name: "neutron-metadata-extra-config", Optional: true}}),
			ContainerImageFields: []string{"EdpmNeutronMetadataAgentImage"},
		}),
		builtIn("libvirt", spec{CACerts: bundle(), TLSCerts: cert(LibvirtIssuer, "server auth", "client auth"), DataSources: secrets("libvirt-secret")}),
		builtIn("nova", spec{
			CACerts: bundle(),
			DataSources: append(secrets("nova-cell1-compute-config", "nova-migration-ssh-key"),
				dataplanev1.DataSource{ConfigMapRef: &dataplanev1.SourceRef{Name: "nova-extra-config", Optional: true}}),
			ContainerImageFields: []string{"NovaComputeImage", "EdpmIscsidImage"},
		}),
		builtIn("telemetry", spec{
			CACerts: bundle(), TLSCerts: cert(DefaultIssuer, "server auth"), DataSources: secrets("ceilometer-compute-config-data"),
			ContainerImageFields: []string{"CeilometerComputeImage", "EdpmNodeExporterImage", "EdpmPodmanExporterImage", "OpenstackNetworkExporterImage"},
		}),
	}
}

func builtIn(name string, s spec) *Service {
	s.EDPMServiceType = name
	if s.Playbook == "" {
		s.Playbook = "osp.edpm." + strings.ReplaceAll(name, "-", "_")
	}
	if s.CACerts == nil {
		s.CACerts = new("")
	}
	return &Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: s}
}

func secrets(names ...string) []dataplanev1.DataSource {
	sources := make([]dataplanev1.DataSource, len(names))
	for i, name := range names {
		sources[i].SecretRef = &dataplanev1.SourceRef{Name: name}
	}
	return sources
}

func cert(issuer string, usages ...dataplanev1.KeyUsage) map[string]dataplanev1.ServiceCert {
	return map[string]dataplanev1.ServiceCert{"default": {
		Contents: []string{dataplanev1.CertDNSNames, dataplanev1.CertIPs}, Networks: []dataplanev1.NetworkName{dataplanev1.ControlPlaneNetwork},
		Issuer: issuer, KeyUsages: append([]dataplanev1.KeyUsage{"digital signature", "key encipherment"}, usages...),
	}}
}
