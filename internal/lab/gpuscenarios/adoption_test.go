package gpuscenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// vendor is the field manager of the vendors' operators.
const vendor = client.FieldOwner("manager")

// The hardware is set up by the manager. Then, while that can write nothing, the
// objects are replaced with those that the vendors' operators are known to make.
func TestAFleetThatTheVendorsOperatorsLeftIsAdoptedWithoutAStop(t *testing.T) {
	g := fullGroup(t)
	world.chaos.muted.Store(true)
	defer world.chaos.muted.Store(false)
	g.leaveDPUsAsDPFWould()
	g.leaveNICsAsNVIDIAWould()
	g.leaveGPUsAsAMDWould()
	for _, host := range g.hosts {
		maintenance := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: host.Name}}
		g.merge(maintenance, `{"metadata":{"finalizers":null}}`)
		require.NoError(t, world.api.Delete(t.Context(), maintenance))
	}
	drivers, before, unloads := g.nicDrivers(), world.lab.Ledger(), g.kernel(0).Unloads

	// No request of the manager that knew the earlier objects may get through.
	restartManager(t)
	world.chaos.muted.Store(false)
	g.await("every DPU is adopted", func() bool {
		return !slices.ContainsFunc(g.dpus(), func(dpu provisioningv1.DPU) bool { return dpu.Status.Progress == nil })
	})
	g.awaitFleet()
	g.await("our DaemonSet has the driver pods", func() bool {
		set := find[appsv1.DaemonSet](lab.Namespace, vendorPool+"-ds")
		return set.Labels[workload.StackLabel] != "" && set.Status.NumberAvailable == fullHosts
	})
	g.never("a host is asked to stop", func() bool {
		return slices.ContainsFunc(g.hosts, func(host *lab.Host) bool {
			return len(find[maintenancev1.HostMaintenance]("", host.Name).Spec.Changes) > 0
		})
	})

	for i, record := range world.lab.Ledger().Since(before).Hosts[:fullHosts] {
		assert.Equal(t, [4]int{}, [4]int{record.Drains, record.Evictions, record.FlashesBegun, record.Reboots}, "drains, evictions, flashes and reboots of %s", record.Name)
		assert.Equal(t, before.Hosts[i].NICUnloads, record.NICUnloads, record.Name)
	}
	assert.Equal(t, drivers, g.nicDrivers())
	assert.Equal(t, unloads, g.kernel(0).Unloads)
	plugin := find[appsv1.DaemonSet](lab.GPUNamespace, "lab-device-plugin")
	require.Len(t, plugin.Spec.Template.Spec.Containers, 1, "the vendor's container must not run beside ours")
	assert.Equal(t, "device-plugin-container", plugin.Spec.Template.Spec.Containers[0].Name)
}

func (g *group) merge(object client.Object, format string, args ...any) {
	g.t.Helper()
	require.EventuallyWithT(g.t, func(c *assert.CollectT) {
		assert.NoError(c, world.api.Patch(g.t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)), vendor))
	}, patience, tick)
}

func (g *group) mergeStatus(object client.Object, status string) {
	g.t.Helper()
	require.NoError(g.t, world.api.Status().Patch(g.t.Context(), object, client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
}

// replace deletes our object of the name, if there is one, and creates the vendor's under its owner.
func (g *group) replace(owner, object client.Object, format string, args ...any) {
	g.t.Helper()
	require.NoError(g.t, yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), object))
	kind, err := world.api.GroupVersionKindFor(owner)
	require.NoError(g.t, err)
	object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)})
	ours, _ := object.DeepCopyObject().(client.Object)
	require.NoError(g.t, client.IgnoreNotFound(world.api.Delete(g.t.Context(), ours, client.PropagationPolicy(metav1.DeletePropagationForeground))))
	require.EventuallyWithT(g.t, func(c *assert.CollectT) {
		assert.NoError(c, world.api.Create(g.t.Context(), object, vendor))
	}, patience, 4*tick)
}

func (g *group) dpus() []provisioningv1.DPU {
	var list provisioningv1.DPUList
	assert.NoError(g.t, world.api.List(g.t.Context(), &list, client.InNamespace(lab.Namespace)))
	return list.Items
}

// leaveDPUsAsDPFWould also gives them labels that need a stop, as a DPUDeployment's do.
func (g *group) leaveDPUsAsDPFWould() {
	const labelled = `{"cluster":{"nodeLabels":{"example.com/service":"v1"}},"nodeEffect":{"applyOnLabelChange":true}}`
	g.merge(&provisioningv1.DPUSet{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "lab"}}, `{"spec":{"dpuTemplate":{"spec":%s}}}`, labelled)
	for _, dpu := range g.dpus() {
		g.merge(&dpu, `{"metadata":{"annotations":null,"labels":{%q:"of-dpf"}},"spec":%s}`, provisioningv1.DPUTemplateSpecHashLabel, labelled)
		g.mergeStatus(&dpu, `{"progress":null,"operationalConditions":null}`)
	}
}

const vendorPool = "mofed-ubuntu22.04-54669c9886"

func (g *group) nicDrivers() map[string]types.UID {
	var pods corev1.PodList
	assert.NoError(g.t, world.api.List(g.t.Context(), &pods, client.HasLabels{nicv1.DriverLabel}))
	loaded := map[string]types.UID{}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready {
			loaded[pod.Spec.NodeName] = pod.UID
		}
	}
	return loaded
}

func (g *group) leaveNICsAsNVIDIAWould() {
	policy := find[nicv1.NicClusterPolicy]("", nicv1.PolicyName)
	image := find[appsv1.DaemonSet](lab.Namespace, vendorPool+"-ds").Spec.Template.Spec.Containers[0].Image
	g.replace(policy, &corev1.ServiceAccount{}, `metadata: {namespace: %s, name: ofed-driver, labels: {%s: state-OFED}}`, lab.Namespace, nicv1.StateLabel)
	g.replace(policy, &corev1.ConfigMap{}, `
metadata: {namespace: %s, name: rdma-devices, labels: {%s: state-RDMA-device-plugin}}
data: {config.json: "{}"}`, lab.Namespace, nicv1.StateLabel)
	g.replace(policy, &appsv1.DaemonSet{}, `
metadata: {namespace: %s, name: rdma-shared-dp-ds, labels: {%s: state-RDMA-device-plugin}}
spec:
  selector: {matchLabels: {app: rdma-shared-dp}}
  template:
    metadata: {labels: {app: rdma-shared-dp}}
    spec:
      nodeSelector: {%s: "true"}
      containers: [{name: rdma-shared-dp, image: lab.pitcrew.dev/rdma}]`, lab.Namespace, nicv1.StateLabel, nicv1.NICLabel)
	g.replace(policy, &appsv1.DaemonSet{}, strings.ReplaceAll(`
metadata: {namespace: %s, name: POOL-ds, labels: {%s: state-OFED, nvidia.com/ofed-driver: ""}}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: POOL}}
  template:
    metadata: {labels: {app: POOL, nvidia.com/ofed-driver: ""}}
    spec:
      serviceAccountName: ofed-driver
      nodeSelector:
        feature.node.kubernetes.io/pci-15b3.present: "true"
        feature.node.kubernetes.io/system-os_release.ID: ubuntu
        feature.node.kubernetes.io/system-os_release.VERSION_ID: "22.04"
        feature.node.kubernetes.io/kernel-version.full: %s
      containers: [{name: mofed-container, image: %q}]`, "POOL", vendorPool), lab.Namespace, nicv1.StateLabel, lab.HostKernel, image)
	for _, host := range g.hosts {
		g.merge(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host.Name}}, `{"metadata":{"labels":{%q:null},"annotations":{%q:null}}}`, nicv1.PoolLabel, nicv1.PlatformAnnotation)
	}
	g.mergeStatus(policy, `{"conditions":null}`)
	g.await("the vendor's drivers are loaded", func() bool { return len(g.nicDrivers()) == fullHosts })
}

func (g *group) leaveGPUsAsAMDWould() {
	config := find[gpuv1.DeviceConfig](lab.GPUNamespace, "lab")
	g.replace(config, &appsv1.DaemonSet{}, `
metadata: {namespace: %s, name: lab-device-plugin}
spec:
  selector: {matchLabels: {daemonset-name: lab}}
  template:
    metadata: {labels: {daemonset-name: lab}}
    spec:
      nodeSelector: {%s: ""}
      containers: [{name: device-plugin, image: lab.pitcrew.dev/plugin}]`, lab.GPUNamespace, kmm.ReadyLabel(client.ObjectKeyFromObject(config)))
	g.merge(&kmm.Module{ObjectMeta: g.meta("lab")}, `{"metadata":{"labels":null,"annotations":null,"managedFields":[{}]},"spec":{
		"tolerations":[{"key":"amd-gpu-driver-upgrade","operator":"Equal","value":"true","effect":"NoSchedule"},{"key":"amd-dcm","operator":"Equal","value":"up"}],
		"moduleLoader":{"container":{"version":%[1]q,
			"modprobe":{"moduleName":"amdgpu","firmwarePath":"firmwareDir/updates","modulesLoadingOrder":["amdgpu","amdttm","amdkcl"]},
			"kernelMappings":[{"literal":%[2]q,"containerImage":"%[3]s:ubuntu-22.04-${KERNEL_FULL_VERSION}-%[1]s","registryTLS":{"insecure":true},
				"build":{"dockerfileConfigMap":{"name":"ubuntu-22.04-lab-%[4]s"},"buildArgs":[{"name":"DRIVERS_VERSION","value":%[1]q}]}}]}}}}`,
		config.Spec.Driver.Version, lab.HostKernel, config.Spec.Driver.Image, lab.GPUNamespace)
	g.mergeStatus(config, `{"conditions":null}`)
}
