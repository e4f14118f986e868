package hook

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

const (
	template = `spec:
  containers:
  - name: main
    image: tools
    args:
    - |
      echo "$DPUNODE_NAME"
      ---
      # not a comment
`
	pod     = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: ignored\n" + template
	podJSON = `{"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [
	{"name": "main", "image": "tools", "args": ["echo \"$DPUNODE_NAME\"\n---\n# not a comment\n"]}]}}`
)

func worker() Host {
	return Host{
		DPUNode: &provisioningv1.DPUNode{ObjectMeta: metav1.ObjectMeta{
			Name: "worker", Labels: map[string]string{"rack": "r1"}, Annotations: map[string]string{"bmc": "10.0.0.1"},
		}},
		Avoid: []string{"worker", "other"},
	}
}

func script(text string) (batchv1.JobSpec, error) {
	return RebootScript(&corev1.ConfigMap{Data: map[string]string{"pod-template": text}}, worker(), "PowerCycle", "a=PowerCycle,b=SystemLevelReset")
}

func mustScript(t *testing.T, text string) batchv1.JobSpec {
	t.Helper()
	job, err := script(text)
	require.NoError(t, err)
	return job
}

func TestARebootScriptIsToldItsHostAndMethod(t *testing.T) {
	job := mustScript(t, template+"  initContainers: [{name: init, image: tools}]\n")
	spec := job.Template.Spec
	for _, container := range []corev1.Container{spec.InitContainers[0], spec.Containers[0]} {
		assert.ElementsMatch(t, []corev1.EnvVar{
			{Name: "DPUNODE_NAME", Value: "worker"},
			{Name: "DPUNODE_REBOOT_METHOD", Value: "PowerCycle"},
			{Name: "DPUNODE_REBOOT_METHODS_PER_DPU", Value: "a=PowerCycle,b=SystemLevelReset"},
		}, container.Env)
		assert.Equal(t, []corev1.VolumeMount{{Name: "dpf-pod-info", MountPath: "/etc/dpf-pod-info", ReadOnly: true}}, container.VolumeMounts)
	}
	require.Len(t, spec.Volumes, 1)
	assert.Len(t, spec.Volumes[0].DownwardAPI.Items, 2)
	assert.Equal(t, map[string]string{"rack": "r1", maintenancev1.ManagedLabel: "true"}, job.Template.Labels)
	assert.Equal(t, map[string]string{
		"bmc":                        "10.0.0.1",
		maintenancev1.HostAnnotation: "worker",
		"provisioning.dpu.nvidia.com/reboot-method-aggregated": "PowerCycle",
		"provisioning.dpu.nvidia.com/reboot-methods-per-dpu":   "a=PowerCycle,b=SystemLevelReset",
	}, job.Template.Annotations)
	assert.EqualValues(t, 3, *job.BackoffLimit)
	assert.Equal(t, corev1.RestartPolicyNever, spec.RestartPolicy)
	require.Len(t, spec.Tolerations, 1)
	assert.Equal(t, "node-role.kubernetes.io/control-plane", spec.Tolerations[0].Key)
}

func TestACustomActionRunsOnceForAtMostTenMinutes(t *testing.T) {
	job, err := CustomAction(&corev1.ConfigMap{Data: map[string]string{"pod.yaml": pod + "  restartPolicy: Always\n", "notes": "{"}}, worker())
	require.NoError(t, err)
	assert.Zero(t, *job.BackoffLimit)
	assert.EqualValues(t, 600, *job.ActiveDeadlineSeconds)
	assert.Equal(t, corev1.RestartPolicyNever, job.Template.Spec.RestartPolicy)
	assert.Equal(t, []corev1.EnvVar{{Name: "DPUNODE_NAME", Value: "worker"}}, job.Template.Spec.Containers[0].Env)
}

func TestWhatTheUserSetUnderOurNamesStays(t *testing.T) {
	job := mustScript(t, `
metadata: {labels: {rack: mine}}
spec:
  volumes: [{name: dpf-pod-info, emptyDir: {}}]
  containers: [{name: main, image: tools, env: [{name: DPUNODE_NAME, value: mine}, {name: HOW, value: $(DPUNODE_REBOOT_METHOD)}]}]
`)
	spec := job.Template.Spec
	assert.Equal(t, "mine", job.Template.Labels["rack"])
	require.Len(t, spec.Volumes, 1)
	assert.NotNil(t, spec.Volumes[0].EmptyDir)
	env := spec.Containers[0].Env
	require.Len(t, env, 4)
	assert.Equal(t, []corev1.EnvVar{{Name: "DPUNODE_NAME", Value: "mine"}, {Name: "HOW", Value: "$(DPUNODE_REBOOT_METHOD)"}}, env[2:],
		"a variable can refer only to those before it")
}

func TestAJobKeepsOffItsOwnHostAndAvoidsOtherStoppedOnes(t *testing.T) {
	not := func(node string) corev1.NodeSelectorRequirement {
		return corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}}
	}
	const amd64 = "{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}"
	for name, placement := range map[string]string{
		"no placement":  "",
		"a selector":    "  nodeSelector: {role: tools}\n",
		"a preference":  "  affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: " + amd64 + "}]}}\n",
		"a requirement": "  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + amd64 + "]}}}\n",
	} {
		t.Run(name, func(t *testing.T) {
			affinity := mustScript(t, template+placement).Template.Spec.Affinity.NodeAffinity
			required := affinity.RequiredDuringSchedulingIgnoredDuringExecution
			require.NotNil(t, required)
			require.Len(t, required.NodeSelectorTerms, 1)
			assert.Equal(t, []corev1.NodeSelectorRequirement{not("worker")}, required.NodeSelectorTerms[0].MatchFields)
			assert.Equal(t, name == "a requirement", len(required.NodeSelectorTerms[0].MatchExpressions) == 1, "the user's own stays")
			assert.Contains(t, affinity.PreferredDuringSchedulingIgnoredDuringExecution, corev1.PreferredSchedulingTerm{
				Weight: 100, Preference: corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{not("worker"), not("other")}},
			})
		})
	}
}

func TestAPodThatNamesItsNodeRunsThere(t *testing.T) {
	for _, placement := range []string{"  nodeName: worker\n", "  nodeSelector: {kubernetes.io/hostname: worker}\n"} {
		spec := mustScript(t, template+placement).Template.Spec
		assert.True(t, spec.Affinity == nil || spec.Affinity.NodeAffinity == nil, placement)
		assert.True(t, slices.ContainsFunc(spec.Tolerations, func(toleration corev1.Toleration) bool {
			return toleration.Operator == corev1.TolerationOpExists && (toleration.Key == "" || toleration.Key == corev1.TaintNodeUnschedulable)
		}), "the host is cordoned, and the pod must tolerate that")
	}
}

func savedForms() map[string]string {
	return map[string]string{
		"a Pod":           pod,
		"CRLF":            strings.ReplaceAll("---\n"+pod+"---\n", "\n", "\r\n"),
		"BOM":             "\ufeff---\n" + pod,
		"comments":        "# reboots a host\n--- # the pod\n" + pod + "# the end\n",
		"empty documents": "---\n---\n\n---\n" + pod + "---\n# nothing\n---\n",
		"an end marker":   pod + "...\n",
		"JSON":            podJSON,
		"JSON with a BOM": "\ufeff" + podJSON + "\r\n",
		"a List":          `{"apiVersion": "v1", "kind": "List", "metadata": {"resourceVersion": ""}, "items": [` + podJSON + `]}`,
	}
}

func TestPodTextAsPeopleSaveItGivesTheSameJob(t *testing.T) {
	want := mustScript(t, template)
	require.Equal(t, []string{"echo \"$DPUNODE_NAME\"\n---\n# not a comment\n"}, want.Template.Spec.Containers[0].Args)
	for name, text := range savedForms() {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, mustScript(t, text)) })
	}
}

func TestJSONEscapesAreRead(t *testing.T) {
	job := mustScript(t, `{"spec": {"containers": [{"name": "main", "args": ["\ud83d\ude00"]}]}}`)
	assert.Equal(t, []string{"\U0001F600"}, job.Template.Spec.Containers[0].Args)
}

func TestBadPodTextIsRefusedWithItsCause(t *testing.T) {
	for name, tc := range map[string][2]string{
		"empty":            {"", "one pod"},
		"no container":     {"spec: {}", "at least one container"},
		"two pods":         {pod + "---\n" + pod, "one pod"},
		"a misspelt field": {template + "  hostNetwrok: true\n", "hostNetwrok"},
		"a repeated field": {template + template, `"spec" already set`},
		"bad indentation":  {"spec:\n\tcontainers: []", "line 2"},
		"a Job":            {"kind: Job\nspec: {template: {}}", "template"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := script(tc[0])
			require.ErrorContains(t, err, tc[1])
			assert.ErrorContains(t, err, "pod-template")
		})
	}
}

func TestTheConfigMapMustHaveTheRightKey(t *testing.T) {
	_, err := RebootScript(&corev1.ConfigMap{Data: map[string]string{"pod.yaml": pod}}, worker(), "", "")
	require.ErrorContains(t, err, "no key pod-template")
	for _, data := range []map[string]string{{"pod": pod}, {"a.yaml": pod, "b.yaml": pod}} {
		_, err := CustomAction(&corev1.ConfigMap{Data: data}, worker())
		assert.ErrorContains(t, err, `one key with "yaml"`)
	}
}

func FuzzPodText(f *testing.F) {
	for _, text := range savedForms() {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		job, err := script(text)
		if err != nil {
			require.ErrorContains(t, err, "pod-template")
			return
		}
		require.NotEmpty(t, job.Template.Spec.Containers)
		require.Equal(t, "true", job.Template.Labels[maintenancev1.ManagedLabel])
	})
}
