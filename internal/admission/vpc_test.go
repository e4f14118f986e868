package admission

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

var minimalVPC = map[string]string{
	"IsolationClass":    `{provisioner: ` + vpcv1.OVNProvisioner + `, parameters: {ovn-nb-endpoint: "tcp:127.0.0.1:1", ovn-sb-endpoint: "tcp:127.0.0.1:2"}}`,
	"DPUVPC":            `{tenant: a, isolationClassName: ovn, interNetworkAccess: false}`,
	"DPUVirtualNetwork": `{vpcName: blue, type: Bridged, externallyRouted: true, bridgedNetwork: {ipam: {ipv4: {dhcp: true, subnet: 10.0.0.0/24}}}}`,
}

func vpcObject(t *testing.T, kind, namespace, name, patch string) *unstructured.Unstructured {
	spec := parse(t, minimalVPC[kind])
	merge(spec, parse(t, patch))
	o := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	o.SetGroupVersionKind(vpcv1.GroupVersion.WithKind(kind))
	o.SetNamespace(namespace)
	o.SetName(name)
	return o
}

func TestVPCKinds(t *testing.T) {
	serve(t, freeAddress(t))
	c := administrator(t, "admin")
	namespace := labtest.Namespace(t, c)
	const class, vpc, network, badSelector = "IsolationClass", "DPUVPC", "DPUVirtualNetwork", `nodeSelector: {matchExpressions: [{key: a, operator: In}]}`
	ipv4 := func(fields string) string { return nest("bridgedNetwork.ipam.ipv4", "{"+fields+"}") }
	c.add(t, vpcObject(t, class, "", "theirs", `{provisioner: example.com}`))
	c.add(t, vpcObject(t, vpc, namespace, "theirs", `{isolationClassName: theirs}`))
	ours := c.add(t, vpcObject(t, network, namespace, "first", ipv4(`subnet: 10.9.0.0/16`)))
	theirs := c.add(t, vpcObject(t, network, namespace, "theirs", `{vpcName: theirs}`))

	for _, tc := range []struct{ kind, patch, refused string }{
		{class, `{}`, ""},
		{class, `{parameters: {ovn-nb-endpoint: null}}`, "[ovn-nb-endpoint]: Required value"},
		{class, `{parameters: {ovn-sb-endpoint: "tcp:$ADDRESS:1"}}`, "must be tcp:HOST:PORT"},
		{class, `{parameters: {ovn-sb-reconnect-time: "0"}}`, "seconds from 1 to 3600"},
		{class, `{parameters: {ovn-endpoint: a}}`, `Unsupported value: "ovn-endpoint"`},
		{class, `{parameters: {ovn-nb-endpoint: "ssl:127.0.0.1:1"}}`, "[ovn-tls-secret]: Required value"},
		{class, `{parameters: {ovn-nb-endpoint: "ssl:127.0.0.1:1", ovn-tls-secret: a}}`, ""},
		{class, `{parameters: {ovn-sb-endpoint: "ssl:127.0.0.1:1", ovn-tls-secret: a}}`, "[ovn-chassis-tls-secret]: Required value"},
		{class, `{parameters: {ovn-tls-secret: a}}`, "no ssl: endpoint"},
		{class, `{parameters: {vtep-pool: a, gateway-pool: a}}`, "must differ"},
		{class, `{provisioner: example.com, parameters: {ovn-nb-endpoint: null, any: thing}}`, ""},

		{vpc, `{}`, ""},
		{vpc, `{` + badSelector + `}`, "spec.nodeSelector.matchExpressions[0].values"},
		{vpc, `{tenant: "a\0b"}`, "only printable characters"},
		{vpc, `{tenant: ` + strings.Repeat("a", 254) + `}`, "more than 253 bytes"},
		{vpc, `{isolationClassName: a/b}`, "spec.isolationClassName"},
		{vpc, `{isolationClassName: theirs, ` + badSelector + `}`, ""},

		{network, `{}`, ""},
		{network, `{` + badSelector + `}`, "spec.nodeSelector.matchExpressions[0].values"},
		{network, `{vpcName: a/b}`, "must be the name of a DPUVPC"},
		{network, `{bridgedNetwork: null}`, "needs a subnet"},
		{network, `{bridgedNetwork: null, externallyRouted: false}`, ""},
		{network, ipv4(`subnet: 10.0.0.0/31`), "a /30 or larger"},
		{network, ipv4(`subnet: "fd00::/16"`), "must be an IPv4 CIDR"},
		{network, ipv4(`subnet: 10.0.0.1/24`), "as 10.0.0.0/24 does"},
		{network, ipv4(`subnet: 169.254.200.0/24`), "which is reserved"},
		{network, ipv4(`excludeIPs: [{ip: 10.0.1.1}]`), "must be an address in 10.0.0.0/24"},
		{network, ipv4(`excludeIPs: [{range: {start: 10.0.0.9, end: 10.0.0.8}}]`), "comes before the start"},
		{network, ipv4(`subnet: 10.9.1.0/24`), "overlaps 10.9.0.0/16 of DPUVirtualNetwork first"},
		{network, ipv4(`subnet: 10.0.0.0/8`), "overlaps 10.9.0.0/16 of DPUVirtualNetwork first"},
		{network, `{vpcName: red, bridgedNetwork: {ipam: {ipv4: {subnet: 10.9.0.0/16}}}}`, ""},
		{network, `{vpcName: theirs}`, ""},
	} {
		t.Run(tc.kind+tc.patch, func(t *testing.T) {
			warnings, err := c.try(t.Context(), vpcObject(t, tc.kind, namespace, "new", tc.patch))
			verdict(t, err, tc.refused)
			assert.Empty(t, warnings)
		})
	}

	used, owned := c.add(t, vpcObject(t, class, "", "used", `{}`)), c.add(t, vpcObject(t, vpc, namespace, "owned", `{isolationClassName: used}`))
	mark := func(value string) error {
		return c.Patch(t.Context(), used, mergePatch(t, `{metadata: {annotations: {`+vpcv1.OwnerAnnotation+`: `+value+`}}}`))
	}
	require.NoError(t, c.Patch(t.Context(), owned, mergePatch(t, `{metadata: {finalizers: [`+vpcv1.Finalizer+`]}}`)))
	require.NoError(t, mark("first"))
	assert.ErrorContains(t, mark("second"), "cannot be changed or removed")
	assert.ErrorContains(t, mark("null"), "cannot be changed or removed")
	require.NoError(t, c.Patch(t.Context(), owned, mergePatch(t, `{metadata: {finalizers: null}}`)))
	assert.NoError(t, mark("second"))

	join := func(name string) *unstructured.Unstructured {
		return c.add(t, svcObject(t, "DPUServiceInterface", namespace, nest("template.spec.template.spec", `{interfaceType: pf, pf: {pfID: 0, virtualNetwork: `+name+`}}`)))
	}
	user := join("first")
	require.ErrorContains(t, c.Delete(t.Context(), ours), "DPUVirtualNetwork first is in use by DPUServiceInterface "+user.GetName())
	require.NoError(t, c.Delete(t.Context(), user))
	join("theirs")
	assert.NoError(t, c.Delete(t.Context(), ours))
	assert.NoError(t, c.Delete(t.Context(), theirs))
}
