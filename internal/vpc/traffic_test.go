//go:build root && linux

package vpc_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/containernetworking/cni/libcni"
	current "github.com/containernetworking/cni/pkg/types/100"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/cni"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/netnstest"
)

// Each step builds on those before it, so the first that fails ends the test.
func TestVPCsCarryTrafficOnRealChassis(t *testing.T) {
	r := newRig(t)
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"another OVN's chassis is left alone, and the others join over TLS", r.chassisJoin},
		{"hosts get leases that are not excluded, and reach the other chassis", r.hostsGetLeases},
		{"tenants with one subnet reach only their own", r.tenantsAreApart},
		{"spoofed sources are dropped, unless unknown-mac is set", r.spoofingIsDropped},
		{"a network takes only the nodes that it selects", r.networkSelectsNodes},
		{"a function stays with the interface that has it", r.functionHasOneUser},
		{"interNetworkAccess turns routing on and off", r.networksAreRouted},
		{"externallyRouted and masquerade decide what the outside sees", r.outsideIsReached},
		{"a service's pod gets a lease through the CNI plugin", r.podJoins},
		{"a restarted agent writes nothing", r.agentRestarts},
		{"a restarted switch is a chassis again", r.switchRestarts},
		{"new certificates reach ovn-controller", r.certificatesChange},
		{"a node's tunnel follows its pool", r.tunnelMoves},
		{"one subnet for all tunnels and a database without TLS work too", r.plainSetupWorks},
		{"traffic returns after the northbound database is lost", r.databaseIsLost},
		{"without DHCP a host picks its address, within the subnet if there is one", r.hostsPickAddresses},
		{"a port that was found loses its flows without ovn-controller", r.foundPortIsCutOff},
		{"a node that changes tenants takes its host along", r.nodeMoves},
		{"deleting everything leaves nothing", r.nothingIsLeft},
	} {
		started := time.Now()
		t.Log(step.name)
		if step.run(); t.Failed() {
			return
		}
		t.Log("  took", time.Since(started).Round(time.Second/10))
	}
}

// frontSubnet leaves only 10.100.0.13 and 10.100.0.14 to be leased.
const frontSubnet = `subnet: 10.100.0.0/28, excludeIPs: [{range: {start: 10.100.0.2, end: 10.100.0.11}}, {ip: 10.100.0.12}]`

func (r *rig) chassisJoin() {
	// On the first DPU ovn-controller is there before the agent, and makes its own br-int.
	r.one.startController()
	eventually(r.t, func(t *assert.CollectT) { assert.Contains(t, r.one.state().Bridges, vpcv1.IntegrationBridge) })
	r.three.vsctl("set Open_vSwitch . external_ids:ovn-remote=unix:elsewhere")
	found := r.three.state()

	r.class = r.host.create(vpcGroup, "IsolationClass", "/ovn", `{provisioner: %s, parameters: {
		ovn-nb-endpoint: %q, ovn-sb-endpoint: %q, ovn-tls-secret: ovn-manager, ovn-chassis-tls-secret: ovn-chassis}}`, vpcv1.OVNProvisioner, r.north.Endpoint(), r.south.Endpoint())
	const vpc = `{tenant: %s, isolationClassName: ovn, interNetworkAccess: false, nodeSelector: {matchLabels: {tenant: %s}}}`
	r.red, r.blue = r.host.create(vpcGroup, "DPUVPC", "red/red", vpc, "red", "red"), r.host.create(vpcGroup, "DPUVPC", "blue/blue", vpc, "blue", "blue")
	r.front = r.network("red", "front", `externallyRouted: false`, frontSubnet)
	r.pfs = r.declare("red", "pf", `{interfaceType: pf, pf: {pfID: 0, virtualNetwork: front}}`)
	r.others = []object{
		r.declare(home, "p0", `{interfaceType: physical, physical: {interfaceName: p0}}`),
		r.declare(home, "ext", `{interfaceType: patch, patch: {peerBridge: br-ovn-ext}}`),
		r.host.create(svcGroup, "DPUServiceChain", home+"/ext", `{template: {spec: {template: {spec: {switches: [{serviceMTU: %d, ports: [
			{serviceInterface: {matchLabels: {port: p0}}}, {serviceInterface: {matchLabels: {port: ext}}}]}]}}}}}`, uplinkMTU),
		r.network("blue", "front", `externallyRouted: true`, frontSubnet),
		r.declare("blue", "pf", `{interfaceType: pf, pf: {pfID: 0, virtualNetwork: front}}`),
	}

	r.host.expect(r.blue, "node dpu-3: the switch is a chassis of unix:elsewhere already")
	assert.Equal(r.t, found.IDs, r.three.state().IDs)
	assert.Equal(r.t, found.Bridges, r.three.state().Bridges)
	r.three.vsctl("remove Open_vSwitch . external_ids ovn-remote")
	for _, vpc := range []object{r.red, r.blue} {
		r.host.expect(vpc, "ovn-controller has not registered it")
	}
	eventually(r.t, func(t *assert.CollectT) { assert.Contains(t, r.two.state().Bridges, vpcv1.IntegrationBridge) })
	r.two.startController()
	r.three.startController()
	r.host.ready(append(r.others, r.red, r.blue, r.front, r.pfs)...)
	assert.ElementsMatch(r.t, []string{tunnelOf(0).String(), tunnelOf(1).String(), tunnelOf(2).String()}, r.south.Column("Encap", "ip"))
	assert.Regexp(r.t, "^ssl:", r.one.state().IDs["ovn-remote"])
}

func frontLeases() []lease {
	first := lease{address: netip.MustParseAddr("10.100.0.13"), bits: 28, router: "10.100.0.1", mtu: uplinkMTU - 58}
	second := first
	second.address = first.address.Next()
	return []lease{first, second}
}

func (r *rig) hostsGetLeases() {
	a, b := r.one.pf, r.two.pf
	assert.ElementsMatch(r.t, frontLeases(), []lease{a.join(), b.join()})
	assert.Equal(r.t, a.address, a.reaches(b))
	assert.Equal(r.t, b.address, b.reaches(a))
	b.gets(a.sized(b, a.link().MTU-ipHeaders), &a.echoed)

	var groups svcv1.NodeServiceInterfacesList
	require.NoError(r.t, r.dpus.List(r.t.Context(), &groups, client.MatchingFields{"spec.node": r.one.name}))
	var reported []map[string]string
	for _, group := range groups.Items {
		for _, status := range group.Status.InterfaceStatuses {
			reported = append(reported, status.Params)
		}
	}
	assert.Contains(r.t, reported, map[string]string{
		vpcv1.MACAnnotation: a.link().HardwareAddr.String(), vpcv1.AddressAnnotation: a.address.String(), vpcv1.ConnectedAnnotation: "true",
	})
}

func (r *rig) tenantsAreApart() {
	// A function without an address waits for one.
	r.three.sysfs.HostAddress("vf0", "00:00:00:00:00:00")
	vf := r.declare("blue", "vf", `{interfaceType: vf, vf: {pfID: 0, vfID: 0, virtualNetwork: front}}`)
	r.others = append(r.others, vf)
	r.host.expect(vf, "the function behind pf0vf0 has no MAC address")
	r.three.sysfs.HostAddress("vf0", r.three.vf.link().HardwareAddr.String())
	r.host.ready(vf)

	red, blue := []*station{r.one.pf, r.two.pf}, []*station{r.three.pf, r.three.vf}
	assert.ElementsMatch(r.t, frontLeases(), []lease{blue[0].join(), blue[1].join()})
	for _, tenants := range [][2][]*station{{red, blue}, {blue, red}} {
		own, others := tenants[0], tenants[1]
		for i, s := range own {
			peer := own[1-i]
			s.misses(s.to(peer), peer, others...)
			for _, other := range others {
				s.misses(s.as(s.link().HardwareAddr, s.address, other), peer, other)
			}
		}
	}
}

func (r *rig) spoofingIsDropped() {
	a, b := r.one.pf, r.two.pf
	mac := a.link().HardwareAddr
	spoofed := []sender{a.as(mac, netip.MustParseAddr("10.100.0.5"), b), a.as(net.HardwareAddr{2, 0, 0, 0, 0, 9}, a.address, b)}
	const annotated = `spec: {template: {spec: {template: {metadata: {annotations: {%s: %s}}}}}}`
	b.gets(a.as(mac, a.address, b))
	for _, send := range spoofed {
		a.misses(send, b, b)
	}
	r.host.edit(r.pfs, annotated, vpcv1.UnknownMACAnnotation, `"true"`)
	for _, send := range spoofed {
		b.gets(send)
	}
	r.host.edit(r.pfs, annotated, vpcv1.UnknownMACAnnotation, "null")
	eventually(r.t, func(t *assert.CollectT) {
		assert.NotContains(t, r.north.Ctl("--bare", "--columns=addresses", "find", "Logical_Switch_Port", `type=""`), "unknown")
	})
	r.sync()
	for _, send := range spoofed {
		a.misses(send, b, b)
	}
}

func (r *rig) networkSelectsNodes() {
	r.back = r.network("red", "back", `externallyRouted: false, nodeSelector: {matchLabels: {rack: b}}`, `subnet: 10.200.0.0/24`)
	// The function is a chain's at first.
	chained := r.declare("red", "chained", `{interfaceType: vf, vf: {pfID: 0, vfID: 0}}`)
	r.host.ready(chained)
	r.vfs = r.declare("red", "vf", `{interfaceType: vf, vf: {pfID: 0, vfID: 0, virtualNetwork: back}}`)
	r.host.expect(r.vfs, "port pf0vf0 is on bridge br-sfc")
	r.host.remove(chained)
	r.host.expect(r.vfs, "DPUVirtualNetwork back does not select the node")
	r.two.vf.join()
	assert.NotContains(r.t, r.one.state().Ports, "pf0vf0")

	r.host.edit(r.back, `spec: {nodeSelector: null}`)
	r.one.vf.join()
	r.one.vf.reaches(r.two.vf)

	r.host.edit(r.back, `spec: {nodeSelector: {matchLabels: {rack: b}}}`)
	eventually(r.t, func(t *assert.CollectT) { assert.NotContains(t, r.one.state().Ports, "pf0vf0") })
	r.two.pf.misses(r.two.vf.to(r.one.vf), r.one.pf, r.one.vf)
	r.change(r.back, `spec: {nodeSelector: null}`)
	r.host.ready(r.vfs)
	r.one.vf.join()
}

func (r *rig) functionHasOneUser() {
	port := r.one.state().Ports["pf0hpf"]
	twin := r.declare("red", "a-twin", `{interfaceType: pf, pf: {pfID: 0, virtualNetwork: back}}`)
	chained := r.declare("red", "a-chain", `{interfaceType: pf, pf: {pfID: 0}}`)
	r.host.expect(twin, "pf0hpf is in use by interface")
	r.host.expect(chained, "port pf0hpf is on bridge br-int")
	r.host.remove(twin, chained)
	after := r.one.state().Ports["pf0hpf"]
	assert.Equal(r.t, []string{port.UUID, port.IDs["iface-id"]}, []string{after.UUID, after.IDs["iface-id"]})
	r.one.pf.reaches(r.two.pf)
}

func (r *rig) networksAreRouted() {
	front, back := r.one.pf, r.two.vf
	apart := func() {
		front.misses(front.to(back), r.two.pf, back)
		back.misses(back.to(front), r.one.vf, front)
	}
	apart()
	r.change(r.red, `spec: {interNetworkAccess: true}`)
	assert.Equal(r.t, front.address, front.reaches(back))
	assert.Equal(r.t, back.address, back.reaches(front))
	r.three.pf.misses(r.three.pf.to(back), r.three.vf, back)
	r.change(r.red, `spec: {interNetworkAccess: false}`)
	apart()
}

func (r *rig) outsideIsReached() {
	a, b, out := r.one.pf, r.two.pf, r.outside
	// The outside knows a way to the tenant's subnets throughout.
	r.fabric.IP("route add 10.0.0.0/8 via %s", gatewayOf(0))
	closed := func() {
		a.misses(a.to(out), b, out)
		a.misses(out.to(a), b, a)
	}
	assert.Equal(r.t, gatewayOf(2), r.three.pf.reaches(out))
	closed()

	r.change(r.front, `spec: {externallyRouted: true}`)
	assert.Equal(r.t, gatewayOf(0), a.reaches(out), "each host leaves by its own DPU")
	assert.Equal(r.t, gatewayOf(1), b.reaches(out))
	a.misses(out.to(a), out, a)
	r.one.vf.misses(r.one.vf.to(out), r.two.vf, out)
	a.misses(a.to(r.two.vf), b, r.two.vf)

	// The DPUs' own addresses can be reached from the fabric, and not from a VPC.
	router, kernel := newStation(r.t, "the router", r.fabric).listen(tunnelOf(1).Prev().String()), newStation(r.t, "the DPU", r.two.Netns).listen(tunnelOf(1).String())
	router.reaches(kernel)
	a.misses(a.to(kernel), b, kernel)

	r.change(r.front, `spec: {masquerade: false}`)
	assert.Equal(r.t, a.address, a.reaches(out))
	assert.Equal(r.t, b.address, b.reaches(out))
	assert.Equal(r.t, out.address, out.reaches(a))
	a.misses(out.to(r.one.vf), out, r.one.vf)
	// Without port security a host gets out with any address of its subnet, and with no other.
	const annotated = `spec: {template: {spec: {template: {metadata: {annotations: {%s: %s}}}}}}`
	r.host.edit(r.pfs, annotated, vpcv1.UnknownMACAnnotation, `"true"`)
	a.IP("address add 10.100.0.5/32 dev eth0\naddress add 10.99.0.1/32 dev eth0")
	out.gets(newStation(r.t, "a neighbour", a.Netns).listen("10.100.0.5").to(out))
	a.misses(newStation(r.t, "a forger", a.Netns).listen("10.99.0.1").to(out), out, out)
	a.IP("address del 10.100.0.5/32 dev eth0\naddress del 10.99.0.1/32 dev eth0")
	r.host.edit(r.pfs, annotated, vpcv1.UnknownMACAnnotation, "null")
	// Blue can now address red's hosts through the outside, but not a network that is not routed there.
	r.three.pf.misses(r.three.pf.to(r.one.vf), out, r.one.vf)

	r.change(r.front, `spec: {externallyRouted: false}`)
	closed()
}

func (r *rig) podJoins() {
	d, ctx := r.one, r.t.Context()
	r.others = append(r.others, r.declare("red", "app", `{interfaceType: service, service: {serviceID: app, network: vpc, interfaceName: eth0, virtualNetwork: back}}`))
	r.host.ready(r.others[len(r.others)-1])
	require.NoError(r.t, r.dpus.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "red", Name: "app", Labels: map[string]string{svcv1.ServiceLabel: "app"}},
		Spec:       corev1.PodSpec{NodeName: d.name, Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}))
	network, err := libcni.NetworkConfFromBytes(fmt.Appendf(nil, `{"cniVersion": "0.4.0", "name": "vpc", "plugins": [{
		"type": "ovs", "bridge": "br-int", "socket_file": "unix:%s/db.sock", "ipam": {"type": "dhcp", "daemonSocketPath": "%[1]s/dhcp.sock"}}]}`, d.dir))
	require.NoError(r.t, err)
	runtime := libcni.NewCNIConfigWithCacheDir([]string{filepath.Dir(d.program(cni.Name)), filepath.Dir(dhcpPlugin)}, r.t.TempDir(), nil)

	// A second sandbox has another MAC address, and gets the same lease from the daemon of a new agent.
	var (
		addresses []netip.Addr
		requests  []*libcni.RuntimeConf
	)
	daemon := func(listens bool) {
		eventually(r.t, func(t *assert.CollectT) {
			conn, err := net.Dial("unix", d.dir+"/dhcp.sock")
			if require.Equal(t, listens, err == nil, "%v", err); listens {
				require.NoError(t, conn.Close())
			}
		})
	}
	for range 2 {
		pod := newStation(r.t, "the pod", netnstest.New(r.t))
		request := &libcni.RuntimeConf{ContainerID: rand.Text(), NetNS: pod.Path, IfName: "eth0", Args: [][2]string{
			{"IgnoreUnknown", "true"}, {"K8S_POD_NAMESPACE", "red"}, {"K8S_POD_NAME", "app"},
		}}
		requests = append(requests, request)
		daemon(true)
		announcements := pod.countAnnouncements()
		var result *current.Result
		require.NoError(r.t, d.Do(func() error {
			reply, err := runtime.AddNetworkList(ctx, network, request)
			if err == nil {
				result, err = current.GetResult(reply)
			}
			return err
		}))
		assert.Greater(r.t, announcements(), 1, "one may be lost")
		if len(addresses) > 0 {
			// OVN answers ARP itself, so a silent peer learns the new MAC address only if the pod announces it.
			eventually(r.t, func(t *assert.CollectT) {
				assert.Contains(t, labtest.Output(r.t, r.two.vf.Command("ip", "neighbour")), pod.link().HardwareAddr.String())
			})
		}
		addresses = append(addresses, pod.listen(result.IPs[0].Address.IP.String()).reaches(r.two.vf))
		pod.misses(pod.to(r.two.pf), r.two.vf, r.two.pf)
		if len(addresses) == 1 {
			d.agent.Kill()
			pod.reaches(r.two.vf)
			d.startAgent()
		}
	}
	assert.Equal(r.t, addresses[0], addresses[1])

	// A pod can go with the daemon there, after its end, and without even its socket.
	del := func(request *libcni.RuntimeConf) {
		assert.NoError(r.t, d.Do(func() error { return runtime.DelNetworkList(ctx, network, request) }))
	}
	del(requests[1])
	d.agent.Kill()
	daemon(false)
	del(requests[0])
	require.NoError(r.t, os.RemoveAll(d.dir+"/dhcp.sock"))
	del(requests[0])
	d.startAgent()
}

func (r *rig) hostsPickAddresses() {
	a, b := r.one.vf, r.two.vf
	foreign := a.as(a.link().HardwareAddr, netip.MustParseAddr("10.201.0.1"), b)
	r.change(r.back, `spec: {externallyRouted: true, bridgedNetwork: {ipam: {ipv4: {dhcp: false}}}}`)
	for s, address := range map[*station]string{a: "10.200.0.201", b: "10.200.0.202"} {
		s.IP("address flush eth0\naddress add %s/24 dev eth0\nroute add default via 10.200.0.1", address)
		s.listen(address)
	}
	a.misses(foreign, b, b)
	assert.Equal(r.t, gatewayOf(0), a.reaches(r.outside))

	r.host.remove(r.vfs)
	r.one.vsctl("add-port br-int pf0vf0") // As a flavor might.
	r.others = append(r.others, r.host.create(vpcGroup, "DPUVirtualNetwork", "red/bare", `{vpcName: red, type: Bridged, externallyRouted: false}`))
	r.vfs = r.declare("red", "vf", `{interfaceType: vf, vf: {pfID: 0, vfID: 0, virtualNetwork: bare}}`)
	b.gets(foreign)
	b.reaches(a)
}
