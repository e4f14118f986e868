package rollout

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dataplane/catalog"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
)

func decode[T any](t *testing.T, text string) (value T) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

// given has NodeSets a and b with the specs, and services one, two, my-nova, and the global g1 and g2. Hosts whose names begin with "node" are Nodes.
func given(t *testing.T, coordinated bool, deployment, a, b string) Input {
	d := decode[*Deployment](t, "{metadata: {name: d, namespace: ns, uid: uid}, spec: {nodeSets: [a, b, a], "+deployment+"}}")
	if coordinated {
		d.Annotations = map[string]string{dataplanev1.CoordinateAnnotation: "true"}
	}
	return Input{
		Deployment: d,
		NodeSets:   decode[[]NodeSet](t, "[{metadata: {name: b}, spec: {"+b+"}}, {metadata: {name: a}, spec: {"+a+"}}]"),
		Services: decode[[]catalog.Service](t, `[{metadata: {name: one}}, {metadata: {name: two}}, {metadata: {name: my-nova}, spec: {edpmServiceType: nova}},
  {metadata: {name: g1}, spec: {deployOnAllNodeSets: true}}, {metadata: {name: g2}, spec: {deployOnAllNodeSets: true}}]`),
		Machine: func(name string) (bool, bool) {
			return strings.HasPrefix(name, "node") && !strings.Contains(name, "."), name == "dpu.example"
		},
	}
}

func steps(runs []dataplanev1.Run) string {
	var parts []string
	for _, run := range runs {
		parts = append(parts, run.NodeSet+":")
		for _, step := range run.Steps {
			parts = append(parts, step.Service)
		}
	}
	return strings.Join(parts, " ")
}

func TestAPlanRunsEachServiceOnce(t *testing.T) {
	const a, b = "nodes: {a0: {}}, services: [my-nova, g1, one, g2, one, nova]", "nodes: {b0: {}}, services: [g1, two]"
	for _, c := range []struct {
		coordinated bool
		spec, want  string
	}{
		{false, "", "a: my-nova g1 one g2 b: two"},
		{false, "servicesOverride: [g2, g1, two]", "a: g2 g1 two b: two"},
		{false, "ansibleLimit: b0", "a: g1 g2 b: two"},
		{false, "ansibleLimit: nobody", "a: my-nova g1 one g2 b: two"},
		{true, "", "a: my-nova g1 one g2 b: g1 two g2"},
		{true, "ansibleLimit: b0", "a: b: g1 two g2"},
	} {
		runs, err := Plan(given(t, c.coordinated, c.spec, a, b))
		require.NoError(t, err)
		assert.Equal(t, c.want, steps(runs), "%+v", c)
	}
}

func TestAServiceThatComesLateTakesItsPlace(t *testing.T) {
	in := given(t, false, "", "tlsEnabled: false, services: [my-nova, g1, nova]", "tlsEnabled: false, services: [nova, my-nova, g1]")
	services := catalog.New(in.Services)
	in.Services = nil
	runs, err := Plan(in)
	require.NoError(t, err)
	progress := &dataplanev1.Progress{Runs: runs}
	Resolve(progress, services)
	assert.Equal(t, "a: my-nova g1 b: nova", steps(progress.Runs))
}

func TestAPlanThatWouldStopTheWrongHostsIsRefused(t *testing.T) {
	for want, c := range map[string][3]string{
		"OpenStackDataPlaneService typo does not exist": {"", "tlsEnabled: false, services: [typo]", ""},
		`"@retry" names a file`:                         {"ansibleLimit: '@retry'", "", ""},
		`"typo" takes no host`:                          {"ansibleLimit: typo", "nodes: {h: {}}", ""},
		"also names a NodeSet":                          {"", "nodes: {b: {}}", ""},
		"also names a host of NodeSet a":                {"", "nodes: {h.one: {}}", "nodes: {h.two: {}}"},
		"cannot name a HostMaintenance":                 {"", "services: [one], nodes: {under_score: {}}", ""},
		"are both machine node1":                        {"", "services: [one], nodes: {node1: {hostName: x}, z: {hostName: node1}}", ""},
	} {
		_, err := Plan(given(t, true, c[0], c[1], c[2]))
		assert.ErrorContains(t, err, want)
	}
}

func TestStopsAskOfEachHostOnlyWhatItCanGive(t *testing.T) {
	in := given(t, true, "ansibleLimit: '!left'", `services: [one, reboot-os], nodes: {node1.example: {}, node2: {hostName: other}, dpu.example: {}, Bare.example: {}, left: {},
  node3: {ansible: {ansibleVars: {edpm_reboot_strategy: never}}}}`, "services: [one], nodes: {node4: {}}")
	in.Deployment.Annotations[dataplanev1.MaxUnavailableAnnotation] = "50%"
	changes, err := Stops(in, maintenancev1.RebootPod{})
	require.NoError(t, err)
	type asks struct{ drain, reboot bool }
	got := map[string]asks{}
	for host, change := range changes {
		got[host] = asks{change.Effects.Drain != nil, change.Reboot != ""}
		assert.EqualValues(t, 3, change.Limits[0].Max)
	}
	assert.Equal(t, map[string]asks{
		"node1": {true, true}, "node2": {true, true}, "dpu.example": {false, true}, "bare.example": {}, "node3": {true, false}, "node4": {true, false},
	}, got)

	changes, err = Stops(given(t, false, "", "services: [one], nodes: {node1: {}}", ""), maintenancev1.RebootPod{})
	require.NoError(t, err)
	assert.Empty(t, changes)
}

func TestAHostIsNotRebootedAgainstAVariableFromAConfigMap(t *testing.T) {
	values := map[string]map[string][]byte{
		"never": {"edpm_reboot_strategy": []byte("never\r\n")}, "force": {"edpm_reboot_strategy": []byte("force")}, "short": {"strategy": []byte(`"never"`)},
	}
	const never, force = "{configMapRef: {name: never}}", "{configMapRef: {name: force}}"
	for _, c := range []struct {
		extra, host, template string
		reboots               bool
	}{
		{"", "", "ansibleVarsFrom: [" + never + ", {configMapRef: {name: absent, optional: true}}]", false},
		{"", "", "ansibleVarsFrom: [" + never + ", " + force + "]", true},
		{"", "", "ansibleVarsFrom: [{prefix: edpm_reboot_, configMapRef: {name: short}}]", false},
		{"", "", "ansibleVarsFrom: [{prefix: other_, configMapRef: {name: never}}]", true},
		{"", "", "ansibleVarsFrom: [" + never + "], ansibleVars: {edpm_reboot_strategy: force}", true},
		{"", "ansibleVarsFrom: [" + never + "]", "ansibleVars: {edpm_reboot_strategy: force}", false},
		{"ansibleExtraVars: {edpm_reboot_strategy: force}", "ansibleVarsFrom: [" + never + "]", "", true},
	} {
		in := given(t, true, c.extra, "services: [reboot-os], nodeTemplate: {ansible: {"+c.template+"}}, nodes: {node1: {ansible: {"+c.host+"}}}", "")
		in.Read = func(ref input.Ref) (*input.Data, error) {
			if values[ref.Name] == nil {
				return nil, nil
			}
			return &input.Data{Values: values[ref.Name]}, nil
		}
		runs, err := Plan(in)
		require.NoError(t, err)
		assert.Equal(t, c.reboots, runs[0].Hosts[0].Reboots, "%+v", c)
	}
}
