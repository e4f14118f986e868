package switchdev

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

var auxiliaryName = regexp.MustCompile(`^\w+\.sf\.\d+$`)

// deviceDir returns the directory of a VF, named by its PCI address, or of an SF, named like mlx5_core.sf.4.
func (s Sysfs) deviceDir(id string) (string, Kind, error) {
	bus, kind := "pci", VF
	if auxiliaryName.MatchString(id) {
		bus, kind = "auxiliary", SF
	} else if !pciAddress.MatchString(id) {
		return "", kind, fmt.Errorf("device %.60q is neither a PCI address nor the name of an SF", id)
	}
	dir, err := filepath.EvalSymlinks(s.path("bus", bus, "devices", id))
	if err != nil {
		return "", kind, fmt.Errorf("there is no device %s", id)
	}
	return dir, kind, nil
}

// Netdev returns the network device of a VF or an SF, if it is in sysfs's network namespace.
func (s Sysfs) Netdev(id string) (string, error) {
	dir, _, err := s.deviceDir(id)
	if err != nil {
		return "", err
	}
	netdevs, _ := os.ReadDir(filepath.Join(dir, "net"))
	if len(netdevs) != 1 {
		return "", fmt.Errorf("device %s has %d network devices, not one: a pod may have it, or another driver", id, len(netdevs))
	}
	return netdevs[0].Name(), nil
}

// RepresentorOf returns the representor of one of the machine's own VFs or SFs.
func (s Sysfs) RepresentorOf(id string) (string, error) {
	dir, kind, err := s.deviceDir(id)
	if err != nil {
		return "", err
	}
	parent, index := filepath.Base(filepath.Dir(dir)), attribute(dir, "sfnum")
	if kind == VF {
		parent = linkName(dir, "physfn")
		links, _ := os.ReadDir(filepath.Join(dir, "physfn"))
		for _, link := range links {
			if n, ok := strings.CutPrefix(link.Name(), "virtfn"); ok && linkName(filepath.Join(dir, "physfn"), link.Name()) == id {
				index = n
			}
		}
	}
	n, err := strconv.Atoi(index)
	if err != nil || !pciAddress.MatchString(parent) {
		return "", fmt.Errorf("device %s is not a VF or an SF", id)
	}
	ports, err := s.Scan()
	if err != nil {
		return "", err
	}
	return ports.Representor(parent, Function{PF: number(parent[len(parent)-1:]), Kind: kind, Index: n})
}
