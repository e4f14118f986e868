package release_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/charts"
)

func TestAServiceIsInstalledUpgradedAndDeletedInTwoClusters(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "firewall")
	service.Spec.DPUClusterSelector = nil
	service.Spec.ServiceDaemonSet = &svcv1.ServiceDaemonSetValues{
		Labels: map[string]string{"team": "net"}, Resources: corev1.ResourceList{"cpu": resource.MustParse("500m")},
	}
	deploy(t, service)
	require.Regexp(t, "^[0-9a-f]{10}$", service.Status.ServiceID)
	for _, c := range []*cluster{east, west} {
		require.Equal(t, []listed{{c.name + "-firewall", "deployed", "sample-1.0.0"}}, c.helmList(t, service.Namespace))
		set := c.daemonSet(service)
		require.NoError(t, c.read(set))
		require.Subset(t, set.Spec.Template.Labels, map[string]string{"team": "net", svcv1.ServiceLabel: service.Status.ServiceID})
		require.Equal(t, "500m", set.Spec.Template.Spec.Containers[0].Resources.Limits.Cpu().String())
	}

	east.run(t, service, 2)
	west.run(t, service, 1)
	awaitCondition(t, service, ready, svcv1.ReasonPending, "DPUCluster "+system+"/west: DaemonSet west-firewall does not have")
	west.run(t, service, 2)
	awaitCondition(t, service, ready, success)

	host.edit(t, service, func() {
		source := &service.Spec.HelmChart.Source
		source.RepoURL, source.Version = repository.HTTPSURL(), ">=1.5"
		service.Spec.HelmChart.Values, service.Spec.ServiceDaemonSet = raw(`{"message": "new"}`), nil
	})
	awaitCondition(t, service, reconciled, success)
	require.False(t, meta.IsStatusConditionTrue(service.Status.Conditions, ready), "the old pods do not make the new release ready")
	for _, c := range []*cluster{east, west} {
		require.Equal(t, []listed{{c.name + "-firewall", "deployed", "sample-2.0.0"}}, c.helmList(t, service.Namespace))
		set := c.daemonSet(service)
		require.NoError(t, c.read(set))
		require.Equal(t, "new", message(set))
		require.NotContains(t, set.Spec.Template.Labels, "team")
		c.run(t, service, 2)
	}
	awaitCondition(t, service, ready, success)

	host.remove(t, service)
	for _, c := range []*cluster{east, west} {
		require.Empty(t, c.revisions(t, service.Namespace))
		require.Error(t, c.read(c.daemonSet(service)))
	}
}

func TestDriftIsRepairedWithoutANewRevision(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "drift")
	service.Spec.DPUClusterSelector = nil
	withFiles(t, service, "1.0.0", map[string]string{"templates/secret.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {key: value}}"})
	deploy(t, service)
	before := east.revisions(t, service.Namespace)

	set := east.daemonSet(service)
	east.edit(t, set, func() {
		set.Spec.Template.Spec.Containers[0].Env[0].Value = "tampered"
		set.Annotations["someone"] = "else"
	})
	east.await(t, set, func(t *assert.CollectT) { assert.Equal(t, "hello", message(set)) })
	require.Equal(t, "else", set.Annotations["someone"], "what the chart does not set is not ours")
	east.edit(t, set, func() { set.Labels = nil })
	east.await(t, set, func(t *assert.CollectT) { assert.Contains(t, set.Labels, svcv1.ServiceLabel) })

	secret := &corev1.Secret{ObjectMeta: named(service.Namespace, "login")}
	east.edit(t, secret, func() { secret.Data = nil })
	east.await(t, secret, func(t *assert.CollectT) { assert.Equal(t, "value", string(secret.Data["key"])) })
	require.NoError(t, west.Delete(t.Context(), west.daemonSet(service)))
	west.await(t, west.daemonSet(service), nil)
	require.Equal(t, before, east.revisions(t, service.Namespace))
}

func chartFile(t *testing.T) string {
	archive, err := charts.Chart{Name: "manual", Version: "0.1.0"}.Archive()
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "manual.tgz")
	require.NoError(t, os.WriteFile(file, archive, 0o600))
	return file
}

func TestWhatHelmDoesByHandIsUndone(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "meddled")
	deploy(t, service)
	host.edit(t, service, func() { service.Spec.HelmChart.Values = raw(`{"message": "new"}`) })
	awaitCondition(t, service, reconciled, success)

	// It is paused meanwhile, so that two Helms do not work on the release at once.
	for _, command := range [][]string{
		{"rollback", "east-meddled", "--force-conflicts"}, {"upgrade", "east-meddled", chartFile(t), "--force-conflicts", "--reset-values"}, {"uninstall", "east-meddled"},
	} {
		host.edit(t, service, func() { service.Spec.Paused = true })
		awaitCondition(t, service, reconciled, success)
		east.helm(t, service.Namespace, command...)
		awaitCondition(t, service, reconciled, svcv1.ReasonPending, "spec.paused")
		host.edit(t, service, func() { service.Spec.Paused = false })
		awaitCondition(t, service, reconciled, success)
		set := east.daemonSet(service)
		require.NoError(t, east.read(set))
		require.Equal(t, "new", message(set))
	}
}

func TestABadSpecShowsItsCauseAndLeavesTheReleaseRunning(t *testing.T) {
	t.Parallel()
	service := deploy(t, newService(begin(t), "steady"))
	good, set, revisions := service.Spec.DeepCopy(), east.daemonSet(service), east.revisions(t, service.Namespace)
	require.NoError(t, east.read(set))
	generation, spec := set.Generation, &service.Spec

	for _, bad := range []struct {
		change        func()
		reason, cause string
	}{
		{func() { spec.HelmChart.Source.Version = "9.9.9" }, svcv1.ReasonError, "sample 9.9.9 from oci://" + repository.Host() + "/charts: the registry has no such chart or version"},
		{func() { spec.HelmChart.Source.RepoURL = repository.HTTPSURL() + "/typo" }, svcv1.ReasonError, "404 Not Found for index.yaml"},
		{func() { spec.HelmChart.Values = raw(`{"message": 5}`) }, svcv1.ReasonFailure, "/message"},
		{func() { spec.HelmChart.Values = raw(`{"serviceDaemonSet": {"updateStrategy": {"type": "Soon"}}}`) }, svcv1.ReasonFailure, "DaemonSet east-steady is refused"},
		{func() { spec.HelmChart.Values = raw(`{"privileged": true}`) }, svcv1.ReasonFailure, "security.privileged is false"},
		{func() { spec.HelmChart.Values, spec.HelmChart.Source.ReleaseName = raw(`{"message": 5}`), "other" }, svcv1.ReasonFailure, "/message"},
		{func() { spec.HelmChart.Source.ReleaseName = "Not_A_Name" }, svcv1.ReasonFailure, "releaseName"},
		{func() { spec.ServiceID = "not a label" }, svcv1.ReasonFailure, "serviceID"},
		{func() {
			spec.DPUClusterSelector.MatchExpressions = []metav1.LabelSelectorRequirement{{Key: "side", Operator: "Near"}}
		}, svcv1.ReasonFailure, "dpuClusterSelector"},
	} {
		host.edit(t, service, func() { good.DeepCopyInto(spec); bad.change() })
		awaitCondition(t, service, reconciled, bad.reason, bad.cause)
		require.Contains(t, meta.FindStatusCondition(service.Status.Conditions, ready).Message, bad.cause)
		require.NoError(t, east.read(set))
		require.Equal(t, generation, set.Generation, bad.cause)
	}

	require.NoError(t, east.Delete(t.Context(), set))
	east.await(t, set, nil)
	host.edit(t, service, func() { good.DeepCopyInto(spec) })
	awaitCondition(t, service, reconciled, success)
	require.Equal(t, revisions, east.revisions(t, service.Namespace))
}

func TestAPausedServiceIsNeitherUpgradedNorRepairedNorDeleted(t *testing.T) {
	t.Parallel()
	service := deploy(t, newService(begin(t), "paused"))
	host.edit(t, service, func() { service.Spec.Paused = true })
	east.run(t, service, 2)
	awaitCondition(t, service, ready, success)

	host.edit(t, service, func() { service.Spec.HelmChart.Source.Version = "2.0.0" })
	awaitCondition(t, service, reconciled, svcv1.ReasonPending, "spec.paused")
	set := east.daemonSet(service)
	east.edit(t, set, func() { set.Spec.Template.Spec.Containers[0].Env[0].Value = "debugging" })
	awaitCondition(t, service, svcv1.ConditionApplicationsReady, svcv1.ReasonPending, "DaemonSet")
	require.NoError(t, host.Delete(t.Context(), service))
	awaitCondition(t, service, ready, svcv1.ReasonAwaitingDeletion, "spec.paused")
	require.NoError(t, east.read(set))
	require.Equal(t, "debugging", message(set))
	require.Equal(t, "1.0.0", set.Spec.Template.Labels["app.kubernetes.io/version"])

	host.edit(t, service, func() { service.Spec.Paused = false })
	host.awaitGone(t, service)
	require.Error(t, east.read(set))
}

func TestAReleaseFollowsItsSelectorAndItsName(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "mover")
	withFiles(t, service, "1.0.0", map[string]string{
		"templates/fixed.yaml": configMap("fixed-name", ""),
		"templates/kept.yaml":  configMap("kept", "  annotations: {helm.sh/resource-policy: keep}\n"),
	})
	deploy(t, service)
	host.edit(t, service, func() { service.Spec.DPUClusterSelector = only(west) })
	awaitCondition(t, service, reconciled, success)
	require.Empty(t, east.revisions(t, service.Namespace))
	require.Error(t, east.read(east.daemonSet(service)))

	host.edit(t, service, func() { service.Spec.HelmChart.Source.ReleaseName = "renamed" })
	awaitCondition(t, service, reconciled, success)
	require.Equal(t, []listed{{"renamed", "deployed", service.Namespace + "-1.0.0"}}, west.helmList(t, service.Namespace))
	require.Error(t, west.read(west.daemonSet(service)))
	require.NoError(t, west.read(&appsv1.DaemonSet{ObjectMeta: named(service.Namespace, "renamed")}))
	require.NoError(t, west.read(&corev1.ConfigMap{ObjectMeta: named(service.Namespace, "fixed-name")}))

	host.edit(t, service, func() { service.Spec.DPUClusterSelector.MatchLabels["side"] = "north" })
	awaitCondition(t, service, reconciled, svcv1.ReasonPending, "no DPUCluster is selected")
	eventually(t, func(t *assert.CollectT) { assert.Empty(t, west.revisions(t, service.Namespace)) })
}

func TestHistoryIsBounded(t *testing.T) {
	t.Parallel()
	service := deploy(t, newService(begin(t), "busy"))
	for i := range 6 {
		host.edit(t, service, func() { service.Spec.HelmChart.Values = raw(fmt.Sprintf(`{"message": "edit %d"}`, i)) })
		awaitCondition(t, service, reconciled, success)
	}
	require.Len(t, east.revisions(t, service.Namespace), 5)
}

func TestSomeoneElsesReleaseAndObjectsAreLeftAlone(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	first := newService(namespace, "first")
	first.Spec.HelmChart.Source.ReleaseName = "shared"
	deploy(t, first)
	east.helm(t, namespace, "install", "east-manual", chartFile(t))
	theirs := &corev1.ConfigMap{ObjectMeta: named(namespace, "theirs"), Data: map[string]string{"key": "mine"}}
	east.add(t, theirs)

	second, manual, clashing := newService(namespace, "second"), newService(namespace, "manual"), newService(namespace, "clashing")
	second.Spec.HelmChart.Source.ReleaseName = "shared"
	withFiles(t, clashing, "1.0.0", map[string]string{"templates/theirs.yaml": configMap("theirs", "")})
	for service, cause := range map[*svcv1.DPUService]string{
		second: "belongs to DPUService first", manual: "release east-manual exists and is not this DPUService's", clashing: "ConfigMap theirs exists and is not part of a release",
	} {
		host.add(t, service)
		awaitCondition(t, service, reconciled, svcv1.ReasonFailure, cause)
		host.remove(t, service)
	}
	require.ElementsMatch(t, []listed{{"east-manual", "deployed", "manual-0.1.0"}, {"shared", "deployed", "sample-1.0.0"}}, east.helmList(t, namespace))
	require.NoError(t, east.read(theirs))
	require.Equal(t, "mine", theirs.Data["key"])
}

func crd(group, plural, kind, field string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {plural: %[2]s, kind: %[3]s}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {%[4]s: {type: string}}}}}
`, group, plural, kind, field)
}

func TestCRDsAreUpgradedAndSharedAndOutliveTheReleaseAsKeptObjectsDo(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "definer")
	group := service.Namespace + ".example.com"
	files := func(field string) map[string]string {
		return map[string]string{
			"crds/rules.yaml":      crd(group, "rules", "Rule", field),
			"templates/zones.yaml": crd(group, "zones", "Zone", field),
			"templates/zone.yaml":  "apiVersion: " + group + "/v1\nkind: Zone\nmetadata:\n  name: {{ .Release.Name }}\n" + field + ": x\n",
			"templates/kept.yaml":  configMap("{{ .Release.Name }}", "  annotations: {helm.sh/resource-policy: keep}\n"),
		}
	}
	withFiles(t, service, "1.0.0", files("old"))
	deploy(t, service)
	host.edit(t, service, func() { withFiles(t, service, "2.0.0", files("new")) })
	awaitCondition(t, service, reconciled, success)
	sibling := newService(service.Namespace, "sibling")
	sibling.Spec.HelmChart = service.Spec.HelmChart
	deploy(t, sibling)

	host.remove(t, service)
	require.Error(t, east.read(custom(group+"/v1", "Zone", service.Namespace, "east-definer")))
	require.NoError(t, east.read(custom(group+"/v1", "Zone", service.Namespace, "east-sibling")))
	require.NoError(t, east.read(&corev1.ConfigMap{ObjectMeta: named(service.Namespace, "east-definer")}))
	rules := custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "rules."+group)
	require.NoError(t, east.read(rules))
	require.Contains(t, fmt.Sprint(rules.Object["spec"]), "new:")

	// Helm by itself cannot uninstall a release of which a kind is gone.
	east.remove(t, custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "zones."+group))
	host.remove(t, sibling)
	require.Error(t, east.read(east.daemonSet(sibling)))
	require.Empty(t, east.revisions(t, service.Namespace))
}
