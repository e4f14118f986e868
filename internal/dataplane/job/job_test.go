package job

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/catalog"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func decode[T any](t *testing.T, text string) *T {
	value := new(T)
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), value))
	return value
}

// source has Deployment d, NodeSets b and a, and Service svc. Every object but "absent" exists, with the one key k.
func source(t *testing.T, deployment, nodeSet, service string) (Source, rollout.Task) {
	s := Source{
		Deployment: decode[rollout.Deployment](t, "{metadata: {name: d, namespace: ns}, spec: {nodeSets: [b, a], "+deployment+"}}"),
		NodeSets: map[string]*rollout.NodeSet{
			"a": decode[rollout.NodeSet](t, "{metadata: {name: a}, spec: {nodeTemplate: {ansibleSSHPrivateKeySecret: key-a}}}"),
			"b": decode[rollout.NodeSet](t, "{metadata: {name: b}, spec: {nodes: {h0: {}, h1: {}}, "+nodeSet+"}}"),
		},
		Services: catalog.New([]catalog.Service{*decode[catalog.Service](t, "{metadata: {name: svc}, spec: {"+service+"}}")}),
		Read: func(ref input.Ref) (*input.Data, error) {
			if ref.Name == "absent" {
				return nil, nil
			}
			return &input.Data{Values: map[string][]byte{"k": nil}, Labels: map[string]string{SecretCountLabel: "1"}, Hash: "hash"}, nil
		},
	}
	s.NodeSets["b"].Spec.NodeTemplate.AnsibleSSHPrivateKeySecret = "key-b"
	return s, rollout.Task{Run: &dataplanev1.Run{NodeSet: "b", Steps: []dataplanev1.Step{{Service: "svc", Global: s.Services["svc"].Spec.DeployOnAllNodeSets}}}}
}

func build(t *testing.T, s Source, task rollout.Task) (*batchv1.Job, corev1.Container) {
	job, _, err := s.Build(Names(s.Deployment, task)[0], task)
	require.NoError(t, err)
	return job, job.Spec.Template.Spec.Containers[0]
}

func paths(container corev1.Container) (all []string) {
	for _, mount := range container.VolumeMounts {
		all = append(all, mount.MountPath)
	}
	return all
}

func TestAJobKeepsTheRunnersContract(t *testing.T) {
	s, task := source(t,
		`ansibleTags: t, ansibleLimit: h0, ansibleSkipTags: s, servicesOverride: [svc], ansibleExtraVars: {x: 1, edpm_service_type: lost},
		 ansibleEEEnvConfigMapName: env, ansibleJobNodeSelector: {role: runner}, backoffLimit: 0`,
		`env: [{name: OWN, value: first}], nodeTemplate: {extraMounts: [
		 {volumes: [{name: all, emptyDir: {}}], mounts: [{name: all, mountPath: /all}]},
		 {propagation: [Glance], volumes: [{name: other, emptyDir: {}}], mounts: [{name: other, mountPath: /other}]}]}`,
		`playbook: a.b.c, playbookContents: ignored, edpmServiceType: kind, caCerts: ca, dataSources: [{secretRef: {name: s}}, {configMapRef: {name: absent, optional: true}}]`)
	s.Images = kube.Images{Mirror: "mirror.example"}
	job, _ := build(t, s, task)
	assert.Equal(t, decode[corev1.PodTemplateSpec](t, `
metadata:
  labels: {app: openstackansibleee, openstackdataplaneservice: svc, openstackdataplanedeployment: d, openstackdataplanenodeset: b}
  annotations: {dataplane.pitcrew.dev/nodesets: b}
spec:
  restartPolicy: Never
  serviceAccountName: b
  nodeSelector: {role: runner}
  containers:
  - name: svc-d-b
    image: mirror.example/openstack-k8s-operators/openstack-ansibleee-runner:latest
    imagePullPolicy: Always
    terminationMessagePolicy: FallbackToLogsOnError
    args: [ansible-runner, run, /runner, -p, a.b.c, -i, svc-d-b]
    envFrom: [{configMapRef: {name: env, optional: true}}]
    env:
    - {name: OWN, value: first}
    - {name: RUNNER_PLAYBOOK, value: "\na.b.c\n\n"}
    - {name: RUNNER_CMDLINE, value: "\n--tags t --limit h0 --skip-tags s\n\n"}
    - {name: RUNNER_EXTRA_VARS, value: "\nedpm_override_hosts: b\nedpm_service_type: kind\nedpm_services_override:\n  - svc\nx: 1\n\n"}
    volumeMounts:
    - {name: runner-ssh-key-0, mountPath: /runner/env/ssh_key/ssh_key_b, subPath: ssh_key_b}
    - {name: runner-inventory-1, mountPath: /runner/inventory/hosts, subPath: inventory}
    - {name: runner-data-2, mountPath: /var/lib/openstack/configs/kind/k, subPath: k}
    - {name: runner-cacerts-3, mountPath: /var/lib/openstack/cacerts/kind}
    - {name: all, mountPath: /all}
  volumes:
  - {name: runner-ssh-key-0, secret: {secretName: key-b, defaultMode: 0600, items: [{key: ssh-privatekey, path: ssh_key_b}]}}
  - {name: runner-inventory-1, secret: {secretName: dataplanenodeset-b, items: [{key: inventory, path: inventory}]}}
  - {name: runner-data-2, secret: {secretName: s, items: [{key: k, path: k}]}}
  - {name: runner-cacerts-3, secret: {secretName: ca}}
  - {name: all, emptyDir: {}}
`), &job.Spec.Template)
	assert.Zero(t, *job.Spec.BackoffLimit)
}

func TestAGlobalJobHasEveryNodeSetInOrderOfName(t *testing.T) {
	s, task := source(t, "", "", "role: r, deployOnAllNodeSets: true")
	job, container := build(t, s, task)
	assert.Equal(t, []string{"ansible-runner", "run", "/runner", "-r", "r", "-i", "svc-d"}, container.Args)
	assert.Equal(t, []string{
		"/runner/env/ssh_key/ssh_key_a", "/runner/inventory/inventory-0", "/runner/env/ssh_key/ssh_key_b", "/runner/inventory/inventory-1",
	}, paths(container))
	assert.Equal(t, []corev1.EnvVar{
		{Name: "RUNNER_ROLE", Value: "\nr\n\n"}, {Name: "RUNNER_EXTRA_VARS", Value: "\nedpm_override_hosts: all\nedpm_service_type: svc\n\n"},
	}, container.Env)
	assert.Equal(t, []string{"a", "b"}, Reach(job))
}

func TestABatchsJobNamesItsHostsAndKeepsOffThem(t *testing.T) {
	for limit, want := range map[string]string{"": "--limit h1,localhost", "h*": "--limit h1"} {
		s, task := source(t, "ansibleLimit: '"+limit+"'", "", "playbook: p")
		task.Batch, task.Hosts = 2, []string{"h1"}
		task.Run.Hosts = []dataplanev1.HostProgress{{Name: "h0", Machine: "n0", Drains: true, Batch: 1}, {Name: "h1", Machine: "n1", Drains: true, Batch: 2}}
		job, container := build(t, s, task)
		assert.Equal(t, "svc-d-b-2", job.Name)
		assert.Equal(t, want, strings.TrimSpace(container.Env[1].Value))
		assert.Equal(t, *decode[[]corev1.NodeSelectorTerm](t, "[{matchFields: [{key: metadata.name, operator: NotIn, values: [n1]}]}]"),
			job.Spec.Template.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms)
	}
}

func TestAServiceUsesTheCertificatesOfItsType(t *testing.T) {
	s, task := source(t, "", "", "playbook: p, edpmServiceType: ovn, addCertMounts: true")
	_, container := build(t, s, task)
	assert.Equal(t, []string{"/var/lib/openstack/cacerts/ovn", "/var/lib/openstack/certs/ovn/default"}, paths(container)[2:])

	s.NodeSets["b"].Spec.TLSEnabled = new(false)
	_, container = build(t, s, task)
	assert.Equal(t, []string{"/var/lib/openstack/cacerts/ovn"}, paths(container)[2:])
}

func TestALongNameEndsInItsHash(t *testing.T) {
	name := strings.Repeat("a", 52) + "-." + strings.Repeat("b", 10)
	assert.Equal(t, name[:63], Shorten(name[:63]))
	assert.Equal(t, strings.Repeat("a", 52)+"-"+kube.ShortHash([]byte(name)), Shorten(name))
}

func TestAJobThatCouldNotRunIsRefused(t *testing.T) {
	for want, service := range map[string]string{
		"Secret absent does not exist":                        "playbook: p, caCerts: absent",
		"ConfigMap absent does not exist":                     "playbook: p, dataSources: [{configMapRef: {name: absent}}]",
		"would both be /var/lib/openstack/configs/svc/k":      "playbook: p, dataSources: [{configMapRef: {name: a}}, {secretRef: {name: b}}]",
		"would be read as an option":                          "playbook: --version",
		"names a folder":                                      "playbook: p, edpmServiceType: ../up",
		"spec.certsFrom of service svc":                       "playbook: p, addCertMounts: true, certsFrom: nobody",
		"spec.playbookContents: Too long: may not be more th": "playbookContents: " + strings.Repeat("x", dataplanev1.MaxText+1),
	} {
		s, task := source(t, "", "", service)
		_, _, err := s.Build("name", task)
		assert.ErrorContains(t, err, want)
	}
}

func TestAPlaybookAsPeopleSaveItIsOneDocument(t *testing.T) {
	const play = "- hosts: all\n  vars: {text: '---'}\n"
	for before, want := range map[string]string{"": "", "\ufeff": "", "\ufeff---\r\n": "", "# a\n\n--- # b\n": "# a\n\n", "# a\n": "# a\n"} {
		s, task := source(t, "", "", "")
		s.Services["svc"].Spec.PlaybookContents = before + play
		_, container := build(t, s, task)
		assert.Equal(t, "\n"+want+play+"\n\n", container.Env[0].Value, "%q", before)
	}
}

func TestAGlobalServicesCertificatesReachEveryNodeSet(t *testing.T) {
	s, task := source(t, "", "", "playbook: p, deployOnAllNodeSets: true, addCertMounts: true, tlsCerts: {web: {contents: [dnsnames]}}")
	s.NodeSets["a"].Spec.Nodes = s.NodeSets["b"].Spec.Nodes
	s.Services["install"] = decode[catalog.Service](t, "{metadata: {name: install}, spec: {playbook: p, addCertMounts: true}}")
	other := dataplanev1.Run{NodeSet: "a", Steps: []dataplanev1.Step{{Service: "install"}}}
	s.Deployment.Status.Progress = &dataplanev1.Progress{Runs: []dataplanev1.Run{*task.Run, other}}
	secrets := func(task rollout.Task) (names []string) {
		job, _ := build(t, s, task)
		for _, volume := range job.Spec.Template.Spec.Volumes {
			if volume.Projected != nil {
				for _, source := range volume.Projected.Sources {
					names = append(names, source.Secret.Name)
				}
			}
		}
		return names
	}
	assert.Equal(t, []string{"b-svc-web-certs-0", "a-svc-web-certs-0"}, secrets(task))
	assert.Equal(t, []string{"a-svc-web-certs-0"}, secrets(rollout.Task{Run: &other}), "the other NodeSet installs them too")

	read := s.Read
	s.Read = func(ref input.Ref) (*input.Data, error) {
		if ref.Name == "a-svc-web-certs-0" {
			return nil, nil
		}
		return read(ref)
	}
	assert.Equal(t, []string{"b-svc-web-certs-0"}, secrets(task), "an earlier release packed them only for the NodeSet that runs the service")
}
