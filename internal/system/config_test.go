package system_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
)

const (
	ready      = operatorv1.ConditionReady
	reconciled = operatorv1.ConditionSystemComponentsReconciled
	success    = "Success"

	everything = `{security: {kata: {disable: false}}, monitoring: {openTelemetryCollector: {logging: {endpoint: "127.0.0.1:1"}, metrics: {endpoint: "http://127.0.0.1:1"}}}}`
	nothing    = `{flannel: {disable: true}, multus: {disable: true}, nvipam: {disable: true}, sriovDevicePlugin: {disable: true},
		cniInstaller: {disable: true}, sfcController: {disable: true}, monitoring: {disable: true}}`
)

func converge(t *testing.T, texts ...string) {
	t.Helper()
	begin(t)
	configure(t, texts...)
	awaitCondition(t, ready, success)
}

func TestEveryComponentIsDeployedRepairedAndRemoved(t *testing.T) {
	converge(t, everything)
	assert.ElementsMatch(t, []string{
		"pitcrew-flannel", "pitcrew-multus", "pitcrew-nv-ipam-node", "pitcrew-sriov-device-plugin", "pitcrew-cni-installer", "pitcrew-switch",
		"pitcrew-node-problem-detector", "pitcrew-opentelemetry-collector", "pitcrew-kata-deploy",
	}, daemonSets(t, dpus))
	assert.ElementsMatch(t, []string{"pitcrew-nv-ipam-controller", "pitcrew-kube-state-metrics"}, namesOf(t, dpus, "apps/v1", "Deployment"))
	assert.Equal(t, []string{"kata-qemu"}, namesOf(t, dpus, "node.k8s.io/v1", "RuntimeClass"))

	// A new manager writes nothing but the repair, which comes last in its first look at the cluster.
	stopManager()
	require.NoError(t, dpus.Delete(t.Context(), &appsv1.DaemonSet{ObjectMeta: named("pitcrew-kata-deploy")}))
	takeWrites()
	startManager(t)
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, daemonSets(c, dpus), "pitcrew-kata-deploy") })
	for _, write := range takeWrites() {
		assert.Contains(t, write, "/daemonsets/pitcrew-kata-deploy")
	}

	converge(t, nothing)
	eventually(t, func(c *assert.CollectT) {
		assert.Empty(c, daemonSets(c, dpus))
		assert.Empty(c, namesOf(c, dpus, "node.k8s.io/v1", "RuntimeClass"))
		assert.NotContains(c, namesOf(c, dpus, "rbac.authorization.k8s.io/v1", "ClusterRole"), "pitcrew-switch")
	})
	assert.Equal(t, []string{"iprequest"}, namesOf(t, dpus, "k8s.cni.cncf.io/v1", "NetworkAttachmentDefinition"), "what others use outlasts its component")
	assert.Contains(t, namesOf(t, dpus, "apiextensions.k8s.io/v1", "CustomResourceDefinition"), "ippools.nv-ipam.nvidia.com")
}

func TestTheAgentOfVPCsRunsOnlyWhileTheClusterHasAChassis(t *testing.T) {
	converge(t)
	assert.NotContains(t, daemonSets(t, dpus), "pitcrew-vpc")
	chassis := create(t, dpus, &vpcv1.OVNChassis{}, `{metadata: {name: dpu}, spec: {vpc: a/b, owner: c, southbound: "tcp:127.0.0.1:1", mtu: 1500}}`)
	eventually(t, func(c *assert.CollectT) { assert.Contains(c, daemonSets(c, dpus), "pitcrew-vpc") })
	require.NoError(t, dpus.Delete(t.Context(), chassis))
	eventually(t, func(c *assert.CollectT) {
		assert.NotContains(c, daemonSets(c, dpus), "pitcrew-vpc")
		assert.NotContains(c, namesOf(c, dpus, "rbac.authorization.k8s.io/v1", "ClusterRole"), "pitcrew-vpc")
	})
}

func TestTheConfigIsReadyOnceThePodsOfTheFirstDPUAre(t *testing.T) {
	converge(t, nothing, `sfcController: {disable: false}`)
	create(t, dpus, &corev1.Node{}, `metadata: {name: dpu}`)
	awaitCondition(t, ready, "Pending", "DPUCluster "+home+"/dpus: DaemonSet pitcrew-switch is not rolled out")
	set := get[appsv1.DaemonSet](t, dpus, "pitcrew-switch")
	set.Status = appsv1.DaemonSetStatus{ObservedGeneration: set.Generation, DesiredNumberScheduled: 1, UpdatedNumberScheduled: 1, NumberAvailable: 1}
	require.NoError(t, dpus.Status().Update(t.Context(), set))
	awaitCondition(t, ready, success)
}

func TestAMissingPullSecretIsNamedAndThenCopied(t *testing.T) {
	converge(t)
	configure(t, `{imagePullSecrets: [login], multus: {image: example.com/private}}`)
	awaitCondition(t, operatorv1.ConditionImagePullSecretsReconciled, "Failure", "Secret "+home+"/login does not exist")
	awaitCondition(t, ready, "Failure", "login does not exist")
	assert.NotEqual(t, "example.com/private", get[appsv1.DaemonSet](t, dpus, "pitcrew-multus").Spec.Template.Spec.Containers[0].Image)

	secret := create(t, host, &corev1.Secret{ObjectMeta: named("login")}, `{type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}`)
	awaitCondition(t, ready, success)
	pod := get[appsv1.DaemonSet](t, dpus, "pitcrew-multus").Spec.Template.Spec
	assert.Equal(t, "example.com/private", pod.Containers[0].Image)
	secret.Data[corev1.DockerConfigJsonKey] = []byte(`{"auths":{}}`)
	require.NoError(t, host.Update(t.Context(), secret))
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, secret.Data, get[corev1.Secret](c, dpus, pod.ImagePullSecrets[0].Name).Data)
	})
}

func TestNothingIsRemovedUnderAConfigThatIsPausedInvalidOrDeleted(t *testing.T) {
	converge(t)
	running := daemonSets(t, dpus)
	configure(t, nothing, `overrides: {paused: true}`)
	awaitCondition(t, ready, "Paused")
	configure(t, nothing, `flannel: {podCIDR: everywhere}`)
	awaitCondition(t, ready, "Failure", "spec.flannel.podCIDR")

	config := &operatorv1.DPFOperatorConfig{ObjectMeta: named(operatorv1.ConfigName)}
	ofDPF := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":["`+operatorv1.Finalizer+`"]}}`))
	require.NoError(t, host.Patch(t.Context(), config, ofDPF))
	require.NoError(t, host.Delete(t.Context(), config))
	eventually(t, func(c *assert.CollectT) {
		assert.True(c, apierrors.IsNotFound(host.Get(t.Context(), client.ObjectKeyFromObject(config), config)))
	})
	uid := get[appsv1.DaemonSet](t, dpus, "pitcrew-flannel").UID
	assert.Equal(t, running, daemonSets(t, dpus))
	converge(t)
	assert.Equal(t, uid, get[appsv1.DaemonSet](t, dpus, "pitcrew-flannel").UID)
}

func TestAChartTakesThePlaceOfABuiltInComponent(t *testing.T) {
	converge(t)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		configure(t, `multus: {helmChart: "oci://127.0.0.1:1/charts/multus:`+version+`"}`)
		awaitCondition(t, ready, "Pending", "DPUService multus: not reconciled yet")
		assert.Equal(t, version, get[svcv1.DPUService](t, host, "multus").Spec.HelmChart.Source.Version)
		assert.NotContains(t, daemonSets(t, dpus), "pitcrew-multus")
	}
	converge(t)
	assert.Empty(t, namesOf(t, host, svcv1.GroupVersion.String(), "DPUService"))
	assert.Contains(t, daemonSets(t, dpus), "pitcrew-multus")
}

func TestWhatDPFOrAnAdministratorInstalledIsNotRunTwice(t *testing.T) {
	converge(t, nothing)
	eventually(t, func(c *assert.CollectT) { assert.Empty(c, daemonSets(c, dpus)) })
	const chart = `spec: {security: {privileged: true}, helmChart: {source: {repoURL: "oci://127.0.0.1:1", chart: dpu-networking, version: v1}}}`
	multus := create(t, host, &svcv1.DPUService{ObjectMeta: named("multus")}, chart)
	rival := create(t, host, &svcv1.DPUService{ObjectMeta: named("servicechainset-controller")}, chart)
	create(t, dpus, &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "theirs"}}, `spec: {selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: "127.0.0.1:1/flannel/flannel:v0.25.1"}]}}}`)
	awaitCondition(t, operatorv1.ConditionPreUpgradeValidationReady, "Failure", "DPUService servicechainset-controller")

	configure(t, nothing, `{flannel: {disable: false}, multus: {disable: false}, sfcController: {disable: false}}`)
	awaitCondition(t, reconciled, success, "flannel is left to DaemonSet default/theirs", "multus is left to DPUService multus")
	assert.ElementsMatch(t, []string{"theirs", "pitcrew-switch"}, daemonSets(t, dpus))

	require.NoError(t, host.Delete(t.Context(), multus))
	require.NoError(t, host.Delete(t.Context(), rival))
	awaitCondition(t, ready, success)
	assert.ElementsMatch(t, []string{"theirs", "pitcrew-switch", "pitcrew-multus"}, daemonSets(t, dpus))
}
