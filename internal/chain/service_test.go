//go:build root && linux

package chain_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"github.com/containernetworking/cni/libcni"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/inject"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// site is a host, and its DPU with a service that bridges between the host and the uplink.
type site struct {
	*node
	host     *netns
	address  string
	main     *svcv1.ServiceChain
	service  *sandbox
	networks map[string]*libcni.NetworkConfigList
}

var (
	hostSide   = withMTU(9000, switchOf("host", "in"))
	uplinkSide = withMTU(9000, switchOf("out", "uplink"))
)

func newSite(t *testing.T, address string) *site {
	s := &site{node: newNode(t), host: newNetns(t), address: address, networks: map[string]*libcni.NetworkConfigList{}}
	s.cable("pf0hpf", s.host, "eth0")
	s.pf0.Representor("pf0hpf", "c1pf0")
	s.host.IP("link set dev eth0 mtu 9000\naddress add %s/24 dev eth0", address)
	s.startAgent()
	s.declare("host", svcv1.InterfaceDefinition{InterfaceType: svcv1.InterfaceTypePF, PF: &svcv1.PF{}})
	s.declare("uplink", physical("p0"))
	s.declare("in", service("fw", "in"))
	s.declare("out", service("fw", "out"))
	s.main = s.chain("main", hostSide, uplinkSide)

	pod := s.pod("fw")
	pod.Annotations = set{svcv1.NetworksAnnotation: `[{"name":"net","interface":"in"},{"name":"net","interface":"out"},
		{"namespace":"invalid-namespace","name":"invalid-network","interface":"invalid-interface"}]`}
	s.create(pod)
	eventually(t, func(t *assert.CollectT) {
		require.NoError(t, s.refresh(pod))
		assert.NotContains(t, pod.Annotations[svcv1.NetworksAnnotation], svcv1.PlaceholderNetworkName)
	})
	s.expect(s.main, "pod fw-1 has not attached its interface in")

	// What Multus does with the annotation.
	var networks []struct {
		Interface string `json:"interface"`
		Args      object `json:"cni-args"`
	}
	require.NoError(t, json.Unmarshal([]byte(pod.Annotations[svcv1.NetworksAnnotation]), &networks))
	s.service = s.sandbox(s.namespace, pod.Name)
	s.service.IP("link add name sw up type bridge")
	for _, network := range networks {
		s.networks[network.Interface] = s.network(object{"args": object{"cni": network.Args}})
		s.plugIn(network.Interface)
	}
	return s
}

func (s *site) plugIn(ifName string) {
	s.service.mustAdd(ifName, s.networks[ifName])
	s.service.IP("link set dev %s master sw", ifName)
}

// ping sends one echo request of 9000 bytes, which may not be split.
func (n *netns) ping(address string) error {
	return n.Command("ping", "-n", "-c1", "-W1", "-Mdo", "-s8972", address).Run()
}

// echo sends a megabyte over TCP to a server, which sends it back.
func (n *netns) echo(server string, timeout time.Duration) error {
	var conn net.Conn
	if err := n.Do(func() (err error) { conn, err = net.DialTimeout("tcp", server, timeout); return err }); err != nil {
		return err
	}
	defer conn.Close()
	sent, received := make([]byte, 1<<20), make([]byte, 1<<20)
	rand.Read(sent)
	_ = conn.SetDeadline(time.Now().Add(timeout))
	go func() { _, _ = conn.Write(sent) }()
	if _, err := io.ReadFull(conn, received); err != nil || bytes.Equal(sent, received) {
		return err
	}
	return errors.New("the data came back changed")
}

func (n *netns) serveEcho(address string) string {
	var listener net.Listener
	require.NoError(n.t, n.Do(func() (err error) { listener, err = net.Listen("tcp", net.JoinHostPort(address, "0")); return err }))
	n.t.Cleanup(func() { assert.NoError(n.t, listener.Close()) })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return listener.Addr().String()
}

func TestPingAndTCPCrossTwoDPUsAndStopWithoutTheServicesPort(t *testing.T) {
	t.Parallel()
	clusters := remote.NewClusters()
	inject.Setup(clusters)
	require.NoError(t, clusters.Connect(t.Context(), client.ObjectKey{Name: "dpus"}, labtest.Cluster(t)))
	left, right := newSite(t, "10.0.0.1"), newSite(t, "10.0.0.2")
	left.expect(left.main, "could not open network device p0")
	left.IP("link add name p0 type veth peer name p0 netns %s", right.Path)
	server := right.host.serveEcho(right.address)

	flows := func() {
		t.Helper()
		left.ready(left.main)
		right.ready(right.main)
		eventually(t, func(t *assert.CollectT) { assert.NoError(t, left.host.ping(right.address)) })
		require.NoError(t, left.host.echo(server, patience))
	}
	stops := func(s *site) {
		t.Helper()
		s.settle()
		require.Error(t, left.host.ping(right.address))
		require.Error(t, left.host.echo(server, time.Second))
	}
	flows()

	t.Log("The port is taken out of the chain")
	right.rewire(right.main, hostSide, withMTU(9000, switchOf("uplink")))
	right.ready(right.main)
	stops(right)
	right.rewire(right.main, hostSide, uplinkSide)
	flows()

	t.Log("The port is taken out of the pod")
	require.NoError(t, left.service.del("in", left.networks["in"]))
	left.expect(left.main, "switches[0].ports[1] (in): pod fw-1 has not attached its interface in")
	stops(left)
	left.plugIn("in")
	flows()
}

func TestAPodOnHBNsBridgeIsReachedByItsPatchAndSpeaksTCP(t *testing.T) {
	t.Parallel()
	n := newNode(t)
	n.addBridge("br-hbn")
	n.ofctl("add-flow", "br-hbn", "actions=normal")
	n.startAgent()
	peer := newNetns(t)
	n.cable("p0", peer, "eth0")
	peer.IP("link set dev eth0 mtu 1500\naddress add 10.1.0.1/24 dev eth0")
	n.declare("uplink", physical("p0"))
	n.declare("hbn", service("hbn", "p0_if"))
	chain := n.chain("main", switchOf("uplink", "hbn"))
	n.create(n.pod("hbn"))
	pod := n.sandbox(n.namespace, "hbn-1")
	result := pod.mustAdd("p0_if", n.network(object{"bridge": "br-hbn", "ipam": n.hostLocal("10.1.0.0/24")}))
	n.ready(chain)

	assert.Equal(t, "p"+result.Interfaces[0].Name+"brsfc", chain.Status.Switches[0].Ports[1].BridgePort)
	server := peer.serveEcho("10.1.0.1")
	eventually(t, func(t *assert.CollectT) { assert.NoError(t, pod.echo(server, patience/4)) })
	assert.NotContains(t, n.ofctl("dump-flows", ports.Bridge), "check_pkt_larger", "the devices keep to the MTU by themselves")

	n.rewire(chain, withMTU(9000, switchOf("uplink", "hbn")))
	n.expect(chain, "(hbn): its MTU is 1500, below the switch's 9000")
}
