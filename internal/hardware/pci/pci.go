// Package pci finds BlueField cards in a Linux host's sysfs, and manages their virtual functions.
package pci

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

const (
	devicesDir = "/sys/bus/pci/devices/"
	vendor     = "0x15b3"
)

// generations maps the device ID of a network function to its BlueField generation.
var generations = map[string]int{"0xa2d6": 2, "0xa2dc": 3, "0xa2d9": 3, "0xa2df": 4}

var addressPattern = regexp.MustCompile(`^([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2})\.[0-7]$`)

// Sysfs is the host's kernel files.
type Sysfs interface {
	ReadFile(path string) ([]byte, error)
	// ReadDir returns the names in a directory, sorted.
	ReadDir(path string) ([]string, error)
	// Set writes a value to a file that exists, in one write.
	Set(path, value string) error
}

// Function is a physical network function, by its address, such as 0000:2b:00.0.
type Function string

// Card is a BlueField.
type Card struct {
	// Slot is the address of its functions without their numbers, such as 0000:2b:00.
	Slot       string
	Generation int
	// Functions has one for each port.
	Functions []Function
	VPD
}

// Scan returns the host's cards in the order of their slots. A card whose identity
// cannot be read, as during its reset, is left out and named in the error.
func Scan(sysfs Sysfs) ([]Card, error) {
	addresses, err := sysfs.ReadDir(strings.TrimSuffix(devicesDir, "/"))
	if err != nil {
		return nil, fmt.Errorf("listing PCI devices: %w", err)
	}
	var slots []Card
	for _, address := range addresses {
		function, match := Function(address), addressPattern.FindStringSubmatch(address)
		if match == nil || function.read(sysfs, "vendor") != vendor {
			continue
		}
		switch generation, last := generations[function.read(sysfs, "device")], len(slots)-1; {
		case generation == 0:
		case last >= 0 && slots[last].Slot == match[1]:
			slots[last].Functions = append(slots[last].Functions, function)
		default:
			slots = append(slots, Card{Slot: match[1], Generation: generation, Functions: []Function{function}})
		}
	}

	var cards []Card
	var errs []error
	seen := map[string]bool{}
	for _, card := range slots {
		data, err := sysfs.ReadFile(card.Functions[0].path("vpd"))
		if err == nil {
			card.VPD, err = ParseVPD(data)
		}
		switch {
		case err != nil:
			errs = append(errs, fmt.Errorf("the card at %s: %w", card.Slot, err))
		case !seen[card.Serial]: // A card that is cabled to two CPU sockets shows in a slot of each.
			seen[card.Serial] = true
			cards = append(cards, card)
		}
	}
	return cards, errors.Join(errs...)
}

func (f Function) path(file string) string { return devicesDir + string(f) + "/" + file }

// read returns a file's one line, or nothing.
func (f Function) read(sysfs Sysfs, file string) string {
	data, _ := sysfs.ReadFile(f.path(file)) // A device may go at any moment.
	return strings.TrimSpace(string(data))
}

func (f Function) first(sysfs Sysfs, dir string) string {
	if names, err := sysfs.ReadDir(f.path(dir)); err == nil && len(names) > 0 {
		return names[0]
	}
	return ""
}

// Interface returns the name and the hardware address of the function's network
// interface. It has none until its driver is up, which waits for the card's OS.
func (f Function) Interface(sysfs Sysfs) (name, mac string) {
	if name = f.first(sysfs, "net"); name == "" {
		return "", ""
	}
	return name, f.read(sysfs, "net/"+name+"/address")
}

// Firmware returns the board ID and the version of the NIC firmware, if the RDMA driver shows them.
func (f Function) Firmware(sysfs Sysfs) (psid, version string) {
	device := f.first(sysfs, "infiniband")
	if device == "" {
		return "", ""
	}
	return f.read(sysfs, "infiniband/"+device+"/board_id"), f.read(sysfs, "infiniband/"+device+"/fw_ver")
}

// ErrNoVFs means that the firmware offers no virtual functions.
var ErrNoVFs = errors.New("the firmware offers no virtual functions")

// EnableVFs creates all the VFs that the firmware offers, unless there are some
// already: the count can be changed only by destroying them, and they may be in use.
func (f Function) EnableVFs(sysfs Sysfs) error {
	total, err := f.number(sysfs, "sriov_totalvfs")
	if errors.Is(err, fs.ErrNotExist) || (err == nil && total == 0) {
		return fmt.Errorf("%s: %w", f, ErrNoVFs)
	}
	if err != nil {
		return err
	}
	if current, err := f.number(sysfs, "sriov_numvfs"); err != nil || current > 0 {
		return err
	}
	if err := sysfs.Set(f.path("sriov_numvfs"), strconv.Itoa(total)); err != nil {
		return fmt.Errorf("creating %d VFs: %w", total, err)
	}
	return nil
}

func (f Function) number(sysfs Sysfs, file string) (int, error) {
	data, err := sysfs.ReadFile(f.path(file))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(data)))
}

// VFInterface returns the name of a virtual function's network interface, or nothing if it has none.
func (f Function) VFInterface(sysfs Sysfs, index int) string {
	return f.first(sysfs, "virtfn"+strconv.Itoa(index)+"/net")
}
