//go:build root && linux

package chain_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/containernetworking/cni/libcni"
	"github.com/containernetworking/cni/pkg/invoke"
	"github.com/containernetworking/cni/pkg/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/chain/cni"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
)

const (
	sfID = "mlx5_core.sf.4"
	vfID = "0000:03:00.5"
)

// addFunctions gives the DPU an SF and a VF. A veth pair stands for each with its representor.
func (d *dpu) addFunctions() {
	d.pf0.SF(sfID, 12, "enp3s0f0s12")
	d.pf0.Representor("en3f0pf0sf12", "pf0sf12")
	d.pf0.VF(vfID, 3, "enp3s0f0v3")
	d.pf0.Representor("en3f0r3", "pf0vf3")
	d.pf0.Representor("pf0vf3", "c1pf0vf3")
	d.IP("link add name enp3s0f0s12 type veth peer name en3f0pf0sf12\nlink add name enp3s0f0v3 type veth peer name en3f0r3")
}

func TestAddCheckAndRepeatedDelWorkThroughLibcni(t *testing.T) {
	t.Parallel()
	d := newDPU(t)
	d.addBridge("br-hbn")
	d.addFunctions()
	// A representor stays as its last pod needed it.
	d.IP("link set dev en3f0pf0sf12 mtu 9000 up\nlink set dev en3f0r3 mtu 9000 up")
	asFound := d.remember()
	for _, c := range []struct{ bridge, device, port string }{
		{ports.Bridge, "", "veth"}, {ports.Bridge, sfID, "en3f0pf0sf12"}, {ports.Bridge, vfID, "en3f0r3"}, {"br-hbn", sfID, "en3f0pf0sf12"},
	} {
		t.Log(c)
		pod := d.sandbox("a", "fw-1")
		bare := pod.Links()
		network := d.network(object{
			"bridge": c.bridge, "deviceID": c.device, "args": object{"cni": object{"mtu": 9000}},
			"runtimeConfig": object{"mac": "02:00:00:00:00:07"}, "ipam": d.hostLocal("10.1.0.0/24", object{"dst": "10.2.0.0/16"}),
		})
		result := pod.mustAdd("net1", network)
		require.Len(t, result.Interfaces, 2)
		require.Len(t, result.IPs, 1)
		assert.Equal(t, "net1", result.Interfaces[*result.IPs[0].Interface].Name)
		assert.Equal(t, "mtu 9000, 02:00:00:00:00:07, up true", pod.Links()["net1"])
		assert.Contains(t, output(t, pod.Command("ip", "route")), "10.2.0.0/16 via 10.1.0.1 dev net1")

		name, state := result.Interfaces[0].Name, d.state()
		assert.True(t, strings.HasPrefix(name, c.port), name)
		assert.Equal(t, c.bridge, state.Ports[name].Bridge)
		assert.Equal(t, 9000, state.Ports[name].MTU)
		if c.bridge == "br-hbn" {
			assert.Equal(t, "p"+name+"brsfc", state.Ports["p"+name+"brhbn"].Peer)
			name = "p" + name + "brsfc"
		}
		assert.Equal(t, ports.Bridge, state.Ports[name].Bridge)
		assert.Equal(t, "a/fw-1/net1", state.Ports[name].IDs[ports.IDKey])

		_, err := pod.add("net1", network)
		require.ErrorContains(t, err, "the pod has an interface net1 already")
		require.NoError(t, pod.check("net1", network), "and the first ADD stands")
		pod.IP("link set dev net1 mtu 1400")
		require.ErrorContains(t, pod.check("net1", network), "has the MTU 1400, not 9000")
		pod.IP("link set dev net1 mtu 9000\nroute del 10.2.0.0/16")
		require.ErrorContains(t, pod.check("net1", network), "10.2.0.0")
		d.vsctl("del-port %s", name)
		require.ErrorContains(t, pod.check("net1", network), "lacks the pod's port "+name)

		for _, path := range []string{pod.Path, pod.Path, "/no/such/namespace", ""} {
			pod.config.NetNS = path
			require.NoError(t, pod.del("net1", network))
			assert.Equal(t, bare, pod.Links())
			assert.Empty(t, d.leases())
		}
		asFound()
	}
}

func TestAFailedAddLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	d := newDPU(t)
	d.addBridge("br-hbn")
	d.addFunctions()
	d.vsctl("add-port %s en3f0r3", ports.Bridge)
	// The switch stores a port on this bridge, and cannot open it.
	d.vsctl("add-br br-broken -- set Bridge br-broken datapath_type=missing")
	pod := d.sandbox("a", "fw-1")
	asFound, bare := d.remember(), pod.Links()
	good, unroutable := d.hostLocal("10.1.0.0/24"), d.hostLocal("10.1.0.0/24", object{"dst": "10.2.0.0/16", "gw": "10.9.9.9"})
	for _, c := range []struct {
		cause string
		keys  object
	}{
		{"bridge br-none does not exist", object{"bridge": "br-none"}},
		{"is not a usable name", object{"bridge": "--help"}},
		{"mtu must be from 68", object{"mtu": 7}},
		{"vlan and trunk are not supported", object{"vlan": 10}},
		{"mac must be a unicast", object{"runtimeConfig": object{"mac": "01:00:00:00:00:01"}}},
		{"Open vSwitch cannot be reached", object{"socket_file": "unix:" + d.dir + "/none"}},
		{"there is no device mlx5_core.sf.9", object{"deviceID": "mlx5_core.sf.9"}},
		{"IPAM plugin absent", object{"ipam": object{"type": "absent"}, "deviceID": sfID}},
		{"failed to add route", object{"ipam": unroutable}},
		{"failed to add route", object{"ipam": unroutable, "deviceID": sfID, "mtu": 9000, "bridge": "br-hbn"}},
		{"en3f0r3 is a port of bridge br-sfc already", object{"ipam": good, "deviceID": vfID}},
		{"has not been opened", object{"ipam": good, "bridge": "br-broken"}},
		{"has not been opened", object{"ipam": good, "bridge": "br-broken", "deviceID": sfID, "runtimeConfig": object{"mac": "02:00:00:00:00:07"}}},
	} {
		_, err := pod.add("net1", d.network(c.keys))
		require.ErrorContains(t, err, c.cause)
		asFound(c.cause)
		assert.Equal(t, bare, pod.Links(), c.cause)
		assert.Empty(t, d.leases(), c.cause)
	}

	t.Log("The DEL that follows a refused ADD spares another plugin's interface")
	pod.IP("link add name net1 type bridge")
	_, err := pod.add("net1", d.network(nil))
	require.Error(t, err)
	require.NoError(t, pod.del("net1", d.network(nil)))
	assert.Contains(t, pod.Links(), "net1")
}

func TestWhatALostSandboxLeftIsTakenOverOrCollected(t *testing.T) {
	t.Parallel()
	d := newDPU(t)
	d.addFunctions()
	before := d.Links()["enp3s0f0s12"]
	withSF, plain := d.network(object{"deviceID": sfID, "cniVersion": "0.3.1", "mtu": 4000}), d.network(object{"cniVersion": "1.1.0", "name": "plain"})

	t.Log("The kernel hands an SF back when its namespace ends, and the next pod gets it before the DEL")
	lost, next := d.sandbox("a", "lost"), d.sandbox("a", "next")
	lost.mustAdd("enp3s0f0s12", withSF)
	overtaken := &ovs.Transaction{}
	overtaken.Remove(d.state().Ports["en3f0pf0sf12"])
	lost.IP("link set dev enp3s0f0s12 netns %s", d.Path)
	next.mustAdd("net1", withSF)
	require.NoError(t, lost.del("enp3s0f0s12", withSF))
	require.NoError(t, d.ovs.Commit(t.Context(), overtaken), "a DEL that read the switch before that ADD")
	require.Contains(t, d.state().Ports, "en3f0pf0sf12")
	assert.Equal(t, "a/next/net1", d.state().Ports["en3f0pf0sf12"].IDs[ports.IDKey])

	t.Log("GC removes only this network's unknown attachments")
	kept, forgotten := d.sandbox("a", "kept"), d.sandbox("a", "forgotten")
	keptPort, forgottenPort := kept.mustAdd("net1", plain).Interfaces[0].Name, forgotten.mustAdd("net1", plain).Interfaces[0].Name
	require.NoError(t, d.Do(func() error {
		return kept.runtime.GCNetworkList(t.Context(), plain, &libcni.GCArgs{ValidAttachments: []types.GCAttachment{{ContainerID: kept.config.ContainerID, IfName: "net1"}}})
	}))
	assert.NotContains(t, forgotten.Links(), "net1")
	assert.NotContains(t, d.state().Ports, forgottenPort)
	assert.Contains(t, d.state().Ports, "en3f0pf0sf12")
	require.NoError(t, kept.check("net1", plain))

	t.Log("A pod's new sandbox replaces the port of its old one")
	d.sandbox("a", "kept").mustAdd("net1", plain)
	assert.NotContains(t, d.state().Ports, keptPort)

	t.Log("A pod can go while the switch is down")
	require.NoError(t, kept.runtime.GetStatusNetworkList(t.Context(), plain))
	d.vswitchd.stop(syscall.SIGKILL)
	require.NoError(t, next.del("net1", withSF))
	assert.Equal(t, before, d.Links()["enp3s0f0s12"])
	d.stopOVS()
	require.ErrorContains(t, kept.runtime.GetStatusNetworkList(t.Context(), plain), "Open vSwitch is not ready")
}

func TestTheProgramInstallsItselfAsThePlugin(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "bin")
	output(t, pitcrew(t, "agent", "install-cni", "--dir", dir))
	first, err := os.Stat(filepath.Join(dir, cni.Name))
	require.NoError(t, err)
	info, err := invoke.GetVersionInfo(t.Context(), filepath.Join(dir, cni.Name), nil)
	require.NoError(t, err)
	assert.Subset(t, info.SupportedVersions(), []string{"0.3.1", "1.1.0"})

	output(t, pitcrew(t, "agent", "install-cni", "--dir", dir))
	second, err := os.Stat(filepath.Join(dir, cni.Name))
	require.NoError(t, err)
	assert.True(t, os.SameFile(first, second), "a file that is current is not written again")
}
