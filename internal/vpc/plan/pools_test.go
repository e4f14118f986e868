package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
)

func TestANodeTakesTheSecondAddressOfItsBlockOrTheNextThatCanBeUsed(t *testing.T) {
	block := func(spec, start, end string) string {
		return `ipPools: [{metadata: {name: p}, spec: {subnet: 10.0.0.0/24, ` + spec + `}, status: {allocations: [{nodeName: dpu, startIP: ` + start + `, endIP: ` + end + `}]}}]`
	}
	for pools, want := range map[string]*vpcv1.ChassisAddress{
		block(`gateway: 10.0.0.1`, "10.0.0.5", "10.0.0.8"):                                  {Address: "10.0.0.6/24", Router: "10.0.0.1"},
		block(`gateway: 10.0.0.6`, "10.0.0.5", "10.0.0.8"):                                  {Address: "10.0.0.7/24", Router: "10.0.0.6"},
		block(`exclusions: [{startIP: 10.0.0.6, endIP: 10.0.0.9}]`, "10.0.0.5", "10.0.0.8"): {Address: "10.0.0.5/24"},
		block(`gateway: 10.0.0.254`, "10.0.0.254", "10.0.0.255"):                            nil,
		block(``, `"fd00::1"`, `"fd00::4"`):                                                 nil,
		`cidrPools: [{metadata: {name: p}, spec: {cidr: 10.0.0.0/16}, status: {allocations: [{nodeName: dpu, prefix: 10.0.0.4/31, gateway: 10.0.0.5}]}}]`: {
			Address: "10.0.0.4/31", Router: "10.0.0.5", Network: "10.0.0.0/16",
		},
	} {
		c := &cluster{Cluster: &Cluster{}, pools: map[string]*pool{}}
		require.NoError(t, yaml.UnmarshalStrict([]byte(pools), c.Cluster))
		address, whyNot := c.pool("p").addressOf("dpu")
		assert.Equal(t, want, address, pools)
		assert.Equal(t, want == nil, whyNot != "", pools)
	}
}
