//go:build root

package dataplanescenarios

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
)

// realSite has a NodeSet of two hosts that Ansible reaches over SSH.
type realSite struct {
	*site
	set  *nodeSet
	spec dataplanev1.DeploymentSpec
	dirs map[string]string
}

func newRealSite(t *testing.T, first, second string, services ...string) *realSite {
	s := &realSite{site: newSite(t), spec: on("set")}
	s.set = s.nodeSet("set", services)
	s.set.Spec.Nodes, s.dirs = s.sshHosts(first, second)
	s.set.Spec.NodeTemplate.Ansible.AnsibleUser = "root"
	s.spec.AnsibleJobNodeSelector = s.realRunner()
	s.create(&corev1.ConfigMap{ObjectMeta: s.meta("openstack-aee-default-env"), Data: map[string]string{
		"ANSIBLE_HOST_KEY_CHECKING": "False", "ANSIBLE_PIPELINING": "True", "ANSIBLE_TIMEOUT": "120", "ANSIBLE_GATHERING": "explicit",
		"ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3", "SITE": "from the ConfigMap",
	}})
	return s
}

func (s *realSite) journal(host string) string {
	s.Helper()
	text, err := os.ReadFile(filepath.Join(s.dirs[host], "journal"))
	if !os.IsNotExist(err) {
		require.NoError(s, err)
	}
	return string(text)
}

// note is a task that adds a line to a host's journal.
func note(line, tags string) string {
	return "  - {lineinfile: {path: /srv/journal, create: true, line: \"" + line + "\"}, tags: [" + tags + "]}\n"
}

const play = "- hosts: '{{ edpm_override_hosts }}'\n  tasks:\n"

func TestRealAnsibleChangesFilesOnTwoHosts(t *testing.T) {
	t.Parallel()
	s := newRealSite(t, "alpha", "beta", "inline", "role", "file")
	s.secret("settings", "greeting", "from the Secret")
	s.service("inline", dataplanev1.ServiceSpec{
		DataSources: []dataplanev1.DataSource{{SecretRef: &dataplanev1.SourceRef{Name: "settings"}}},
		PlaybookContents: "\ufeff---\r\n" + play +
			note("inline: {{ colour }}, {{ size }}, {{ lookup('file', '/var/lib/openstack/configs/inline/greeting') }}, {{ lookup('env', 'SITE') }}", "always"),
	})
	s.service("role", dataplanev1.ServiceSpec{Role: "mine"})
	s.create(&dataplanev1.OpenStackDataPlaneService{ObjectMeta: s.meta("file"), Spec: dataplanev1.ServiceSpec{Playbook: "/opt/site/file.yaml", DeployOnAllNodeSets: true}})
	s.create(&corev1.ConfigMap{ObjectMeta: s.meta("code"), Data: map[string]string{
		"role.yaml": note("role: {{ edpm_service_type }}", "always"),
		"file.yaml": play + note("file: {{ edpm_override_hosts }}", "always"),
	}})
	s.set.Spec.NodeTemplate.ExtraMounts = []dataplanev1.ExtraMount{{
		Volumes: []dataplanev1.Volume{{Name: "code", ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "code"}}}},
		Mounts: []corev1.VolumeMount{
			{Name: "code", MountPath: "/runner/project/roles/mine/tasks/main.yaml", SubPath: "role.yaml"},
			{Name: "code", MountPath: "/opt/site"},
		},
	}}
	s.set.Spec.NodeTemplate.Ansible.AnsibleVars = vars(`{"colour": "red", "size": "small"}`)
	beta := s.set.Spec.Nodes["beta"]
	beta.Ansible.AnsibleVars = vars(`{"colour": "blue", "size": "medium"}`)
	s.set.Spec.Nodes["beta"] = beta
	s.create(s.set)

	s.spec.AnsibleExtraVars = vars(`{"size": "12:30 $(SITE) $$"}`)
	s.deploy("all", s.spec)
	s.awaitPod("role-all-set")
	s.awaitPod("file-all")
	s.deploymentIs("all", "Ready")
	const rest = ", 12:30 $(SITE) $$, from the Secret, from the ConfigMap\nrole: role\nfile: all\n"
	assert.Equal(t, "inline: red"+rest, s.journal("alpha"))
	assert.Equal(t, "inline: blue"+rest, s.journal("beta"))
}

func TestAnAwkwardLimitOrTagStaysOneValue(t *testing.T) {
	t.Parallel()
	s := newRealSite(t, "alpha", "beta", "tagged")
	s.service("tagged", dataplanev1.ServiceSpec{PlaybookContents: play +
		note("limit: {{ ansible_limit }}", "always") +
		note("spaces and quotes", `"it's \"a\" tag"`) + note("dash", `"--check"`) +
		note("only part of a tag", `"it's", tag`) + note("skipped", `"--check", "-v v"`),
	})
	s.create(s.set)
	s.spec.AnsibleTags, s.spec.AnsibleSkipTags, s.spec.AnsibleLimit = `--check,it's "a" tag`, "-v v", `-e 'x', beta, "no one"`
	s.deploy("d", s.spec)
	s.deploymentIs("d", "Ready")
	assert.Empty(t, s.journal("alpha"))
	assert.Equal(t, "limit: "+s.spec.AnsibleLimit+"\nspaces and quotes\ndash\n", s.journal("beta"))
	s.nodeSetIs("set", "Requested", "only 1 of 2")
}

func TestWhyNamesTheServiceHostAndTaskOfAFailingPlaybook(t *testing.T) {
	t.Parallel()
	s := newRealSite(t, "gamma", "delta", "network")
	// What the other host prints afterwards pushes the failure out of the pod's status.
	s.service("network", dataplanev1.ServiceSpec{PlaybookContents: play + `
  - {name: Try something, fail: {}, ignore_errors: true}
  - {name: Check the MTU, command: "test {{ mtu }} -gt 0"}
  - {name: Talk, debug: {msg: "{{ range(100) | list }}"}}
` + note("mtu {{ mtu }}", "always")})
	s.create(&corev1.ConfigMap{ObjectMeta: s.meta("vars"), Data: map[string]string{"mtu": "huge"}})
	s.set.Spec.NodeTemplate.Ansible.AnsibleVars = vars(`{"mtu": 1500}`)
	s.set.Spec.Env = []corev1.EnvVar{{Name: "ANSIBLE_FORCE_COLOR", Value: "True"}}
	delta := s.set.Spec.Nodes["delta"]
	delta.Ansible.AnsibleVarsFrom = []dataplanev1.DataSource{{ConfigMapRef: &dataplanev1.SourceRef{Name: "vars"}}}
	s.set.Spec.Nodes["delta"] = delta
	s.create(s.set)
	s.deploy("first", s.spec)

	d := s.deploymentIs("first", "BackoffLimitExceeded")
	assert.Equal(t, []dataplanev1.FailedTask{{Host: "delta", Task: "Check the MTU"}}, d.Status.Progress.Runs[0].Failures[0].Tasks)
	output := s.pitcrew("why", "openstackdataplanedeployment/"+s.namespace+"/first")
	t.Log(output)
	for _, part := range []string{"network", "delta", "MTU"} {
		assert.Contains(t, output, part)
	}

	edit(s.site, "vars", func(c *corev1.ConfigMap) { c.Data["mtu"] = "9000" })
	s.spec.AnsibleLimit = "delta"
	s.coordinate("second", s.spec, "1")
	s.deploymentIs("second", "Ready")
	assert.Equal(t, "mtu 1500\n", s.journal("gamma"))
	assert.Equal(t, "mtu 9000\n", s.journal("delta"))
}
