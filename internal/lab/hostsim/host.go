// Package hostsim simulates a trusted host as its agent sees it: sysfs, the rshim
// daemon's device files, network interfaces, and the tools that reset cards and
// cut the power. It refuses what a real host refuses, and whatever it does not know.
package hostsim

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

// Bridge is the out-of-band bridge that every host has, with the interface eno1 in it.
const Bridge = "br-dpu"

// Arm is the side of a card that its host installs and shuts down.
type Arm interface {
	Halt()
	Install(image bfb.Info, bfcfg []byte)
	PowerOff()
	OS() (running bool, version string)
	NVConfig(port int) map[string]string
}

// Card describes one card.
type Card struct {
	Serial string
	// Generation is 2, 3 or 4, and Ports 1 or 2.
	Generation, Ports   int
	Cores, MemoryGiB    int
	SecureBoot, NICMode bool
	Arm                 Arm
}

// Config describes a host.
type Config struct {
	// TransferTime is how long rshim takes for an image, and ShutdownTime a card's OS to go down.
	TransferTime, ShutdownTime time.Duration
	// Reboot is called when the host is told to restart. It must not block, and leads to Shutdown and Boot.
	Reboot func(cold bool)
}

// Fault is something that is wrong with a host until it is cleared.
type Fault string

// The faults.
const (
	NoBridge      Fault = "host-bridge-missing"
	NoRshim       Fault = "host-rshim-stopped"
	NoIPMI        Fault = "host-ipmi-missing"
	ResetRefused  Fault = "host-reset-refused"
	ImageRejected Fault = "host-image-rejected"
)

// Faults describes each fault.
var Faults = []struct {
	Fault Fault
	Help  string
}{
	{NoBridge, "a trusted host has no out-of-band bridge"},
	{NoRshim, "a trusted host's rshim daemon is not running"},
	{NoIPMI, "a trusted host cannot reach its own BMC"},
	{ResetRefused, "mlxfwreset refuses to reboot a trusted host"},
	{ImageRejected, "a trusted host's card logs a critical error for the next image"},
}

// Host is one simulated machine. It is safe for concurrent use.
type Host struct {
	config Config

	// mu is never held during a call to an Arm.
	mu     sync.Mutex
	cards  []*card
	faults map[Fault]bool
	files  map[string][]byte
	// bootID is empty while the host is down, and booted is closed when it comes up.
	bootID    string
	booted    chan struct{}
	processes []*Process
	links     map[string]*Link
	lastIndex int
	listeners map[string]*listener
	commands  []string
}

// card is a Card with what its host knows of it in this boot.
type card struct {
	Card
	// index is its place in the host, and device the number that the rshim daemon gave it.
	index, device int
	totalVFs, vfs []int
	// flashed means that the card's driver is dead until the host reboots.
	flashed, off, rejected     bool
	writing, verbose, stopping bool
}

func (c *card) slot() string { return fmt.Sprintf("0000:%02x:00", 0x2b+c.index) }

func (c *card) pf(port int) string { return fmt.Sprintf("ens%df%dnp%[2]d", c.index+1, port) }

func (c *card) vf(port int) string { return fmt.Sprintf("ens%df%dv0", c.index+1, port) }

func (c *card) tmfifo() string { return fmt.Sprintf("tmfifo_net%d", c.device) }

// Link is a network interface.
type Link struct {
	Index, MTU int
	Up, DHCP   bool
	Master     string
	// Address is its one address with the prefix length, if it has any.
	Address string
}

// New returns a host that is down and has no cards.
func New(config Config) *Host {
	return &Host{config: config, faults: map[Fault]bool{}, files: map[string][]byte{}, booted: make(chan struct{})}
}

// Plug adds a card, which shows from the next Boot.
func (h *Host) Plug(c Card) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.cards = append(h.cards, &card{Card: c, index: len(h.cards)})
}

// Boot brings the host up. Its cards must have their power back.
func (h *Host) Boot(bootID string) {
	h.mu.Lock()
	cards := slices.Clone(h.cards)
	h.mu.Unlock()
	totals := make([][]int, len(cards))
	for i, c := range cards {
		totals[i] = make([]int, c.Ports)
		for port := range c.Ports {
			if settings := c.Arm.NVConfig(port); settings["SRIOV_EN"] == "True(1)" {
				_, _ = fmt.Sscan(settings["NUM_OF_VFS"], &totals[i][port]) // Without a number there are none.
			}
		}
	}

	h.mu.Lock()
	defer h.mu.Unlock()
	h.links, h.listeners = map[string]*Link{}, map[string]*listener{}
	h.addLink(Bridge).Up = true
	uplink := h.addLink("eno1")
	uplink.Up, uplink.Master = true, Bridge
	for i, c := range cards {
		// The daemon meets the cards in no useful order.
		*c = card{Card: c.Card, index: i, device: len(cards) - 1 - i, totalVFs: totals[i], vfs: make([]int, c.Ports)}
		h.addLink(c.tmfifo())
		for port := range c.Ports {
			h.addLink(c.pf(port))
		}
	}
	_ = h.netplan() // A host boots in spite of a bad file.
	if h.bootID == "" {
		close(h.booted)
	}
	h.bootID = bootID
}

func (h *Host) addLink(name string) *Link {
	h.lastIndex++
	h.links[name] = &Link{Index: h.lastIndex, MTU: 1500}
	return h.links[name]
}

// Shutdown ends every process, and all that the kernel held.
func (h *Host) Shutdown() {
	h.mu.Lock()
	if h.bootID != "" {
		h.bootID, h.booted, h.links = "", make(chan struct{}), nil
	}
	h.mu.Unlock()
	h.KillAll()
}

// KillAll sends every process SIGKILL.
func (h *Host) KillAll() {
	h.mu.Lock()
	processes := h.processes
	h.processes = nil
	h.mu.Unlock()
	for _, p := range processes {
		p.Kill()
	}
}

// Inject starts a fault.
func (h *Host) Inject(fault Fault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.faults[fault] = true
}

// Clear ends all faults.
func (h *Host) Clear() {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(h.faults)
}

// Link returns a copy of an interface. It is the zero value if there is none.
func (h *Host) Link(name string) Link {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.links[name]; l != nil {
		return *l
	}
	return Link{}
}

// Port returns the interface of a card's port, and how many VFs that has.
func (h *Host) Port(card, port int) (Link, int) {
	h.mu.Lock()
	name, vfs := h.cards[card].pf(port), h.cards[card].vfs[port]
	h.mu.Unlock()
	return h.Link(name), vfs
}

// Commands returns the latest command lines that changed the host, over all its boots.
func (h *Host) Commands() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.commands)
}

// Bridged reports whether a card's first VF is up and in the bridge.
func (h *Host) Bridged(card int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	vf := h.links[h.cards[card].vf(0)]
	return vf != nil && vf.Up && vf.Master == Bridge && !h.faults[NoBridge]
}

// DialFromCard connects a card to a port of the host, over their rshim link.
func (h *Host) DialFromCard(ctx context.Context, card, port int) (net.Conn, error) {
	h.mu.Lock()
	var found *listener
	if l := h.links[h.cards[card].tmfifo()]; l != nil && l.Up && !h.faults[NoRshim] {
		found = h.listeners[fmt.Sprintf("[fe80::1%%%d]:%d", l.Index, port)]
	}
	h.mu.Unlock()
	if found == nil {
		return nil, errRefused
	}
	return found.connect(ctx)
}
