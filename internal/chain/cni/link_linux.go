package cni

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	current "github.com/containernetworking/cni/pkg/types/100"
	"github.com/containernetworking/plugins/pkg/ip"
	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/containernetworking/plugins/pkg/ns"
	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// findLink returns nil if this thread's namespace has no such link.
func findLink(name string) (netlink.Link, error) {
	link, err := netlinksafe.LinkByName(name)
	if errors.As(err, &netlink.LinkNotFoundError{}) {
		return nil, nil
	}
	return link, err
}

func needLink(name string) (netlink.Link, error) {
	link, err := findLink(name)
	if err == nil && link == nil {
		err = fmt.Errorf("there is no interface %s", name)
	}
	return link, err
}

// deleteLink also succeeds if the link has gone, or goes with its namespace meanwhile.
func deleteLink(name string) error {
	link, err := findLink(name)
	if link == nil {
		return err
	}
	if err := netlink.LinkDel(link); err != nil && !errors.Is(err, unix.ENODEV) {
		return fmt.Errorf("deleting %s: %w", name, err)
	}
	return nil
}

// checkLink requires a link to be up, and to have the address and the MTU if they are given.
func checkLink(name, mac string, mtu int) error {
	link, err := needLink(name)
	if err != nil {
		return err
	}
	switch is := link.Attrs(); {
	case is.Flags&net.FlagUp == 0:
		return fmt.Errorf("interface %s is down", name)
	case mac != "" && is.HardwareAddr.String() != mac:
		return fmt.Errorf("interface %s has the address %s, not %s", name, is.HardwareAddr, mac)
	case mtu != 0 && is.MTU != mtu:
		return fmt.Errorf("interface %s has the MTU %d, not %d", name, is.MTU, mtu)
	}
	return nil
}

// An announcement is repeated, as nothing tells whether it arrived. ADD waits for that.
const announcements, announcementGap = 3, 50 * time.Millisecond

// announce sends gratuitous ARP requests for each address. In a virtual network a new pod has its predecessor's
// address, and OVN answers the pod's own requests, so its peers would go on sending to the earlier MAC address.
func announce(name string, addresses []*current.IPConfig) error {
	link, err := net.InterfaceByName(name)
	if err != nil {
		return err
	}
	socket, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("announcing the address of %s: %w", name, err)
	}
	defer unix.Close(socket)
	// After the type, ARP: Ethernet, IPv4, the lengths of their addresses, and that it is a request.
	head := slices.Concat(bytes.Repeat([]byte{0xff}, 6), link.HardwareAddr, []byte{8, 6, 0, 1, 8, 0, 6, 4, 0, 1}, link.HardwareAddr)
	for round := range announcements {
		if round > 0 {
			time.Sleep(announcementGap)
		}
		for _, address := range addresses {
			if own := address.Address.IP.To4(); own != nil {
				// The peers' entries expire in the end, so a frame that is lost is no reason to fail.
				_ = unix.Sendto(socket, slices.Concat[[]byte](head, own, make([]byte, 6), own), 0, &unix.SockaddrLinklayer{Ifindex: link.Index})
			}
		}
	}
	return nil
}

// hostSide is the device that becomes the bridge's port.
type hostSide struct {
	name string
	// found is a representor as it was before, and nil for a veth.
	found netlink.Link
}

func (a *attachment) hostSide() (hostSide, error) {
	if a.deviceID == "" {
		return hostSide{name: vethName(a.id)}, nil
	}
	name, err := a.sysfs.RepresentorOf(a.deviceID)
	if err != nil {
		return hostSide{}, err
	}
	found, err := needLink(name)
	return hostSide{name: name, found: found}, err
}

func (h hostSide) restore() error {
	if h.found == nil {
		return nil
	}
	err := netlink.LinkSetMTU(h.found, h.found.Attrs().MTU)
	if h.found.Attrs().Flags&net.FlagUp == 0 {
		err = errors.Join(err, netlink.LinkSetDown(h.found))
	}
	return err
}

// connect gives the pod its interface and brings both sides up. It returns the host's side and the pod's.
func (a *attachment) connect(pod ns.NetNS, host hostSide, userspace bool) ([]*current.Interface, error) {
	var err error
	if a.deviceID == "" {
		err = a.makePair(pod, host.name, userspace)
	} else {
		err = a.lend(pod)
	}
	if err != nil {
		return nil, err
	}
	sides := []*current.Interface{{Name: host.name}, {Name: a.IfName, Sandbox: a.Netns}}
	up := func(side *current.Interface) error {
		link, err := needLink(side.Name)
		if err != nil {
			return err
		}
		side.Mac, side.Mtu = link.Attrs().HardwareAddr.String(), a.mtu
		return netlink.LinkSetUp(link)
	}
	return sides, errors.Join(up(sides[0]), pod.Do(func(ns.NetNS) error { return up(sides[1]) }))
}

func (a *attachment) makePair(pod ns.NetNS, name string, userspace bool) error {
	return pod.Do(func(host ns.NetNS) error {
		if _, _, err := ip.SetupVethWithName(a.IfName, name, a.mtu, a.mac, host); err != nil || !userspace {
			return err
		}
		// A userspace datapath would forward the checksums that the kernel leaves to the device unfinished, and TCP would stall.
		tool, err := ethtool.NewEthtool()
		if err != nil {
			return err
		}
		defer tool.Close()
		return tool.Change(a.IfName, map[string]bool{"tx-checksum-ip-generic": false, "tx-checksum-sctp": false})
	})
}

// disconnect takes the interface from the pod. It knows the interface by its marks and
// never by its name, which may be that of another plugin's.
func (a *attachment) disconnect() error {
	if a.deviceID == "" {
		return deleteLink(vethName(a.id))
	}
	err := ns.WithNetNSPath(a.Netns, a.reclaim)
	if err != nil && !errors.As(err, &ns.NSPathNotExistErr{}) && !errors.As(err, &ns.NSPathNotNSErr{}) && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	// The kernel hands a device back by itself when the namespace ends, but as the pod had it.
	return a.reclaim(nil)
}
