package release_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

func TestAChartReplacesNeitherSomeoneElsesCRDNorAnObjectNamedLikeItsHook(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "guest")
	group := service.Namespace + ".example.com"
	definition, theirs := custom("", "", "", ""), &corev1.ConfigMap{ObjectMeta: named(service.Namespace, "theirs")}
	require.NoError(t, yaml.Unmarshal([]byte(crd(group, "rules", "Rule", "newer")), definition))
	east.add(t, &corev1.Namespace{ObjectMeta: named("", service.Namespace)}, definition, theirs)
	uid, older := theirs.UID, crd(group, "rules", "Rule", "older")
	withFiles(t, service, "1.0.0", map[string]string{"crds/rules.yaml": older})
	deploy(t, service)

	host.edit(t, service, func() {
		withFiles(t, service, "2.0.0", map[string]string{"crds/rules.yaml": strings.Replace(older, "name: v1,", "name: v0,", 1)})
	})
	awaitCondition(t, service, reconciled, svcv1.ReasonFailure, "serves none of the chart's versions")
	require.NoError(t, east.read(definition))
	require.Contains(t, fmt.Sprint(definition.Object["spec"]), "newer:")

	host.edit(t, service, func() {
		withFiles(t, service, "3.0.0", map[string]string{"templates/hook.yaml": configMap("theirs", "  annotations: {helm.sh/hook: pre-upgrade}\n")})
	})
	awaitCondition(t, service, reconciled, svcv1.ReasonFailure, "ConfigMap theirs exists, and a hook")
	require.NoError(t, east.read(theirs))
	require.Equal(t, uid, theirs.UID)
	host.remove(t, service)
}

func TestARenameGoesAheadOnlyIfAllThatIsInItsWayIsTheOldRelease(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "renamed")
	// The server hands out the lowest node ports only when asked for them.
	theirs := &corev1.Service{ObjectMeta: named(service.Namespace, "theirs"), Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80, NodePort: 30003}},
	}}
	east.add(t, &corev1.Namespace{ObjectMeta: named("", service.Namespace)}, theirs)
	withFiles(t, service, "1.0.0", map[string]string{
		"templates/port.yaml":   "{apiVersion: v1, kind: Service, metadata: {name: {{ .Release.Name }} }, spec: {type: NodePort, ports: [{port: 80, nodePort: {{ .Values.port }} }]}}",
		"templates/frozen.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen}, immutable: true, data: {of: {{ .Release.Name }} }}",
	})
	service.Spec.HelmChart.Values = raw(`{"port": 30002}`)
	deploy(t, service)

	host.edit(t, service, func() {
		service.Spec.HelmChart.Source.ReleaseName, service.Spec.HelmChart.Values = "next", raw(`{"port": 30003}`)
	})
	awaitCondition(t, service, reconciled, svcv1.ReasonFailure, "already allocated")
	require.NoError(t, east.read(east.daemonSet(service)))
	host.edit(t, service, func() { service.Spec.HelmChart.Values = raw(`{"port": 30002}`) })
	awaitCondition(t, service, reconciled, success)
	require.Error(t, east.read(east.daemonSet(service)))
	host.remove(t, service)
	east.remove(t, theirs)
}

func TestAServiceLivesInPeaceInANamespaceOfAnothersChart(t *testing.T) {
	t.Parallel()
	landlord, tenant := newService(begin(t), "landlord"), newService(begin(t), "tenant")
	withFiles(t, landlord, "1.0.0", map[string]string{"templates/namespace.yaml": "{apiVersion: v1, kind: Namespace, metadata: {name: " + tenant.Namespace + "}}"})
	deploy(t, landlord)
	deploy(t, tenant)

	namespace := &corev1.Namespace{ObjectMeta: named("", tenant.Namespace)}
	require.NoError(t, east.read(namespace))
	require.Equal(t, "landlord", namespace.Labels["pitcrew.dev/dpuservice"])
	require.Contains(t, namespace.Labels, svcv1.PrivilegedNamespaceLabel)
	version := namespace.ResourceVersion
	host.edit(t, tenant, func() { tenant.Spec.HelmChart.Source.Version = "2.0.0" })
	awaitCondition(t, tenant, reconciled, success)
	require.NoError(t, east.read(namespace))
	require.Equal(t, version, namespace.ResourceVersion)
}
