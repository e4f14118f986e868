package system_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	noderesourcesv1 "github.com/pitcrew/pitcrew/api/noderesources/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/detect"
	"github.com/pitcrew/pitcrew/internal/hardware/vfpool"
	"github.com/pitcrew/pitcrew/internal/system/detector"
)

func merge(text string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(text)) }

func installDetector(t *testing.T) {
	t.Helper()
	file, err := os.Open("../../config/install/detector.yaml")
	require.NoError(t, err)
	defer file.Close()
	for decoder := yaml.NewYAMLToJSONDecoder(file); ; {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return
		}
		require.NoError(t, client.IgnoreAlreadyExists(host.Create(t.Context(), object)))
	}
}

func TestTheDetectorRunsWithoutAConfigAndFollowsOne(t *testing.T) {
	converge(t, nothing)
	require.NoError(t, host.Delete(t.Context(), &operatorv1.DPFOperatorConfig{ObjectMeta: named(operatorv1.ConfigName)}))
	installDetector(t)
	runs := func(image string) {
		eventually(t, func(c *assert.CollectT) {
			assert.Equal(c, image, get[appsv1.DaemonSet](c, host, detector.Name).Spec.Template.Spec.Containers[0].Image)
		})
	}
	runs(ownImage)
	configure(t, nothing, `dpuDetector: {disable: false, daemon: {image: example.com/other}}`)
	runs("example.com/other")
	awaitCondition(t, ready, "Pending", "DaemonSet pitcrew-detector is not rolled out")
	converge(t, nothing)
	assert.Empty(t, daemonSets(t, host))
}

func TestADetectorMaySetOnlyItsOwnNodesHardwareLabels(t *testing.T) {
	begin(t)
	installDetector(t)
	own := create(t, host, &corev1.Node{}, `metadata: {name: own, labels: {zone: a}, annotations: {note: a}}`)
	other := create(t, host, &corev1.Node{}, `metadata: {name: other}`)
	pod := create(t, host, &corev1.Pod{ObjectMeta: named("detector")}, `spec: {nodeName: own, serviceAccountName: pitcrew-detector, containers: [{name: a, image: a}]}`)
	user := as(t, detector.Name, pod)
	c := newClient(t, user)
	const gpu = `{"metadata":{"labels":{"` + gpuv1.GPULabel + `":"true"}}}`
	eventually(t, func(collect *assert.CollectT) {
		assert.ErrorContains(collect, c.Patch(t.Context(), other.DeepCopy(), merge(gpu), client.DryRunAll), "only the Node that it runs on")
	})
	for _, patch := range []string{
		`{"metadata":{"labels":{"zone":"b"}}}`, `{"metadata":{"labels":{"zone":null}}}`, `{"metadata":{"labels":{"new":""}}}`,
		`{"metadata":{"annotations":{"note":"b"}}}`, `{"metadata":{"annotations":{"note":null}}}`, `{"metadata":{"finalizers":["example.com/hold"]}}`,
		`{"spec":{"unschedulable":true}}`,
	} {
		assert.ErrorContains(t, c.Patch(t.Context(), own.DeepCopy(), merge(patch)), "may only set the labels", patch)
	}

	root := fstest.MapFS{"proc/sys/kernel/osrelease": {Data: []byte("6.8.0\n")}, "etc/os-release": {Data: []byte("ID=ubuntu\nVERSION_ID=24.04\n")}}
	for i, device := range [][3]string{{"0x15b3", "0xa2dc", "0x020000"}, {"0x1002", "0x74a1", "0x120000"}, {"0x1002", "0x74b5", "0x120000"}} {
		for j, name := range []string{"vendor", "device", "class"} {
			root[fmt.Sprintf("sys/bus/pci/devices/%d/%s", i, name)] = &fstest.MapFile{Data: []byte(device[j])}
		}
	}
	look := func() *corev1.Node {
		require.NoError(t, detect.Run(t.Context(), user, detect.Options{Node: own.Name, Root: root, Once: true}))
		return get[corev1.Node](t, host, own.Name)
	}
	labelled := look()
	assert.Equal(t, map[string]string{
		"zone": "a", provisioningv1.DPUEnabledLabel: "true", gpuv1.GPULabel: "true", gpuv1.VirtualGPULabel: "true",
		nicv1.NICLabel: "true", nicv1.OSLabel: "ubuntu", nicv1.OSVersionLabel: "24.04", nicv1.KernelLabel: "6.8.0",
	}, labelled.Labels)
	assert.Equal(t, labelled.ResourceVersion, look().ResourceVersion)
}

func TestEachHostGetsThePluginConfigurationOfItsDPUs(t *testing.T) {
	begin(t)
	config := create(t, host, &noderesourcesv1.NodeSRIOVDevicePluginConfig{ObjectMeta: named("vfs")},
		`spec: {devicePluginResources: [{name: pods, type: vf, options: {isRdma: true}, ranges: [{pfIndex: 1, start: 2}]}]}`)
	reports := func(reason string, parts ...string) {
		t.Helper()
		eventually(t, func(c *assert.CollectT) {
			now := get[noderesourcesv1.NodeSRIOVDevicePluginConfig](c, host, config.Name)
			checkCondition(c, now.Status.Conditions, now.Generation, ready, reason, parts)
		})
	}
	for name, address := range map[string]string{"a": "0000-2b-00", "b": "2B-00", "c": "0000-8a-00"} {
		create(t, host, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}, "")
		dpu := create(t, host, &provisioningv1.DPU{ObjectMeta: named(name)}, fmt.Sprintf(`{metadata: {annotations: {%s: vfs}},
			spec: {dpuNodeName: %[2]s, dpuDeviceName: %[2]s, serialNumber: MT1, bfb: i, dpuFlavor: f, nodeEffect: {drain: true}, pciAddress: %[3]q}}`,
			noderesourcesv1.ConfigAnnotation, name, address))
		require.NoError(t, host.Status().Patch(t.Context(), dpu, merge(`{"status":{"phase":"Ready"}}`)))
	}
	converge(t, nothing)
	reports("Pending", "spec.nodeSRIOVDevicePluginController")

	rangesOn := func(c require.TestingT, node string) (ranges []vfpool.Range) {
		group := get[corev1.Node](c, host, node).Labels[noderesourcesv1.PluginLabel]
		pod := get[appsv1.DaemonSet](c, host, "node-sriov-device-plugin-"+group).Spec.Template.Spec
		assert.Equal(c, map[string]string{noderesourcesv1.PluginLabel: group}, pod.NodeSelector)
		require.NoError(c, json.Unmarshal([]byte(pod.InitContainers[0].Args[2]), &ranges))
		return ranges
	}
	check := func(c require.TestingT) {
		for node, function := range map[string]string{"a": "0000:2b:00.1", "b": "0000:2b:00.1", "c": "0000:8a:00.1"} {
			assert.Equal(c, []vfpool.Range{{Prefix: "example.com", Name: "pods", RDMA: true, Function: function, Start: 2}}, rangesOn(c, node))
		}
		assert.Len(c, daemonSets(c, host), 2)
	}
	configure(t, nothing, `nodeSRIOVDevicePluginController: {devicePlugin: {defaultResourcePrefix: example.com}}`)
	eventually(t, func(c *assert.CollectT) { check(c) })
	reports("Pending", "is not rolled out")
	for _, name := range daemonSets(t, host) {
		require.NoError(t, host.Status().Patch(t.Context(), &appsv1.DaemonSet{ObjectMeta: named(name)}, merge(`{"status":{"observedGeneration":1}}`)))
	}
	reports(success)

	// Neither a mistake in the config nor its deletion takes the hosts' resources away.
	require.NoError(t, host.Patch(t.Context(), config, merge(`{"spec":{"devicePluginResources":[{"name":"x","type":"vf","ranges":[{"pfIndex":0,"end":4},{"pfIndex":0,"start":4}]}]}}`)))
	reports("Failure", "ranges[1]", "shares virtual functions with spec.devicePluginResources[0].ranges[0]")
	require.NoError(t, host.Delete(t.Context(), config))
	awaitCondition(t, reconciled, "Error", "NodeSRIOVDevicePluginConfig "+home+"/vfs, which does not exist")
	check(t)

	converge(t, nothing)
	assert.Empty(t, daemonSets(t, host))
	assert.NotContains(t, get[corev1.Node](t, host, "a").Labels, noderesourcesv1.PluginLabel)
}
