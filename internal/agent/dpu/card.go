package dpu

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

const pciDevices = "/sys/bus/pci/devices"

// PCI IDs.
const (
	mellanoxVendor = "0x15b3"
	blueField4     = "0xa2df"
	connectX9      = "0x1025"
)

// blueFieldDevices are the network functions of each generation.
var blueFieldDevices = []string{"0xa2d6", "0xa2d9", "0xa2dc", blueField4}

// card is what the Arm cores see on their PCI bus, by address.
type card struct {
	// ports has p0 first.
	ports      []string
	blueField4 bool
	// secondLink is the first function on the other link of a socket-direct BlueField-4.
	secondLink string
	// eastWest has the first function of each ConnectX-9.
	eastWest []string
}

func findCard(machine Machine) (card, error) {
	var c card
	addresses, err := machine.ReadDir(pciDevices)
	if err != nil {
		return c, fmt.Errorf("listing PCI devices: %w", err)
	}
	for _, address := range addresses {
		vendor, vendorErr := machine.ReadFile(path.Join(pciDevices, address, "vendor"))
		device, deviceErr := machine.ReadFile(path.Join(pciDevices, address, "device"))
		if err := errors.Join(vendorErr, deviceErr); err != nil {
			return c, fmt.Errorf("identifying PCI device %s: %w", address, err)
		}
		id := strings.TrimSpace(string(device))
		slot, function, _ := strings.Cut(address, ".")
		switch {
		case strings.TrimSpace(string(vendor)) != mellanoxVendor:
		case id == connectX9 && function == "0":
			c.eastWest = append(c.eastWest, address)
		case !slices.Contains(blueFieldDevices, id):
		case len(c.ports) == 0 || strings.HasPrefix(c.ports[0], slot+"."):
			c.ports, c.blueField4 = append(c.ports, address), id == blueField4
		case c.blueField4 && c.secondLink == "":
			c.secondLink = address
		}
	}
	if len(c.ports) == 0 {
		return c, errors.New("no BlueField network function is on the PCI bus")
	}
	return c, nil
}
