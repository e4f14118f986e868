package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/hardware/pci"
)

const (
	netDir = "/sys/class/net/"
	// netplanPause follows a failure of netplan, since each try may disturb the host's links.
	netplanPause = 5 * time.Minute
)

// link is a network interface, as sysfs shows it.
type link struct {
	name       string
	index, mtu int
	up         bool
}

func (a *agent) link(name string) (link, error) {
	var errs []error
	number := func(file string) int {
		data, err := a.machine.ReadFile(netDir + name + "/" + file)
		n, _ := strconv.ParseInt(strings.TrimSpace(string(data)), 0, 32) // The kernel writes only numbers there.
		errs = append(errs, err)
		return int(n)
	}
	l := link{name: name, index: number("ifindex"), mtu: number("mtu"), up: number("flags")&1 != 0}
	if errors.Join(errs...) != nil {
		return link{}, fmt.Errorf("the host has no interface %s", name)
	}
	return l, nil
}

// raise brings an interface up with an MTU, unless that is zero.
func (a *agent) raise(ctx context.Context, name string, mtu int) error {
	l, err := a.link(name)
	if err == nil && mtu != 0 && l.mtu != mtu {
		err = a.tools().do(ctx, "ip", "link", "set", "dev", name, "mtu", strconv.Itoa(mtu))
	}
	if err == nil && !l.up {
		err = a.tools().do(ctx, "ip", "link", "set", "dev", name, "up")
	}
	return err
}

// checkBridge only looks. Making the bridge would move the host's own address, which is for whoever installs the host to do.
func (a *agent) checkBridge() {
	a.status.Bridge, a.status.BridgeProblem = a.orders.Bridge, a.bridgeProblem()
}

func (a *agent) bridgeProblem() string {
	name := a.orders.Bridge
	bridge, err := a.link(name)
	if err != nil {
		return "the host has no bridge " + name + "; create it, with the host's management interface in it"
	}
	ports, err := a.machine.ReadDir(netDir + name + "/brif")
	for _, c := range a.cards {
		vf := c.Functions[0].VFInterface(a.machine, 0)
		ports = slices.DeleteFunc(ports, func(port string) bool { return port == vf })
	}
	switch {
	case err != nil:
		return "interface " + name + " is not a Linux bridge"
	case !bridge.up:
		return "bridge " + name + " is down"
	case len(ports) == 0:
		return "bridge " + name + " has no interface that leads to the management network"
	case bridge.mtu < a.orders.MTU:
		return fmt.Sprintf("bridge %s has an MTU of %d, below the controlPlaneMTU of %d", name, bridge.mtu, a.orders.MTU)
	}
	return ""
}

// keepNetwork gives a card the host's side of its network. From a flash until
// the host's reboot the card's driver may hang, so it is left alone for that time.
func (a *agent) keepNetwork(ctx context.Context, c *card) {
	orders, f := a.orders.Cards[c.key], a.flashOf(c.key)
	if orders.Network == nil || orders.Install != nil || f.busy() || f.current().TouchedIn == a.bootID {
		return
	}
	// netplan may take interfaces out of their bridges, so it goes first.
	err := errors.Join(a.configurePorts(ctx, c, orders.Network.Ports), a.connect(ctx, c))
	if ctx.Err() == nil {
		c.report.Network = &provisioningv1.HostNetworkReport{ID: orders.Network.ID, Problem: sentence(err)}
	}
}

// connect creates the VFs, and puts the first in the bridge. Its representor is the DPU's way to the management network.
func (a *agent) connect(ctx context.Context, c *card) error {
	for port, function := range c.Functions {
		switch err := function.EnableVFs(a.machine); {
		case errors.Is(err, pci.ErrNoVFs) && port == 0:
			return fmt.Errorf("%w; the flavor's nvconfig needs SRIOV_EN=1 and NUM_OF_VFS", err)
		case err != nil && !errors.Is(err, pci.ErrNoVFs):
			return err
		}
	}
	vf := c.Functions[0].VFInterface(a.machine, 0)
	if vf == "" {
		return fmt.Errorf("the first VF of %s has no network interface on the host; it is the DPU's, and must not be given to a pod or a VM", c.Functions[0])
	}
	if a.status.BridgeProblem != "" {
		return errors.New(a.status.BridgeProblem)
	}
	// A bridge takes the smallest MTU of its ports, and the host's own traffic must not notice.
	bridge, err := a.link(a.orders.Bridge)
	if err == nil {
		err = a.raise(ctx, vf, bridge.mtu)
	}
	if err != nil {
		return err
	}
	if ports, err := a.machine.ReadDir(netDir + bridge.name + "/brif"); err != nil || slices.Contains(ports, vf) {
		return err
	}
	if err := a.pinAddress(ctx, bridge.name); err != nil {
		return err
	}
	return a.tools().do(ctx, "ip", "link", "set", "dev", vf, "master", bridge.name)
}

// pinAddress keeps the host's hardware address. A bridge that was given none takes the lowest of its ports', and a VF's is random.
func (a *agent) pinAddress(ctx context.Context, bridge string) error {
	const assigned = "3"
	kind, _ := a.machine.ReadFile(netDir + bridge + "/addr_assign_type") // Setting it again does no harm.
	if strings.TrimSpace(string(kind)) == assigned {
		return nil
	}
	address, err := a.machine.ReadFile(netDir + bridge + "/address")
	if err != nil {
		return err
	}
	return a.tools().do(ctx, "ip", "link", "set", "dev", bridge, "address", strings.TrimSpace(string(address)))
}

// configurePorts applies the flavor's hostNetworkInterfaceConfigs. Only DHCP needs netplan.
func (a *agent) configurePorts(ctx context.Context, c *card, ports []config.PortOrder) error {
	var plan bytes.Buffer
	names := make([]string, len(ports))
	for i, port := range ports {
		if port.Number < 0 || port.Number >= len(c.Functions) {
			return fmt.Errorf("the flavor configures port %d, which the card does not have", port.Number)
		}
		if names[i], _ = c.Functions[port.Number].Interface(a.machine); names[i] == "" {
			return fmt.Errorf("%s has no network interface yet", c.Functions[port.Number])
		}
		if port.DHCP == nil {
			continue
		}
		fmt.Fprintf(&plan, "    %q:\n      dhcp4: %t\n", names[i], *port.DHCP)
		if port.MTU != 0 {
			fmt.Fprintf(&plan, "      mtu: %d\n      dhcp4-overrides:\n        use-mtu: false\n", port.MTU)
		}
	}
	if err := a.applyNetplan(ctx, c, plan.Bytes()); err != nil {
		return err
	}
	for i, port := range ports {
		if err := a.raise(ctx, names[i], port.MTU); err != nil {
			return err
		}
	}
	return nil
}

// applyNetplan keeps a copy of what it has applied, so that an agent which dies between the file and the command does both again.
func (a *agent) applyNetplan(ctx context.Context, c *card, ethernets []byte) error {
	path, copyPath := "/etc/netplan/99-pitcrew-"+c.key+".yaml", stateDir+"/"+c.key+".netplan"
	var plan []byte
	if len(ethernets) > 0 {
		plan = append([]byte("# Written by pitcrew's host agent, from the DPUFlavor.\nnetwork:\n  version: 2\n  ethernets:\n"), ethernets...)
	}
	holds := func(path string) bool {
		data, _ := a.machine.ReadFile(path) // A file that cannot be read is written again.
		return bytes.Equal(data, plan)
	}
	put := func(path string) error {
		if plan != nil {
			return a.machine.WriteFile(path, plan, 0o600)
		}
		if err := a.machine.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	if holds(path) && holds(copyPath) {
		return nil
	}
	if last := a.netplanFailure; last.err != nil && holds(path) && time.Since(last.at) < netplanPause {
		return last.err
	}
	if err := put(path); err != nil {
		return err
	}
	if err := a.tools().do(ctx, "netplan", "apply"); err != nil {
		a.netplanFailure.err, a.netplanFailure.at = err, time.Now()
		return err
	}
	return put(copyPath)
}
