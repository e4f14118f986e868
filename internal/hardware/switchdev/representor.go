// Package switchdev finds, through sysfs, the representors of a NIC's embedded
// switch: the network devices that stand for the PFs, VFs and SFs behind it.
package switchdev

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Sysfs is the directory where sysfs is mounted. The zero value is /sys.
type Sysfs string

func (s Sysfs) path(elements ...string) string {
	return filepath.Join(append([]string{cmp.Or(string(s), "/sys")}, elements...)...)
}

// Kind is a kind of function, as port names spell it.
type Kind string

// The kinds of function.
const (
	PF Kind = ""
	VF Kind = "vf"
	SF Kind = "sf"
)

// Function is a function behind an embedded switch.
type Function struct {
	// Controller is 0 for the machine's own functions, and from 1 for those of its hosts.
	Controller, PF int
	Kind           Kind
	// Index is the number of a VF or an SF.
	Index int
}

// String returns the port name that the kernel gives the function's representor.
func (f Function) String() string {
	name := fmt.Sprintf("pf%d", f.PF)
	if f.Controller > 0 {
		name = fmt.Sprintf("c%d%s", f.Controller, name)
	}
	if f.Kind != PF {
		name += string(f.Kind) + strconv.Itoa(f.Index)
	}
	return name
}

var (
	portName   = regexp.MustCompile(`^(?:c(\d{1,3}))?pf(\d{1,3})(?:(vf|sf)(\d{1,9}))?$`)
	pciAddress = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)
	// blueFields are the PCI device IDs of the NIC in BlueField 1 to 4.
	blueFields = []string{"0xa2d2", "0xa2d6", "0xa2dc", "0xa2df"}
)

// port is a network device on an embedded switch.
type port struct {
	netdev, switchID, name string
	// pci is empty for the representors of older kernels.
	pci       string
	blueField bool
	// function is nil for an uplink.
	function *Function
}

// Ports are the ports of all of a machine's embedded switches.
type Ports struct {
	all   []port
	sysfs Sysfs
	// devlink returns the addresses of functions, by representor. It asks the kernel once.
	devlink func() (map[string]net.HardwareAddr, error)
}

// Scan reads the ports.
func (s Sysfs) Scan() (Ports, error) {
	netdevs, err := os.ReadDir(s.path("class/net"))
	if err != nil {
		return Ports{}, fmt.Errorf("listing the network devices: %w", err)
	}
	found := Ports{sysfs: s, devlink: sync.OnceValues(devlinkAddresses)}
	for _, netdev := range netdevs {
		dir := s.path("class/net", netdev.Name())
		p := port{netdev: netdev.Name(), switchID: attribute(dir, "phys_switch_id"), name: attribute(dir, "phys_port_name")}
		if p.switchID == "" {
			continue
		}
		if device := linkName(dir, "device"); pciAddress.MatchString(device) {
			p.pci, p.blueField = device, slices.Contains(blueFields, attribute(dir, "device/device"))
		}
		if m := portName.FindStringSubmatch(p.name); m != nil {
			p.function = &Function{Controller: number(m[1]), PF: number(m[2]), Kind: Kind(m[3]), Index: number(m[4])}
		}
		found.all = append(found.all, p)
	}
	return found, nil
}

// Representor returns the network device that stands for a function. The NIC is
// named by the PCI address of one of its PFs, or is the DPU's own if that is empty.
func (p Ports) Representor(nic string, f Function) (string, error) {
	switchID, err := p.switchOf(nic)
	if err != nil {
		return "", err
	}
	ports := p.where(func(p port) bool { return p.switchID == switchID && p.function != nil })
	// Older kernels name no controller. They show by a PF without one, since the machine's own PFs have no representor.
	unnumbered := slices.ContainsFunc(ports, func(p port) bool { return p.function.Controller == 0 && p.function.Kind == PF }) &&
		!slices.ContainsFunc(ports, func(p port) bool { return p.function.Controller > 0 })
	wanted := f
	switch {
	case !unnumbered || f.Kind == SF:
	case f.Controller == 1:
		wanted.Controller = 0
	default:
		return "", fmt.Errorf("this kernel names no controllers, so only those of controller 1 can be found, not %s", f)
	}
	ports = slices.DeleteFunc(ports, func(p port) bool { return *p.function != wanted })
	if len(ports) > 1 && nic != "" {
		ports = slices.DeleteFunc(ports, func(p port) bool { return p.pci != nic })
	}
	switch len(ports) {
	case 0:
		return "", fmt.Errorf("%s has no representor %s", cmp.Or(nic, "the DPU's NIC"), f)
	case 1:
		return ports[0].netdev, nil
	}
	return "", fmt.Errorf("both %s and %s represent %s: select the NIC by its PCI address", ports[0].netdev, ports[1].netdev, f)
}

func (p Ports) where(keep func(port) bool) []port {
	return slices.DeleteFunc(slices.Clone(p.all), func(p port) bool { return !keep(p) })
}

func (p Ports) switchOf(nic string) (string, error) {
	ports := p.where(func(p port) bool { return nic == "" && p.blueField || nic != "" && p.pci == nic })
	if len(ports) == 0 && nic == "" {
		ports = p.all
	}
	switch {
	case len(ports) == 0 && nic == "":
		return "", errors.New("no NIC is in switchdev mode")
	case len(ports) == 0:
		return "", fmt.Errorf("there is no NIC in switchdev mode at %s", nic)
	case slices.ContainsFunc(ports, func(p port) bool { return p.switchID != ports[0].switchID }):
		return "", errors.New("several NICs could be the DPU's own: select one by its PCI address")
	}
	return ports[0].switchID, nil
}

// attribute is empty for what a device lacks, which sysfs shows as a file that cannot be read.
func attribute(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(data))
}

// linkName returns the last element of a link's target, or "." if there is no link.
func linkName(dir, name string) string {
	target, _ := os.Readlink(filepath.Join(dir, name))
	return filepath.Base(target)
}

// number is for digits that a pattern has matched, and zero for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
