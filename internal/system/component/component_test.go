package component

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

var site = Site{Namespace: "home", Images: kube.Images{Own: "example.com/pitcrew:1"}, PullSecrets: []string{"login"}}

const optional = `{security: {kata: {disable: false}}, monitoring: {openTelemetryCollector: {logging: {endpoint: "logs:4317"}}}}`

// parse lays the texts over one another.
func parse(t *testing.T, texts ...string) *spec {
	t.Helper()
	s := &spec{}
	for _, text := range texts {
		require.NoError(t, yaml.UnmarshalStrict([]byte(text), s))
	}
	return s
}

func objectsOf(t *testing.T, s *spec, where Site) map[string][]client.Object {
	t.Helper()
	require.Empty(t, Validate(s))
	all := map[string][]client.Object{}
	for i := range All {
		if c := &All[i]; c.Wanted(s) {
			var err error
			all[c.Name], err = c.Objects(s, where)
			require.NoError(t, err)
		}
	}
	return all
}

func text(t *testing.T, objects []client.Object) string {
	t.Helper()
	data, err := json.Marshal(objects)
	require.NoError(t, err)
	return strings.NewReplacer(`\n`, "", `\"`, `"`, " ", "").Replace(string(data))
}

func TestOneMirrorAndThePullSecretsReachEveryContainer(t *testing.T) {
	where := site
	where.Images.Mirror = "mirror.test/all"
	all := objectsOf(t, parse(t, optional), where)
	require.Len(t, all, len(All))
	for name, objects := range all {
		containers := 0
		for _, object := range objects {
			if pod := workload.PodOf(object); pod != nil {
				assert.Equal(t, "login", pod.ImagePullSecrets[0].Name)
				for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
					containers++
					assert.True(t, strings.HasPrefix(container.Image, "mirror.test/all/"), container.Image)
				}
			}
		}
		assert.Positive(t, containers, name)
	}
}

func TestEachSettingReachesItsComponentAndNoOther(t *testing.T) {
	const container = `{image: example.com/mine:2, resources: {limits: {memory: 7Mi}}}`
	overridden := []string{`"image":"example.com/mine:2"`, `"resources":{"limits":{"memory":"7Mi"}}`}
	base := objectsOf(t, parse(t, optional), site)
	for _, tc := range []struct {
		components, spec string
		want             []string
	}{
		{"flannel", `flannel: {daemon: ` + container + `}`, overridden},
		{"flannel", `flannel: {cni: {image: example.com/mine:2}}`, overridden[:1]},
		{"flannel", `flannel: {image: {flannelCNI: a/one, kubeFlannel: a/two}}`, []string{`"a/one"`, `"a/two"`}},
		{"flannel", `flannel: {podCIDR: 10.8.0.0/16}`, []string{`"Network":"10.8.0.0/16"`}},
		{"flannel", `networking: {controlPlaneMTU: 1400}`, []string{`"MTU":1400`}},
		{"flannel multus", `overrides: {flannelSkipCNIConfigInstallation: false}`, []string{"10-flannel.conflist", "--multus-conf-file=auto"}},
		{"multus", `multus: {cni: ` + container + `}`, overridden},
		{"multus", `multus: {image: example.com/mine:2}`, overridden[:1]},
		{"multus", `overrides: {dpuCNIPath: /run/net.d}`, []string{`"path":"/run/net.d"`, `"kubeconfig":"/run/net.d/multus.d/multus.kubeconfig"`}},
		{"flannel multus nvidia-k8s-ipam cni-installer", `overrides: {dpuCNIBinPath: /var/cni}`, []string{`"path":"/var/cni"`}},
		{NVIPAM, `nvipam: {node: ` + container + `}`, overridden},
		{NVIPAM, `nvipam: {replicas: 3, controller: ` + container + `}`, append([]string{`"replicas":3`}, overridden...)},
		{"sriov-device-plugin", `sriovDevicePlugin: {deviceplugin: ` + container + `}`, overridden},
		{"cni-installer", `cniInstaller: {installer: ` + container + `}`, overridden},
		{"sfc-controller", `sfcController: {controller: ` + container + `}`, overridden},
		{"sfc-controller", `networking: {highSpeedMTU: 9000}`, []string{"--uplink-mtu=9000"}},
		{"cni-installer sfc-controller", `overrides: {dpuOpenvSwitchRunPath: /ovs}`, []string{"--ovs-run-dir=/ovs", `"path":"/ovs"`}},
		{
			"sfc-controller",
			`overrides: {dpuOpenvSwitchBinPath: /a, dpuOpenvSwitchSystemSharedPath: /b, dpuOpenvSwitchSystemSharedLib64Path: /c, dpuLinkerCachePath: /d, dpuOptLibraryPath: /e}`,
			[]string{`"path":"/a"`, `"path":"/b"`, `"path":"/c"`, `"path":"/d"`, `"path":"/e"`},
		},
		{"kube-state-metrics", `monitoring: {kubeStateMetrics: {daemon: ` + container + `}}`, overridden},
		{"node-problem-detector", `monitoring: {nodeProblemDetector: {daemon: ` + container + `}}`, overridden},
		{"opentelemetry-collector", `monitoring: {openTelemetryCollector: {daemon: ` + container + `}}`, overridden},
		{
			"opentelemetry-collector", `monitoring: {openTelemetryCollector: {metrics: {endpoint: "https://m.test/${env:HOME}"}}}`,
			[]string{`"otlphttp/metrics":{"endpoint":"https://m.test/$${env:HOME}"}`, `"otlp/logs":{"endpoint":"logs:4317"`},
		},
		{
			"kata-containers", `security: {kata: {daemon: {image: a/kata}, nodeSelector: {vm: "on"}, containerdConfigFileName: c.toml, shims: [qemu, qemu]}}`,
			[]string{`"a/kata"`, `"vm":"on"`, `"path":"/etc/containerd/c.toml"`, `"name":"SHIMS","value":"qemu"}`},
		},
	} {
		var changed []string
		var sum string
		for name, objects := range objectsOf(t, parse(t, optional, tc.spec), site) {
			if now := text(t, objects); now != text(t, base[name]) {
				changed, sum = append(changed, name), sum+now
			}
		}
		assert.ElementsMatch(t, strings.Fields(tc.components), changed, tc.spec)
		for _, part := range tc.want {
			assert.Contains(t, sum, part, tc.spec)
		}
	}
}

func TestEachComponentCanBeDisabledOrTakenFromAChart(t *testing.T) {
	assert.Len(t, objectsOf(t, parse(t), site), len(All)-2, "Kata and the collector have to be asked for")
	assert.Len(t, objectsOf(t, parse(t, optional, `monitoring: {disable: true}`), site), len(All)-3)
	for i := range All {
		c := &All[i]
		with := func(setting string) *spec {
			for _, key := range slices.Backward(strings.Split(c.Field(), ".")[1:]) {
				setting = fmt.Sprintf("{%s: %s}", key, setting)
			}
			return parse(t, optional, setting)
		}
		rest := objectsOf(t, with(`{disable: true}`), site)
		assert.Len(t, rest, len(All)-1)
		assert.NotContains(t, rest, c.Name)

		service, err := c.Service(with(`{helmChart: "oci://charts.test:5000/dpu/all:v1.2.3"}`), site)
		require.NoError(t, err)
		source := service.Spec.HelmChart.Source
		assert.Equal(t, []string{"oci://charts.test:5000/dpu", "all", "v1.2.3"}, []string{source.RepoURL, source.Chart, source.Version})
		assert.Contains(t, string(service.Spec.HelmChart.Values.Raw), `"`+c.Name+`":{"enabled":true`)
	}
}

func TestWhatCouldNotBeDeployedIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		`flannel: {podCIDR: 10.0.0.1/8}`:                                       "spec.flannel.podCIDR",
		`multus: {helmChart: "oci://charts.test/multus"}`:                      "spec.multus.helmChart",
		`multus: {helmChart: "https://me:hunter2@charts.test/multus:1"}`:       "spec.multus.helmChart",
		`overrides: {dpuCNIBinPath: opt/cni}`:                                  "spec.overrides.dpuCNIBinPath",
		`overrides: {dpuOpenvSwitchRunPath: "/run/$(NODE_NAME)"}`:              "spec.overrides.dpuOpenvSwitchRunPath",
		`imagePullSecrets: [Not_A_Name]`:                                       "spec.imagePullSecrets[0]",
		`security: {kata: {containerdConfigFileName: ../shadow}}`:              "spec.security.kata.containerdConfigFileName",
		`nvipam: {node: {resources: {requests: {cpu: 2}, limits: {cpu: 1}}}}`:  "spec.nvipam.node.resources",
		`monitoring: {openTelemetryCollector: {logging: {endpoint: hunter2}}}`: "spec.monitoring.openTelemetryCollector.logging.endpoint",
	} {
		problems := Validate(parse(t, text))
		require.Len(t, problems, 1, text)
		assert.Equal(t, want, problems[0].Field)
		assert.NotContains(t, problems[0].Error(), "hunter2")
	}
}
