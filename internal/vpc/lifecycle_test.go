//go:build root && linux

package vpc_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func (r *rig) agentRestarts() {
	d := r.two
	written := func() []any {
		info, err := os.Stat(filepath.Join(d.dir, "conf.db"))
		require.NoError(r.t, err)
		return []any{info.Size(), r.chassis(r.t, d).ResourceVersion}
	}
	d.agent.Kill()
	r.one.pf.reaches(d.pf)
	before, routes := written(), d.routes()

	// The route is the last thing that a pass sees to, so its second return shows that a whole pass has ended.
	d.IP("route del 192.0.2.0/24")
	d.startAgent()
	eventually(r.t, func(t *assert.CollectT) { assert.Equal(t, routes, d.routes()) })
	d.IP("route del 192.0.2.0/24")
	d.IP("link set pf0vf0 down")
	eventually(r.t, func(t *assert.CollectT) { assert.Equal(t, routes, d.routes()) })
	r.one.vf.reaches(d.vf)
	d.agent.Signal(syscall.SIGTERM)
	<-d.agent.Done()
	r.one.pf.reaches(d.pf)
	assert.Equal(r.t, before, written())
	d.startAgent()
}

func (r *rig) switchRestarts() {
	d := r.two
	ports, rows := r.chassis(r.t, d).Status.Ports, r.north.Column(ovn.SwitchPort, "_uuid")
	d.vswitchd.Kill()
	d.database.Kill()
	// A reboot takes these as well.
	d.IP("link del br-ovn-ext")
	require.NoError(r.t, os.RemoveAll(d.dir+"/pitcrew-vpc"))
	r.host.expect(r.red, "node dpu-2: ovsdb-client")
	assert.Equal(r.t, ports, r.chassis(r.t, d).Status.Ports)
	d.startOVS()
	r.host.ready(r.red)
	r.one.pf.reaches(d.pf)
	assert.Equal(r.t, d.name, d.state().IDs["system-id"])
	assert.FileExists(r.t, d.state().TLS.Key)
	assert.ElementsMatch(r.t, rows, r.north.Column(ovn.SwitchPort, "_uuid"), "no port has left its network meanwhile")
}

func (r *rig) certificatesChange() {
	// One switch is another user's, as a package may have it.
	const user = 65534
	require.NoError(r.t, os.Chown(r.one.dir+"/db.sock", user, user))
	renewed := r.newChassisCA()
	require.NoError(r.t, r.host.Update(r.t.Context(), secretOf("ovn-chassis", renewed)))
	for _, d := range r.all() {
		eventually(r.t, func(t *assert.CollectT) {
			keys, _ := filepath.Glob(d.dir + "/pitcrew-vpc/*/tls.key")
			require.Equal(t, []string{d.state().TLS.Key}, keys)
			key, _ := os.ReadFile(keys[0])
			assert.Equal(t, renewed.Key, key)
		})
	}
	files := r.one.state().TLS
	for _, path := range []string{files.CA, files.Certificate, files.Key, filepath.Dir(files.Key), r.one.dir + "/pitcrew-vpc"} {
		var info syscall.Stat_t
		require.NoError(r.t, syscall.Stat(path, &info))
		assert.EqualValues(r.t, user, info.Uid, path)
	}
	r.sync() // Each ovn-controller answers this through the database.
}

func (r *rig) tunnelMoves() {
	r.placeTunnels(0, 3, 2)
	eventually(r.t, func(t *assert.CollectT) {
		assert.ElementsMatch(t, []string{tunnelOf(0).String(), tunnelOf(3).String(), tunnelOf(2).String()}, r.south.Column("Encap", "ip"))
		assert.Equal(t, strings.Fields(`192.0.2.0/24 via 192.0.2.25 dev br-ovn-ext proto 145
			192.0.2.24/29 dev br-ovn-ext proto kernel scope link src 192.0.2.26`), strings.Fields(r.two.routes()))
	})
	r.one.pf.reaches(r.two.pf)
}

func (r *rig) plainSetupWorks() {
	plain, allocations := r.south.ListenPlainly(), ""
	for i, d := range r.all() {
		d.relay(plain.Address)
		allocations += fmt.Sprintf("{nodeName: %s, startIP: 192.0.2.%d, endIP: 192.0.2.%d},", d.name, 132+4*i, 135+4*i)
	}
	moveTo := func(south ovn.Endpoint, secret string) {
		r.host.edit(r.class, `spec: {parameters: {ovn-sb-endpoint: %q, ovn-chassis-tls-secret: %s}}`, south, secret)
		for _, d := range r.all() {
			eventually(r.t, func(t *assert.CollectT) {
				state := d.state()
				assert.Equal(t, south.String(), state.IDs["ovn-remote"])
				assert.Equal(t, south.TLS, state.TLS != nil)
			})
		}
	}
	moveTo(plain, "null")
	r.allocate(r.dpus.create(ipamGroup, "IPPool", home+"/vpc-ippool-vtep", `{subnet: 192.0.2.128/25, perNodeBlockSize: 4, gateway: 192.0.2.129}`), allocations)
	r.dpus.remove(r.tunnels)
	eventually(r.t, func(t *assert.CollectT) {
		assert.ElementsMatch(t, []string{"192.0.2.133", "192.0.2.137", "192.0.2.141"}, r.south.Column("Encap", "ip"))
		assert.Equal(t, strings.Fields("192.0.2.128/25 dev br-ovn-ext proto kernel scope link src 192.0.2.137"), strings.Fields(r.two.routes()))
	})
	r.sync()
	r.one.pf.reaches(r.two.pf)
	moveTo(r.south.Endpoint(), "ovn-chassis")
	r.sync()
}

// The first DPU's VF is on a port that the agent did not add, so it keeps its number.
func (r *rig) foundPortIsCutOff() {
	d := r.one
	number := d.state().Ports["pf0vf0"].Number
	fitting := func() []ovs.Installed {
		return slices.DeleteFunc(d.flows(r.t), func(f ovs.Installed) bool {
			return f.Field("in_port") != uint64(number) && f.Actions != fmt.Sprint("output:", number)
		})
	}
	require.NotEmpty(r.t, fitting())
	d.controller.Signal(syscall.SIGSTOP)
	r.host.remove(r.vfs)
	assert.Empty(r.t, fitting())
	d.controller.Signal(syscall.SIGCONT)
	r.vfs = r.declare("red", "vf", `{interfaceType: vf, vf: {pfID: 0, vfID: 0, virtualNetwork: bare}}`)
	r.two.vf.reaches(d.vf)
	assert.Equal(r.t, number, d.state().Ports["pf0vf0"].Number)
}

func (r *rig) databaseIsLost() {
	a, b := r.one.pf, r.two.pf
	port := uint64(r.one.state().Ports["pf0hpf"].Number)
	bound := func(t require.TestingT) bool {
		return slices.ContainsFunc(r.one.flows(t), func(f ovs.Installed) bool { return f.Field("in_port") == port })
	}
	r.stopManager()
	r.north.Lose()
	r.north.Resume()
	eventually(r.t, func(t *assert.CollectT) {
		assert.Empty(t, r.south.Column("Port_Binding", "logical_port"))
		assert.False(t, bound(t))
	})
	r.startManager(r.t)
	eventually(r.t, func(t *assert.CollectT) { assert.True(t, bound(t)) })
	r.sync()
	assert.Equal(r.t, a.address, a.reaches(b))
	assert.Equal(r.t, b.address, b.join().address)
	assert.Equal(r.t, gatewayOf(2), r.three.pf.reaches(r.outside))
	eventually(r.t, func(t *assert.CollectT) {
		assert.Empty(t, r.north.Ctl("--bare", "--columns=name", "find", "Logical_Switch_Port", `type=""`, "up!=true"))
	})
	r.host.ready(r.pfs, r.vfs, r.red)
}

func (r *rig) nodeMoves() {
	d := r.two
	// This makes room in blue's subnet.
	blueVFs := slices.IndexFunc(r.others, func(o object) bool { return o.GetName() == "vf" })
	r.host.remove(r.others[blueVFs])
	r.others = slices.Delete(r.others, blueVFs, blueVFs+1)
	number := d.state().Ports["pf0hpf"].Number
	r.dpus.edit(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: d.name}}, `metadata: {labels: {tenant: blue}}`)
	eventually(r.t, func(t *assert.CollectT) {
		chassis := r.chassis(t, d)
		assert.Equal(t, "blue/blue", chassis.Spec.VPC)
		assert.Len(t, chassis.Spec.Ports, 1)
		assert.Empty(t, kube.Unmet(chassis.Status.Conditions, chassis.Generation, vpcv1.ConditionReady))
	})
	d.pf.join()
	r.three.pf.IP("neighbour flush all") // The address was the VF's.
	d.pf.misses(d.pf.to(r.three.pf), r.three.pf, r.one.pf)
	d.pf.misses(d.pf.as(d.pf.link().HardwareAddr, d.pf.address, r.one.pf), r.three.pf, r.one.pf)
	assert.Equal(r.t, gatewayOf(1), d.pf.reaches(r.outside))
	assert.NotEqual(r.t, number, d.state().Ports["pf0hpf"].Number, "no flow of the earlier tenant's may fit the port")
}

func (r *rig) nothingIsLeft() {
	// The third DPU's agent is away, and its chassis is taken by force.
	r.three.agent.Kill()
	forced := r.chassis(r.t, r.three)
	r.dpus.edit(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: r.three.name}}, `metadata: {labels: {tenant: null}}`)
	eventually(r.t, func(t *assert.CollectT) { assert.NotNil(t, r.chassis(t, r.three).DeletionTimestamp) })
	r.dpus.edit(forced, `metadata: {finalizers: null}`)
	r.three.startAgent()
	eventually(r.t, func(t *assert.CollectT) { assert.NotContains(t, r.three.state().IDs, "pitcrew-vpc") })

	r.north.Ctl("ls-add", "not-ours")
	r.host.remove(append(r.others, r.pfs, r.vfs, r.front, r.back, r.red, r.blue, r.class)...)
	assert.Len(r.t, r.north.Rows(), 1)
	assert.Equal(r.t, []string{"not-ours"}, r.north.Column(ovn.Switch, "name"))
	assert.Empty(r.t, r.south.Column("Chassis", "name"))
	var chassis vpcv1.OVNChassisList
	require.NoError(r.t, r.dpus.List(r.t.Context(), &chassis))
	assert.Empty(r.t, chassis.Items)
	r.one.vsctl("del-port pf0vf0") // It was there before the agent bound it.

	for _, d := range r.all() {
		eventually(r.t, func(t *assert.CollectT) {
			// A running ovn-controller always has a br-int.
			state, links := d.state(), d.Links()
			bridges := []string{"br-int", "br-sfc"}
			if d == r.one {
				bridges = append(bridges, "br-ovn-ext")
			}
			assert.ElementsMatch(t, bridges, slices.Collect(maps.Keys(state.Ports)), d.name)
			for _, port := range state.Ports {
				assert.Empty(t, port.IDs, port.Name)
			}
			assert.Equal(t, map[string]string{"system-id": systemID}, state.IDs, d.name)
			assert.Nil(t, state.TLS, d.name)
			assert.NoDirExists(t, d.dir+"/pitcrew-vpc")
			assert.NotContains(t, labtest.Output(r.t, d.Command("ip", "address")), "192.0.2.", d.name)
			delete(links, "br-int")
			assert.Equal(t, r.links[d], links, d.name)
			// This switch has no kernel datapath, on which ovn-controller makes a new br-int.
			if state.Bridges["br-int"].Userspace {
				assert.Empty(t, d.flows(t), d.name)
			}
		})
	}
}
