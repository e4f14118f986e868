package v1alpha1

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func problemsOf(t *testing.T, name, spec string) string {
	t.Helper()
	config := &DeviceConfig{}
	config.Namespace, config.Name = "kube-amd-gpu", name
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &config.Spec))
	if problems := config.Validate(); len(problems) > 0 {
		return problems.ToAggregate().Error()
	}
	return ""
}

func TestASpecThatCouldNotWorkIsRefusedByField(t *testing.T) {
	driver := func(fields string) string { return "driver: {enable: true, " + fields + "}" }
	proxy := func(fields string) string {
		return "metricsExporter: {enable: true, rbacConfig: {enable: true, " + fields + "}}"
	}
	for spec, want := range map[string]string{
		`selector: {"a b": c}`:                                              "spec.selector",
		driver(`version: "6.3; id"`):                                        "spec.driver.version",
		driver(`version: v` + strings.Repeat("1", 54)):                      "at most 54",
		driver(`driverType: vf-passthrough`):                                "GIM",
		driver(`image: "registry:5000/amdgpu:6.3"`):                         "must be a repository",
		driver(`image: registry/$HOME/amdgpu`):                              "the only variables",
		driver(`imageBuild: {baseImageRegistry: "a\nRUN id"}`):              "baseImageRegistry",
		driver(`amdgpuInstallerRepoURL: "https://repo/$(id)"`):              "amdgpuInstallerRepoURL",
		driver(`imageSign: {keySecret: {name: key}}`):                       "both keySecret and certSecret",
		driver(`vfioConfig: {deviceIDs: ["74b5", "*"]}`):                    "deviceIDs[1]",
		driver(`upgradePolicy: {maxUnavailableNodes: half}`):                "maxUnavailableNodes",
		driver(`upgradePolicy: {maxUnavailableNodes: 0}`):                   "maxUnavailableNodes",
		`devicePlugin: {devicePluginArguments: {pulse: "1"}}`:               `"resource_naming_strategy"`,
		`devicePlugin: {devicePluginArguments: {driver_type: vm}}`:          `"pf-passthrough"`,
		`devicePlugin: {nodeLabellerArguments: ["vram && id"]}`:             "nodeLabellerArguments[0]",
		`metricsExporter: {enable: true, port: 70000}`:                      "metricsExporter.port",
		proxy(`staticAuthorization: {enable: true}`):                        "clientName",
		proxy(`disableHttps: true, clientCAConfigMap: {name: ca}`):          "need HTTPS",
		`testRunner: {logsLocation: {hostPath: logs}}`:                      "absolute",
		`testRunner: {logsLocation: {logsExportSecrets: [{name: ../etc}]}}`: "logsExportSecrets[0]",

		`devicePlugin: {nodeLabellerArguments: [` + strings.Repeat("a,", 129) + `]}`: "at most 128",
	} {
		assert.Contains(t, problemsOf(t, "gpus", spec), want, spec)
	}
}

func TestANameMustFitWhatIsNamedAfterIt(t *testing.T) {
	assert.Empty(t, problemsOf(t, strings.Repeat("a", 29), "driver: {enable: true}"))
	assert.Contains(t, problemsOf(t, strings.Repeat("a", 30), "driver: {enable: true}"), "41 characters")
	assert.Contains(t, problemsOf(t, strings.Repeat("a", 40), "driver: {enable: true, driverType: pf-passthrough}"), "too long")
	assert.Contains(t, problemsOf(t, "7900", "metricsExporter: {enable: true}"), "Service")
	assert.Empty(t, problemsOf(t, strings.Repeat("a", 63), ""))
	assert.Contains(t, problemsOf(t, strings.Repeat("a", 64), ""), "63")
}

func TestAPasswordInTheRepositorysURLIsNotRepeated(t *testing.T) {
	problems := problemsOf(t, "gpus", `driver: {enable: true, amdgpuInstallerRepoURL: "https://me:hunter2@repo"}`)
	assert.Contains(t, problems, "without credentials")
	assert.NotContains(t, problems, "hunter2")
}
