package stack

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

func problems(s *spec) string {
	if all := Validate(&nicv1.NicClusterPolicy{Spec: *s}); len(all) > 0 {
		return all.ToAggregate().Error()
	}
	return ""
}

func rdma(entries string) string {
	return `rdmaSharedDevicePlugin: {IMAGE, config: '{"configList": [` + entries + `]}'}`
}
func sriov(entries string) string {
	return `sriovDevicePlugin: {IMAGE, config: '{"resourceList": [` + entries + `]}'}`
}

func TestWhatIsWrongWithAPolicyIsNamed(t *testing.T) {
	resources := func(entry string) string { return `nvIpam: {IMAGE, containerResources: [` + entry + `]}` }
	guids := func(start, end string) string {
		return `ibKubernetes: {IMAGE, ufmSecret: a, pKeyGUIDPoolRangeStart: "` + start + `", pKeyGUIDPoolRangeEnd: "` + end + `"}`
	}
	const vendor = `"selectors": {"vendors": ["15b3"]}`
	for _, tc := range [][2]string{
		{`nvIpam: {repository: "https://registry.example/a", image: a, version: v1}`, "spec.nvIpam.repository"},
		{`nvIpam: {repository: registry.example/Upper, image: a, version: v1}`, "spec.nvIpam.repository"},
		{`nvIpam: {repository: registry.example/a/, image: a, version: v1}`, "spec.nvIpam.repository"},
		{`nvIpam: {repository: registry.example, image: "a:1", version: v1}`, "spec.nvIpam.image"},
		{`nvIpam: {repository: registry.example, image: a, version: "sha256:short"}`, "spec.nvIpam.version"},
		{`nvIpam: {IMAGE, imagePullSecrets: [""]}`, "imagePullSecrets[0]"},
		{`ofedDriver: {repository: registry.example, image: a, version: 25.01-0.6-ubuntu22.04}`, "without the operating system"},
		{`ofedDriver: {IMAGE, upgradePolicy: {safeLoad: true}}`, "safeLoad: Forbidden: it needs autoUpgrade"},
		{`ofedDriver: {IMAGE, upgradePolicy: {drain: {podSelector: "a in b"}}}`, "drain.podSelector"},
		{`ofedDriver: {IMAGE, upgradePolicy: {waitForCompletion: {podSelector: "=="}}}`, "waitForCompletion.podSelector"},
		{`ofedDriver: {IMAGE, env: [{name: A}, {name: A}]}`, "env[1].name: Duplicate"},
		{`ofedDriver: {IMAGE, certConfig: {name: A}}`, "certConfig.name"},
		{`ofedDriver: {IMAGE, startupProbe: {initialDelaySeconds: -1, periodSeconds: 1}}`, "startupProbe"},
		{`docaTelemetryService: {IMAGE, config: {fromConfigMap: "a b"}}`, "fromConfigMap"},
		{`tolerations: [{value: a}]`, "tolerations[0].operator"},
		{`nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Is}]}]}}`, `"Is"`},
		{resources(`{name: other}`), `supported values: "nv-ipam-node", "nv-ipam-controller"`},
		{resources(`{name: nv-ipam-node}, {name: nv-ipam-node}`), "Duplicate"},
		{resources(`{name: nv-ipam-node, limits: {storage: 1}}`), `"cpu", "memory"`},
		{resources(`{name: nv-ipam-node, limits: {cpu: 0}}`), "more than zero"},
		{resources(`{name: nv-ipam-node, requests: {memory: 2Gi}, limits: {memory: 1Gi}}`), "the limit of 1Gi"},
		{guids("02:00", "02:00:00:00:00:00:00:01"), "eight hex bytes"},
		{guids("02:00:00:00:00:00:00:0a", "02:00:00:00:00:00:00:0A"), "must be above"},
		{`secondaryNetwork: {multus: {IMAGE, config: "[]"}}`, "it must be an object, not array"},
		{`rdmaSharedDevicePlugin: {IMAGE, config: "` + strings.Repeat("[", maxConfigBytes+1) + `"}`, "Too long"},
		{`rdmaSharedDevicePlugin: {IMAGE, config: "` + strings.Repeat("[", 100_000) + `"}`, "exceeded max depth"},
		{rdma(``), "configList: Required"},
		{rdma(`{"resourceName": "a", ` + vendor + `}`), "configList[0].rdmaHcaMax: Required"},
		{rdma(`{"resourceName": "a", "rdmaHcaMax": "1"}`), "rdmaHcaMax must be a whole number, not string"},
		{rdma(`{"resourceName": "a", "rdmaHcaMax": 1}`), "selectors: Required"},
		{rdma(`{"resourceName": "a", "rdmaHcaMax": 1, "selectors": {"devices": []}}`), `Unsupported value: "devices"`},
		{rdma(`{"resourceName": "a-", "rdmaHcaMax": 1, ` + vendor + `}`), "resourceName"},
		{sriov(`{"resourceName": "a-b", ` + vendor + `}`), "resourceName"},
		{sriov(`{"resourceName": "a", ` + vendor + `}, {"resourceName": "a", ` + vendor + `}`), "resourceList[1].resourceName: Duplicate"},
		{sriov(`{"resourceName": "a", "resourcePrefix": "no_domain", ` + vendor + `}`), "resourcePrefix"},
		{sriov(`{"resourceName": "a", "deviceType": "gpu"}`), "deviceType: Unsupported"},
		{sriov(`{"resourceName": "a"}`), "selectors: Required"},
		{sriov(`{"resourceName": "a", "selectors": []}`), "a list of at least one"},
		{sriov(`{"resourceName": "a", "selectors": [{"vendors": []}, {}]}`), "selectors[1]: Required"},
		{sriov(`{"resourceName": "a", "deviceType": "accelerator", "selectors": {"isRdma": true}}`), `Unsupported value: "isRdma"`},
		{sriov(`{"resourceName": "a", "selectors": {"isRdma": "yes"}}`), "isRdma: Invalid value: it must be true or false"},
		{sriov(`{"resourceName": "a", "selectors": {"vendors": "15b3"}}`), "it must be a list"},
	} {
		assert.Contains(t, problems(parse(t, tc[0])), tc[1], "%.200s", tc[0])
	}
}

func TestConfigsAsPeopleSaveThemAreAcceptedAndTheirResourcesKnown(t *testing.T) {
	s := parse(t, rdma(`{"resourceName": "a-b", "rdmaHcaMax": 1, "devices": ["ib0"]}`)+"\n"+
		sriov(`{"resourceName": "a", "resourcePrefix": "nvidia.com", "deviceType": "auxNetDevice", "selectors": [{"auxTypes": ["sf"]}]}, {"resourceName": "a", "selectors": {"isRdma": true}}`))
	s.SriovDevicePlugin.Config = "\uFEFF" + strings.ReplaceAll(s.SriovDevicePlugin.Config, ", ", ",\r\n")
	assert.Empty(t, problems(s))
	assert.Equal(t, []corev1.ResourceName{"rdma/a-b", "nvidia.com/a", "intel.com/a"}, Resources(s))
}

func FuzzAConfigThatPassesOffersAResource(f *testing.F) {
	f.Add(`{"configList": [{"resourceName": "a", "rdmaHcaMax": 1, "devices": ["ib0"]}]}`)
	f.Add(`{"resourceList": [{"resourceName": "a", "selectors": [{"isRdma": true}]}]}`)
	image := parse(f, `nicFeatureDiscovery: {IMAGE}`).NicFeatureDiscovery
	f.Fuzz(func(t *testing.T, config string) {
		plugin := &nicv1.DevicePluginSpec{ImageSpec: *image, Config: config}
		for _, s := range []*spec{{RdmaSharedDevicePlugin: plugin}, {SriovDevicePlugin: plugin}} {
			if resources := Resources(s); config != "" && problems(s) == "" {
				assert.NotEmpty(t, resources)
			}
		}
	})
}
