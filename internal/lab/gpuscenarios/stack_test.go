package gpuscenarios

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/monitoring"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func (g *group) daemonSets() []string {
	var list appsv1.DaemonSetList
	require.NoError(g.t, world.api.List(g.t.Context(), &list, client.InNamespace(g.config.Namespace)))
	var names []string
	for _, set := range list.Items {
		names = append(names, strings.TrimPrefix(set.Name, g.config.Name+"-"))
	}
	return names
}

func TestEachUpstreamExampleConverges(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(labtest.ReferenceDir(t), "examples", "gpu")
	components := map[string][]string{
		"config-manager.yaml": {"device-plugin", "device-config-manager"},
		"full.yaml":           {"device-plugin", "node-labeller", "metrics-exporter", "test-runner", "device-config-manager"},
		"metrics-mtls.yaml":   {"device-plugin", "metrics-exporter"},
		"sample.yaml":         {"device-plugin", "node-labeller"},
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	require.NoError(t, err)
	require.Len(t, files, len(components))
	for name, want := range components {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGroup(t, 1)
			text, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			example := &gpuv1.DeviceConfig{}
			require.NoError(t, yaml.UnmarshalStrict(text, example))
			// Each gets a namespace and a host of its own, and the lab's registry.
			example.Namespace, example.Spec.Selector = g.config.Namespace, g.config.Spec.Selector
			if example.Spec.Driver.Image != "" {
				example.Spec.Driver.Image = g.config.Spec.Driver.Image
			}
			g.config = example
			create(t, g.login("docker-auth"), &corev1.Secret{ObjectMeta: g.meta("server-metrics-tls")},
				&corev1.ConfigMap{ObjectMeta: g.meta("client-ca")}, &corev1.ConfigMap{ObjectMeta: g.meta("config-manager-config")})

			g.apply().converge()
			assert.ElementsMatch(t, want, g.daemonSets())
			count := func(has bool) gpuv1.DeploymentStatus {
				if !has {
					return gpuv1.DeploymentStatus{}
				}
				return gpuv1.DeploymentStatus{NodesMatchingSelectorNumber: 1, DesiredNumber: 1, AvailableNumber: 1}
			}
			wanted := []gpuv1.DeploymentStatus{
				count(name == "sample.yaml"), count(true), count(slices.Contains(want, "metrics-exporter")), count(slices.Contains(want, "device-config-manager")),
			}
			g.await("the status counts each component", func() bool {
				s := g.status()
				return slices.Equal(wanted, []gpuv1.DeploymentStatus{s.Driver, s.DevicePlugin, s.MetricsExporter, s.ConfigManager})
			})
			switch name {
			case "sample.yaml":
				g.expect("7.0", untouched)
			case "metrics-mtls.yaml":
				var monitor monitoring.ServiceMonitor
				require.NoError(t, world.api.Get(t.Context(), client.ObjectKey{Namespace: example.Namespace, Name: "gpu-operator-metrics-exporter"}, &monitor))
				assert.Equal(t, example.Spec.MetricsExporter.Prometheus.ServiceMonitor.TLSConfig, monitor.Spec.Endpoints[0].TLSConfig)
			}
		})
	}
}

func TestANodeGoesToASecondDeviceConfigOnlyOnceTheFirstLetsItGo(t *testing.T) {
	t.Parallel()
	first := newGroup(t, 2)
	first.label(0, "side", "left")
	first.label(1, "side", "right")
	second := newGroup(t, 0)
	second.hosts, second.config.Spec.Selector = first.hosts[1:], map[string]string{testLabel: first.config.Namespace, "side": "right"}
	second.config.Spec.Driver.Version = lab.NewerGPUDriver
	first.apply().converge()
	second.apply().awaitCondition(gpuv1.ConditionError, metav1.ConditionTrue, "Validation failed:", first.config.Namespace+"/gpus", first.hosts[1].Name)
	assert.Empty(t, second.daemonSets())

	first.change(func(s *gpuv1.DeviceConfigSpec) { s.Selector["side"] = "left" }).converge()
	assert.Equal(t, []string{first.hosts[0].Name}, slices.Collect(maps.Keys(first.status().NodeModuleStatus)))
	second.converge()
	assert.Contains(t, second.kernel(0).Image, second.config.Namespace)
	assert.Len(t, second.status().Conditions, 2, "the error is gone")
	assert.NotContains(t, second.node(0).Labels, first.config.DriverLabel())
	assert.Zero(t, first.kernel(0).Unloads)
}

func TestDisablingAndDeletingLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	g := newGroup(t, 1)
	g.await("the Node has the test's label", func() bool { return g.node(0).Labels[testLabel] != "" })
	labels := g.node(0).Labels
	spec := &g.config.Spec
	spec.DevicePlugin.EnableNodeLabeller, spec.TestRunner.Enable = new(true), new(true)
	spec.MetricsExporter.Prometheus = &gpuv1.PrometheusConfig{ServiceMonitor: &gpuv1.ServiceMonitorConfig{Enable: new(true)}}
	g.apply().converge()
	g.label(0, "amd.com/gpu.vram", "192G")
	g.label(0, "testrunner.amd.com.gpu_health_check.gst_single", "running")
	bindings := func() int {
		var list rbacv1.ClusterRoleBindingList
		require.NoError(t, world.api.List(t.Context(), &list))
		return len(slices.DeleteFunc(list.Items, func(b rbacv1.ClusterRoleBinding) bool { return !strings.Contains(b.Name, ":"+g.config.Namespace+":") }))
	}
	assert.Equal(t, 3, bindings())

	g.change(func(s *gpuv1.DeviceConfigSpec) { s.MetricsExporter.Enable = nil }).converge()
	assert.ElementsMatch(t, []string{"device-plugin", "node-labeller"}, g.daemonSets(), "the test runner needs the exporter")
	assert.Equal(t, 1, bindings())
	g.await("only the labeller's label, and neither the Service nor its monitor, is left", func() bool {
		left := g.node(0).Labels
		return left["amd.com/gpu.vram"] != "" && left["testrunner.amd.com.gpu_health_check.gst_single"] == "" &&
			find[corev1.Service](g.config.Namespace, "gpus-metrics-exporter").Name == "" &&
			find[monitoring.ServiceMonitor](g.config.Namespace, "gpus-metrics-exporter").Name == ""
	})

	// The deletion comes in the middle of an upgrade.
	g.hosts[0].HoldReboot()
	g.upgrade().await("the host is rebooting", func() bool { return g.record(0).Unreachable })
	require.NoError(t, world.api.Delete(t.Context(), g.config))
	g.awaitCondition(gpuv1.ConditionReady, metav1.ConditionFalse, gpuv1.ReasonDeleting, "Module gpus")
	g.hosts[0].ReleaseReboot()
	g.await("all is gone", func() bool {
		return find[gpuv1.DeviceConfig](g.config.Namespace, "gpus").Name == "" && find[kmm.Module](g.config.Namespace, "gpus").Name == "" &&
			maps.Equal(labels, g.node(0).Labels) && len(g.node(0).Spec.Taints) == 0 && g.stop(0).Name == ""
	})
	assert.Empty(t, g.kernel(0).Module)
	assert.Empty(t, g.daemonSets())
	assert.Zero(t, bindings())
}

func TestPassthroughIsBoundAgainAfterARebootAndUnboundAtTheEnd(t *testing.T) {
	t.Parallel()
	for driverType, module := range map[gpuv1.DriverType]string{gpuv1.DriverPFPassthrough: "", gpuv1.DriverVFPassthrough: "gim"} {
		t.Run(string(driverType), func(t *testing.T) {
			t.Parallel()
			g := newGroup(t, 1)
			g.config.Spec.Driver.DriverType, g.config.Spec.Driver.Version = driverType, "8.1.0.K"
			ready := g.config.VFIOReadyLabel()
			bound := func() bool {
				node := g.node(0)
				return metav1.HasLabel(node.ObjectMeta, ready) && g.hosts[0].BoundToVFIO() &&
					find[corev1.Pod](g.config.Namespace, "worker-gpus-"+node.Name).Name == ""
			}
			g.apply().converge().await("the GPUs are bound", bound)
			assert.Equal(t, module, g.kernel(0).Module)
			assert.Equal(t, string(driverType), g.node(0).Labels[g.config.DriverLabel()])

			require.NoError(t, g.hosts[0].Reboot(t.Context(), false))
			g.await("the GPUs are bound in the new boot", bound)

			require.NoError(t, world.api.Delete(t.Context(), g.config))
			g.await("the DeviceConfig and its marks are gone", func() bool {
				node := g.node(0)
				return find[gpuv1.DeviceConfig](g.config.Namespace, "gpus").Name == "" && !metav1.HasLabel(node.ObjectMeta, ready) && node.Annotations[ready] == ""
			})
			assert.False(t, g.hosts[0].BoundToVFIO())
		})
	}
}
