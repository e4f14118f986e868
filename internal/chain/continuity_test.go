//go:build root && linux

package chain_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/chain/settings"
)

func TestEditingOneChainLosesNoPacketOnAnother(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startAgent()
	wire, a, x, y := n.attach("p0"), n.attach("a"), n.attach("x"), n.attach("y")
	// It takes larger frames than its switch does, as the uplink will.
	n.station("b")
	n.IP("link set dev b mtu 9216")
	n.declare("b", physical("b"))
	n.declare("v10", vlan("p0", 10))
	n.declare("v20", vlan("p0", 20))
	// The chain that is edited is the older, and the two share an uplink.
	busy := n.chain("busy", switchOf("x", "y"))
	steady := n.chain("steady", switchOf("a", "b", "v10"))
	n.ready(busy, steady)
	wire.reaches(a, frame{vlan: 10})
	a.reaches(wire, frame{})
	finish := a.stream(wire, frame{to: wire.mac})

	for range 3 {
		n.rewire(busy, switchOf("x", "y", "v20"))
		n.ready(busy)
		x.reaches(y, frame{})
		n.rewire(busy, withMTU(9000, switchOf("x", "v20")), switchOf("y"))
		n.ready(busy)
		n.rewire(busy, switchOf("x", "a"))
		n.expect(busy, "switches[0].ports[1] (a): its port is in use by "+n.namespace+"/steady switches[0].ports[0]")
	}
	n.attach("z")
	n.rewire(busy, switchOf("x", "z"))
	n.ready(busy)
	n.remove(busy)
	n.settle()
	sent := finish()
	t.Log(sent, "frames")
	n.ready(steady)
	n.settle()
	assert.GreaterOrEqual(t, n.report("steady").Switches[0].Ports[0].Counters.RxPackets, int64(sent), "its flows were never replaced")
}

func TestRestartingTheAgentLosesNoPacketAndWritesNothing(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startAgent()
	a, b, c := n.attach("a"), n.attach("b"), n.station("c")
	device := n.declare("c", physical("c"))
	lan, other := n.chain("lan", withMTU(9000, switchOf("a", "b", "c"))), n.chain("other", switchOf("nothing"))
	n.ready(lan, device)
	n.expect(other, "no interface matches")
	b.reaches(a, frame{})
	a.reaches(b, frame{})
	unchanged := n.remember()
	n.ready(lan, device)
	versions := []string{lan.ResourceVersion, device.ResourceVersion}
	finish := a.stream(b, frame{to: b.mac})

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGKILL} {
		n.agent.stop(signal)
		n.startAgent()
		n.report("other")
	}
	n.settle()
	sent := finish()
	t.Log(sent, "frames")
	a.misses(frame{to: b.mac}, b, c)
	unchanged()
	n.ready(lan, device)
	assert.Equal(t, versions, []string{lan.ResourceVersion, device.ResourceVersion})
	n.settle()
	assert.GreaterOrEqual(t, n.report("lan").Switches[0].Ports[0].Counters.RxPackets, int64(sent), "the flows were never replaced")
}

func TestFlowsComeBackAfterTheSwitchRestartsOrLosesThem(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.startAgent()
	a, b := n.attach("a"), n.attach("b")
	chain := n.chain("wire", switchOf("a", "b"))
	restored := func() {
		t.Helper()
		n.ready(chain)
		eventually(t, func(t *assert.CollectT) { assert.NotEmpty(t, n.ourFlows(t)) })
		a.reaches(b, frame{})
	}
	restored()

	n.vswitchd.stop(syscall.SIGKILL)
	n.expect(chain, "ovs-ofctl")
	n.startVswitchd()
	restored()

	n.stopOVS()
	n.rewire(chain, switchOf("b", "a"))
	n.expect(chain, "ovsdb-client")
	assert.Contains(t, n.show("wire", "--counters=false"), "the node has not reported on it", "the ports in status are those of the old spec")
	n.startOVS()
	restored()

	n.ofctl("del-flows", ports.Bridge)
	restored()

	n.vsctl("del-br %s", ports.Bridge)
	n.addBridge(ports.Bridge)
	restored()
}

// It sets the timeout for the whole API server, so it runs alone.
func TestFlowsAreDeletedOnceTheAPIServerHasBeenAwayForTheTimeout(t *testing.T) {
	n := newNode(t)
	path := newPath(t, strings.TrimPrefix(n.server, "https://"))
	n.server = "https://" + path.Addr().String()
	n.startAgent()
	a, b, c, d := n.attach("a"), n.attach("b"), n.attach("c"), n.attach("d")
	kept, dropped := n.chain("kept", switchOf("a", "b")), n.chain("dropped", switchOf("c", "d"))
	n.ready(kept, dropped)
	n.ofctl("add-flow", ports.Bridge, "priority=5,udp,actions=drop")

	config := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: settings.Namespace, Name: settings.Name}, Data: set{settings.TimeoutKey: "1h"}}
	n.create(config)
	defer n.remove(config)
	timeoutReaches := func(text string) {
		eventually(t, func(t *assert.CollectT) { assert.Contains(t, n.vsctl("br-get-external-id %s", ports.Bridge), text) })
	}
	withdrawn := func() {
		t.Helper()
		eventually(t, func(t *assert.CollectT) { assert.Empty(t, n.ourFlows(t)) })
		assert.Contains(t, n.ofctl("dump-flows", ports.Bridge), "priority=5,udp")
		n.settle()
	}

	t.Log("An outage within the timeout costs nothing, even with a restart")
	timeoutReaches("1h")
	a.reaches(b, frame{})
	finish := a.stream(b, frame{})
	path.setOpen(false)
	n.agent.stop(syscall.SIGKILL)
	path.refusals(func() { n.startAgent() })
	path.setOpen(true)
	n.report("kept")
	finish()

	t.Log("A longer one stops the traffic")
	n.edit(config, func() { config.Data[settings.TimeoutKey] = "2s" })
	timeoutReaches("2s")
	path.setOpen(false)
	withdrawn()

	t.Log("Only what is still wanted comes back")
	require.NoError(t, n.api.Delete(t.Context(), dropped))
	path.setOpen(true)
	a.reaches(b, frame{})
	number := c.send(frame{})
	a.reaches(b, frame{})
	assert.Empty(t, d.got(number))

	t.Log("An agent that starts during an outage knows the timeout too")
	n.agent.stop(syscall.SIGKILL)
	path.setOpen(false)
	n.startAgent()
	withdrawn()
}

// path forwards connections to a server, while it is open.
type path struct {
	net.Listener
	t       *testing.T
	mu      sync.Mutex
	closed  bool
	refused int
	conns   []net.Conn
}

func newPath(t *testing.T, server string) *path {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &path{Listener: listener, t: t}
	t.Cleanup(func() {
		assert.NoError(t, p.Close())
		p.setOpen(false)
	})
	go func() {
		for near, err := p.Accept(); err == nil; near, err = p.Accept() {
			p.forward(near, server)
		}
	}()
	return p
}

func (p *path) forward(near net.Conn, server string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		if far, err := net.Dial("tcp", server); err == nil {
			p.conns = append(p.conns, near, far)
			go func() { _, _ = io.Copy(near, far) }()
			go func() { _, _ = io.Copy(far, near) }()
			return
		}
	}
	p.refused++
	_ = near.Close()
}

func (p *path) setOpen(open bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = !open
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}

// refusals waits until what start has started has been turned away twice.
func (p *path) refusals(start func()) {
	count := func() int {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.refused
	}
	before := count()
	start()
	eventually(p.t, func(t *assert.CollectT) { assert.GreaterOrEqual(t, count(), before+2) })
}
