package switchdev

import (
	"net"

	"github.com/vishvananda/netlink"
)

func devlinkAddresses() (map[string]net.HardwareAddr, error) {
	ports, err := netlink.DevLinkGetAllPortList()
	addresses := map[string]net.HardwareAddr{}
	for _, port := range ports {
		if port.Fn != nil {
			addresses[port.NetdeviceName] = port.Fn.HwAddr
		}
	}
	return addresses, err
}
