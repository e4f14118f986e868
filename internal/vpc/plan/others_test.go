package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
)

func TestAVPCOfDPFsControllerIsLeftToIt(t *testing.T) {
	for _, sign := range []string{`metadata: {finalizers: [ovn.vpc.dpu.nvidia.com/dpuvpc]}`, `status: {conditions: [{type: Ready, status: "True"}]}`} {
		s := newSim(t, "east")
		c := &s.Clusters[0]
		s.addNode(c, "dpu", `{}`)
		create(s, &s.VPCs, "blue", sign+"\nspec: {tenant: t, isolationClassName: ovn}")
		s.addNetwork("net", "blue", small)
		s.addPort(c, "a", "dpu", "net")
		before := s.snapshot()
		s.settle()
		assert.Equal(t, before.VPCs, s.VPCs)
		assert.Equal(t, before.Networks, s.Networks)
		assert.Equal(t, before.Clusters, s.Clusters)
		assert.Empty(t, s.rows)
		assert.Contains(t, meta.FindStatusCondition(s.Classes[0].Status.Conditions, conditionShared).Message, "left to it: /blue")
	}
}

func TestAnInterfaceGetsNoFinalizerUntilItsNetworkIsKnownToBeOurs(t *testing.T) {
	s, c := blue(t, "ours")
	s.addPort(c, "early", "dpu", "unknown")
	s.settle()
	assert.NotEmpty(t, find(c.Single, "ours").Finalizers)
	assert.Empty(t, find(c.Single, "early").Finalizers)
	assert.Empty(t, find(c.Single, "early").Annotations)
}

func TestARestoreInStepsRemovesNoRowAndPrunesNoChassis(t *testing.T) {
	for _, away := range []bool{false, true} {
		s, c := blue(t, "a")
		rows, address, vpc, network := slices.Clone(s.rows), addressOf(c, "a"), s.VPCs[0], s.Networks[0]
		vpc.Status, network.Status = vpcv1.DPUVPCStatus{}, vpcv1.DPUVirtualNetworkStatus{}
		steps := []func(){
			func() { s.VPCs, s.Networks, s.away["east"] = nil, nil, away; clear(s.Backends) },
			func() { s.VPCs = append(s.VPCs, vpc) },
			func() { s.Networks = append(s.Networks, network) },
			func() { clear(s.away) },
		}
		if away {
			// Without its nodes, nothing tells of a VPC's missing network.
			steps[1], steps[2] = steps[2], steps[1]
		}
		for i, step := range steps {
			step()
			for range 6 {
				d := Decide(s.snapshot())
				s.carryOut(d, func() bool { return true })
				s.answer(d)
				chassis := d.Topologies["ovn"].Chassis
				require.True(t, chassis == nil || chassis["dpu"], "step %d", i)
				require.Len(t, s.rows, len(rows), "step %d", i)
			}
		}
		assert.ElementsMatch(t, rows, s.rows)
		assert.Equal(t, address, addressOf(c, "a"))
		assert.Empty(t, s.vpcUnready("blue"))
	}
}

func TestRowsThatWaitForALostVPCGoWithItsChassis(t *testing.T) {
	s, c := blue(t)
	s.VPCs, s.Networks = nil, nil
	s.settle()
	require.NotEmpty(t, s.rows)
	remove(s, &c.Chassis, "dpu")
	s.settle()
	assert.Empty(t, s.rows)
}

func (s *sim) networkUnready(name string) string {
	n := find(s.Networks, name)
	return kube.Unmet(n.Status.Conditions, n.Generation, vpcv1.ConditionReady)
}

func (s *sim) column(table ovn.Table, name string) (words []string) {
	for _, row := range s.rows {
		if row.Table == table {
			words = append(words, row.Columns[name]...)
		}
	}
	return words
}

func TestANetworkThatOverlapsTheGatewaysHarmsOnlyItself(t *testing.T) {
	s, _ := blue(t)
	s.addNetwork("wide", "blue", `subnet: 198.0.0.0/8`)
	s.settle()
	assert.Contains(t, s.networkUnready("wide"), "overlaps 198.19.0.0/16")
	assert.Empty(t, s.networkUnready("net"))
	assert.Equal(t, []string{"10.0.0.0/29"}, s.column(ovn.NAT, "logical_ip"))
}

func TestAnEditedNetworkWaitsForAClusterThatIsAway(t *testing.T) {
	s, _ := blue(t)
	s.away["east"] = true
	s.settle()
	assert.Empty(t, s.networkUnready("net"))
	amend(s, &s.Networks, "net", `spec: {masquerade: false}`)
	s.settle()
	assert.Contains(t, s.networkUnready("net"), "DPUCluster east cannot be read")
	clear(s.away)
	s.settle()
	assert.Empty(t, s.networkUnready("net"))
	assert.Empty(t, s.column(ovn.NAT, "logical_ip"))
}

func TestTheRouterDropsForgedSourcesAndTheWholeTunnelPool(t *testing.T) {
	s, c := blue(t)
	c.IPPools, c.CIDRPools = c.IPPools[1:], []nvipam.CIDRPool{{
		ObjectMeta: metav1.ObjectMeta{Name: "vpc-ippool-vtep"}, Spec: nvipam.CIDRPoolSpec{CIDR: "192.0.2.0/24"},
		Status: nvipam.CIDRPoolStatus{Allocations: []nvipam.CIDRPoolAllocation{{NodeName: "dpu", Prefix: "192.0.2.4/30"}}},
	}}
	s.settle()
	matches := s.column(ovn.Policy, "match")
	assert.Contains(t, matches, "ip4.dst == 192.0.2.0/24")
	assert.Contains(t, strings.Join(matches, "\n"), "&& ip4.src != 10.0.0.0/29")
}
