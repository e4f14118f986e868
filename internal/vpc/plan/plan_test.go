package plan

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// small has the addresses .2, .5 and .6 to lease.
const small = `subnet: 10.0.0.0/29, excludeIPs: [{range: {start: 10.0.0.3, end: 10.0.0.4}}]`

// blue is one VPC of one node, with a small network.
func blue(t *testing.T, ports ...string) (*sim, *Cluster) {
	s := newSim(t, "east")
	c := &s.Clusters[0]
	s.addNode(c, "dpu", `{rack: a}`)
	s.addVPC("blue", `{rack: a}`)
	s.addNetwork("net", "blue", small)
	for _, name := range ports {
		s.addPort(c, name, "dpu", "net")
	}
	s.settle()
	return s, c
}

func addressOf(c *Cluster, port string) string {
	return find(c.Single, port).Annotations[vpcv1.AddressAnnotation]
}

func (s *sim) vpcUnready(name string) string {
	v := find(s.VPCs, name)
	return kube.Unmet(v.Status.Conditions, v.Generation, vpcv1.ConditionReady)
}

func TestAFullSubnetSaysSoAndTakesNoAddressAway(t *testing.T) {
	s, c := blue(t, "b", "c", "d")
	leased := []string{addressOf(c, "b"), addressOf(c, "c"), addressOf(c, "d")}
	assert.ElementsMatch(t, []string{"10.0.0.2", "10.0.0.5", "10.0.0.6"}, leased)
	s.addPort(c, "a", "dpu", "net")
	s.settle()
	assert.Equal(t, "subnet 10.0.0.0/29 has no free address", unready(find(c.Single, "a")))

	remove(s, &c.Single, "c")
	s.settle()
	assert.Equal(t, leased, []string{addressOf(c, "b"), addressOf(c, "a"), addressOf(c, "d")})
	assert.Empty(t, unready(find(c.Single, "a")))
}

func TestAnAddressThatBecomesExcludedIsReplaced(t *testing.T) {
	s, c := blue(t, "a")
	first := addressOf(c, "a")
	amend(s, &s.Networks, "net", `spec: {bridgedNetwork: {ipam: {ipv4: {excludeIPs: [{ip: `+first+`, range: null}]}}}}`)
	s.settle()
	assert.NotContains(t, []string{first, ""}, addressOf(c, "a"))
}

func TestANodeStaysInItsVPCWhileThatSelectsIt(t *testing.T) {
	s := newSim(t, "east")
	c := &s.Clusters[0]
	s.addVPC("older", `{old: x}`)
	s.addVPC("newer", `{new: x}`)
	s.addNode(c, "dpu", `{new: x}`)
	s.settle()
	amend(s, &c.Nodes, "dpu", `metadata: {labels: {old: x}}`)
	s.settle()
	assert.Equal(t, "/newer", c.Chassis[0].Spec.VPC)
	assert.Equal(t, "node dpu belongs to DPUVPC /newer", s.vpcUnready("older"))
	assert.Empty(t, s.vpcUnready("newer"))

	amend(s, &c.Nodes, "dpu", `metadata: {labels: {new: gone}}`)
	s.settle()
	assert.Equal(t, "/older", c.Chassis[0].Spec.VPC)
	assert.Empty(t, s.vpcUnready("older"))
}

func TestAnInterfaceSaysWhatItWaitsFor(t *testing.T) {
	for want, arrange := range map[string]func(*sim, *Cluster){
		"DPUVirtualNetwork other does not exist": func(*sim, *Cluster) {},
		"DPUVirtualNetwork other is not ready":   func(s *sim, _ *Cluster) { s.addNetwork("other", "blue", `subnet: 10.0.0.0/8`) },
		"the node does not belong to DPUVPC red": func(s *sim, _ *Cluster) {
			s.addVPC("red", `{rack: b}`)
			s.addNetwork("other", "red", small)
		},
		"DPUVirtualNetwork other does not select the node": func(s *sim, _ *Cluster) {
			s.addNetwork("other", "blue", `subnet: 10.1.0.0/24`)
			amend(s, &s.Networks, "other", `spec: {nodeSelector: {matchLabels: {rack: b}}}`)
		},
	} {
		s, c := blue(t, "old")
		arrange(s, c)
		s.addPort(c, "new", "dpu", "other")
		s.settle()
		assert.Equal(t, want, unready(find(c.Single, "new")))
		assert.Empty(t, unready(find(c.Single, "old")), want)
		assert.Len(t, c.Chassis[0].Spec.Ports, 1, want)
	}
}

func TestASecondPortWithOneMACAddressStaysOut(t *testing.T) {
	s, c := blue(t, "b")
	s.addPort(c, "a", "dpu", "net")
	for len(c.Chassis[0].Status.Ports) < 2 {
		d := Decide(s.snapshot())
		s.carryOut(d, func() bool { return true })
		s.answer(d)
	}
	ports := c.Chassis[0].Status.Ports
	ports[0].MAC = ports[1].MAC
	s.settle()
	assert.Contains(t, unready(find(c.Single, "a")), "interface /b of node dpu has the same MAC address")
	assert.Empty(t, unready(find(c.Single, "b")))
}

func TestAVPCSaysWhichPoolANodeLacks(t *testing.T) {
	s, c := blue(t)
	c.IPPools[1].Status.Allocations = nil
	s.settle()
	assert.Equal(t, "node dpu: it has no gateway address: nv-ipam has given it no part of pool vpc-ippool-gateway", s.vpcUnready("blue"))
	c.IPPools = nil
	s.settle()
	assert.Contains(t, s.vpcUnready("blue"), "there is no pool vpc-ippool-vtep")
}

func TestAClusterThatIsAwayLosesNoRowAndNoAddressIsDealtMeanwhile(t *testing.T) {
	s := newSim(t, "east", "west")
	s.addVPC("blue", `{}`)
	s.addNetwork("net", "blue", small)
	for i := range s.Clusters {
		c := &s.Clusters[i]
		s.addNode(c, c.Key, `{}`)
		s.addPort(c, "a", c.Key, "net")
	}
	s.settle()
	rows, east := slices.Clone(s.rows), &s.Clusters[0]
	s.away["west"] = true
	s.addPort(east, "b", "east", "net")
	s.settle()
	assert.Equal(t, "no address is given out while DPUCluster west cannot be read", unready(find(east.Single, "b")))
	s.away["east"] = true
	s.settle()
	assert.ElementsMatch(t, rows, s.rows)
}

func TestAVPCOutlastsAChassisThatMayBeOnItsWay(t *testing.T) {
	s, c := blue(t)
	remove(s, &s.Networks, "net")
	remove(s, &s.VPCs, "blue")
	c.Arriving = true
	s.settle()
	require.Len(t, s.VPCs, 1)
	c.Arriving = false
	s.settle()
	assert.Empty(t, s.VPCs)
}

func TestACopyOfAClassDoesNotTouchItsRows(t *testing.T) {
	s, _ := blue(t)
	twin := s.Classes[0].DeepCopy()
	twin.Name = "copy"
	write(s, &s.Classes, Edit{After: twin})
	s.settle()
	assert.NotContains(t, Decide(s.snapshot()).Topologies, "copy")
	assert.Contains(t, kube.Unmet(s.Classes[1].Status.Conditions, 1, vpcv1.ConditionReady), "IsolationClass ovn has the same annotation")
}

// requireSafe checks what must hold of every topology, however far the writes have come.
func requireSafe(t *testing.T, topology Topology) {
	keys, addresses, vpcOf := map[string]bool{}, map[string]bool{}, map[string]string{}
	for _, row := range topology.Rows {
		require.False(t, keys[string(row.Table)+row.Key], "two rows have the key %s", row.Key)
		keys[string(row.Table)+row.Key] = true
	}
	for _, row := range topology.Rows {
		require.True(t, row.Parent == "" || keys[string(ovn.Switch)+row.Parent] || keys[string(ovn.Router)+row.Parent], "%v has no parent", row)
		if node, vpc := row.IDs["pitcrew-node"], row.IDs["pitcrew-vpc"]; node != "" {
			require.Contains(t, []string{"", vpc}, vpcOf[node], "node %s is in two VPCs", node)
			vpcOf[node] = vpc
		}
		var address string
		if row.Table == ovn.RouterPort {
			address = row.IDs["pitcrew-vpc"] + row.Columns["networks"][0]
		} else if row.IDs["pitcrew-interface"] != "" {
			_, leased, _ := strings.Cut(row.Columns["port_security"][0], " ")
			require.Regexp(t, `^10\.0\.[01]\.[256]$`, leased)
			address = row.IDs["pitcrew-vpc"] + leased
		}
		require.False(t, addresses[address], "%s is used twice", address)
		addresses[address] = address != ""
	}
}

// disturb does one thing that a user might.
func (s *sim) disturb(r *rand.Rand) {
	pick := func(words ...string) string { return words[r.IntN(len(words))] }
	c := &s.Clusters[r.IntN(len(s.Clusters))]
	node, vpc, port := c.Key+pick("1", "2"), pick("blue", "red"), pick("p", "q", "r", "s", "t")
	network, labels := vpc+pick("1", "2"), pick(`{rack: a}`, `{rack: b}`)
	switch r.IntN(20) {
	case 0, 1, 2:
		s.addNode(c, node, labels)
	case 3:
		amend(s, &c.Nodes, node, `metadata: {labels: `+labels+`}`)
	case 4:
		remove(s, &c.Nodes, node)
	case 5, 6:
		s.addVPC(vpc, pick(labels, `{}`))
	case 7:
		remove(s, &s.VPCs, vpc)
	case 8, 9, 10:
		s.addNetwork(network, vpc, strings.ReplaceAll(small, "10.0.0.", pick("10.0.0.", "10.0.1.")))
	case 11:
		remove(s, &s.Networks, network)
	case 12:
		remove(s, &c.Single, port)
	case 13:
		s.away[c.Key] = r.IntN(3) == 0
	default:
		s.addPort(c, port, node, network)
	}
}

func TestAnyHistoryIsSafeSettlesAndCanBeUndone(t *testing.T) {
	leases := 0
	for seed := range uint64(60) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			s, r := newSim(t, "east", "west"), rand.New(rand.NewPCG(seed, 0))
			var late Decision
			for range 120 {
				s.disturb(r)
				snapshot := s.snapshot()
				d := Decide(snapshot)
				require.Equal(t, s.snapshot(), snapshot, "the snapshot is the cache's own")
				requireSafe(t, d.Topologies["ovn"])
				// Some writes are lost, and some land after the next snapshot.
				s.carryOut(Decision{Clusters: late.Clusters}, func() bool { return r.IntN(2) == 0 })
				s.carryOut(d, func() bool { return r.IntN(3) > 0 })
				if late = d; r.IntN(3) > 0 {
					s.answer(d)
				}
			}
			clear(s.away)
			s.settle()
			requireSafe(t, Topology{Rows: s.rows})
			snapshot := s.snapshot()
			slices.Reverse(snapshot.VPCs)
			slices.Reverse(snapshot.Networks)
			slices.Reverse(snapshot.Clusters)
			require.Empty(t, editsOf(Decide(snapshot)), "a cache lists in any order")

			remove(s, &s.Classes, "ovn")
			for _, v := range copies(s.VPCs) {
				remove(s, &s.VPCs, v.Name)
			}
			for _, n := range copies(s.Networks) {
				remove(s, &s.Networks, n.Name)
			}
			for i := range s.Clusters {
				for _, port := range copies(s.Clusters[i].Single) {
					if remove(s, &s.Clusters[i].Single, port.Name); unready(&port) == "" {
						leases++
					}
				}
			}
			s.settle()
			assert.Empty(t, s.rows)
			assert.Zero(t, len(s.Classes)+len(s.VPCs)+len(s.Networks))
			for _, c := range s.Clusters {
				assert.Empty(t, c.Chassis)
				assert.Empty(t, c.Single)
			}
		})
	}
	assert.Greater(t, leases, 60, "the histories must get as far as working ports")
}

func BenchmarkDecideAtRest(b *testing.B) {
	s := newSim(b, "east")
	s.addVPC("blue", `{}`)
	s.addNetwork("net", "blue", `subnet: 10.0.0.0/16`)
	for i := range 1000 {
		node := fmt.Sprint("node-", i)
		s.addNode(&s.Clusters[0], node, `{}`)
		s.addPort(&s.Clusters[0], node+"-a", node, "net")
		s.addPort(&s.Clusters[0], node+"-b", node, "net")
	}
	s.settle()
	snapshot := s.snapshot()
	b.ReportAllocs()
	for b.Loop() {
		Decide(snapshot)
	}
	b.ReportMetric(float64(len(s.rows)), "rows")
}
