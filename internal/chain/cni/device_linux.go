package cni

import (
	"encoding/json"
	"fmt"
	"net"
	"strings"

	"github.com/containernetworking/plugins/pkg/netlinksafe"
	"github.com/containernetworking/plugins/pkg/ns"
	"github.com/vishvananda/netlink"
)

const loanPrefix = "pitcrew:"

// loan says who has an SF or a VF, and what it was like before. It is kept in the
// device's alias, so it goes wherever the device does and needs no file.
type loan struct {
	Attachment string `json:"attachment"`
	Name       string `json:"name"`
	MTU        int    `json:"mtu"`
	MAC        string `json:"mac"`
}

func loanOf(link netlink.Link) (l loan, ok bool) {
	text, ok := strings.CutPrefix(link.Attrs().Alias, loanPrefix)
	return l, ok && json.Unmarshal([]byte(text), &l) == nil
}

// lend moves the device into the pod.
func (a *attachment) lend(pod ns.NetNS) error {
	name, err := a.sysfs.Netdev(a.deviceID)
	if err != nil {
		return err
	}
	link, err := needLink(name)
	if err != nil {
		return err
	}
	// A device whose last pod ended without a DEL still has the record of how it was at first.
	l, lent := loanOf(link)
	if !lent {
		l = loan{Name: name, MTU: link.Attrs().MTU, MAC: link.Attrs().HardwareAddr.String()}
	}
	l.Attachment = a.id
	record, err := json.Marshal(l)
	if err != nil {
		return err
	}
	if err := netlink.LinkSetAlias(link, loanPrefix+string(record)); err != nil {
		return fmt.Errorf("marking %s: %w", name, err)
	}
	if err := a.move(link, pod); err != nil {
		return fmt.Errorf("moving %s into the pod: %w", name, err)
	}
	return pod.Do(func(ns.NetNS) error {
		link, err := needLink(a.travelName())
		if err != nil {
			return err
		}
		return dress(link, loan{Name: a.IfName, MTU: a.mtu, MAC: a.mac})
	})
}

// travelName is one that neither the host nor the pod can have in use.
func (a *attachment) travelName() string { return fmt.Sprintf("dev%.12s", a.id) }

func (a *attachment) move(link netlink.Link, to ns.NetNS) error {
	if err := dress(link, loan{Name: a.travelName()}); err != nil {
		return err
	}
	return netlink.LinkSetNsFd(link, int(to.Fd()))
}

// dress takes a link down, and gives it a name, and an MTU and an address if there are any.
func dress(link netlink.Link, as loan) error {
	is := link.Attrs()
	if err := netlink.LinkSetDown(link); err != nil {
		return err
	}
	if as.Name != is.Name {
		if err := netlink.LinkSetName(link, as.Name); err != nil {
			return fmt.Errorf("naming the device %s: %w", as.Name, err)
		}
	}
	if as.MTU != 0 && as.MTU != is.MTU {
		if err := netlink.LinkSetMTU(link, as.MTU); err != nil {
			return fmt.Errorf("setting the MTU of %s to %d: %w", as.Name, as.MTU, err)
		}
	}
	if mac, err := net.ParseMAC(as.MAC); err == nil && mac.String() != is.HardwareAddr.String() {
		if err := netlink.LinkSetHardwareAddr(link, mac); err != nil {
			return fmt.Errorf("setting the address of %s to %s: %w", as.Name, mac, err)
		}
	}
	return nil
}

// reclaim looks for the attachment's device in this thread's namespace. It moves
// it to the host if that is given, and otherwise makes it as it was before.
func (a *attachment) reclaim(host ns.NetNS) error {
	links, err := netlinksafe.LinkList()
	if err != nil {
		return err
	}
	for _, link := range links {
		switch l, lent := loanOf(link); {
		case !lent || l.Attachment != a.id:
		case host != nil:
			return a.move(link, host)
		default:
			if err := dress(link, l); err != nil {
				return fmt.Errorf("the device is back on the host, but not as it was: %w", err)
			}
			return netlink.LinkSetAlias(link, "")
		}
	}
	return nil
}
