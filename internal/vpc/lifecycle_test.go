//go:build root && linux

package vpc_test

import (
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
	require.NoError(r.t, r.host.Update(r.t.Context(), secretOf("ovn-chassis", r.spare)))
	for _, d := range r.all() {
		eventually(r.t, func(t *assert.CollectT) {
			keys, _ := filepath.Glob(d.dir + "/pitcrew-vpc/*/tls.key")
			require.Equal(t, []string{d.state().TLS.Key}, keys)
			key, _ := os.ReadFile(keys[0])
			assert.Equal(t, r.spare.Key, key)
		})
	}
	r.south.Stop()
	r.south.Resume()
	r.sync()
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
