package admission

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// The tests in this file write as the manager, so that the CRDs alone judge them.

// specCase is a patch to a kind's minimal spec, and the message that refuses it, if any.
type specCase struct{ kind, patch, refused string }

func specCases() []specCase {
	const (
		oneReboot    = "exactly one of hostAgent (or gNOI), external, script and none must be set"
		oneImage     = "exactly one of bfb and blueFieldSoftware must be set"
		oneFlavor    = "exactly one of dpuFlavor and dpuFlavorTemplate must be set"
		oneEffect    = "exactly one of taint, noEffect, customLabel, drain, customAction and hold must be set"
		oneInterface = "exactly one of installViaRedfish and installViaHostAgent (or installViaGNOI) must be set"
		budget       = "maxUnavailable must be a positive integer or a percentage from 1% to 100%"
		hostTrusted  = `deploymentMode: host-trusted, provisioningController: null`
		vault        = `{security: {vaultKMS: {address: "https://127.0.0.1", transit: {keyName: k}, auth: %s}}}`
		token        = `token: {tokenSecretRef: {name: a, key: b}}`
	)
	cases := []specCase{
		{"BFB", `{versions: {bsp: a, doca: b, uefi: c, atf: d}}`, ""},
		{"BFB", `{versions: {bsp: a, doca: b, uefi: c}}`, "versions needs all of bsp, doca, uefi and atf"},
		{"BFB", `{versions: {bsp: a, doca: b, uefi: c, atf: ""}}`, "versions needs all of bsp, doca, uefi and atf"},
		{"BFB", `{url: "file:///a.bfb"}`, "spec.url"},
		{"BFB", `{fileName: ../a.bfb}`, "spec.fileName"},
		{"DPU", `{bfb: null}`, oneImage},
		{"DPU", `{blueFieldSoftware: a}`, oneImage},
		{"DPU", `{blueFieldSoftware: a, bfb: null}`, ""},
		{"DPUSet", `{strategy: null}`, "spec.strategy: Required value"},
		{"DPUSet", `{dpuSelector: {a: b}, dpuDeviceSelector: {}}`, "dpuSelector and dpuDeviceSelector exclude each other"},
		{"DPUSet", nest("dpuTemplate.spec.bfb", "null"), oneImage},
		{"DPUSet", nest("dpuTemplate.spec.blueFieldSoftware.name", "a"), oneImage},
		{"DPUSet", nest("dpuTemplate.spec.dpuFlavor", "null"), oneFlavor},
		{"DPUSet", nest("dpuTemplate.spec.dpuFlavorTemplate", "a"), oneFlavor},
		{"DPUNode", `{nodeRebootMethod: {external: null}}`, oneReboot},
		{"DPUNode", `{nodeRebootMethod: {none: {}}}`, oneReboot},
		{"DPUNode", `{nodeRebootMethod: {external: null, gNOI: {}, hostAgent: {}}}`, ""},
		{"DPUDevice", `{bmcIp: "::1"}`, "spec.bmcIp"},
		{"DPUDevice", `{bmcPort: 65536}`, "spec.bmcPort"},
		{"DPUDiscovery", nest("ipRangeSpec.ipRange.startIP", "0.0.0.0"), "0.0.0.0 is not the address of a BMC"},
		{"DPUDiscovery", `{scanInterval: 10s}`, ""},
		{"DPUDiscovery", `{scanInterval: 9s}`, "scanInterval must be a duration of at least 10s"},
		{"DPUDiscovery", `{scanInterval: 1d}`, "scanInterval must be a duration of at least 10s"},
		{"DPUFlavor", `{nvconfig: [{device: p0}, {device: P1}]}`, ""},
		{"DPUFlavor", `{nvconfig: [{device: p0}, {device: P0}]}`, "each device may appear only once, ignoring case"},
		{"DPUFlavor", `{nvconfig: [{device: p0}, {device: "*"}]}`, "an entry for all devices must be the only entry"},
		{"DPUFlavor", `{nvconfig: [{device: p0}, {}]}`, "an entry for all devices must be the only entry"},
		{"DPUFlavor", `{nvconfig: [{parameters: ["A B=1"]}]}`, "spec.nvconfig[0].parameters[0]"},
		{"DPUFlavor", `{systemReservedResources: {cpu: 1}}`, "systemReservedResources needs dpuResources"},
		{"DPUFlavor", `{configFiles: [{path: /a}]}`, "a cloud-init file needs raw and cannot have contentFrom"},
		{"DPUFlavor", `{configFiles: [{path: /a, raw: a, contentFrom: {}}]}`, "a cloud-init file needs raw and cannot have contentFrom"},
		{"DPUFlavor", `{configFiles: [{path: /a, type: agent-applied, raw: a}]}`, "an agent-applied file needs contentFrom and cannot have raw"},
		{"DPUFlavor", `{ewNicConfigurations: [{numVfs: 1}]}`, "exactly one of linkType and networkBay must be set"},
		{"DPUFlavor", `{ewNicConfigurations: [{numVfs: 1, linkType: Ethernet, spectrumXOptimized: {enabled: true}}]}`, ""},
		{"DPUFlavor", `{ewNicConfigurations: [{numVfs: 2, linkType: Ethernet, spectrumXOptimized: {enabled: true}}]}`, "spectrumXOptimized needs Ethernet and one VF"},
		{"DPUFlavor", `{hostOSInit: {releaseAfter: {operationalReady: {}, dpuServiceCriticalPodsReady: {}}}}`, "spec.hostOSInit.releaseAfter"},
	}
	for _, c := range [][2]string{
		{`{provisioningController: null}`, "zero-trust needs provisioningController.installInterface.installViaRedfish"},
		{`{deploymentMode: host-trusted}`, "host-trusted cannot use installViaRedfish"},
		{`{networking: {controlPlaneMTU: 1501}}`, "zero-trust needs a controlPlaneMTU of at most 1500"},
		{`{networking: {dpuNodeOOBBridgeName: br0}}`, "zero-trust cannot change dpuNodeOOBBridgeName"},
		{`{` + hostTrusted + `, networking: {controlPlaneMTU: 9000, dpuNodeOOBBridgeName: br0}}`, ""},
		{`{` + hostTrusted + `, ` + spiffe + `}`, "security.spiffe needs zero-trust"},
		{nest("provisioningController.installInterface.installViaGNOI", "{}"), oneInterface},
		{`{provisioningController: {bfCFGTemplateConfigMap: a, enableDynamicBFCFGTemplates: true}}`, "bfCFGTemplateConfigMap and enableDynamicBFCFGTemplates exclude each other"},
		{`{provisioningController: {image: a, controller: {image: b}}}`, "image and controller.image exclude each other"},
		{`{provisioningController: {image: a, controller: {resources: {}}}}`, ""},
		{`{provisioningController: {osInstallTimeout: soon}}`, "osInstallTimeout"},
		{`{multus: {image: a, cni: {image: b}}}`, "image and cni.image exclude each other"},
		{`{flannel: {image: {flannelCNI: a, kubeFlannel: b}, daemon: {image: c}}}`, "image and daemon.image exclude each other"},
		{`{sriovDevicePlugin: {image: a, deviceplugin: {image: b}}}`, "image and deviceplugin.image exclude each other"},
		{`{sfcController: {secureFlowDeletionTimeout: soon}}`, "secureFlowDeletionTimeout must be a duration of at least 0s"},
		{nest("kamajiClusterManager.etcdEncryptionAtRest.provider", "staticKey"), "staticKey must be set if and only if it is the provider"},
		{fmt.Sprintf(vault, `{method: token, `+token+`}`), ""},
		{fmt.Sprintf(vault, `{method: jwt, `+token+`}`), "the block that method names must be set, and no other"},
	} {
		cases = append(cases, specCase{"DPFOperatorConfig", c[0], c[1]})
	}
	for _, c := range [][2]string{{`1`, ""}, {`"100%"`, ""}, {`0`, budget}, {`2147483648`, budget}, {`"0%"`, budget}, {`"101%"`, budget}, {`"2"`, budget}} {
		cases = append(cases, specCase{"DPUSet", nest("strategy.rollingUpdate.maxUnavailable", c[0]), c[1]})
	}
	for kind, path := range map[string]string{"DPU": "nodeEffect", "DPUNodeMaintenance": "nodeEffect", "DPUSet": "dpuTemplate.spec.nodeEffect"} {
		for _, effect := range []string{"hold: true", "noEffect: true", "customAction: a", "customLabel: {a: b}", "taint: {key: a, effect: NoSchedule}"} {
			cases = append(cases,
				specCase{kind, nest(path, "{drain: false, "+effect+"}"), ""},
				specCase{kind, nest(path, "{"+effect+"}"), oneEffect})
		}
		cases = append(cases, specCase{kind, nest(path, `{drain: false, customAction: "", customLabel: {}, force: true}`), oneEffect})
	}
	return cases
}

const spiffe = `security: {spiffe: {spireServerAddress: "127.0.0.1:1", spireTrustDomain: a, kubeAPIAudience: a,
  spireOIDCURL: "https://127.0.0.1", spireControllerManagerClassName: a, trustBundle: {name: a, namespace: a}}}`

func TestCRDsRefuseBadSpecs(t *testing.T) {
	c := administrator(t, managerUser)
	namespace := labtest.Namespace(t, c)
	for _, tc := range specCases() {
		t.Run(tc.kind+" "+tc.patch, func(t *testing.T) {
			_, err := c.try(t.Context(), object(t, tc.kind, namespace, "a", tc.patch))
			verdict(t, err, tc.refused)
		})
	}
}

// editCase sets a field of a minimal object to one value and then to another.
type editCase struct{ kind, path, from, to, refused string }

func editCases() []editCase {
	const versions = `{bsp: a, doca: a, uefi: a, atf: a}`
	cases := []editCase{
		{"BFB", "spec.url", `"http://127.0.0.1/a.bfb"`, `"http://127.0.0.1/b.bfb"`, "url is immutable"},
		{"BFB", "spec.versions", versions, `{doca: b}`, "versions is immutable once set"},
		{"BFB", "spec.versions", versions, `null`, "versions is immutable once set"},
		{"BFB", "status.versions", versions, `null`, "versions cannot be removed"},
		{"BlueFieldSoftware", "status.versions", `{osISOVersion: a}`, `null`, "versions cannot be removed"},
		{"DPU", "spec.dpuNodeName", "host", "b", "dpuNodeName is immutable"},
		{"DPU", "spec.dpuDeviceName", "card", "b", "dpuDeviceName is immutable"},
		{"DPU", "spec.serialNumber", "MT1", "b", "serialNumber is immutable"},
		{"DPU", "spec.dpuFlavor", "flavor", "b", "dpuFlavor is immutable"},
		{"DPU", "spec.cluster", `{name: "", namespace: ""}`, `{name: a, namespace: a}`, ""},
		{"DPU", "spec.cluster", `{nodeLabels: {a: b}}`, `null`, ""},
		{"DPU", "spec.cluster", `{name: a, namespace: a}`, `{nodeLabels: {a: b}}`, ""},
		{"DPU", "spec.cluster", `{name: a}`, `null`, "cluster cannot be removed once it is assigned"},
		{"DPU", "spec.cluster", `{namespace: a}`, `null`, "cluster cannot be removed once it is assigned"},
		{"DPUCluster", "spec.kubeconfig", `""`, "a", ""},
		{"DPUDevice", "spec.serialNumber", "MT1", "b", "serialNumber is immutable"},
		{"DPUDevice", "spec.bmcPort", "8443", "null", "bmcPort is immutable"},
		{"DPUDevice", "spec.numberOfPFs", "2", "1", "numberOfPFs is immutable"},
		{"DPUDevice", "spec.bmcIp", "127.0.0.1", "127.0.0.2", ""},
		{"DPUFlavor", "spec", `{bfcfgParameters: [A=1]}`, `{bfcfgParameters: [A=2]}`, "spec is immutable"},
		{"DPUFlavor", "spec", `{bfcfgParameters: [A=1]}`, `null`, "spec is immutable"},
		{"DPUFlavor", "spec", `{}`, `{grub: {}}`, "spec is immutable"},
		{"DPUFlavorTemplate", "spec.template", "a", "b", ""},
		{"DPFOperatorConfig", "spec", `{` + spiffe + `}`, `{security: null}`, "security.spiffe cannot be removed"},
	}
	for _, c := range [][4]string{
		{"BFB", "spec.fileName", "a.bfb", "b.bfb"},
		{"BFB", "status.versions.bsp", "a", "b"},
		{"BFB", "status.versions.doca", "a", "b"},
		{"BFB", "status.versions.uefi", "a", "b"},
		{"BFB", "status.versions.atf", "a", "b"},
		{"BlueFieldSoftware", "status.versions.fwBundleVersion", "a", "b"},
		{"BlueFieldSoftware", "status.versions.osISOVersion", "a", "b"},
		{"DPU", "spec.secureBoot", "false", "true"},
		{"DPU", "spec.cluster.name", "a", "b"},
		{"DPU", "spec.cluster.namespace", "a", "b"},
		{"DPU", "status.dpfVersion", "a", "b"},
		{"DPU", "status.identityMode", "spiffe", "bootstrap-token"},
		{"DPUCluster", "spec.kubeconfig", "a", "b"},
		{"DPUDevice", "spec.psid", "a", "b"},
		{"DPUDevice", "spec.opn", "a", "b"},
		{"DPUDevice", "spec.pf0Name", "a", "b"},
		{"DPUNode", "status.kubeNodeRef", "a", "b"},
	} {
		message := c[1][strings.LastIndex(c[1], ".")+1:] + " is immutable once set"
		cases = append(cases,
			editCase{c[0], c[1], "null", c[2], ""},
			editCase{c[0], c[1], c[2], c[3], message},
			editCase{c[0], c[1], c[2], "null", message})
	}
	return cases
}

func TestImmutableFieldsNeitherChangeNorGo(t *testing.T) {
	c := administrator(t, managerUser)
	namespace := labtest.Namespace(t, c)
	for _, tc := range editCases() {
		t.Run(fmt.Sprintf("%s %s from %s to %s", tc.kind, tc.path, tc.from, tc.to), func(t *testing.T) {
			o, from, to := object(t, tc.kind, namespace, "a", `{}`), nest(tc.path, tc.from), nest(tc.path, tc.to)
			if strings.HasPrefix(tc.path, "status") {
				require.NoError(t, c.Status().Patch(t.Context(), c.add(t, o), mergePatch(t, from)))
				verdict(t, c.Status().Patch(t.Context(), o, mergePatch(t, to)), tc.refused)
				return
			}
			merge(o.Object, parse(t, from))
			verdict(t, c.Patch(t.Context(), c.add(t, o), mergePatch(t, to)), tc.refused)
		})
	}
}

var nameLimits = map[string]int{
	"BFB": 187, "BlueFieldSoftware": 187, "DPUSet": 63, "DPUCluster": 63, "DPUDevice": 63, "DPUNodeMaintenance": 63, "DPUNode": 48,
}

func nameTooLong(limit int) string {
	return fmt.Sprintf("the name must be at most %d characters", limit)
}

func TestNamesAreLimited(t *testing.T) {
	c := administrator(t, managerUser)
	namespace := labtest.Namespace(t, c)
	for kind, limit := range nameLimits {
		_, err := c.try(t.Context(), object(t, kind, namespace, strings.Repeat("a", limit), `{}`))
		require.NoError(t, err, kind)
		_, err = c.try(t.Context(), object(t, kind, namespace, strings.Repeat("a", limit+1), `{}`))
		require.ErrorContains(t, err, nameTooLong(limit), kind)
	}
}

func TestEveryCELRuleHasACaseThatItRefuses(t *testing.T) {
	tested := map[string][]string{}
	for _, c := range specCases() {
		tested[c.kind] = append(tested[c.kind], c.refused)
	}
	for _, c := range editCases() {
		tested[c.kind] = append(tested[c.kind], c.refused)
	}
	for kind, limit := range nameLimits {
		tested[kind] = append(tested[kind], nameTooLong(limit))
	}
	var walk func(kind string, schema *apiextensionsv1.JSONSchemaProps)
	walk = func(kind string, schema *apiextensionsv1.JSONSchemaProps) {
		for _, rule := range schema.XValidations {
			assert.True(t, slices.Contains(tested[kind], rule.Message), "%s: no case for %q", kind, rule.Message)
		}
		for _, child := range schema.Properties {
			walk(kind, &child)
		}
		if schema.Items != nil {
			walk(kind, schema.Items.Schema)
		}
	}
	crds, err := config.CRDs()
	require.NoError(t, err)
	for _, crd := range crds {
		// The other groups have cases of their own.
		if crd.Spec.Group == provisioningv1.GroupVersion.Group || crd.Spec.Group == operatorv1.GroupVersion.Group {
			walk(crd.Spec.Names.Kind, crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
		}
	}
}

func fieldJSON(t *testing.T, fields map[string]any, path string) string {
	t.Helper()
	value, _, err := unstructured.NestedFieldNoCopy(fields, strings.Split(path, ".")...)
	require.NoError(t, err)
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

func TestDefaultsAreFilledIn(t *testing.T) {
	c := administrator(t, managerUser)
	namespace := labtest.Namespace(t, c)
	for _, tc := range []struct{ kind, patch, path, want string }{
		{"BFB", `{}`, "status", `{phase: Initializing}`},
		{"BlueFieldSoftware", `{}`, "spec.forceFwUpdate", `false`},
		{"DPU", `{}`, "status", `{phase: Initializing, dpuType: Unknown, dpuMode: dpu}`},
		{"DPU", `{}`, "spec.nodeEffect", `{drain: true, force: false, applyOnLabelChange: false}`},
		{"DPUCluster", `{}`, "spec.maxNodes", `1000`},
		{"DPUCluster", `{}`, "status", `{phase: Pending}`},
		{"DPUDevice", `{}`, "spec", `{serialNumber: MT1, bmcPort: 443, numberOfPFs: 1}`},
		{"DPUDiscovery", `{}`, "spec.scanInterval", `1h`},
		{"DPUDiscovery", `{}`, "spec.ipRangeSpec.ipRange.port", `443`},
		{"DPUFlavor", `{configFiles: [{path: /a, raw: ""}]}`, "spec.configFiles", `[{path: /a, raw: "", type: cloud-init}]`},
		{"DPUNode", `{nodeRebootMethod: null}`, "spec", `{nodeRebootMethod: {hostAgent: {}}}`},
		{"DPFOperatorConfig", `{}`, "spec.networking", `{controlPlaneMTU: 1500, highSpeedMTU: 1500, dpuNodeOOBBridgeName: br-dpu}`},
		{"DPFOperatorConfig", `{}`, "spec.provisioningController", `{replicas: 2, maxDPUParallelInstallations: 50, maxUnavailableDPUNodes: 50,
    multiDPUOperationsSyncWaitTime: 30s, preInstallAgentRegistrationTimeout: 30s, installInterface: {installViaRedfish: {skipDPUNodeDiscovery: true}}}`},
	} {
		t.Run(tc.kind+" "+tc.path, func(t *testing.T) {
			o := c.add(t, object(t, tc.kind, namespace, "a", tc.patch))
			assert.Equal(t, fieldJSON(t, parse(t, nest("want", tc.want)), "want"), fieldJSON(t, o.Object, tc.path))
		})
	}
}

func TestATypedUpdateLeavesTheSpecAlone(t *testing.T) {
	c := administrator(t, managerUser)
	namespace := labtest.Namespace(t, c)
	cases := []specCase{
		{kind: "DPUDevice", patch: `{values: {a: {b: [1, c]}}}`},
		{kind: "DPUFlavor", patch: `{grub: {kernelParameters: []}, sysctl: {}, ovs: {rawConfigScript: ""}, nvconfig: [], bfcfgParameters: [],
    configFiles: [{path: /a, raw: ""}], dpuResources: {}, hostNetworkInterfaceConfigs: [{portNumber: 0, dhcp: false}],
    hostOSInit: {releaseAfter: {operationalReady: {}}}}`},
		{kind: "DPUSet", patch: `{dpuNodeSelector: {}, dpuTemplate: {spec: {secureBoot: false, cluster: {}}}}`},
		{kind: "DPFOperatorConfig", patch: `{staticClusterManager: {}, overrides: {paused: false}, monitoring: {}}`},
	}
	for kind := range minimal {
		cases = append(cases, specCase{kind: kind, patch: `{}`})
	}
	for _, tc := range cases {
		t.Run(tc.kind+" "+tc.patch, func(t *testing.T) {
			if tc.kind == "DPUDiscovery" {
				tc.patch = `{scanInterval: 30s}` // Go would respell the default as 1h0m0s.
			}
			o := c.add(t, object(t, tc.kind, namespace, "a", tc.patch))
			empty, err := c.Scheme().New(o.GroupVersionKind())
			require.NoError(t, err)
			typed, ok := empty.(client.Object)
			require.True(t, ok)
			require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(o), typed))
			require.NoError(t, c.Update(t.Context(), typed))
			assert.Equal(t, o.GetGeneration(), typed.GetGeneration())
		})
	}
}
