// Package inventory turns a NodeSet into an Ansible inventory.
package inventory

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/ansible"
	"github.com/pitcrew/pitcrew/internal/dataplane/catalog"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
)

// DefaultUser logs in where no ansibleUser is given.
const DefaultUser = "cloud-admin"

// KeyPath returns where the runner has a NodeSet's SSH key.
func KeyPath(nodeSet string) string { return "/runner/env/ssh_key/ssh_key_" + nodeSet }

// Version is what an OpenStackVersion says. The zero value is a namespace without one.
type Version struct {
	Target string
	Images map[string]string
}

// Image returns an image by the name of its field, in any case, or "".
func (v Version) Image(field string) string {
	for name, image := range v.Images {
		if strings.EqualFold(name, field) {
			return image
		}
	}
	return ""
}

// imageFields maps the middle of each image variable's name to its field in an OpenStackVersion.
var imageFields = map[string]string{
	"frr":                                  "edpmFrrImage",
	"iscsid":                               "edpmIscsidImage",
	"logrotate_crond":                      "edpmLogrotateCrondImage",
	"multipathd":                           "edpmMultipathdImage",
	"neutron_dhcp":                         "edpmNeutronDhcpAgentImage",
	"neutron_metadata_agent":               "edpmNeutronMetadataAgentImage",
	"neutron_ovn_agent":                    "edpmNeutronOvnAgentImage",
	"neutron_sriov":                        "edpmNeutronSriovAgentImage",
	"nova_compute":                         "novaComputeImage",
	"ovn_controller_agent":                 "ovnControllerImage",
	"ovn_bgp_agent":                        "edpmOvnBgpAgentImage",
	"telemetry_ceilometer_compute":         "ceilometerComputeImage",
	"telemetry_ceilometer_ipmi":            "ceilometerIpmiImage",
	"telemetry_node_exporter":              "edpmNodeExporterImage",
	"telemetry_kepler":                     "edpmKeplerImage",
	"telemetry_podman_exporter":            "edpmPodmanExporterImage",
	"telemetry_openstack_network_exporter": "openstackNetworkExporterImage",
}

// Source is what an inventory is made from.
type Source struct {
	NodeSet    *dataplanev1.OpenStackDataPlaneNodeSet
	Services   catalog.Catalog
	Version    Version
	Addressing Addressing
	Read       input.Reader
}

// Fingerprint changes when anything but the addressing does. It also returns the hashes of the variables' sources.
func (s Source) Fingerprint() (string, input.Hashes, error) {
	hashes, err := s.Read.Hashes(s.NodeSet.VarsFrom())
	var applied dataplanev1.Applied
	hashes.Record(&applied)
	return input.Hash(struct {
		Generation int64
		Variables  dataplanev1.Applied
		Types      []string
		Version    Version
	}{s.NodeSet.Generation, applied, s.serviceTypes(), s.Version}), hashes, err
}

func (s Source) serviceTypes() []string {
	types := []string{}
	for _, name := range s.NodeSet.Spec.Services {
		if service := s.Services[name]; service != nil {
			types = append(types, service.Type())
		}
	}
	return types
}

type group struct {
	Vars  ansible.Vars            `json:"vars"`
	Hosts map[string]ansible.Vars `json:"hosts"`
}

// Build returns the inventory in YAML.
func (s Source) Build() (string, error) {
	set, template := s.NodeSet, s.NodeSet.Spec.NodeTemplate
	template.Ansible.AnsibleUser = cmp.Or(template.Ansible.AnsibleUser, DefaultUser)
	images := ansible.Vars{}
	for name, field := range imageFields {
		if image := s.Version.Image(field); image != "" {
			ansible.Set(images, "edpm_"+name+"_image", image)
		}
	}
	vars, err := s.layers(template.Ansible, cmp.Or(template.ManagementNetwork, dataplanev1.ControlPlaneNetwork), images)
	if err != nil {
		return "", fmt.Errorf("spec.nodeTemplate.ansible: %w", err)
	}
	s.Addressing.setNetworks(vars, template.Networks)
	ansible.Set(vars, "edpm_nodeset_name", set.Name)
	ansible.Set(vars, "edpm_tls_certs_enabled", set.TLS())
	ansible.Set(vars, "edpm_services", append([]string{}, set.Spec.Services...))
	ansible.Set(vars, "edpm_service_types", s.serviceTypes())
	ansible.Set(vars, "ansible_ssh_private_key_file", KeyPath(set.Name))
	if len(set.Spec.Tags) > 0 {
		ansible.Set(vars, "nodeset_tags", set.Spec.Tags)
	}

	g := group{Vars: vars, Hosts: map[string]ansible.Vars{}}
	for _, host := range set.Hosts() {
		address := ansible.Vars{}
		ansible.Set(address, "ansible_host", cmp.Or(host.Ansible.AnsibleHost, host.HostName))
		own, err := s.layers(host.Ansible, host.ManagementNetwork, address)
		if err != nil {
			return "", fmt.Errorf("spec.nodes[%s].ansible: %w", host.Key, err)
		}
		s.Addressing.setNetworks(own, set.Spec.Nodes[host.Key].Networks)
		s.Addressing.setAddresses(own, vars, host)
		g.Hosts[host.Name] = own
	}
	text, err := ansible.YAML(map[string]group{set.Name: g})
	if err == nil && len(text) > corev1.MaxSecretSize {
		return "", fmt.Errorf("the inventory has %d bytes, and a Secret holds %d; split the NodeSet", len(text), corev1.MaxSecretSize)
	}
	return text, err
}

// layers lays ansibleVarsFrom, the fields of the spec and ansibleVars over one another.
func (s Source) layers(options dataplanev1.AnsibleOptions, managementNetwork string, fields ansible.Vars) (ansible.Vars, error) {
	vars := ansible.Vars{}
	for _, source := range options.AnsibleVarsFrom {
		ref, optional := input.RefOf(source)
		data, err := s.Read.Need(ref, optional)
		if err != nil {
			return nil, err
		}
		if data == nil {
			continue
		}
		var binary []string
		for key, value := range data.Values {
			switch text := bytes.TrimPrefix(value, []byte("\ufeff")); {
			case !utf8.Valid(text):
				binary = append(binary, key)
			case json.Valid(text):
				vars[source.Prefix+key] = text
			default:
				ansible.Set(vars, source.Prefix+key, string(text))
			}
		}
		if len(binary) > 0 {
			return nil, fmt.Errorf("key %s of %s is not text in UTF-8, so it cannot be a variable", slices.Min(binary), ref)
		}
	}
	maps.Copy(vars, fields)
	if options.AnsibleUser != "" {
		ansible.Set(vars, "ansible_user", options.AnsibleUser)
	}
	if options.AnsiblePort != 0 {
		ansible.Set(vars, "ansible_port", strconv.Itoa(options.AnsiblePort))
	}
	if managementNetwork != "" {
		ansible.Set(vars, "management_network", managementNetwork)
	}
	inline, err := dataplanev1.Variables(options.AnsibleVars)
	maps.Copy(vars, inline)
	return vars, err
}
