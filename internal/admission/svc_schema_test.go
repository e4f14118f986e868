package admission

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

const (
	svcChart    = `helmChart: {source: {repoURL: "oci://127.0.0.1/charts", chart: a, version: 1.0.0}}`
	svcSwitches = `{switches: [{ports: [{serviceInterface: {matchLabels: {a: b}}}]}]}`
	svcPorts    = `ports: [{name: a, port: 1, protocol: TCP}]`
)

// svcMinimal is the least spec that each kind of the group accepts.
var svcMinimal = map[string]string{
	"DPUDeployment": `{dpus: {bfb: a, flavor: a, nodeEffect: {drain: true}, dpuSetStrategy: {type: OnDelete}},
  services: {a: {serviceTemplate: a, serviceConfiguration: a}}}`,
	"DPUService":                  `{` + svcChart + `}`,
	"DPUServiceChain":             nest("template.spec.template.spec", svcSwitches),
	"DPUServiceConfiguration":     `{deploymentServiceName: a}`,
	"DPUServiceCredentialRequest": `{serviceAccount: {name: a}, secret: {name: a}, type: kubeconfig}`,
	"DPUServiceIPAM":              `{ipv4Network: {network: 10.0.0.0/24, prefixSize: 28}}`,
	"DPUServiceInterface":         nest("template.spec.template.spec", `{interfaceType: ovn}`),
	"DPUServiceNAD":               `{resourceType: sf}`,
	"DPUServiceTemplate":          `{deploymentServiceName: a, ` + svcChart + `}`,
	"NodeServiceInterfaces":       `{node: a, type: sfc}`,
	"ServiceChain":                svcSwitches,
	"ServiceChainSet":             nest("template.spec", svcSwitches),
	"ServiceInterface":            `{interfaceType: ovn}`,
	"ServiceInterfaceSet":         nest("template.spec", `{interfaceType: ovn}`),
}

// svcObject returns a kind's minimal object, with patches merged into its spec.
func svcObject(t *testing.T, kind, namespace string, patches ...string) *unstructured.Unstructured {
	t.Helper()
	spec := parse(t, svcMinimal[kind])
	for _, patch := range patches {
		merge(spec, parse(t, patch))
	}
	u := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	u.SetGroupVersionKind(svcv1.GroupVersion.WithKind(kind))
	u.SetNamespace(namespace)
	u.SetName("a")
	return u
}

// interfacePaths says where each kind keeps an interface's spec.
var interfacePaths = map[string]string{
	"ServiceInterface": "spec", "ServiceInterfaceSet": "spec.template.spec", "DPUServiceInterface": "spec.template.spec.template.spec",
}

func inSpec(path, value string) string {
	if below, ok := strings.CutPrefix(path, "spec."); ok {
		return nest(below, value)
	}
	return value
}

func svcSpecCases() []specCase {
	const (
		onePort  = "exactly one of service and serviceInterface must be set"
		noPorts  = "configPorts cannot be set when deployInCluster is true"
		nodePort = `{serviceType: ClusterIP, ports: [{name: a, port: 1, protocol: TCP, nodePort: 30000}]}`
	)
	dpuSet := func(fields string) string { return `{dpus: {dpuSets: [{nameSuffix: a, ` + fields + `}]}}` }
	pods := func(fields string) string { return nest("serviceConfiguration.serviceDaemonSet", fields) }
	cases := []specCase{
		{"DPUDeployment", nest("services."+strings.Repeat("a", 28), `{serviceTemplate: a, serviceConfiguration: a}`), ""},
		{"DPUDeployment", nest("services."+strings.Repeat("a", 29), `{serviceTemplate: a, serviceConfiguration: a}`), "a service's key must be at most 28 characters"},
		{"DPUDeployment", `{dpus: {blueFieldSoftware: a}}`, "exactly one of bfb and blueFieldSoftware must be set"},
		{"DPUDeployment", `{dpus: {flavor: null}}`, "exactly one of flavor and flavorTemplate must be set"},
		{"DPUDeployment", `{dpus: {nodeEffect: {hold: true}}}`, "exactly one of taint, noEffect, customLabel, drain, customAction and hold must be set"},
		{"DPUDeployment", nest("dpus.dpuSetStrategy.rollingUpdate.maxUnavailable", "0"), "maxUnavailable must be a positive integer or a percentage from 1% to 100%"},
		{"DPUDeployment", `{dpus: {dpuSets: [{nameSuffix: a}, {nameSuffix: b}]}}`, ""},
		{"DPUDeployment", `{dpus: {dpuSets: [{nameSuffix: a}, {nameSuffix: a}]}}`, "each nameSuffix must be unique"},
		{"DPUDeployment", dpuSet(`nodeSelector: {}, dpuNodeSelector: {}`), "nodeSelector and dpuNodeSelector exclude each other"},
		{"DPUDeployment", dpuSet(`dpuSelector: {}, dpuDeviceSelector: {}`), "dpuSelector and dpuDeviceSelector exclude each other"},
		{"DPUDeployment", dpuSet(`dpuAnnotations: {noderesources.dpu.nvidia.com/a: b, a: b}`), ""},
		{"DPUDeployment", dpuSet(`dpuAnnotations: {svc.dpu.nvidia.com/a: b}`), "keys under dpu.nvidia.com are reserved, except those under noderesources.dpu.nvidia.com"},
		{"DPUDeployment", nest("serviceChains.switches", `[{ports: [{}]}]`), onePort},
		{"DPUDeployment", nest("serviceChains.switches", `[{ports: [{service: {name: a, interface: a}, serviceInterface: {matchLabels: {a: b}}}]}]`), onePort},
		{"DPUService", `{interfaces: [a], serviceID: a, deployInCluster: false, dpuClusterSelector: {}, security: {privileged: true}, configPorts: {` + svcPorts + `}}`, ""},
		{"DPUService", `{interfaces: [a]}`, "interfaces requires serviceID"},
		{"DPUService", `{deployInCluster: true, configPorts: {` + svcPorts + `}}`, noPorts},
		{"DPUService", `{deployInCluster: true, dpuClusterSelector: {}}`, "dpuClusterSelector cannot be set when deployInCluster is true"},
		{"DPUService", `{deployInCluster: true, security: {privileged: false}}`, "security.privileged cannot be set when deployInCluster is true"},
		{"DPUService", nest("configPorts", nodePort), "nodePort can only be set when serviceType is NodePort"},
		{"DPUService", nest("configPorts.ports", `[{name: a, port: 1, protocol: TCP}, {name: a, port: 2, protocol: TCP}]`), "Duplicate value"},
		{"DPUServiceConfiguration", nest("serviceConfiguration.configPorts", nodePort), "nodePort can only be set when serviceType is NodePort"},
		{"DPUServiceConfiguration", `{serviceConfiguration: {deployInCluster: true, configPorts: {` + svcPorts + `}}}`, noPorts},
		{"DPUServiceConfiguration", `{serviceConfiguration: {deployInCluster: true}, interfaces: [{name: a, network: a}]}`, "interfaces cannot be set when deployInCluster is true"},
		{"DPUServiceConfiguration", pods(`{labels: {svc.dpu.nvidia.com/custom-flows: firefly}}`), ""},
		{"DPUServiceConfiguration", pods(`{labels: {svc.dpu.nvidia.com/service: a}}`), "keys under dpu.nvidia.com are reserved, except svc.dpu.nvidia.com/custom-flows"},
		{"DPUServiceConfiguration", pods(`{annotations: {a.dpu.nvidia.com: a}}`), "keys under dpu.nvidia.com are reserved"},
		{"DPUServiceCredentialRequest", `{duration: 10m}`, ""},
		{"DPUServiceCredentialRequest", `{duration: 9m59s}`, "duration must be at least 10m"},
		{"DPUServiceCredentialRequest", `{duration: 99999999999h}`, "spec.duration"},
		{"ServiceInterface", `{pf: {pfID: 0, nicSelector: {type: pci, pci: {address: "0000:03:1f.7"}}}}`, ""},
		{"ServiceInterface", `{pf: {pfID: 0, nicSelector: {type: pci, pci: {address: "0000:03:20.0"}}}}`, "pci.address"},
	}
	definitions := map[string]string{
		`pf: {pfID: 0, nicSelector: {type: pci}}, interfaceType: pf`:                 "type pci requires the field pci",
		`patch: {peerBridge: a, peerExternalIDs: {dpf-id: a}}, interfaceType: patch`: "the key dpf-id is reserved",
	}
	for _, name := range []string{"vlan", "physical", "pf", "vf", "patch", "service"} {
		definitions["interfaceType: "+name] = fmt.Sprintf("interfaceType %s requires the field %[1]s", name)
	}
	for fields, refused := range definitions {
		cases = append(cases, specCase{"NodeServiceInterfaces", `{interfaces: [{name: a, ` + fields + `}]}`, refused})
		for kind, path := range interfacePaths {
			cases = append(cases, specCase{kind, inSpec(path, "{"+fields+"}"), refused})
		}
	}
	return cases
}

func svcEditCases() []editCase {
	cases := []editCase{
		{"DPUService", "spec.configPorts", `{` + svcPorts + `}`, `{serviceType: None}`, "serviceType is immutable"},
		{"DPUServiceConfiguration", "spec.serviceConfiguration.configPorts", `{` + svcPorts + `}`, `{serviceType: None}`, "serviceType is immutable"},
		{"NodeServiceInterfaces", "spec.node", "a", "b", "node is immutable"},
		{"NodeServiceInterfaces", "spec.type", "sfc", "vpc", "type is immutable"},
	}
	for kind, path := range interfacePaths {
		for block, fields := range map[string]string{"pf": "pfID: 0", "vf": "pfID: 0, vfID: 0", "service": "serviceID: a, network: a, interfaceName: a"} {
			plain, joined := "{"+fields+"}", "{"+fields+", virtualNetwork: a}"
			at, refused := path+"."+block, block+".virtualNetwork cannot be added, changed or removed"
			cases = append(cases,
				editCase{kind, at, plain, "null", ""}, editCase{kind, at, plain, joined, refused},
				editCase{kind, at, joined, "{virtualNetwork: b}", refused}, editCase{kind, at, joined, "null", refused})
		}
	}
	return cases
}

var svcNameLimits = map[string]int{
	"DPUDeployment": 20, "DPUService": 63, "DPUServiceChain": 63, "DPUServiceInterface": 63, "DPUServiceIPAM": 63,
	"DPUServiceNAD": 63, "DPUServiceCredentialRequest": 63, "ServiceChainSet": 63, "ServiceInterfaceSet": 63,
}

func TestEveryRuleOfTheServiceCRDsRefusesWhatItShould(t *testing.T) {
	c := administrator(t, managerUser)
	namespace := labtest.Namespace(t, c)
	tested := map[string]bool{}
	for _, tc := range svcSpecCases() {
		tested[tc.kind+": "+tc.refused] = true
		t.Run(tc.kind+" "+tc.patch, func(t *testing.T) {
			_, err := c.try(t.Context(), svcObject(t, tc.kind, namespace, tc.patch))
			verdict(t, err, tc.refused)
		})
	}
	for _, tc := range svcEditCases() {
		tested[tc.kind+": "+tc.refused] = true
		t.Run(fmt.Sprintf("%s %s from %s to %s", tc.kind, tc.path, tc.from, tc.to), func(t *testing.T) {
			o := c.add(t, svcObject(t, tc.kind, namespace, inSpec(tc.path, tc.from)))
			verdict(t, c.Patch(t.Context(), o, mergePatch(t, nest(tc.path, tc.to))), tc.refused)
		})
	}
	for kind, limit := range svcNameLimits {
		tested[kind+": "+nameTooLong(limit)] = true
		for length, refused := range map[int]string{limit: "", limit + 1: nameTooLong(limit)} {
			o := svcObject(t, kind, namespace)
			o.SetName(strings.Repeat("a", length))
			_, err := c.try(t.Context(), o)
			verdict(t, err, refused)
		}
	}

	crds, err := config.CRDs()
	require.NoError(t, err)
	for _, crd := range crds {
		if crd.Spec.Group != svcv1.GroupVersion.Group {
			continue
		}
		for queue := []apiextensionsv1.JSONSchemaProps{*crd.Spec.Versions[0].Schema.OpenAPIV3Schema}; len(queue) > 0; queue = queue[1:] {
			for _, rule := range queue[0].XValidations {
				assert.True(t, tested[crd.Spec.Names.Kind+": "+rule.Message], "%s: no case for %q", crd.Spec.Names.Kind, rule.Message)
			}
			for _, child := range queue[0].Properties {
				queue = append(queue, child)
			}
			if items := queue[0].Items; items != nil {
				queue = append(queue, *items.Schema)
			}
		}
	}
}

func TestServiceKindsGetDefaultsAndKeepNestedMetadataAndValues(t *testing.T) {
	const metadata, values = `{labels: {a: b}, annotations: {c: d}}`, `{a: {b: [1, c], d: null}, metadata: {e: f}}`
	c := administrator(t, managerUser)
	namespace := labtest.Namespace(t, c)
	for _, tc := range []struct{ kind, path, given, want string }{
		{"DPUDeployment", "spec.revisionHistoryLimit", "null", "10"},
		{"DPUDeployment", "spec.serviceChains", svcSwitches, `{upgradePolicy: {applyNodeEffect: true}, switches: [{serviceMTU: 1500, ports: [{serviceInterface: {matchLabels: {a: b}}}]}]}`},
		{"DPUServiceConfiguration", "spec.upgradePolicy", "null", `{applyNodeEffect: true}`},
		{"DPUService", "spec.configPorts", `{` + svcPorts + `}`, `{serviceType: NodePort, ` + svcPorts + `}`},
		{"DPUServiceNAD", "spec.serviceMTU", "null", "1500"},
		{"ServiceInterface", "spec.ovn", "{}", `{externalBridge: br-ovn}`},
		{"DPUService", "spec.helmChart.values", values, values},
		{"DPUServiceTemplate", "spec.helmChart.values", values, values},
		{"DPUServiceConfiguration", "spec.serviceConfiguration.helmChart.values", values, values},
		{"DPUServiceIPAM", "spec.metadata", metadata, metadata},
		{"DPUServiceCredentialRequest", "spec.metadata", metadata, metadata},
		{"DPUServiceChain", "spec.template.metadata", metadata, metadata},
		{"DPUServiceChain", "spec.template.spec.template.metadata", metadata, metadata},
		{"DPUServiceInterface", "spec.template.metadata", metadata, metadata},
		{"DPUServiceInterface", "spec.template.spec.template.metadata", metadata, metadata},
	} {
		t.Run(tc.kind+" "+tc.path, func(t *testing.T) {
			o := c.add(t, svcObject(t, tc.kind, namespace, inSpec(tc.path, tc.given)))
			assert.Equal(t, fieldJSON(t, parse(t, nest("want", tc.want)), "want"), fieldJSON(t, o.Object, tc.path))
		})
	}
}
