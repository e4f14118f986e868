package operand

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/monitoring"
)

func describe(t *testing.T, spec string) Stack {
	t.Helper()
	config := &gpuv1.DeviceConfig{}
	config.Namespace, config.Name = "amd", "gpus"
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &config.Spec))
	stack, err := Describe(config, false)
	require.NoError(t, err)
	return stack
}

func named[T client.Object](t *testing.T, stack Stack, suffix string) T {
	t.Helper()
	for _, object := range stack.Objects {
		if typed, ok := object.(T); ok && object.GetName() == "gpus-"+suffix {
			return typed
		}
	}
	require.FailNow(t, "there is no such object", suffix)
	return *new(T)
}

func podOf(t *testing.T, stack Stack, component string) corev1.PodSpec {
	t.Helper()
	return named[*appsv1.DaemonSet](t, stack, component).Spec.Template.Spec
}

func envOf(container corev1.Container) map[string]string {
	env := map[string]string{}
	for _, variable := range container.Env {
		env[variable.Name] = variable.Value
	}
	return env
}

func mountsOf(container corev1.Container) []string {
	var paths []string
	for _, mount := range container.VolumeMounts {
		paths = append(paths, mount.MountPath)
	}
	return paths
}

func TestEachComponentGetsWhatItsImageNeeds(t *testing.T) {
	stack := describe(t, `driver: {enable: true}, devicePlugin: {enableNodeLabeller: true}, metricsExporter: {enable: true, config: {name: m}},
		testRunner: {enable: true, config: {name: t}, logsLocation: {logsExportSecrets: [{name: s3}, {name: s3}]}},
		configManager: {enable: true, config: {name: c}, selector: {partition: "yes"}}`)
	const health = "/var/lib/amd-metrics-exporter"
	for component, want := range map[string]struct{ env, mounts string }{
		DevicePlugin: {"DS_NODE_NAME", "/var/lib/kubelet/device-plugins " + health},
		NodeLabeller: {"DS_NODE_NAME", "/dev"},
		MetricsExporter: {
			"DS_NODE_NAME METRICS_EXPORTER_PORT AMD_EXPORTER_RELAXED_FLAGS_PARSING",
			"/dev /var/run/exporter /var/lib/kubelet/pod-resources /etc/metrics/ " + health,
		},
		TestRunner: {
			"POD_NAME POD_NAMESPACE NODE_NAME LOG_MOUNT_DIR TEST_TRIGGER",
			"/dev /var/log/amd-test-runner /etc/test-runner/ /etc/logs-export-secrets/s3 " + health,
		},
		ConfigManager: {
			"POD_NAME POD_NAMESPACE DS_NODE_NAME KMM_DRIVER_ENABLED",
			"/dev /lib/modules /etc/systemd /run/systemd /usr/lib/systemd /var/run/dbus /etc/config-manager/",
		},
	} {
		pod := podOf(t, stack, component)
		assert.ElementsMatch(t, strings.Fields(want.env), slices.Collect(maps.Keys(envOf(pod.Containers[0]))), component)
		assert.ElementsMatch(t, strings.Fields("/sys "+want.mounts), mountsOf(pod.Containers[0]), component)
		assert.True(t, *pod.Containers[0].SecurityContext.Privileged, component)
		assert.Contains(t, stack.Accounts, pod.ServiceAccountName, component)
		_, needsDriver := pod.NodeSelector["kmm.node.kubernetes.io/amd.gpus.ready"]
		assert.Equal(t, component != NodeLabeller, needsDriver, component)
		assert.Equal(t, component != ConfigManager, pod.NodeSelector[gpuv1.GPULabel] == "true", component)
	}
}

func TestWhatUsersWriteReachesNoShell(t *testing.T) {
	stack := describe(t, `driver: {blacklist: true}, devicePlugin: {enableNodeLabeller: true, devicePluginArguments: {k: "x; MARK"}, nodeLabellerArguments: ["$(MARK)"]},
		metricsExporter: {enable: true, rbacConfig: {enable: true, staticAuthorization: {enable: true, clientName: "a\n- user: {name: MARK}"}}}`)
	for _, component := range []string{DevicePlugin, NodeLabeller, MetricsExporter} {
		pod := podOf(t, stack, component)
		assert.NotContains(t, strings.Join(slices.Concat(pod.InitContainers[0].Command, pod.InitContainers[0].Args), " "), "MARK")
		assert.NotContains(t, pod.Containers[0].Command, "sh")
	}
	assert.Contains(t, podOf(t, stack, DevicePlugin).Containers[0].Args, "-k=x; MARK")
	assert.YAMLEq(t, `{authorization: {static: [{user: {name: "a\n- user: {name: MARK}"}, verb: get, path: /metrics, resourceRequest: false}]}}`,
		string(named[*corev1.Secret](t, stack, "metrics-exporter-static-auth-config").Data["config.yaml"]))
}

func TestTheDriverTypeShapesThePluginAndTheLabeller(t *testing.T) {
	for driver, want := range map[string]struct {
		script, labels string
		mixed          bool
	}{
		"blacklist: true":            {"echo 'blacklist amdgpu' > /host-etc/modprobe.d/blacklist-amdgpu.conf", "-vram -cu-count -simd-count -device-id -family -product-name -driver-version", false},
		"driverType: vf-passthrough": {"rm -f /host-etc/modprobe.d/blacklist-amdgpu.conf; until [ -d /sys/module/gim", "-device-id -driver-version", true},
		"driverType: pf-passthrough": {"", "-device-id", true},
	} {
		stack := describe(t, `devicePlugin: {enableNodeLabeller: true, devicePluginImage: "rocm/k8s-device-plugin:1.31"}, driver: {`+driver+"}")
		labeller := podOf(t, stack, NodeLabeller)
		assert.Equal(t, "rocm/k8s-device-plugin:labeller-1.31", labeller.Containers[0].Image)
		assert.Equal(t, strings.Fields(want.labels), labeller.Containers[0].Args)
		assert.Equal(t, want.mixed, slices.Contains(podOf(t, stack, DevicePlugin).Containers[0].Args, "-resource_naming_strategy=mixed"))
		if want.script == "" {
			assert.Empty(t, labeller.InitContainers)
		} else {
			assert.Contains(t, labeller.InitContainers[0].Command[2], want.script)
		}
	}
}

func TestTheProxyTakesThePublicPortAndTheMonitorFollows(t *testing.T) {
	const monitor = `prometheus: {serviceMonitor: {enable: true, labels: {team: a}, bearerTokenFile: /token}}`
	for fields, want := range map[string]struct{ own, args, scheme string }{
		`port: 9400`:                 {"9400", "", "http"},
		`rbacConfig: {enable: true}`: {"4999", "--upstream=http://127.0.0.1:4999 --secure-listen-address=0.0.0.0:5000", "https"},
		`port: 8080, rbacConfig: {enable: true, disableHttps: true}`: {"5000", "--upstream=http://127.0.0.1:5000 --insecure-listen-address=0.0.0.0:8080", "http"},
		`port: 8443, rbacConfig: {enable: true, secret: {name: tls}, clientCAConfigMap: {name: ca}, staticAuthorization: {enable: true, clientName: p}}`: {
			"5000", `--upstream=http://127.0.0.1:5000 --secure-listen-address=0.0.0.0:8443 --tls-cert-file=/etc/tls/tls.crt --tls-private-key-file=/etc/tls/tls.key
			--client-ca-file=/etc/kube-rbac-proxy/ca/ca.crt --config-file=/etc/kube-rbac-proxy/config.yaml`, "https",
		},
	} {
		stack := describe(t, "metricsExporter: {enable: true, "+monitor+", "+fields+"}")
		containers, service := podOf(t, stack, MetricsExporter).Containers, named[*corev1.Service](t, stack, MetricsExporter)
		front, proxied := containers[len(containers)-1], want.args != ""
		assert.Equal(t, want.own, envOf(containers[0])["METRICS_EXPORTER_PORT"], fields)
		assert.ElementsMatch(t, strings.Fields(want.args), front.Args, fields)
		assert.Equal(t, proxied, slices.Contains(containers[0].Args, "--bind=127.0.0.1"), fields)
		assert.Equal(t, front.Ports[0].ContainerPort, service.Spec.Ports[0].TargetPort.IntVal, fields)

		scrape := named[*monitoring.ServiceMonitor](t, stack, MetricsExporter)
		assert.Equal(t, service.Labels, scrape.Spec.Selector.MatchLabels)
		assert.Equal(t, map[string]string{"app": "amd-device-metrics-exporter", "team": "a"}, scrape.Labels)
		assert.Equal(t, want.scheme, scrape.Spec.Endpoints[0].Scheme, fields)
		assert.Equal(t, proxied, scrape.Spec.Endpoints[0].BearerTokenFile != "", "a token goes only to the proxy")
	}
}
