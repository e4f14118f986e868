// Package rshim drives a BlueField through the device files of the rshim daemon on its host.
package rshim

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// Files are the host's device files.
type Files interface {
	ReadFile(path string) ([]byte, error)
	// ReadDir returns the names in a directory, sorted.
	ReadDir(path string) ([]string, error)
	// Set writes a value to a file that exists, in one write.
	Set(path, value string) error
	// OpenDevice opens a file that exists, for writing.
	OpenDevice(path string) (io.WriteCloser, error)
}

// Device is one card's directory, by its name, such as rshim0.
type Device string

var devicePattern = regexp.MustCompile(`^rshim\d+$`)

// Find returns the devices that reach a card over PCI, by the card's slot, such as 0000:2b:00.
// Their numbers follow the order in which the daemon met the cards, and change.
func Find(files Files) (map[string]Device, error) {
	names, err := files.ReadDir("/dev")
	if err != nil {
		return nil, err
	}
	devices := map[string]Device{}
	var errs []error
	for _, name := range names {
		if !devicePattern.MatchString(name) {
			continue
		}
		status, err := Device(name).read(files)
		if slot := status.Slot(); err == nil && slot != "" {
			devices[slot] = Device(name)
		}
		errs = append(errs, err)
	}
	return devices, errors.Join(errs...)
}

func (d Device) path(file string) string { return "/dev/" + string(d) + "/" + file }

// Interface names the host's end of the network link that runs over the device.
func (d Device) Interface() string { return "tmfifo_net" + strings.TrimPrefix(string(d), "rshim") }

func (d Device) read(files Files) (Status, error) {
	data, err := files.ReadFile(d.path("misc"))
	if err != nil {
		return Status{}, err
	}
	return ParseStatus(string(data)), nil
}

// Status reads the device's settings and the card's boot log.
func (d Device) Status(files Files) (Status, error) {
	status, err := d.read(files)
	if err != nil || status.Values["DISPLAY_LEVEL"] == "2" {
		return status, err
	}
	if err := files.Set(d.path("misc"), "DISPLAY_LEVEL 2"); err != nil {
		return Status{}, fmt.Errorf("asking for the boot log: %w", err)
	}
	return d.read(files)
}

// OpenBoot resets the card's Arm cores, which then boot what is written: a BFB, and behind
// it the bf.cfg. From here on the card's OS is lost. Only one writer can have it open.
func (d Device) OpenBoot(files Files) (io.WriteCloser, error) {
	return files.OpenDevice(d.path("boot"))
}
