package switchdev

import (
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
)

var configuredMAC = regexp.MustCompile(`(?m)^MAC\s*:\s*(\S+)`)

// Address returns the Ethernet address of the function behind a representor, which is not the representor's own.
// It is nil if the function has been given none, and then picks one for itself.
func (p Ports) Address(representor string) (net.HardwareAddr, error) {
	address := p.configured(representor)
	if address == nil {
		all, err := p.devlink()
		if err != nil {
			return nil, fmt.Errorf("the address of the function behind %s is not in sysfs, and devlink fails: %w", representor, err)
		}
		address = all[representor]
	}
	if len(address) != 6 || address[0]&1 != 0 || slices.Max(address) == 0 {
		return nil, nil
	}
	return address, nil
}

// configured reads the directory smart_nic, which a BlueField's own kernel has for the functions of its first host.
func (p Ports) configured(representor string) net.HardwareAddr {
	found := p.where(func(p port) bool {
		return p.netdev == representor && p.function != nil && p.function.Kind != SF &&
			(p.function.Controller == 1 || p.function.Controller == 0 && p.function.Kind == PF)
	})
	if len(found) == 0 {
		return nil
	}
	f, dir := found[0].function, "pf"
	if f.Kind == VF {
		dir = "vf" + strconv.Itoa(f.Index)
	}
	for _, uplink := range p.where(func(p port) bool { return p.switchID == found[0].switchID && p.name == "p"+strconv.Itoa(f.PF) }) {
		if m := configuredMAC.FindStringSubmatch(attribute(p.sysfs.path("class/net", uplink.netdev, "smart_nic", dir), "config")); m != nil {
			address, _ := net.ParseMAC(m[1])
			return address
		}
	}
	return nil
}
