package release_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/charts"
	"github.com/pitcrew/pitcrew/internal/service/release"
)

func TestInterfacesAreAwaitedClaimedAndAnnotated(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	user := func(name string) *svcv1.DPUService {
		service := newService(namespace, name)
		service.Spec.ServiceID, service.Spec.Interfaces = "router", []string{"uplink"}
		host.add(t, service)
		return service
	}
	first := user("first")
	awaitCondition(t, first, ready, svcv1.ReasonPending, "waiting for DPUServiceInterface uplink")
	require.Empty(t, east.revisions(t, namespace))

	uplink := &svcv1.DPUServiceInterface{ObjectMeta: named(namespace, "uplink")}
	definition := &uplink.Spec.Template.Spec.Template.Spec
	definition.InterfaceType, definition.Service = "service", &svcv1.ServiceDef{ServiceID: "router", Network: "mybrsfc", InterfaceName: "p0_if"}
	host.add(t, uplink)
	awaitCondition(t, first, reconciled, success)
	set := east.daemonSet(first)
	require.NoError(t, east.read(set))
	require.JSONEq(t, `[
		{"name": "invalid-network", "namespace": "invalid-namespace", "interface": "invalid-interface"},
		{"name": "mybrsfc", "namespace": "`+namespace+`", "interface": "p0_if"}
	]`, set.Spec.Template.Annotations["k8s.v1.cni.cncf.io/networks"])
	require.NoError(t, host.read(uplink))
	require.Equal(t, "first", uplink.Annotations["dpu.nvidia.com/consumed-by"])

	second := user("second")
	awaitCondition(t, second, ready, svcv1.ReasonFailure, "uplink is in use by DPUService first")
	host.remove(t, first)
	awaitCondition(t, second, reconciled, success)
	host.edit(t, uplink, func() { uplink.Spec.Template.Spec.Template.Spec.Service.Network = "shared/mybrhbn" })
	set = east.daemonSet(second)
	east.await(t, set, func(t *assert.CollectT) {
		assert.Contains(t, set.Spec.Template.Annotations[svcv1.NetworksAnnotation], `"name":"mybrhbn","namespace":"shared"`)
	})
	host.remove(t, second)
	require.NoError(t, host.read(uplink))
	require.NotContains(t, uplink.Annotations, svcv1.ConsumedByAnnotation)
}

func pullSecret(namespace, name, password string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: named(namespace, name), Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{
		corev1.DockerConfigJsonKey: []byte(`{"auths": {"registry.invalid": {"username": "u", "password": "` + password + `"}}}`),
	}}
	secret.Labels = map[string]string{"dpu.nvidia.com/image-pull-secret": ""}
	return secret
}

func TestPullSecretsAreMirroredKeptCurrentAndRemoved(t *testing.T) {
	namespace := begin(t)
	source, fleetWide := pullSecret(namespace, "pull", "one"), pullSecret(system, namespace, "fleet")
	fleetWide.Labels = nil
	host.add(t, source, fleetWide, &corev1.Secret{ObjectMeta: named(namespace, "private")})
	service := deploy(t, newService(namespace, "puller"))
	mirror := &corev1.Secret{ObjectMeta: named(namespace, "pull")}
	mirrored := func(t *assert.CollectT) {
		assert.Equal(t, source.Data, mirror.Data)
		assert.Equal(t, source.Type, mirror.Type)
	}
	east.await(t, mirror, mirrored)
	require.Error(t, east.read(&corev1.Secret{ObjectMeta: named(namespace, "private")}))
	require.Error(t, west.read(mirror), "a cluster without the service gets no copy")
	host.edit(t, source, func() { source.Data = pullSecret("", "", "two").Data })
	east.await(t, mirror, mirrored)
	east.edit(t, mirror, func() { mirror.Data["extra"] = []byte("x") })
	east.await(t, mirror, mirrored)

	config, shared := &operatorv1.DPFOperatorConfig{ObjectMeta: named(system, operatorv1.ConfigName)}, &corev1.Secret{ObjectMeta: named(namespace, namespace)}
	host.edit(t, config, func() { config.Spec.ImagePullSecrets = []string{namespace} })
	east.await(t, shared, func(t *assert.CollectT) { assert.Equal(t, fleetWide.Data, shared.Data) })
	host.edit(t, config, func() { config.Spec.ImagePullSecrets = nil })
	east.awaitGone(t, shared)

	theirs := &corev1.Secret{ObjectMeta: named(namespace, "theirs")}
	east.add(t, theirs)
	host.add(t, pullSecret(namespace, "theirs", "three"))
	awaitCondition(t, service, svcv1.ConditionApplicationPrereqsReconciled, svcv1.ReasonFailure, "Secret theirs", "not our copy")
	host.remove(t, service)
	east.awaitGone(t, mirror)
	require.NoError(t, east.read(theirs))
	require.Empty(t, theirs.Data)
}

func TestTheHostClusterGivesAChartOnlyTheRightsThatWereGranted(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	local := func(name string) *svcv1.DPUService {
		service := newService(namespace, name)
		service.Spec.DeployInCluster, service.Spec.DPUClusterSelector, service.Spec.Security = true, nil, nil
		return service
	}
	refused := local("refused")
	host.add(t, refused)
	awaitCondition(t, refused, ready, svcv1.ReasonFailure, "ServiceAccount "+system+"/pitcrew-services needs a binding", `cannot list resource "secrets"`)
	host.remove(t, refused)

	host.add(t, &rbacv1.RoleBinding{
		ObjectMeta: named(namespace, "charts"),
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: system, Name: release.HostAccount}},
	})
	service := deploy(t, local("local"))
	require.Equal(t, []listed{{"in-cluster-local", "deployed", "sample-1.0.0"}}, host.helmList(t, namespace))
	require.Empty(t, east.revisions(t, namespace))
	require.NoError(t, host.Delete(t.Context(), host.daemonSet(service)))
	host.run(t, service, 2)
	awaitCondition(t, service, ready, success)

	host.edit(t, service, func() {
		withFiles(t, service, "1.0.0", map[string]string{"templates/role.yaml": "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: wide}}"})
	})
	awaitCondition(t, service, ready, svcv1.ReasonFailure, "needs a binding", `"clusterroles"`)
	host.remove(t, service)
	require.Error(t, host.read(host.daemonSet(service)))
}

func TestATemplatePublishesWhatItsChartRequiresOrWhyItCannot(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	private, err := charts.Start(charts.Options{Username: "crew", Password: "hush-hush"})
	require.NoError(t, err)
	defer private.Close()
	require.NoError(t, private.Publish(
		charts.Chart{Name: "hbn", Version: "1.0.0", DOCAVersion: ">= 2.9"}, charts.Chart{Name: "hbn", Version: "2.0.0"},
		charts.Chart{Name: "hbn", Version: "3.0.0", DOCAVersion: "newest"},
	))
	template := &svcv1.DPUServiceTemplate{ObjectMeta: named(namespace, "hbn"), Spec: svcv1.DPUServiceTemplateSpec{
		DeploymentServiceName: "hbn", HelmChart: svcv1.HelmChart{Source: svcv1.ApplicationSource{RepoURL: private.OCIURL(), Chart: "hbn", Version: "1.0.0"}},
	}}
	host.add(t, template)
	awaitCondition(t, template, ready, svcv1.ReasonPending, "unknown authority")

	config := &operatorv1.DPFOperatorConfig{ObjectMeta: named(system, operatorv1.ConfigName)}
	host.edit(t, config, func() { config.Spec.Overrides = &operatorv1.Overrides{ArgoCDNamespace: namespace} })
	host.add(t, &corev1.ConfigMap{ObjectMeta: named(namespace, "argocd-tls-certs-cm"), Data: map[string]string{"127.0.0.1": string(private.CA())}})
	awaitCondition(t, template, ready, svcv1.ReasonPending, "answered 401, and no repository Secret")

	login := &corev1.Secret{ObjectMeta: named(namespace, "login"), StringData: map[string]string{
		"type": "helm", "enableOCI": "true", "url": private.Host() + "/charts", "username": "crew", "password": "wrong",
	}}
	login.Labels = map[string]string{"argocd.argoproj.io/secret-type": "repository"}
	host.add(t, login)
	awaitCondition(t, template, ready, svcv1.ReasonPending, "answered 401 to the login of Secret "+namespace+"/login")
	host.edit(t, login, func() { login.Data["password"] = []byte("hush-hush") })
	awaitCondition(t, template, ready, success)
	require.Equal(t, map[string]string{"dpu.nvidia.com/doca-version": ">= 2.9"}, template.Status.Versions)

	host.edit(t, template, func() { template.Spec.HelmChart.Source.Version = "2.0.0" })
	awaitCondition(t, template, ready, success)
	require.Empty(t, template.Status.Versions)
	host.edit(t, template, func() { template.Spec.HelmChart.Source.Version = "3.0.0" })
	awaitCondition(t, template, ready, svcv1.ReasonFailure, `is not a semver constraint: "newest"`)

	host.edit(t, template, func() { template.Finalizers = []string{svcv1.DPUServiceTemplateFinalizer} })
	host.remove(t, template)
}
