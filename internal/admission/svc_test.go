package admission

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func ipv4Network(fields string) string { return `{ipv4Network: {` + fields + `}}` }

// ipv4Subnet returns a patch to the other mode. Later fields win.
func ipv4Subnet(fields string) []string {
	return []string{`{ipv4Network: null, ipv4Subnet: {subnet: 10.0.0.0/24, gateway: 10.0.0.1, perNodeIPCount: 10}}`, `{ipv4Subnet: {` + fields + `}}`}
}

func TestWebhooksRefuseBadServiceSpecs(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	const badSelector, badLabels = `{matchExpressions: [{key: a, operator: Near}]}`, `{labels: {"a b": c}}`
	for _, tc := range []specCase{
		{"DPUService", `{serviceID: "a b"}`, "spec.serviceID"},
		{"DPUService", `{serviceID: a, interfaces: [a, a]}`, "spec.interfaces[1]: Duplicate value"},
		{"DPUService", nest("serviceDaemonSet", badLabels), "spec.serviceDaemonSet.labels"},
		{"DPUServiceConfiguration", `{interfaces: [{name: a_b, network: a/b}, {name: a_b, network: a}]}`, "spec.interfaces[1].name: Duplicate value"},
		{"DPUServiceConfiguration", `{interfaces: [{name: a, network: a/b/c}]}`, `must be "name" or "namespace/name"`},
		{"DPUServiceCredentialRequest", `{secret: {namespace: a.b}}`, "spec.secret.namespace"},
		{"DPUServiceChain", nest("template.spec.nodeSelector", badSelector), "spec.template.spec.nodeSelector.matchExpressions[0].operator"},
		{"DPUServiceChain", nest("template.spec.template.spec.switches", `[{ports: [{serviceInterface: {matchLabels: {a: "b c"}}}]}]`), "switches[0].ports[0].serviceInterface.matchLabels"},
		{"DPUServiceChain", `{clusterSelector: {matchLabels: {a: b}}, dpuClusterSelector: {matchLabels: {a: b}}}`, ""},
		{"DPUServiceChain", `{clusterSelector: {matchLabels: {a: b}}, dpuClusterSelector: {}}`, "it differs from dpuClusterSelector"},
		{"DPUServiceInterface", nest("template.spec.template.metadata", badLabels), "spec.template.spec.template.metadata.labels"},
		{"DPUServiceInterface", nest("template.metadata.annotations", `{`+svcv1.InterfaceModeAnnotation+`: new}`), `Unsupported value: "new"`},
		{"DPUServiceNAD", nest("dpuClusterSelector", badSelector), "spec.dpuClusterSelector"},
		{"DPUServiceIPAM", nest("metadata", badLabels), "spec.metadata.labels"},
		{"DPUServiceIPAM", nest("nodeSelector.nodeSelectorTerms", "["+badSelector+"]"), "spec.nodeSelector"},
		{"DPUServiceIPAM", `{ipv4Network: null}`, "exactly one of ipv4Network and ipv4Subnet"},
		{"DPUServiceIPAM", `{ipv4Subnet: {subnet: 10.0.0.0/24, gateway: 10.0.0.1, perNodeIPCount: 1}}`, "exactly one of ipv4Network and ipv4Subnet"},
		{"DPUServiceIPAM", ipv4Network(`network: "fd00::/64"`), "must be an IPv4 CIDR"},
		{"DPUServiceIPAM", ipv4Network(`prefixSize: 23`), "must be from 24, the network's own, to 32"},
		{"DPUServiceIPAM", ipv4Network(`prefixSize: 33`), "must be from 24, the network's own, to 32"},
		{"DPUServiceIPAM", ipv4Network(`gatewayIndex: 16`), "must be from 0 to 15"},
		{"DPUServiceIPAM", ipv4Network(`defaultGateway: true`), "defaultGateway and routes need a gateway"},
		{"DPUServiceIPAM", ipv4Network(`exclusions: [10.0.1.0]`), "exclusions[0]: Invalid value: \"10.0.1.0\": must lie within 10.0.0.0/24"},
		{"DPUServiceIPAM", ipv4Network(`excludeRanges: [{startIP: 10.0.0.9, endIP: 10.0.0.8}]`), "must not come before startIP"},
		{"DPUServiceIPAM", ipv4Network(`allocations: {a: 10.0.0.0/29}`), "must be a /28"},
		{"DPUServiceIPAM", ipv4Network(`allocations: {a: 10.0.1.0/28}`), "must lie within 10.0.0.0/24"},
		{"DPUServiceIPAM", ipv4Network(`allocations: {a: 10.0.0.0/28, b: 10.0.0.0/28}`), "is also given to a"},
		{"DPUServiceIPAM", ipv4Network(`subnetsPerDPUCluster: 16`), ""},
		{"DPUServiceIPAM", ipv4Network(`subnetsPerDPUCluster: 17`), "has room for 16"},
		{"DPUServiceIPAM", ipv4Network(`subnetsPerDPUCluster: 0`), "must be at least 1"},
	} {
		t.Run(tc.kind+" "+tc.patch, func(t *testing.T) {
			_, err := c.try(t.Context(), svcObject(t, tc.kind, home, tc.patch))
			verdict(t, err, tc.refused)
		})
	}
	for fields, refused := range map[string]string{
		`subnet: 10.0.0.0/31`:                              "a /31 or /32 cannot be shared",
		`gateway: 10.0.1.1`:                                "spec.ipv4Subnet.gateway",
		`perNodeIPCount: 0`:                                "must be from 1 to 254",
		`perNodeIPCount: 255`:                              "must be from 1 to 254",
		`blocksPerDPUCluster: 26`:                          "has room for 25",
		`routes: [{dst: "::/0"}]`:                          "must be an IPv4 CIDR",
		`routes: [{dst: 0.0.0.0/0}]`:                       "",
		`routes: [{dst: 0.0.0.0/0}], defaultGateway: true`: "defaultGateway already adds the default route",
	} {
		_, err := c.try(t.Context(), svcObject(t, "DPUServiceIPAM", home, ipv4Subnet(fields)...))
		verdict(t, err, refused)
	}
	_, err := c.try(t.Context(), svcObject(t, "DPUServiceIPAM", labtest.Namespace(t, c)))
	require.ErrorContains(t, err, "must be "+home)
}

func TestAnEditCannotTakeAddressesAway(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	shared := []string{ipv4Network(`subnetsPerDPUCluster: 2`)}
	for _, tc := range []struct {
		from        []string
		to, refused string
	}{
		{shared, ipv4Network(`network: 10.0.0.0/16, subnetsPerDPUCluster: 3, exclusions: [10.0.0.1]`), ""},
		{shared, ipv4Network(`network: 10.0.0.0/25`), "must still contain 10.0.0.0/24"},
		{shared, ipv4Network(`network: 10.1.0.0/16`), "must still contain 10.0.0.0/24"},
		{shared, ipv4Network(`prefixSize: 29`), "prefixSize: Forbidden: is immutable"},
		{shared, ipv4Network(`subnetsPerDPUCluster: 1`), "cannot be lowered from 2"},
		{shared, ipv4Network(`subnetsPerDPUCluster: null`), "cannot be added or removed"},
		{shared, ipv4Subnet("")[0], "cannot replace spec.ipv4Network"},
		{ipv4Subnet(""), `{ipv4Subnet: {perNodeIPCount: 11}}`, "perNodeIPCount: Forbidden: is immutable"},
		{ipv4Subnet(""), `{ipv4Subnet: {blocksPerDPUCluster: 1}}`, "cannot be added or removed"},
	} {
		t.Run(tc.to, func(t *testing.T) {
			o := c.add(t, svcObject(t, "DPUServiceIPAM", home, tc.from...))
			verdict(t, c.Patch(t.Context(), o, mergePatch(t, nest("spec", tc.to))), tc.refused)
		})
	}
}

func TestDPFServiceAndVPCExamplesAreAccepted(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(labtest.ReferenceDir(t), "examples", "dpf", "*.yaml"))
	require.NoError(t, err)
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	values := map[string]string{
		"TAG": "v1.0.0", "REGISTRY": "oci://127.0.0.1/charts", "SNAP_NGC_IMAGE_URL": "127.0.0.1/snap", "TARGETCLUSTER_OVN_CENTRAL_IP": "127.0.0.1",
		"VTEP_CIDR": "10.0.0.0/24", "VTEP_GATEWAY": "10.0.0.1", "EXTERNAL_CIDR": "10.1.0.0/24", "EXTERNAL_GATEWAY": "10.1.0.1",
	}
	accepted, warned := 0, []string{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		for document := range strings.SplitSeq(os.Expand(string(data), func(key string) string { return values[key] }), "---\n") {
			if !strings.Contains(document, svcv1.GroupVersion.String()) && !strings.Contains(document, vpcv1.GroupVersion.String()) {
				continue
			}
			o := &unstructured.Unstructured{Object: parse(t, document)}
			o.SetNamespace(home)
			warnings, err := c.try(t.Context(), o)
			require.NoError(t, err, file)
			accepted, warned = accepted+1, append(warned, subjects(warnings)...)
		}
	}
	assert.GreaterOrEqual(t, accepted, 17)
	assert.NotContains(t, warned, "spec.template.spec.template.spec.pf.virtualNetwork")
}
