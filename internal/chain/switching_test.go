//go:build root && linux

package chain_test

import (
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
)

func TestPortsInDifferentSwitchesCannotReachEachOther(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startAgent()
	a, b, c, d, e, f, spare := n.attach("a"), n.attach("b"), n.attach("c"), n.attach("d"), n.attach("e"), n.attach("f"), n.attach("spare")
	g, h := n.attach("g"), n.attach("h")
	n.ready(n.chain("one", switchOf("a", "b", "g"), switchOf("c", "d", "h")), n.chain("two", switchOf("e", "f")))

	// Everybody speaks first, so that every address is known somewhere.
	groups := [][]*station{{a, b, g}, {c, d, h}, {e, f}}
	for _, group := range groups {
		for i, s := range group {
			s.reaches(group[(i+1)%len(group)], frame{})
		}
	}
	for i, group := range groups {
		strangers := append(append([]*station{spare}, groups[(i+1)%3]...), groups[(i+2)%3]...)
		group[0].misses(frame{}, group[1], strangers...)
		for _, stranger := range strangers {
			group[0].misses(frame{to: stranger.mac}, group[1], strangers...)
		}
	}
}

func TestAThreePortSwitchStopsFloodingOnceItHasLearned(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startAgent()
	a, b, c := n.attach("a"), n.attach("b"), n.attach("c")
	n.ready(n.chain("lan", switchOf("a", "b", "c")))
	a.reaches(b, frame{to: b.mac})
	a.reaches(c, frame{to: b.mac})

	b.reaches(a, frame{to: a.mac})
	n.settle()
	for range 10 {
		a.misses(frame{to: b.mac}, b, c)
		b.misses(frame{to: a.mac}, a, c)
	}
	a.reaches(c, frame{})

	t.Log("An address that moves is followed")
	n.settle() // Counting the frames so far teaches their sources again.
	c.reaches(a, frame{to: a.mac, from: b.mac})
	n.settle()
	a.reaches(c, frame{to: b.mac})
	a.misses(frame{to: b.mac}, c, b)

	t.Log("A frame from the broadcast address teaches nothing")
	b.misses(frame{from: broadcast}, a, a, c)
	n.settle()
	a.reaches(c, frame{})
}

func TestVLANsOfOnePortAreTaggedAndKeptApart(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startAgent()
	wire, red, blue, plain := n.attach("p0"), n.attach("red"), n.attach("blue"), n.attach("plain")
	for name, id := range map[string]int32{"v10": 10, "v20": 20, "v21": 21} {
		n.declare(name, vlan("p0", id))
	}
	n.ready(n.chain("vlans", switchOf("red", "v10"), switchOf("blue", "v20", "v21"), switchOf("plain", "p0")))

	assert.Equal(t, []int{10}, red.reaches(wire, frame{size: 1500}))
	assert.Equal(t, []int{0}, wire.reaches(red, frame{vlan: 10, size: 1500}))
	assert.Equal(t, []int{0}, plain.reaches(wire, frame{}))
	assert.Equal(t, []int{30}, wire.reaches(plain, frame{vlan: 30}), "other tags stay with the parent")
	wire.misses(frame{vlan: 10}, plain, blue, plain)
	wire.misses(frame{}, plain, red, blue)
	plain.misses(frame{vlan: 10}, wire, wire, red)

	t.Log("Two VLANs of one port in one switch are joined")
	blue.reaches(wire, frame{})
	number := wire.send(frame{vlan: 20})
	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, []int{21}, wire.got(number))
		assert.Equal(t, []int{0}, blue.got(number))
	})
}

func TestASwitchCarriesItsMTUAndNoMore(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startAgent()
	a, b, c, d := n.attach("a"), n.attach("b"), n.station("c"), n.station("d")
	n.IP("link set dev c mtu 9216\nlink set dev d mtu 9216")
	n.declare("c", physical("c"))
	n.declare("d", physical("d"))
	chain := n.chain("sizes", withMTU(9000, switchOf("a", "b")), withMTU(2000, switchOf("c", "d")))
	n.ready(chain)

	a.reaches(b, frame{size: 9000})
	a.misses(frame{size: 9005}, b, b)
	c.reaches(d, frame{size: 2000, vlan: 7})
	c.misses(frame{size: 2005}, d, d)
	assert.Equal(t, 9216, n.state().Ports["c"].MTU, "a device keeps a larger MTU that it was found with")

	n.rewire(chain, switchOf("a", "b"))
	n.ready(chain)
	eventually(t, func(t *assert.CollectT) { assert.Equal(t, 1500, n.state().Ports["a"].MTU) })
	assert.Zero(t, n.state().Ports["a"].MTURequest)
}

func TestPTPPassesOnlyBetweenTheClockServiceAndTheUplink(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startAgent()
	wire, host := n.attach("p0"), n.station("pf0hpf")
	n.pf0.Representor("pf0hpf", "c1pf0")
	n.declare("host", svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypePF, PF: &svcv1.PF{}})
	n.declare("clock", service("firefly", "ptp"))
	pod := n.pod("firefly")
	pod.Labels[svcv1.CustomFlowsLabel] = svcv1.CustomFlowsFirefly
	n.create(pod)
	sandbox := n.sandbox(n.namespace, pod.Name)
	sandbox.mustAdd("ptp", n.network(nil))
	clock := sandbox.listen("ptp")
	n.ready(n.chain("time", switchOf("p0", "host", "clock")))

	ptp := frame{to: net.HardwareAddr{0x01, 0x80, 0xc2, 0, 0, 0x0e}}
	wire.reaches(clock, ptp)
	clock.reaches(wire, ptp)
	wire.misses(ptp, clock, host)
	clock.misses(ptp, wire, host)
	wire.reaches(host, frame{})
}

func TestChainShowGivesPortsCountersAndReasons(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startAgent()
	a, wire := n.attach("a"), n.attach("p0")
	n.declare("v10", vlan("p0", 10))
	n.declare("fw", service("fw", "in"))
	chain := n.chain("main", switchOf("a", "v10"), switchOf("fw", "missing"))
	n.expect(chain, "switches[1].ports[0] (fw): service fw has no pod on the node; switches[1].ports[1]: no interface matches the labels port=missing")

	a.reaches(wire, frame{})
	counters := func() (in, out svcv1.PortCounters) {
		n.settle()
		ports := n.report("main").Switches[0].Ports
		return *ports[0].Counters, *ports[1].Counters
	}
	inBefore, outBefore := counters()
	for range 7 {
		number := a.send(frame{size: 100})
		eventually(t, func(t *assert.CollectT) { assert.NotEmpty(t, wire.got(number)) })
	}
	in, out := counters()
	assert.Equal(t, svcv1.PortCounters{RxPackets: inBefore.RxPackets + 7, RxBytes: inBefore.RxBytes + 7*114}, in)
	assert.Equal(t, svcv1.PortCounters{TxPackets: outBefore.TxPackets + 7, TxBytes: outBefore.TxBytes + 7*114}, out)

	text := n.show("main")
	t.Log(text)
	assert.Regexp(t, `(?m)^  0 +1500 +v10 +vlan +p0 vlan 10 +0 +0 +[1-9]\d* +[1-9]\d*$`, text)
	assert.Regexp(t, `(?m)^  1 +1500 +port=missing +- .* no interface matches the labels port=missing$`, text)

	t.Log("Without the agent the ports are still shown, and no stale counters")
	require.Zero(t, n.agent.stop(syscall.SIGTERM))
	text = n.show("main", "--timeout", "300ms")
	assert.Regexp(t, `(?m)^  0 +1500 +v10 +vlan +p0 vlan 10$`, text)
	assert.True(t, strings.HasSuffix(text, "No counters: the node did not answer within 300ms\n"), text)
}

func TestAChainIsNotReadyOnABridgeThatIsMissingOrForwardsByItself(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.vsctl("del-br %s", ports.Bridge)
	n.startAgent()
	a, b := n.attach("a"), n.attach("b")
	chain := n.chain("wire", switchOf("a", "b"))
	n.expect(chain, "bridge br-sfc does not exist")
	n.vsctl("add-br %s -- set Bridge %[1]s datapath_type=netdev", ports.Bridge)
	n.expect(chain, "must have fail_mode secure")
	n.vsctl("set-fail-mode %s secure", ports.Bridge)
	n.ready(chain)
	a.reaches(b, frame{})
}
