package csi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const (
	// The PCI IDs of the NVMe functions that SNAP emulates.
	snapVendor, snapNVMe = "0x15b3", "0x6001"
	nvmeClass            = "0x010802"

	// signatureBytes, at each end of a device, cover the marks of filesystems, partition tables, RAID and encryption.
	signatureBytes = 4 << 20
)

// A path's own name, such as nvme0c1n1, has no device file.
var namespaceName = regexp.MustCompile(`^nvme\d+n\d+$`)

// Host is the machine that the node side works on.
type Host struct {
	// Root has its /sys and /dev.
	Root string
	// Mount is mount(8).
	Mount func(source, target, filesystem string, options []string) error
	// Command prepares one of its programs.
	Command func(ctx context.Context, name string, args ...string) *exec.Cmd
}

func attribute(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name)) // A device that lacks it, or has just gone, does not match.
	return strings.TrimSpace(string(data))
}

func setAttribute(dir, name, value string) error {
	return os.WriteFile(filepath.Join(dir, name), []byte(value), 0o200)
}

func (h Host) entries(dir string) []string {
	entries, _ := os.ReadDir(filepath.Join(h.Root, dir))
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = filepath.Join(h.Root, dir, entry.Name())
	}
	return paths
}

// enableVFs turns on the virtual functions of each emulated controller, and counts them.
// The kernel must not probe them: one without a controller on the DPU would hang it for a minute.
func (h Host) enableVFs() (int64, error) {
	var count int64
	for _, dir := range h.entries("sys/bus/pci/devices") {
		total, _ := strconv.ParseInt(attribute(dir, "sriov_totalvfs"), 10, 64)
		if total == 0 || attribute(dir, "vendor") != snapVendor || attribute(dir, "device") != snapNVMe {
			continue
		}
		enabled, _ := strconv.ParseInt(attribute(dir, "sriov_numvfs"), 10, 64)
		if enabled == 0 {
			enabled = total
			if err := errors.Join(setAttribute(dir, "sriov_drivers_autoprobe", "0"), setAttribute(dir, "sriov_numvfs", strconv.FormatInt(total, 10))); err != nil {
				return 0, fmt.Errorf("enabling the virtual functions of %s: %w", filepath.Base(dir), err)
			}
		}
		count += enabled
	}
	return count, nil
}

// function returns the directory of an emulated NVMe function, or "". A DPU does not know the host's PCI domain.
func (h Host) function(address string) string {
	for _, dir := range h.entries("sys/bus/pci/devices") {
		if address != "" && strings.HasSuffix(dir, ":"+address) && attribute(dir, "vendor") == snapVendor && attribute(dir, "class") == nvmeClass {
			return dir
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// device waits for a namespace, after giving its function to the NVMe driver.
func (h Host) device(ctx context.Context, address, uuid string) (path string, err error) {
	bound := false
	err = await(ctx, func() (string, error) {
		for _, dir := range h.entries("sys/class/block") {
			if name := filepath.Base(dir); namespaceName.MatchString(name) && strings.EqualFold(attribute(dir, "uuid"), uuid) && exists(filepath.Join(h.Root, "dev", name)) {
				path = filepath.Join(h.Root, "dev", name)
				return "", nil
			}
		}
		function := h.function(address)
		if function == "" {
			return "the host has no emulated NVMe function at " + address, nil
		}
		var err error
		if !bound && !exists(filepath.Join(function, "driver")) {
			// With autoprobe off, the kernel binds a virtual function only to the driver that is named for it.
			bound = true
			err = errors.Join(setAttribute(function, "driver_override", "nvme"), setAttribute(filepath.Join(h.Root, "sys/bus/pci/drivers/nvme"), "bind", filepath.Base(function)))
		}
		return fmt.Sprintf("the function at %s has no namespace %s", address, uuid), err
	})
	return path, err
}

// release takes a virtual function from the NVMe driver, before the DPU takes its controller away.
func (h Host) release(address string) error {
	function := h.function(address)
	if function == "" || !exists(filepath.Join(function, "physfn")) || !exists(filepath.Join(function, "driver")) {
		return nil
	}
	return setAttribute(filepath.Join(function, "driver"), "unbind", filepath.Base(function))
}

// blank reports whether both ends of a device are all zeros. Anything else may be someone's data.
func blank(path string) (bool, error) {
	device, err := os.Open(path)
	if err != nil {
		return false, err
	}
	defer device.Close()
	size, err := device.Seek(0, io.SeekEnd)
	if err != nil || size == 0 {
		return false, err
	}
	data := make([]byte, min(size, signatureBytes))
	for _, offset := range []int64{0, size - int64(len(data))} {
		if _, err := device.ReadAt(data, offset); err != nil || len(bytes.TrimLeft(data, "\x00")) > 0 {
			return false, err
		}
	}
	return true, nil
}

// formatIfBlank is not cut short by the caller's timeout, since half a filesystem would never be formatted again.
func (h Host) formatIfBlank(ctx context.Context, device, filesystem string) error {
	if empty, err := blank(device); !empty {
		return err
	}
	if output, err := h.Command(context.WithoutCancel(ctx), "mkfs."+filesystem, device).CombinedOutput(); err != nil {
		return fmt.Errorf("mkfs.%s: %w: %s", filesystem, err, output)
	}
	return nil
}
