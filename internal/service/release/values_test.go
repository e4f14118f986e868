package release

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"sigs.k8s.io/yaml"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

func TestInjectedValuesFollowTheChartContract(t *testing.T) {
	var service svcv1.DPUService
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
metadata: {namespace: ns, name: hbn}
spec:
  serviceID: id
  helmChart:
    values:
      config: "{{ jinja }}"
      dropped: null
      exposedPorts: {ports: {grpc: false}}
      serviceDaemonSet:
        labels: {a: values, b: values, svc.dpu.nvidia.com/service: other}
        annotations: {k8s.v1.cni.cncf.io/networks: iprequest@ip_lo}
        resources: {memory: 1Gi}
  serviceDaemonSet:
    labels: {a: spec}
    nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: k, operator: Exists}]}]}
    updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
    resources: {nvidia.com/bf_sf: 3}
  configPorts:
    ports: [{name: api}, {name: grpc}]
`), &service))
	text, err := values(&service, []network{newNetwork("ns", "mybrhbn", "p0_if")})
	require.NoError(t, err)
	require.YAMLEq(t, `
config: "{{ jinja }}"
dropped: null
exposedPorts:
  ports: {api: true, grpc: false}
  labels: {dpu.nvidia.com/dpuservice-name: hbn, dpu.nvidia.com/dpuservice-namespace: ns}
serviceDaemonSet:
  labels: {a: spec, b: values, svc.dpu.nvidia.com/service: id}
  annotations:
    k8s.v1.cni.cncf.io/networks: '[{"interface":"invalid-interface","name":"invalid-network","namespace":"invalid-namespace"},{"interface":"ip_lo","name":"iprequest"},{"interface":"p0_if","name":"mybrhbn","namespace":"ns"}]'
  nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: k, operator: Exists}]}]}
  updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
  resources: {memory: 1Gi, nvidia.com/bf_sf: "3"}
`, text)
}

func TestTheUsersFieldsOfANetworkWin(t *testing.T) {
	text, err := networksAnnotation(`[{"name": "own", "namespace": "", "interface": "b", "cni-args": {"poolNames": ["p"]}}]`,
		[]network{newNetwork("ns", "sfc", "c"), newNetwork("ns", "sfc", "b"), newNetwork("ns", "sfc", "a")})
	require.NoError(t, err)
	require.JSONEq(t, `[
		{"name": "invalid-network", "namespace": "invalid-namespace", "interface": "invalid-interface"},
		{"name": "own", "namespace": "ns", "interface": "b", "cni-args": {"poolNames": ["p"]}},
		{"name": "sfc", "namespace": "ns", "interface": "a"},
		{"name": "sfc", "namespace": "ns", "interface": "c"}]`, text)

	for _, bad := range []any{`[{"name": `, `{"name": "one"}`, `[null]`, []any{}} {
		_, err := networksAnnotation(bad, nil)
		require.Error(t, err, bad)
	}
}

func FuzzNetworksAnnotation(f *testing.F) {
	f.Add("a/b@c, d")
	f.Add(`[{"name": "a", "interface": "p0"}]`)
	f.Fuzz(func(t *testing.T, users string) {
		once, err := networksAnnotation(users, []network{newNetwork("ns", "sfc", "p0")})
		if err != nil {
			return
		}
		require.True(t, json.Valid([]byte(once)))
		require.Contains(t, once, `"interface":"p0"`)
		require.Contains(t, once, svcv1.PlaceholderNetworkInterface)
	})
}

func TestLongNamesGiveDistinctReleaseNamesThatHelmTakes(t *testing.T) {
	seen := map[string]bool{}
	for length := range 62 {
		for _, end := range []string{"-a", "-b"} {
			service := &svcv1.DPUService{}
			service.Name = strings.Repeat("s", length+1) + end
			name := releaseName(service, "cluster")
			require.NoError(t, chartutil.ValidateReleaseName(name))
			require.False(t, seen[name], name)
			seen[name] = true
		}
	}
}
