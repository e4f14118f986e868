// Package sysfstest lays out the parts of sysfs that describe NICs in switchdev mode, for tests.
package sysfstest

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
)

// PCI device IDs.
const (
	BlueField3 = "0xa2dc"
	ConnectX8  = "0x1023"
)

// Tree is a sysfs in a test's directory.
type Tree struct {
	switchdev.Sysfs
	t testing.TB
}

// New returns a tree with only a loopback device.
func New(t testing.TB) Tree {
	t.Helper()
	tree := Tree{switchdev.Sysfs(t.TempDir()), t}
	tree.netdev("devices/virtual", "lo")
	return tree
}

// PF is one PCI function of a NIC.
type PF struct {
	Tree
	address, switchID, uplink string
}

func pciDir(address string) string { return "devices/pci0000:00/" + address }

// PF adds a PCI function, with its uplink.
func (tree Tree) PF(address, deviceID, switchID, uplink string) PF {
	tree.write(pciDir(address)+"/device", deviceID)
	tree.link("bus/pci/devices/"+address, pciDir(address))
	pf := PF{tree, address, switchID, uplink}
	pf.Representor(uplink, "p"+address[len(address)-1:])
	return pf
}

// Representor adds a representor as current kernels show it, below its PF.
func (pf PF) Representor(netdev, portName string) {
	dir := pf.port(pciDir(pf.address), netdev, portName)
	pf.link(dir+"/device", pciDir(pf.address))
}

// VirtualRepresentor adds a representor as older kernels show it, without a device.
func (pf PF) VirtualRepresentor(netdev, portName string) {
	pf.port("devices/virtual", netdev, portName)
}

func (pf PF) port(parent, netdev, portName string) string {
	dir := pf.netdev(parent, netdev)
	pf.write(dir+"/phys_port_name", portName)
	pf.write(dir+"/phys_switch_id", pf.switchID)
	return dir
}

// HostAddress gives one of the host's functions, such as pf or vf3, an Ethernet address.
func (pf PF) HostAddress(function, mac string) {
	pf.write(pciDir(pf.address)+"/net/"+pf.uplink+"/smart_nic/"+function+"/config", "MAC        : "+mac+"\nMaxTxRate  : 0\nState      : Follow")
}

// VF adds one of the machine's own VFs.
func (pf PF) VF(address string, index int, netdev string) {
	pf.netdev(pciDir(address), netdev)
	pf.link("bus/pci/devices/"+address, pciDir(address))
	pf.link(pciDir(address)+"/physfn", pciDir(pf.address))
	pf.link(pciDir(pf.address)+"/virtfn"+strconv.Itoa(index), pciDir(address))
}

// SF adds one of the machine's own SFs.
func (pf PF) SF(name string, number int, netdev string) {
	dir := pciDir(pf.address) + "/" + name
	pf.netdev(dir, netdev)
	pf.write(dir+"/sfnum", strconv.Itoa(number))
	pf.link("bus/auxiliary/devices/"+name, dir)
}

func (tree Tree) netdev(parent, name string) string {
	dir := parent + "/net/" + name
	tree.write(dir+"/type", "1")
	tree.link("class/net/"+name, dir)
	return dir
}

func (tree Tree) prepare(name string) string {
	path := filepath.Join(string(tree.Sysfs), name)
	require.NoError(tree.t, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (tree Tree) write(name, value string) {
	require.NoError(tree.t, os.WriteFile(tree.prepare(name), []byte(value+"\n"), 0o644))
}

func (tree Tree) link(name, target string) {
	relative, err := filepath.Rel(filepath.Dir(name), target)
	require.NoError(tree.t, err)
	// The kernel's links end in the target's name, even where it is a parent.
	if filepath.Base(relative) == ".." {
		relative += "/../" + filepath.Base(target)
	}
	require.NoError(tree.t, os.Symlink(relative, tree.prepare(name)))
}
