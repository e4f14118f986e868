package node

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"syscall"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/vishvananda/netlink"
	"go4.org/netipx"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
)

// routeProtocol marks the agent's routes. No routing daemon is known by this number.
const routeProtocol = 145

// establish gives the external bridge's device its address and its route. A userspace datapath follows the kernel's routes too.
func (t tunnel) establish() error {
	if !t.address.IsValid() {
		return nil
	}
	link, err := netlinksafe.LinkByName(vpcv1.ExternalBridge)
	if err == nil && link.Attrs().Flags&net.FlagUp == 0 {
		err = netlink.LinkSetUp(link)
	}
	if err == nil {
		err = t.putAddress(link)
	}
	if err == nil {
		err = t.putRoute(link)
	}
	if err != nil {
		return fmt.Errorf("giving %s the address %s: %w", vpcv1.ExternalBridge, t.address, err)
	}
	return nil
}

func (t tunnel) putAddress(link netlink.Link) error {
	present, err := netlinksafe.AddrList(link, netlink.FAMILY_V4)
	if err != nil || slices.ContainsFunc(present, func(a netlink.Addr) bool { return a.IPNet.String() == t.text() }) {
		return err
	}
	return netlink.AddrAdd(link, &netlink.Addr{IPNet: netipx.PrefixIPNet(t.address)})
}

func (t tunnel) putRoute(link netlink.Link) error {
	wanted := &netlink.Route{LinkIndex: link.Attrs().Index, Protocol: routeProtocol, Dst: netipx.PrefixIPNet(t.network.Masked()), Gw: t.router.AsSlice()}
	present, err := netlinksafe.RouteListFiltered(netlink.FAMILY_V4, wanted, netlink.RT_FILTER_OIF|netlink.RT_FILTER_PROTOCOL)
	missing := t.network.IsValid() && t.network.Bits() < t.address.Bits()
	for _, route := range present {
		if missing && route.Dst.String() == wanted.Dst.String() && route.Gw.Equal(wanted.Gw) {
			missing = false
		} else {
			err = errors.Join(err, netlink.RouteDel(&route))
		}
	}
	if err == nil && missing {
		if err = netlink.RouteAdd(wanted); err != nil {
			return fmt.Errorf("the route to %s via %s: %w", t.network, t.router, err)
		}
	}
	return err
}

// dropAddress takes an address, which may be empty, and its route off the external bridge.
func dropAddress(address string) error {
	if address == "" {
		return nil
	}
	link, err := netlinksafe.LinkByName(vpcv1.ExternalBridge)
	if errors.As(err, &netlink.LinkNotFoundError{}) {
		return nil
	}
	if err != nil {
		return err
	}
	present, err := netlinksafe.AddrList(link, netlink.FAMILY_V4)
	err = errors.Join(err, tunnel{}.putRoute(link))
	for _, a := range present {
		if a.IPNet.String() == address {
			err = errors.Join(err, netlink.AddrDel(link, &a))
		}
	}
	if err != nil {
		return fmt.Errorf("taking %s off %s: %w", address, vpcv1.ExternalBridge, err)
	}
	return nil
}

func ownerOf(path string) (user, group int, err error) {
	var info syscall.Stat_t
	if err := syscall.Stat(path, &info); err != nil {
		return 0, 0, fmt.Errorf("reading the owner of %s: %w", path, err)
	}
	return int(info.Uid), int(info.Gid), nil
}

// tied has a child end with the thread that started it.
func tied() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
