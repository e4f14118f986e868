//go:build root && linux

package vpc_test

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/netnstest"
	"github.com/pitcrew/pitcrew/internal/lab/ovntest"
)

const (
	vpcGroup  = "vpc.dpu.nvidia.com"
	svcGroup  = "svc.dpu.nvidia.com"
	ipamGroup = "nv-ipam.nvidia.com"
)

// rig is three DPUs on one fabric, which is also their router and the outside, and OVN's central parts with TLS.
// The first two DPUs are in racks a and b and for tenant red, and the third is for tenant blue.
type rig struct {
	*clusters
	t            *testing.T
	north, south *ovntest.Server
	// centralCA has signed the certificates of the databases, ovn-northd and the manager.
	centralCA []byte

	one, two, three *dpu
	fabric          *netnstest.Netns
	outside         *station
	// links are the DPUs' devices as they were at first.
	links map[*dpu]map[string]string

	tunnels, class, red, blue, front, back, pfs, vfs object
	// others are the remaining objects of the management cluster.
	others []object
}

func (r *rig) all() []*dpu { return []*dpu{r.one, r.two, r.three} }

// The address of each DPU, counted from 0, in a CIDRPool for tunnels and an IPPool for gateways.
func tunnelOf(i int) netip.Addr  { return netip.AddrFrom4([4]byte{192, 0, 2, byte(8*i + 2)}) }
func gatewayOf(i int) netip.Addr { return netip.AddrFrom4([4]byte{198, 51, 100, byte(4*i + 5)}) }

func newRig(t *testing.T) *rig {
	for _, tool := range []string{"ovn-northd", "ovn-controller", "busybox"} {
		labtest.Tool(t, tool)
	}
	r := &rig{t: t, fabric: netnstest.New(t), links: map[*dpu]map[string]string{}}
	r.clusters = newClusters(t)
	r.host.create("operator.dpu.nvidia.com", "DPFOperatorConfig", home+"/"+operatorv1.ConfigName, `{deploymentMode: host-trusted, networking: {highSpeedMTU: %d}}`, uplinkMTU)
	r.startCentral()

	r.fabric.IP("link add fabric address 02:00:00:00:00:01 type bridge\nlink set fabric up\naddress add 198.51.100.1/24 dev fabric\naddress add 203.0.113.9/32 dev lo")
	require.NoError(t, r.fabric.Do(func() error { return os.WriteFile("/proc/sys/net/ipv4/ip_forward", []byte("1"), 0) }))
	r.outside = newStation(t, "the outside", r.fabric).listen("203.0.113.9")
	var gateways string
	for i, place := range []**dpu{&r.one, &r.two, &r.three} {
		d := newDPU(t, fmt.Sprint("dpu-", i+1), r.dpus)
		*place = d
		d.Cable("p0", r.fabric, d.name)
		d.relay(r.south.Endpoint().Address)
		r.fabric.IP("link set %s master fabric", d.name)
		if d == r.one {
			d.vsctl("add-br br-ovn-ext -- set Bridge br-ovn-ext datapath_type=netdev") // As a flavor might.
		}
		r.links[d] = d.Links()
		labels := map[string]string{"tenant": []string{"red", "red", "blue"}[i], "rack": string(rune('a' + i))}
		require.NoError(t, r.dpus.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: d.name, Labels: labels}}))
		gateways += fmt.Sprintf("{nodeName: %s, startIP: %s, endIP: %s},", d.name, gatewayOf(i).Prev(), gatewayOf(i).Next().Next())
		d.runAgent("switch", "", "--uplink-mtu", strconv.Itoa(uplinkMTU))
		d.startAgent()
	}
	r.allocate(r.dpus.create(ipamGroup, "IPPool", home+"/vpc-ippool-gateway", `{subnet: 198.51.100.0/24, perNodeBlockSize: 4, gateway: 198.51.100.1}`), gateways)
	r.tunnels = r.dpus.create(ipamGroup, "CIDRPool", home+"/vpc-ippool-vtep", `{cidr: 192.0.2.0/24, perNodeNetworkPrefix: 29, gatewayIndex: 1}`)
	r.placeTunnels(0, 1, 2)
	return r
}

// placeTunnels gives each DPU the subnet of a number, and the fabric the router's address in it.
func (r *rig) placeTunnels(numbers ...int) {
	allocations := ""
	for i, d := range r.all() {
		router := tunnelOf(numbers[i]).Prev()
		r.fabric.IP("address replace %s/29 dev fabric", router)
		allocations += fmt.Sprintf("{nodeName: %s, prefix: %s/29, gateway: %s},", d.name, router.Prev(), router)
	}
	r.allocate(r.tunnels, allocations)
}

// allocate stands in for nv-ipam.
func (r *rig) allocate(pool object, allocations string) {
	status := client.RawPatch(types.MergePatchType, r.dpus.fromYAML("status: {allocations: [%s]}", []any{allocations}))
	require.NoError(r.t, r.dpus.Status().Patch(r.t.Context(), pool, status))
}

func secretOf(name string, c *ovn.Credentials) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}, Data: map[string][]byte{"ca.crt": c.CA, "tls.crt": c.Certificate, "tls.key": c.Key}}
}

func (r *rig) startCentral() {
	server, clients := ovntest.Certificates(r.t)
	r.north, r.south, r.centralCA = ovntest.Start(r.t, ovntest.North, server), ovntest.Start(r.t, ovntest.South, server), server.CA
	require.NoError(r.t, r.host.Create(r.t.Context(), secretOf("ovn-manager", clients)))
	require.NoError(r.t, r.host.Create(r.t.Context(), secretOf("ovn-chassis", r.newChassisCA())))
	dir := r.t.TempDir()
	northd := exec.Command("ovn-northd", "--ovnnb-db="+r.north.Endpoint().String(), "--ovnsb-db="+r.south.Endpoint().String(), "--unixctl="+dir+"/ctl")
	for flag, data := range map[string][]byte{"ca-cert": clients.CA, "certificate": clients.Certificate, "private-key": clients.Key} {
		require.NoError(r.t, os.WriteFile(filepath.Join(dir, flag), data, 0o600))
		northd.Args = append(northd.Args, "--"+flag+"="+filepath.Join(dir, flag))
	}
	labtest.Daemon(r.t, "ovn-northd", northd)
}

// newChassisCA returns certificates for the nodes, and restarts the southbound database so that it refuses their earlier ones.
func (r *rig) newChassisCA() *ovn.Credentials {
	_, nodes := ovntest.Certificates(r.t)
	r.south.Trust(r.centralCA, nodes.CA)
	r.south.Stop()
	r.south.Resume()
	nodes.CA = r.centralCA
	return nodes
}

// declare creates a DPUServiceInterface for a tenant's nodes, or in the manager's namespace for all.
func (r *rig) declare(namespace, name, definition string) object {
	selector := "{matchLabels: {tenant: " + namespace + "}}"
	if namespace == home {
		selector = "{}"
	}
	return r.host.create(svcGroup, "DPUServiceInterface", namespace+"/"+name,
		`{template: {spec: {nodeSelector: %s, template: {metadata: {labels: {port: %s}}, spec: %s}}}}`, selector, name, definition)
}

// network creates one with DHCP, and further keys of its spec and of its ipv4.
func (r *rig) network(tenant, name, spec, ipv4 string) object {
	return r.host.create(vpcGroup, "DPUVirtualNetwork", tenant+"/"+name, `{vpcName: %s, type: Bridged, bridgedNetwork: {ipam: {ipv4: {dhcp: true, %s}}}, %s}`, tenant, ipv4, spec)
}

// change edits an object, and waits until every datapath has the outcome.
func (r *rig) change(o object, patch string) {
	r.t.Helper()
	r.host.edit(o, "%s", patch)
	r.host.ready(o)
	r.sync()
}

func (r *rig) sync() {
	r.t.Helper()
	r.north.Ctl(fmt.Sprintf("--timeout=%.0f", patience.Seconds()), "--wait=hv", "sync")
	for _, d := range r.all() {
		d.settle()
	}
}

func (r *rig) chassis(t require.TestingT, d *dpu) *vpcv1.OVNChassis {
	chassis := &vpcv1.OVNChassis{}
	require.NoError(t, r.dpus.Get(r.t.Context(), client.ObjectKey{Name: d.name}, chassis))
	return chassis
}
