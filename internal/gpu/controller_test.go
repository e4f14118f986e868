package gpu

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/yaml"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/driver"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

// run starts the controller in a cluster that has no other operator.
func run(t *testing.T) client.Client {
	t.Helper()
	mgr, err := manager.New(labtest.Cluster(t), kube.ManagerOptions())
	require.NoError(t, err)
	env, err := kube.NewEnv(mgr, metav1.NamespaceDefault)
	require.NoError(t, err)
	require.NoError(t, Setup(mgr, env))
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, mgr.Start(ctx)) })
	t.Cleanup(func() {
		stop()
		running.Wait()
	})
	return env.Direct
}

// declare creates a DeviceConfig in a namespace of its own, and a Node for it.
func declare(t *testing.T, c client.Client, system, spec string) (*gpuv1.DeviceConfig, *corev1.Node) {
	t.Helper()
	namespace := labtest.Namespace(t, c)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{"test": namespace}}}
	node.Status.NodeInfo = corev1.NodeSystemInfo{OSImage: system, KernelVersion: "6.8.0-40"}
	config := &gpuv1.DeviceConfig{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "gpus"}}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &config.Spec))
	config.Spec.Selector = node.Labels
	require.NoError(t, c.Create(t.Context(), node))
	require.NoError(t, c.Create(t.Context(), config))
	return config, node
}

func awaitReady(t *testing.T, c client.Client, config *gpuv1.DeviceConfig, status metav1.ConditionStatus, message string) {
	t.Helper()
	require.EventuallyWithT(t, func(ct *assert.CollectT) {
		require.NoError(ct, c.Get(t.Context(), client.ObjectKeyFromObject(config), config))
		ready := meta.FindStatusCondition(config.Status.Conditions, gpuv1.ConditionReady)
		require.NotNil(ct, ready)
		assert.Equal(ct, status, ready.Status, ready.Message)
		assert.Equal(ct, gpuv1.ReasonOperatorReady, ready.Reason)
		assert.Contains(ct, ready.Message, message)
	}, 2*time.Minute, 50*time.Millisecond)
}

func TestKMMIsNamedWhileMissingAndThenAcceptsEveryModuleWhole(t *testing.T) {
	dir := filepath.Join(labtest.ReferenceDir(t), "spec", "third-party-crds")
	c := run(t)
	const everything = `version: "7.0", image: 127.0.0.1/amdgpu, imageRegistrySecret: {name: s}, imageRegistryTLS: {insecure: true, insecureSkipTLSVerify: true},
		imageBuild: {baseImageRegistryTLS: {insecure: true}}, imageSign: {keySecret: {name: s}, certSecret: {name: s}},
		kernelModuleConfig: {loadArgs: [-v], parameters: [a=1]}, tolerations: [{key: k, operator: Exists, effect: NoExecute, tolerationSeconds: 5}]`
	nodes := map[*gpuv1.DeviceConfig]*corev1.Node{}
	for system, fields := range map[string]string{
		"Ubuntu 20.04.6 LTS": "enable: true", "Ubuntu 22.04.5 LTS": everything, "Ubuntu 24.04 LTS": "driverType: vf-passthrough, " + everything,
		"Red Hat Enterprise Linux CoreOS 416.94.202410090804-0": everything,
	} {
		config, node := declare(t, c, system, "driver: {"+fields+"}")
		require.NoError(t, c.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: "s"}}))
		awaitReady(t, c, config, metav1.ConditionFalse, "Kernel Module Management")
		assert.Empty(t, config.Status.NodeModuleStatus, "a refused DeviceConfig claims nothing")
		nodes[config] = node
	}

	for _, plural := range []string{"modules", "nodemodulesconfigs"} {
		text, err := os.ReadFile(filepath.Join(dir, "kmm.sigs.x-k8s.io_"+plural+".yaml"))
		require.NoError(t, err)
		crd := &apiextensionsv1.CustomResourceDefinition{}
		require.NoError(t, yaml.Unmarshal(text, crd))
		require.NoError(t, c.Create(t.Context(), crd))
	}
	for config, node := range nodes {
		awaitReady(t, c, config, metav1.ConditionTrue, "")
		wanted, err := driver.Describe(driver.Input{Config: config, Nodes: []*corev1.Node{node}})
		require.NoError(t, err)
		stored := &kmm.Module{}
		require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(config), stored))
		assert.Equal(t, wanted.Module.Spec, stored.Spec)
		assert.True(t, metav1.IsControlledBy(stored, config))
	}
}

func TestOfManyDeviceConfigsThatWantOneNodeOneGetsIt(t *testing.T) {
	c := run(t)
	namespace := labtest.Namespace(t, c)
	selector := map[string]string{"test": namespace}
	for _, name := range []string{"a", "b", "c", "d"} {
		config := &gpuv1.DeviceConfig{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: gpuv1.DeviceConfigSpec{Selector: selector}}
		require.NoError(t, c.Create(t.Context(), config))
		awaitReady(t, c, config, metav1.ConditionTrue, "")
	}
	require.NoError(t, c.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: selector}}))
	require.EventuallyWithT(t, func(ct *assert.CollectT) {
		var list gpuv1.DeviceConfigList
		require.NoError(ct, c.List(t.Context(), &list, client.InNamespace(namespace)))
		var claimed, refused int
		for _, config := range list.Items {
			claimed += len(config.Status.NodeModuleStatus)
			if meta.IsStatusConditionTrue(config.Status.Conditions, gpuv1.ConditionError) {
				refused++
			}
		}
		assert.Equal(ct, [2]int{1, 3}, [2]int{claimed, refused})
	}, 2*time.Minute, 50*time.Millisecond)
}

func TestWhatNeedsNoOtherOperatorIsServedWithoutOne(t *testing.T) {
	c := run(t)
	plain, _ := declare(t, c, "Talos", "metricsExporter: {enable: true}")
	awaitReady(t, c, plain, metav1.ConditionTrue, "")
	assert.Equal(t, int32(1), plain.Status.MetricsExporter.NodesMatchingSelectorNumber)
	assert.Zero(t, plain.Status.MetricsExporter.AvailableNumber)

	theirs := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: plain.Namespace, Name: "amd-gpu-operator-node-labeller"}}
	require.NoError(t, c.Create(t.Context(), theirs))
	patch, version := client.MergeFrom(plain.DeepCopy()), theirs.ResourceVersion
	plain.Spec.DevicePlugin.EnableNodeLabeller = new(true)
	require.NoError(t, c.Patch(t.Context(), plain, patch))
	require.Eventually(t, func() bool {
		return c.Get(t.Context(), client.ObjectKeyFromObject(plain), plain) == nil && plain.Status.ObservedGeneration == plain.Generation
	}, 2*time.Minute, 50*time.Millisecond)
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(theirs), theirs))
	assert.Equal(t, version, theirs.ResourceVersion, "an account that was there is used as it is")

	monitored, _ := declare(t, c, "Talos", "metricsExporter: {enable: true, prometheus: {serviceMonitor: {enable: true}}}")
	awaitReady(t, c, monitored, metav1.ConditionFalse, "Validation failed: spec.metricsExporter.prometheus.serviceMonitor needs the Prometheus Operator")
	bad, _ := declare(t, c, "Talos", "devicePlugin: {devicePluginArguments: {pulse: fast}}")
	awaitReady(t, c, bad, metav1.ConditionFalse, "devicePluginArguments")
	refused, _ := declare(t, c, "Talos", "metricsExporter: {enable: true, tolerations: [{operator: Sometimes}]}")
	awaitReady(t, c, refused, metav1.ConditionFalse, "applying DaemonSet gpus-metrics-exporter")
}
