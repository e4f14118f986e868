package inventory

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/catalog"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
)

func source(t *testing.T, spec string, objects map[string]map[string]string) Source {
	set := &dataplanev1.OpenStackDataPlaneNodeSet{}
	set.Name = "set"
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &set.Spec))
	return Source{NodeSet: set, Services: catalog.New(nil), Read: func(ref input.Ref) (*input.Data, error) {
		values, found := objects[ref.String()]
		if !found {
			return nil, nil
		}
		data := &input.Data{Values: map[string][]byte{}, Hash: input.Hash(values)}
		for key, value := range values {
			data.Values[key] = []byte(value)
		}
		return data, nil
	}}
}

func TestLaterLayersOfVariablesWin(t *testing.T) {
	s := source(t, `
services: [nova, unknown]
tags: [edge]
nodeTemplate:
  networks: [{name: ctlplane, subnetName: s1}, {name: Storage, subnetName: s1}]
  ansible:
    ansiblePort: 2222
    ansibleVarsFrom: [{configMapRef: {name: first}}, {secretRef: {name: second}, prefix: p_}, {configMapRef: {name: absent, optional: true}}]
    ansibleVars: {inline: mine, edpm_frr_image: mine, edpm_nodeset_name: lost}
nodes:
  plain: {}
  key:
    hostName: full.example.net
    managementNetwork: admin
    networks: [{name: Tenant, subnetName: s1, fixedIP: 192.0.2.9}]
    ansible:
      ansibleHost: 192.0.2.1
      ansibleUser: root
      ansibleVarsFrom: [{configMapRef: {name: host}}]
      ansibleVars: {management_network: inline, ctlplane_ip: 192.0.2.2}
`, map[string]map[string]string{
		"ConfigMap first": {"p_a": "lost", "inline": "lost", "ansible_user": "lost", "list": "\ufeff[1, \"x\"]\r\n", "text": "a: b\n", "mode": "0644"},
		"Secret second":   {"a": "true"},
		"ConfigMap host":  {"ansible_host": "lost", "own": "5"},
	})
	s.Version.Images = map[string]string{"edpmFrrImage": "lost", "novaComputeImage": "nova:1"}
	text, err := s.Build()
	require.NoError(t, err)
	assert.YAMLEq(t, `
set:
  vars:
    p_a: true
    list: [1, x]
    text: "a: b\n"
    mode: "0644"
    inline: mine
    ansible_user: cloud-admin
    ansible_port: "2222"
    management_network: ctlplane
    edpm_frr_image: mine
    edpm_nova_compute_image: "nova:1"
    nodeset_networks: [Storage]
    networks_lower: {Storage: storage}
    network_servicenet_map: {Storage: storage}
    edpm_nodeset_name: set
    edpm_tls_certs_enabled: true
    nodeset_tags: [edge]
    edpm_services: [nova, unknown]
    edpm_service_types: [nova]
    ansible_ssh_private_key_file: /runner/env/ssh_key/ssh_key_set
  hosts:
    plain: {ansible_host: plain, canonical_hostname: plain}
    full:
      own: 5
      ansible_host: 192.0.2.1
      ansible_user: root
      management_network: inline
      nodeset_networks: [Tenant]
      networks_lower: {Tenant: tenant}
      network_servicenet_map: {Tenant: tenant}
      canonical_hostname: full.example.net
      ctlplane_ip: 192.0.2.2
      tenant_ip: 192.0.2.9
`, text)
}

func TestReservationsWinOverAHostsOwnVariables(t *testing.T) {
	s := source(t, "nodes: {h: {ansible: {ansibleVars: {ctlplane_ip: lost}}}}", nil)
	s.Addressing = Addressing{Nameservers: []string{"192.0.2.53"}, Reservations: map[string][]Reservation{"h": {{
		Network: "Admin", ServiceNetwork: "ctlplane", Address: "192.0.2.5", CIDR: "192.0.2.0/24", Gateway: new("192.0.2.1"), MTU: 1500, VLAN: new(7),
		DNSDomain: "example.net", Routes: []Route{{"0.0.0.0/0", "192.0.2.1"}},
	}}}}
	text, err := s.Build()
	require.NoError(t, err)
	hosts, _, _ := strings.Cut(text, "  vars:")
	assert.YAMLEq(t, `set: {hosts: {h: {ansible_host: h, canonical_hostname: h.example.net, ctlplane_ip: 192.0.2.5, ctlplane_cidr: 24, ctlplane_vlan_id: 7,
  ctlplane_mtu: 1500, ctlplane_gateway_ip: 192.0.2.1, ctlplane_host_routes: [{destination: 0.0.0.0/0, nexthop: 192.0.2.1}],
  ctlplane_dns_nameservers: [192.0.2.53], dns_search_domains: [example.net]}}}`, hosts)
}

func TestABadSourceIsNamedWithoutItsContent(t *testing.T) {
	for want, objects := range map[string]map[string]map[string]string{
		"spec.nodes[h].ansible: Secret s does not exist":                                       nil,
		"spec.nodes[h].ansible: key k of Secret s is not text in UTF-8, so it cannot be a var": {"Secret s": {"k": "hunter2\xff"}},
		"and a Secret holds 1048576; split the NodeSet":                                        {"Secret s": {"k": strings.Repeat("hunter2", 1<<18)}},
	} {
		_, err := source(t, "nodes: {h: {ansible: {ansibleVarsFrom: [{secretRef: {name: s}}]}}}", objects).Build()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
