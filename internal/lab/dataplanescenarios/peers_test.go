package dataplanescenarios

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// The other operators do not run here, and their CRDs have no schemas. The tests answer in their place.
var peerKinds = map[string]struct{ group, version, plural string }{
	"Certificate":                 {"cert-manager.io", "v1", "certificates"},
	"Issuer":                      {"cert-manager.io", "v1", "issuers"},
	"NetworkAttachmentDefinition": {"k8s.cni.cncf.io", "v1", "network-attachment-definitions"},
	"NetConfig":                   {"network.openstack.org", "v1beta1", "netconfigs"},
	"IPSet":                       {"network.openstack.org", "v1beta1", "ipsets"},
	"DNSMasq":                     {"network.openstack.org", "v1beta1", "dnsmasqs"},
	"DNSData":                     {"network.openstack.org", "v1beta1", "dnsdata"},
	"OpenStackVersion":            {"core.openstack.org", "v1beta1", "openstackversions"},
	"OpenStackControlPlane":       {"core.openstack.org", "v1beta1", "openstackcontrolplanes"},
	"OpenStackBaremetalSet":       {"baremetal.openstack.org", "v1beta1", "openstackbaremetalsets"},
}

var (
	installPeersOnce sync.Once
	peersInstalled   bool
)

func (s *site) installPeers() {
	installPeersOnce.Do(func() {
		peersInstalled = true
		for kind, k := range peerKinds {
			crd := &apiextensionsv1.CustomResourceDefinition{}
			require.NoError(s, yaml.UnmarshalStrict(fmt.Appendf(nil, `{metadata: {name: %[3]s.%[1]s}, spec: {group: %[1]s, scope: Namespaced,
  names: {kind: %[4]s, plural: %[3]s}, versions: [{name: %[2]s, served: true, storage: true, subresources: {status: {}},
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, k.group, k.version, k.plural, kind), crd))
			require.NoError(s, client.IgnoreAlreadyExists(world.api.Create(s.Context(), crd)))
		}
		role := &rbacv1.ClusterRole{ObjectMeta: s.meta("registry-viewer")}
		role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{"image.openshift.io"}, Resources: []string{"imagestreams"}, Verbs: []string{"get"}}}
		s.create(role)
	})
}

func (s *site) peerObject(kind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetAPIVersion(peerKinds[kind].group + "/" + peerKinds[kind].version)
	object.SetKind(kind)
	object.SetNamespace(s.namespace)
	object.SetName(name)
	return object
}

// peer creates another operator's object, once its CRD is served.
func (s *site) peer(kind, name, spec string, labels ...string) {
	s.Helper()
	object, content, set := s.peerObject(kind, name), map[string]any{}, map[string]string{}
	require.NoError(s, yaml.Unmarshal([]byte(spec), &content))
	for _, label := range labels {
		set[label] = ""
	}
	object.Object["spec"] = content
	object.SetLabels(set)
	require.EventuallyWithT(s, func(c *assert.CollectT) { assert.NoError(c, world.api.Create(s.Context(), object)) }, patience, tick)
}

// answer waits for an object, makes it Ready with further fields of the status, and returns its spec in YAML.
func (s *site) answer(kind, name, status string) string {
	s.Helper()
	object := s.peerObject(kind, name)
	patch, err := yaml.YAMLToJSON([]byte(`{status: {conditions: [{type: Ready, status: "True"}], ` + status + `}}`))
	require.NoError(s, err)
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		assert.NoError(c, world.api.Status().Patch(s.Context(), object, client.RawPatch(types.MergePatchType, patch)))
	}, patience, tick)
	spec, err := yaml.Marshal(object.Object["spec"])
	require.NoError(s, err)
	return string(spec)
}

func (s *site) issue(name string) string {
	s.Helper()
	s.create(&corev1.Secret{ObjectMeta: s.meta("cert-" + name), StringData: map[string]string{"tls.key": "key of " + name, "tls.crt": "certificate", "ca.crt": "CA"}})
	return s.answer("Certificate", name, "")
}

func mounts(spec corev1.PodSpec) (paths []string) {
	for _, mount := range spec.Containers[0].VolumeMounts {
		paths = append(paths, mount.MountPath)
	}
	return paths
}

// This test is not parallel, and so runs before any other has installed the CRDs.
func TestAnAbsentOperatorIsNamedAndUsedOnceItIsThere(t *testing.T) {
	if peersInstalled {
		t.Skip("an earlier round of -count has installed the CRDs")
	}
	s := newSite(t)
	s.service("secure", dataplanev1.ServiceSpec{TLSCerts: map[string]dataplanev1.ServiceCert{"web": {Contents: []string{"dnsnames"}, EDPMRoleServiceName: "role"}}})
	s.service("borrower", dataplanev1.ServiceSpec{CertsFrom: "secure"})
	set := s.nodeSet("set", []string{"install-certs", "borrower"}, "h0.example.net", "h1")
	set.Spec.SecretMaxSize = 150
	s.create(set)
	metal := s.nodeSet("metal", nil, "m0")
	metal.Spec.PreProvisioned, metal.Spec.BaremetalSetTemplate = false, &dataplanev1.BaremetalSetTemplate{CtlplaneInterface: "eno1"}
	s.create(metal)
	s.deploy("d", on("set"))

	metal = s.nodeSetIs("metal", "Error", "spec.baremetalSetTemplate", "CRD openstackbaremetalsets.baremetal.openstack.org")
	assert.Equal(t, corev1.ConditionFalse, metal.Status.Conditions.Get("NodeSetBaremetalProvisionReady").Status)
	s.deploymentIs("d", "Error", "tlsEnabled", "service secure needs cert-manager", "CRD certificates.cert-manager.io")
	assert.Empty(t, s.jobNames())

	s.installPeers()
	t.Parallel()
	s.deploymentIs("d", "Error", "no Issuer has the label osp-rootca-issuer-internal")
	s.peer("Issuer", "ca", "{}", "osp-rootca-issuer-internal")
	s.deploymentIs("d", "Requested", "Certificate secure-web-h0.example.net is not ready")
	assert.YAMLEq(t, `{commonName: h0, dnsNames: [h0.example.net], secretName: cert-secure-web-h0.example.net, issuerRef: {group: cert-manager.io, kind: Issuer, name: ca}}`,
		s.issue("secure-web-h0.example.net"))
	s.issue("secure-web-h1")

	pod := s.job("install-certs-d-set").Spec.Template.Spec
	assert.Contains(t, mounts(pod), "/var/lib/openstack/certs/role/web")
	projected := pod.Volumes[slices.IndexFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Projected != nil })].Projected
	require.Len(t, projected.Sources, 2, "secretMaxSize has room for one host")
	packed := await[corev1.Secret](s, projected.Sources[0].Secret.Name, nil)
	assert.Equal(t, "set-secure-web-certs-0", packed.Name)
	assert.Subset(t, packed.Labels, map[string]string{"numberOfSecrets": "2", "secretNumber": "0"})
	assert.Equal(t, map[string][]byte{
		"h0.example.net-tls.key": []byte("key of secure-web-h0.example.net"), "h0.example.net-tls.crt": []byte("certificate"), "h0.example.net-ca.crt": []byte("CA"),
	}, packed.Data)
}

func TestOpenStacksOtherOperatorsAreUsedWherePresent(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.installPeers()
	s.peer("NetConfig", "net", "{networks: [{name: CtlPlane}, {name: InternalApi, serviceNetwork: internalapi}]}")
	s.peer("DNSMasq", "dns", "{}")
	s.peer("OpenStackVersion", "version", "{targetVersion: 18.0.9}")
	s.answer("OpenStackVersion", "version", "containerImages: {ansibleeeImage: runner:9, novaComputeImage: nova:9, cinderVolumeImages: {a: b}}")
	s.peer("OpenStackControlPlane", "plane", "{tls: {podLevel: {enabled: false}}}")
	s.create(&corev1.Secret{ObjectMeta: s.meta("keys"), StringData: map[string]string{"ssh-privatekey": "private", "authorized_keys": "public"}})
	s.service("one", dataplanev1.ServiceSpec{ContainerImageFields: []string{"NovaComputeImage"}})
	set := s.nodeSet("set", []string{"one"}, "m0")
	set.Spec.PreProvisioned, set.Spec.BaremetalSetTemplate = false, &dataplanev1.BaremetalSetTemplate{CtlplaneInterface: "eno1"}
	set.Spec.NodeTemplate.AnsibleSSHPrivateKeySecret = "keys"
	set.Spec.NodeTemplate.Networks = []dataplanev1.Network{{Name: "CtlPlane", SubnetName: "s1", DefaultRoute: true}, {Name: "InternalApi", SubnetName: "s1"}}
	s.create(set)

	s.nodeSetIs("set", "Requested", "IPSet m0 is not ready")
	assert.YAMLEq(t, "{networks: [{name: CtlPlane, subnetName: s1, defaultRoute: true}, {name: InternalApi, subnetName: s1}]}", s.answer("IPSet", "m0", `reservations: [
  {network: CtlPlane, address: 192.0.2.5, cidr: 192.0.2.0/24, gateway: 192.0.2.1, mtu: 1500, dnsDomain: ctl.example},
  {network: InternalApi, address: 198.51.100.5, cidr: 198.51.100.0/25, vlan: 20, mtu: 9000, dnsDomain: api.example}]`))
	s.nodeSetIs("set", "Requested", "DNSMasq dns is not ready")
	s.answer("DNSMasq", "dns", "dnsAddresses: [192.0.2.53], dnsClusterAddresses: [203.0.113.53]")
	assert.YAMLEq(t, "{dnsDataLabelSelectorValue: dnsdata, hosts: [{ip: 192.0.2.5, hostnames: [m0.ctl.example]}, {ip: 198.51.100.5, hostnames: [m0.api.example]}]}",
		s.answer("DNSData", "set", ""))
	s.nodeSetIs("set", "Error", "spec.tlsEnabled is true", "OpenStackControlPlane plane")
	require.NoError(t, s.patch(set, `{"spec":{"tlsEnabled":false}}`))
	metal := s.answer("OpenStackBaremetalSet", "set", "baremetalHosts: {m0: {bmhRef: rack-1}}")
	for _, line := range []string{"ctlPlaneIP: 192.0.2.5/24", "deploymentSSHSecret: keys", "ctlplaneInterface: eno1", "cloudUserName: cloud-admin"} {
		assert.Contains(t, metal, line)
	}

	s.run(succeed)
	s.deploy("d", on("set"))
	set = s.nodeSetIs("set", "Ready")
	assert.Equal(t, "18.0.9", set.Status.DeployedVersion)
	assert.Equal(t, map[string]string{"NovaComputeImage": "nova:9"}, set.Status.ContainerImages)
	assert.NotEmpty(t, set.Status.BMHRefHash)
	assert.Equal(t, set.Status.BMHRefHash, set.Status.DeployedBMHHash)
	pod := s.job("one-d-set").Spec.Template.Spec
	assert.Equal(t, "runner:9", pod.Containers[0].Image)
	assert.Equal(t, &corev1.PodDNSConfig{Nameservers: []string{"203.0.113.53"}, Searches: []string{"ctl.example"}}, pod.DNSConfig)
	inventory, err := s.inventory(t.Context(), "set")
	require.NoError(t, err)
	assert.Equal(t, "nova:9", inventory.Vars["edpm_nova_compute_image"])
	assert.Subset(t, inventory.Hosts["m0"], map[string]any{"canonical_hostname": "m0.ctl.example", "internalapi_cidr": 25.0, "internalapi_vlan_id": 20.0})
	await[rbacv1.RoleBinding](s, "set", nil)
}

// apply applies files of the reference's examples. No pod of theirs reaches the addresses that they name: none is really run.
func (s *site) apply(files ...string) {
	s.Helper()
	args := []string{"apply", "--openapi-patch=false"}
	for _, file := range files {
		args = append(args, "-f", filepath.Join(labtest.ReferenceDir(s), "examples", "dataplane", file))
	}
	output, err := s.kubectl(s.Context(), args...)
	require.NoError(s, err, output)
	assert.NotContains(s, output, "Warning")
}

func TestTheExampleDeploymentRunsEveryBuiltInService(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.installPeers()
	for _, name := range []string{"network-config-template", "neutron-edpm", "ovncontroller-config"} {
		s.create(&corev1.ConfigMap{ObjectMeta: s.meta(name), Data: map[string]string{"key": "value"}})
	}
	for _, name := range []string{
		"neutron-ovn-metadata-agent-neutron-config", "nova-metadata-neutron-config", "libvirt-secret",
		"nova-cell1-compute-config", "nova-migration-ssh-key", "ceilometer-compute-config-data",
	} {
		s.secret(name, name+".conf", "content")
	}
	s.peer("NetworkAttachmentDefinition", "ctlplane", "{}")
	s.peer("Issuer", "internal", "{}", "osp-rootca-issuer-internal")
	s.peer("Issuer", "ovn", "{}", "osp-rootca-issuer-ovn")
	s.run(succeed)
	s.apply("nodeset.yaml", "deployment.yaml")
	for service, issuer := range map[string]string{"ovn": "ovn", "neutron-metadata": "ovn", "libvirt": "internal", "telemetry": "internal"} {
		spec := s.issue(service + "-default-edpm-compute-0")
		assert.Contains(t, spec, "name: "+issuer+"\n")
		assert.Contains(t, spec, "- 192.168.122.100\n")
	}

	var want []string
	for _, service := range await[nodeSet](s, "openstack-edpm", nil).Spec.Services {
		name := service + "-edpm-deployment-openstack-edpm"
		if service == "ssh-known-hosts" {
			name = strings.TrimSuffix(name, "-openstack-edpm")
		}
		want = append(want, name)
		s.awaitPod(name)
	}
	d := s.deploymentIs("edpm-deployment", "Ready")
	assert.Equal(t, want, s.history(jobOf))
	assert.Len(t, d.Status.AnsibleEEHashes, 16)
	assert.Len(t, d.Status.NodeSetConditions["openstack-edpm"], 17)
	assert.Equal(t, s.nodeSetIs("openstack-edpm", "Ready").Status.ConfigHash, d.Status.NodeSetHashes["openstack-edpm"])

	certs := s.job("install-certs-edpm-deployment-openstack-edpm")
	assert.Equal(t, certs.Annotations["hash"], d.Status.AnsibleEEHashes[certs.Name])
	assert.Subset(t, mounts(certs.Spec.Template.Spec), []string{"/var/lib/openstack/certs/ovn/default", "/var/lib/openstack/cacerts/nova", "/var/lib/openstack/cacerts/bootstrap"})
	assert.JSONEq(t, `[{"name":"ctlplane","namespace":"`+s.namespace+`","interface":"ctlplane"}]`, certs.Spec.Template.Annotations["k8s.v1.cni.cncf.io/networks"])
}

func TestTheOtherExamplesAreAccepted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply("service-config.yaml", "multinode-nodeset.yaml")
	job := s.job("kuttl-service-edpm-compute-no-nodes-edpm-compute-no-nodes")
	assert.EqualValues(t, 6, *job.Spec.BackoffLimit)
	assert.Nil(t, job.Spec.TTLSecondsAfterFinished)
	assert.Equal(t, []string{"ansible-runner", "run", "/runner", "-p", "playbook.yaml", "-i", job.Name}, job.Spec.Template.Spec.Containers[0].Args)
	want := []string{"/runner/env/ssh_key/ssh_key_edpm-compute-no-nodes", "/runner/inventory/hosts", "/var/lib/openstack/cacerts/kuttl-service"}
	for _, key := range strings.Fields("00-kuttl-service.conf 01-kuttl-service.conf 00-ansibleVars 10-kuttl-service.conf 20-kuttl-service.conf 01-ansibleVars 30-kuttl-service.conf") {
		want = append(want, "/var/lib/openstack/configs/kuttl-service/"+key)
	}
	assert.ElementsMatch(t, want, mounts(job.Spec.Template.Spec))

	s.nodeSetIs("openstack-edpm-multinode", "Requested", "setup ready")
	inventory, err := s.inventory(context.Background(), "openstack-edpm-multinode")
	require.NoError(t, err)
	assert.Contains(t, inventory.Vars["edpm_network_config_template"], "{% set mtu_list = [ctlplane_mtu] %}\n")
	assert.Subset(t, inventory.Hosts["edpm-compute-1"], map[string]any{"ansible_host": "192.168.122.151", "storage_ip": "172.18.0.151"})

	s = newSite(t)
	s.apply("service-failure.yaml")
	assert.EqualValues(t, 3, *s.job("failed-service-edpm-compute-no-nodes-edpm-compute-no-nodes").Spec.BackoffLimit)
}
