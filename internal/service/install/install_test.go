package install

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/service/chart"
	"github.com/pitcrew/pitcrew/internal/service/privilege"
)

func one(t *testing.T, text string) *object {
	t.Helper()
	objects, err := parse("---\n" + text)
	require.NoError(t, err)
	require.Len(t, objects, 1)
	return objects[0]
}

// A new manager that described the same order otherwise would upgrade every release.
func TestTheDescriptionOfAnOrderNeverChanges(t *testing.T) {
	order := Order{Source: chart.Source{RepoURL: "oci://registry.invalid", Chart: "hbn", Version: "1.0.0"}, Values: `{"a":1}`, ServiceID: "id"}
	require.Equal(t, "DPUService spec fa0f3b12dd87087e", order.description())
}

func TestDriftIsWhatDiffersFromTheChartNotWhatIsAddedToIt(t *testing.T) {
	for _, c := range []struct {
		wanted, live string
		same         bool
	}{
		{`{a: 1}`, `{a: 1, b: 2}`, true},
		{`{a: 1}`, `{a: 2}`, false},
		{`{a: {b: x}}`, `{}`, false},
		{`{a: false, b: "", c: 0, d: null, e: [], f: {}}`, `{}`, true},
		{`{a: false}`, `{a: true}`, false},
		{`{a: ""}`, `{a: x}`, false},
		{`{a: x}`, `{a: {b: c}}`, false},
		{`{caBundle: "", rules: []}`, `{caBundle: x, rules: [a]}`, true},
		{`{args: [a, b]}`, `{args: [b, a]}`, false},
		{`{args: [a]}`, `{args: [a, b]}`, false},
		{`{limits: {cpu: 0.5, memory: 1024Mi}}`, `{limits: {cpu: 500m, memory: 1Gi}}`, true},
		{`{limits: {cpu: 1}}`, `{limits: {cpu: "2"}}`, false},
		{`{data: {version: "1.0"}}`, `{data: {version: "1"}}`, false},
	} {
		const head = "apiVersion: v1\nkind: Thing\nspec: "
		require.Equal(t, c.same, covers(one(t, head+c.wanted), one(t, head+c.live)), c)
	}
}

func TestReadinessComesFromTheWorkload(t *testing.T) {
	const daemonSet, job = "apiVersion: apps/v1, kind: DaemonSet, metadata: {generation: 2}, ", "apiVersion: batch/v1, kind: Job, "
	for text, why := range map[string]string{
		daemonSet + "status: {observedGeneration: 1}": "does not have",
		daemonSet + "status: {observedGeneration: 2}": "",
		daemonSet + "status: {observedGeneration: 2, desiredNumberScheduled: 2, numberAvailable: 2, updatedNumberScheduled: 1}":                "does not have",
		daemonSet + "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, desiredNumberScheduled: 2, numberAvailable: 2}": "",
		job + "status: {active: 1}":                                                                  "has not finished",
		job + `status: {conditions: [{type: Complete, status: "True"}]}`:                             "",
		job + `status: {conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded}]}`: "has failed: BackoffLimitExceeded",
		"apiVersion: apps/v1, kind: Deployment, spec: {replicas: 1}":                                 "is not ready",
		"apiVersion: v1, kind: ConfigMap":                                                            "",
	} {
		got := whyNotReady(one(t, "{"+text+"}"))
		require.True(t, strings.HasPrefix(got, why) && (got == "") == (why == ""), "%s: %q", text, got)
	}
}

func TestAChartCannotShedOrBorrowTheLabelOfAPrivilegedPod(t *testing.T) {
	for _, c := range []struct{ annotations, labels, privileged, wanted string }{
		{"", "", "false", "ours"},
		{"", "svc.dpu.nvidia.com/service: theirs", "false", "theirs"},
		{"", "svc.dpu.nvidia.com/service: theirs", "true", "ours"},
		{"helm.sh/hook: pre-install", "", "false", ""},
		{"helm.sh/hook: pre-install", "", "true", "ours"},
	} {
		o := one(t, "{apiVersion: batch/v1, kind: Job, metadata: {annotations: {"+c.annotations+"}}, spec: {template: {metadata: {labels: {"+c.labels+
			"}}, spec: {initContainers: [{securityContext: {privileged: "+c.privileged+"}}]}}}}")
		label([]*object{o}, "service", "ours")
		got, _ := metadataMap(privilege.PodTemplate(o), "labels")[svcv1.ServiceLabel].(string)
		require.Equal(t, c.wanted, got, c)
	}
}

func TestAHelperBesideTheLabelledDaemonSetIsNotTakenForTheService(t *testing.T) {
	objects := []*object{
		one(t, "{apiVersion: apps/v1, kind: DaemonSet, spec: {template: {metadata: {labels: {svc.dpu.nvidia.com/service: ours}}}}}"),
		one(t, "{apiVersion: apps/v1, kind: DaemonSet, spec: {template: {spec: {}}}}"),
		one(t, "{apiVersion: v1, kind: Pod}"),
	}
	label(objects, "service", "ours")
	for _, helper := range objects[1:] {
		require.NotContains(t, metadataMap(privilege.PodTemplate(helper), "labels"), svcv1.ServiceLabel)
		require.Equal(t, "service", helper.GetLabels()[ownerLabel])
	}
}

func TestManifestsAreReadAsPeopleSaveThem(t *testing.T) {
	const a, b = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n", `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`
	for _, manifest := range []string{
		a + "---\n" + b,
		"\ufeff" + strings.ReplaceAll("---\n# only a comment\n---\n"+a+"---\n---\n"+b+"\n---\n", "\n", "\r\n"),
		"apiVersion: v1\nkind: List\nitems:\n- " + strings.Replace(b, `"b"`, `"a"`, 1) + "\n- " + b,
	} {
		objects, err := parse(manifest)
		require.NoError(t, err, manifest)
		require.Len(t, objects, 2, manifest)
		require.Equal(t, []string{"ConfigMap a", "ConfigMap b"}, []string{title(objects[0]), title(objects[1])})
	}
	_, err := parse("stringData: {password: hush}")
	require.Error(t, err)
	require.NotContains(t, err.Error(), "hush")
}
