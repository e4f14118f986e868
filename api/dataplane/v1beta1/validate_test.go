package v1beta1

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"
)

func refuses[T any, P interface {
	*T
	Validate() field.ErrorList
}](t *testing.T, valid string, edits map[string]string) {
	decode := func(texts ...string) P {
		object := P(new(T))
		for _, text := range texts {
			require.NoError(t, yaml.UnmarshalStrict([]byte(text), object))
		}
		return object
	}
	require.Empty(t, decode(valid).Validate())
	for edit, want := range edits {
		assert.ErrorContains(t, decode(valid, edit).Validate().ToAggregate(), want, edit)
	}
}

func TestABadNodeSetIsRefusedByField(t *testing.T) {
	refuses[OpenStackDataPlaneNodeSet](t, "{metadata: {name: a.b}, spec: {preProvisioned: true, nodeTemplate: {ansibleSSHPrivateKeySecret: key}}}", map[string]string{
		"metadata: {name: " + strings.Repeat("a", 64) + "}":                                      "metadata.name: Too long",
		"spec: {nodes: {'a,b': {}}}":                                                             "spec.nodes[a,b].hostName",
		"spec: {nodes: {a.one: {}, a.two: {}}}":                                                  "also a in the inventory",
		"spec: {nodes: {a: {ansible: {ansibleVars: [1]}}}}":                                      "must be a map",
		"spec: {nodes: {a: {ansible: {ansiblePort: 70000}}}}":                                    "ansiblePort",
		"spec: {nodes: {a: {ansible: {ansibleVarsFrom: [{prefix: p}]}}}}":                        "exactly one of",
		"spec: {nodes: {a: {ansible: {ansibleHost: '::1'}}, b: {ansible: {ansibleHost: 0::1}}}}": "Duplicate value",
		"spec: {nodeTemplate: {networks: [{fixedIP: 1.2.3}]}}":                                   "fixedIP",
		"spec: {nodeTemplate: {extraMounts: [{volumes: [{name: a.b}]}]}}":                        "volumes[0].name",
	})
}

func TestABadDeploymentIsRefusedByField(t *testing.T) {
	refuses[OpenStackDataPlaneDeployment](t, "{metadata: {name: d}, spec: {nodeSets: [a]}}", map[string]string{
		"spec: {backoffLimit: -1}":                                              "must not be negative",
		"spec: {ansibleExtraVars: text}":                                        "must be a map",
		"spec: {servicesOverride: ['']}":                                        "spec.servicesOverride[0]",
		`spec: {ansibleLimit: "a\0"}`:                                           "NUL",
		"metadata: {annotations: {dataplane.pitcrew.dev/coordinated: 'true'}}":  "Unsupported value",
		"metadata: {annotations: {dataplane.pitcrew.dev/max-unavailable: '2'}}": "has no effect without it",
		"metadata: {annotations: {dataplane.pitcrew.dev/max-unavailable: 0%}}":  "must be a number",
	})
}

func TestAPercentageOfHostsRoundsDownToAtLeastOne(t *testing.T) {
	for text, want := range map[string]int32{"3": 3, "1%": 1, "25%": 2, "100%": 11} {
		d := &OpenStackDataPlaneDeployment{}
		d.Annotations = map[string]string{MaxUnavailableAnnotation: text}
		got, err := d.MaxUnavailable(11)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
}
