package switchdev_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev/sysfstest"
)

type function = switchdev.Function

// find returns the representor, or the error's text.
func find(t *testing.T, tree sysfstest.Tree, nic string, f function) string {
	t.Helper()
	ports, err := tree.Scan()
	require.NoError(t, err)
	name, err := ports.Representor(nic, f)
	if err != nil {
		return err.Error()
	}
	return name
}

func TestRepresentorsAreFoundByNICControllerAndFunction(t *testing.T) {
	tree := sysfstest.New(t)
	assert.Equal(t, "no NIC is in switchdev mode", find(t, tree, "", function{Controller: 1}))

	other := tree.PF("0000:01:00.0", sysfstest.ConnectX8, "aa", "cx0")
	other.Representor("cx-host", "c1pf0")
	assert.Equal(t, "cx-host", find(t, tree, "", function{Controller: 1}), "the only NIC is the DPU's, whatever its model")

	pf0, pf1 := tree.PF("0000:03:00.0", sysfstest.BlueField3, "bb", "p0"), tree.PF("0000:03:00.1", sysfstest.BlueField3, "bb", "p1")
	for netdev, port := range map[string]string{"pf0hpf": "c1pf0", "second-host": "c2pf0", "pf0vf1": "c1pf0vf1", "pf0vf11": "c1pf0vf11", "local": "pf0vf1"} {
		pf0.Representor(netdev, port)
	}
	pf1.Representor("pf1hpf", "c1pf1")
	for _, c := range []struct {
		nic  string
		f    function
		want string
	}{
		{"", function{Controller: 1}, "pf0hpf"},
		{"", function{Controller: 2}, "second-host"},
		{"", function{Controller: 1, Kind: switchdev.VF, Index: 1}, "pf0vf1"},
		{"", function{Kind: switchdev.VF, Index: 1}, "local"},
		{"0000:03:00.0", function{Controller: 1, PF: 1}, "pf1hpf"},
		{"0000:01:00.0", function{Controller: 1}, "cx-host"},
		{"", function{Controller: 1, Kind: switchdev.VF}, "the DPU's NIC has no representor c1pf0vf0"},
		{"0000:09:00.0", function{Controller: 1}, "there is no NIC in switchdev mode at 0000:09:00.0"},
	} {
		assert.Equal(t, c.want, find(t, tree, c.nic, c.f))
	}

	tree.PF("0000:04:00.0", sysfstest.BlueField3, "bb", "p2").Representor("twin", "c1pf0")
	assert.Contains(t, find(t, tree, "", function{Controller: 1}), "both pf0hpf and twin represent c1pf0")
	assert.Equal(t, "twin", find(t, tree, "0000:04:00.0", function{Controller: 1}))
	tree.PF("0000:05:00.0", sysfstest.BlueField3, "cc", "p3")
	assert.Contains(t, find(t, tree, "", function{Controller: 1}), "several NICs")
}

func TestAKernelThatNamesNoControllersMeansTheHosts(t *testing.T) {
	tree := sysfstest.New(t)
	pf := tree.PF("0000:03:00.0", sysfstest.BlueField3, "bb", "p0")
	pf.VirtualRepresentor("pf0hpf", "pf0")
	pf.VirtualRepresentor("pf0vf2", "pf0vf2")
	assert.Equal(t, "pf0hpf", find(t, tree, "", function{Controller: 1}))
	assert.Equal(t, "pf0vf2", find(t, tree, "0000:03:00.0", function{Controller: 1, Kind: switchdev.VF, Index: 2}))
	assert.Contains(t, find(t, tree, "", function{Kind: switchdev.VF, Index: 2}), "this kernel names no controllers")
}

func TestADeviceLeadsToItsNetdevAndItsRepresentor(t *testing.T) {
	tree := sysfstest.New(t)
	pf := tree.PF("0000:03:00.1", sysfstest.BlueField3, "bb", "p1")
	pf.VF("0000:03:04.2", 10, "vf")
	pf.SF("mlx5_core.sf.4", 12, "sf")
	for netdev, port := range map[string]string{"vf-rep": "pf1vf10", "hosts-vf": "c1pf1vf10", "sf-rep": "pf1sf12", "other-sf": "pf1sf4"} {
		pf.Representor(netdev, port)
	}
	for id, want := range map[string]string{"0000:03:04.2": "vf", "mlx5_core.sf.4": "sf"} {
		netdev, err := tree.Netdev(id)
		require.NoError(t, err)
		representor, err := tree.RepresentorOf(id)
		require.NoError(t, err)
		assert.Equal(t, []string{want, want + "-rep"}, []string{netdev, representor})
	}
	for id, want := range map[string]string{"0000:03:00.1": "is not a VF or an SF", "mlx5_core.sf.5": "there is no device", "eth0": "is neither"} {
		_, err := tree.RepresentorOf(id)
		assert.ErrorContains(t, err, want)
	}
}

func TestARepresentorLeadsToTheAddressOfItsFunction(t *testing.T) {
	tree := sysfstest.New(t)
	tree.PF("0000:03:00.0", sysfstest.BlueField3, "bb", "p0").HostAddress("vf1", "02:00:00:00:00:99")
	pf := tree.PF("0000:03:00.1", sysfstest.BlueField3, "bb", "p1")
	for netdev, port := range map[string]string{"host": "c1pf1", "given": "c1pf1vf1", "unset": "c1pf1vf2"} {
		pf.Representor(netdev, port)
	}
	for function, mac := range map[string]string{"pf": "02:00:00:00:00:0A", "vf1": "02:00:00:00:00:01", "vf2": "00:00:00:00:00:00"} {
		pf.HostAddress(function, mac)
	}
	ports, err := tree.Scan()
	require.NoError(t, err)
	for netdev, want := range map[string]string{"host": "02:00:00:00:00:0a", "given": "02:00:00:00:00:01", "unset": ""} {
		address, err := ports.Address(netdev)
		require.NoError(t, err)
		assert.Equal(t, want, address.String(), netdev)
	}
}
