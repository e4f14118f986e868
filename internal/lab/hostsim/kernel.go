package hostsim

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/pitcrew/pitcrew/internal/hardware/pci"
)

// What every simulated card reports.
const (
	OPN  = "900-9D3B6-00CV-AA0"
	PSID = "MT_0000000884"
)

const (
	pciDir = "/sys/bus/pci/devices/"
	netDir = "/sys/class/net/"
)

// deviceIDs has those of the network function and of the management function, by generation.
var deviceIDs = map[int][2]string{2: {"0xa2d6", "0xc2d3"}, 3: {"0xa2dc", "0xc2d5"}, 4: {"0xa2df", "0xc2d6"}}

// running says of each card whether its OS runs.
func (h *Host) running() []bool {
	h.mu.Lock()
	var arms []Arm
	for _, c := range h.cards {
		arms = append(arms, c.Arm)
	}
	h.mu.Unlock()
	running := make([]bool, len(arms))
	for i, arm := range arms {
		running[i], _ = arm.OS()
	}
	return running
}

// kernelFiles returns /proc, /sys and /dev as they are now. A name that ends in a slash is an empty directory.
func (h *Host) kernelFiles(running []bool) map[string][]byte {
	files := map[string][]byte{"/dev/null": nil}
	put := func(path, value string) { files[path] = []byte(value + "\n") }
	put("/proc/sys/kernel/random/boot_id", h.bootID)
	put(pciDir+"0000:01:00.0/vendor", "0x8086")
	put(pciDir+"0000:01:00.0/device", "0x1521")
	// A plain NIC of the same vendor.
	put(pciDir+"0000:17:00.0/vendor", "0x15b3")
	put(pciDir+"0000:17:00.0/device", "0x1021")

	var addresses strings.Builder
	for name, link := range h.links {
		if name == Bridge && h.faults[NoBridge] {
			continue
		}
		flags := "0x1002"
		if link.Up {
			flags = "0x1003"
		}
		put(netDir+name+"/flags", flags)
		put(netDir+name+"/addr_assign_type", "3")
		put(netDir+name+"/ifindex", strconv.Itoa(link.Index))
		put(netDir+name+"/mtu", strconv.Itoa(link.MTU))
		if link.Master != "" && !h.faults[NoBridge] {
			put(netDir+link.Master+"/brif/"+name+"/state", "3")
		}
		if link.Address == "fe80::1/64" {
			fmt.Fprintf(&addresses, "fe80%028x %02x 40 20 82 %8s\n", 1, link.Index, name)
		}
	}
	files["/proc/net/if_inet6"] = []byte(addresses.String())

	for i, c := range h.cards[:len(running)] {
		if c.vfs == nil {
			continue // It was plugged in after the boot.
		}
		c.addFunctions(put, files, running[i])
		if !h.faults[NoRshim] {
			dir := fmt.Sprintf("/dev/rshim%d/", c.device)
			files[dir+"boot"], files[dir+"console"], files[dir+"misc"] = nil, nil, []byte(c.misc(running[i]))
		}
	}
	return files
}

func (c *card) addFunctions(put func(path, value string), files map[string][]byte, running bool) {
	name := fmt.Sprintf("Simulated BlueField-%d DPU; %d Arm cores; %dGB on-board DDR", c.Generation, c.Cores, c.MemoryGiB)
	for port := range c.Ports + 1 {
		dir := fmt.Sprintf("%s%s.%d/", pciDir, c.slot(), port)
		put(dir+"vendor", "0x15b3")
		put(dir+"device", deviceIDs[c.Generation][port/c.Ports])
		if port == c.Ports {
			break
		}
		files[dir+"vpd"] = pci.VPD{Name: name, PartNumber: fmt.Sprintf("%-21s", OPN), Serial: fmt.Sprintf("%-24s", c.Serial)}.Marshal()
		if c.totalVFs[port] > 0 {
			put(dir+"sriov_totalvfs", strconv.Itoa(c.totalVFs[port]))
			put(dir+"sriov_numvfs", strconv.Itoa(c.vfs[port]))
		}
		// The host's driver waits for the card's OS.
		if c.flashed || (!running && !c.NICMode) {
			continue
		}
		put(dir+"net/"+c.pf(port)+"/address", fmt.Sprintf("02:00:00:00:%02x:%02x", c.index, port))
		put(fmt.Sprintf("%sinfiniband/mlx5_%d/board_id", dir, 2*c.index+port), PSID)
		put(fmt.Sprintf("%sinfiniband/mlx5_%d/fw_ver", dir, 2*c.index+port), "32.43.1014")
		if c.vfs[port] > 0 {
			put(dir+"virtfn0/net/"+c.vf(port)+"/address", fmt.Sprintf("02:00:00:01:%02x:%02x", c.index, port))
		}
	}
}

// Set implements host.Machine.
func (p *Process) Set(path, value string) error {
	running := p.host.running()
	return p.did("set "+path, p.locked(func(h *Host) error {
		if _, found := h.kernelFiles(running)[path]; !found {
			return pathError(path, fs.ErrNotExist)
		}
		for i, c := range h.cards[:len(running)] {
			if path == fmt.Sprintf("/dev/rshim%d/misc", c.device) && slices.Contains([]string{"DISPLAY_LEVEL 0", "DISPLAY_LEVEL 2"}, value) {
				c.verbose = value == "DISPLAY_LEVEL 2"
				return nil
			}
			for port := range c.Ports {
				if path == fmt.Sprintf("%s%s.%d/sriov_numvfs", pciDir, c.slot(), port) {
					return h.setVFs(c, port, value, running[i])
				}
			}
		}
		return pathError(path, syscall.EINVAL)
	}))
}

func (h *Host) setVFs(c *card, port int, value string, running bool) error {
	switch count, err := strconv.Atoi(value); {
	case err != nil || count < 0:
		return syscall.EINVAL
	case count > c.totalVFs[port]:
		return syscall.ERANGE
	case c.flashed || !running:
		return syscall.ETIMEDOUT
	case count == c.vfs[port]:
	case count == 0:
		c.vfs[port] = 0
		delete(h.links, c.vf(port))
	case c.vfs[port] > 0:
		return syscall.EBUSY
	default:
		c.vfs[port] = count
		h.addLink(c.vf(port))
	}
	return nil
}
