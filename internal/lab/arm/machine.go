// Package arm simulates the Arm side of a BlueField-3 or -4: its installer, its OS
// and its firmware tools.
//
// A Machine knows only what was in the bf.cfg or seed that it received. It runs that
// file in a shell interpreter, follows the cloud-init seed that results,
// downloads the agent, and runs the real agent's code. Files live in memory,
// commands are simulated and refuse what they do not know, and the network
// reaches only loopback.
package arm

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

// FactoryVersion is the OS that a new Machine runs. It has no agent.
const FactoryVersion = "DOCA_2.5.0_BSP_4.5.0_Ubuntu_22.04"

// Config describes one card. Callbacks may be nil. They are called one at a
// time, in the order of the events, and may call any method but Close.
type Config struct {
	Serial string
	// InstallTime runs from Install to the first start of the agent.
	InstallTime time.Duration
	// BootTime runs from PowerOn or Restart to the next start of the agent.
	BootTime time.Duration
	Firmware Firmware

	BlueField4 bool
	// MemoryGiB defaults to 32.
	MemoryGiB int
	// Hostless makes a restart of the Arm reset the whole card, as there is no host to keep the NIC up for.
	Hostless bool
	// Tmfifo connects to a port of the host over the rshim link.
	Tmfifo func(ctx context.Context, port int) (net.Conn, error)
	// HostBridge reports whether the host has bridged its first virtual function to its own network.
	HostBridge func() bool
	// WorkloadAPI is the real socket that stands in for that of the image's SPIRE agent.
	WorkloadAPI string
	// Repositories are the package repositories that the card can reach, by URL.
	Repositories map[string]Repository

	// OnFlashBegun fires when a transfer wipes the old OS.
	OnFlashBegun func()
	// OnInstallBegun fires when the image has arrived whole.
	OnInstallBegun func()
	// OnFlashed fires when an install completes.
	OnFlashed func(bfb.Info)
	// OnFlashCut fires when an install is interrupted, which leaves no OS.
	OnFlashCut func()
	// OnKubelet fires when the kubelet of a joined Node goes down or comes back, but not when it first registers.
	OnKubelet func(nodeName string, up bool)

	Log logr.Logger
	// AgentClock is the agent's clock. It defaults to the real one.
	AgentClock clock.Clock
}

// Machine is the Arm side of one card. It is safe for concurrent use.
type Machine struct {
	config  Config
	workers sync.WaitGroup

	mu       sync.Mutex
	firmware *firmware
	off      bool
	closed   bool
	flash    flashState
	// hold is open while the card keeps its host from booting, and otherwise nil.
	hold chan struct{}
	// disk is nil when no OS is installed, and system when none is running.
	disk   *disk
	system *system
	// cancel ends the install, the boot or the running system.
	cancel    context.CancelFunc
	bfcfg     []byte
	problem   error
	events    []func()
	notifying bool
	// dooms are the kills that wait for the agent, first to last.
	dooms []*doom
}

type flashState int

const (
	notFlashing flashState = iota
	receiving
	// disturbed is a transfer during which the Arm was reset, so that its start is lost.
	disturbed
	installing
)

// disk is an installed OS.
type disk struct {
	files    *fileSystem
	version  string
	versions bfb.Versions
	// seeded is true once cloud-init has had its one turn.
	seeded bool
	// nodeName is set once the OS has joined a cluster.
	nodeName string
	// volume is the NoCloud volume that the OS was installed with, if any.
	volume   map[string][]byte
	packages map[string]string
	ovs      switchDB
}

// New returns a card that is switched on and runs its factory OS.
func New(config Config) *Machine {
	m := &Machine{config: config, firmware: newFirmware(config.Firmware)}
	m.disk = &disk{files: newRoot(), version: FactoryVersion, seeded: true}
	ctx, cancel := context.WithCancel(context.Background())
	m.cancel, m.system = cancel, m.newSystem(ctx)
	return m
}

// Halt holds the Arm in reset for a transfer. Its old OS is gone.
func (m *Machine) Halt() { m.change(m.halt) }

func (m *Machine) halt() {
	m.stop()
	m.disk, m.flash = nil, receiving
	m.notify(m.config.OnFlashBegun)
}

// Install starts to install an image that has arrived whole, and returns at once.
func (m *Machine) Install(image bfb.Info, bfcfg []byte) {
	m.beginInstall(image, bytes.Clone(bfcfg), nil)
}

// InstallFromSeed is Install from an ISO image, with the files of a cidata volume in place of a bf.cfg.
func (m *Machine) InstallFromSeed(image bfb.Info, seed map[string][]byte) {
	m.beginInstall(image, nil, maps.Clone(seed))
}

func (m *Machine) beginInstall(image bfb.Info, bfcfg []byte, volume map[string][]byte) {
	m.change(func() {
		if m.flash == notFlashing || m.flash == installing {
			m.halt()
		}
		m.bfcfg, m.problem = bfcfg, nil
		if m.off || m.flash == disturbed {
			m.flash = notFlashing
			m.notify(m.config.OnFlashCut)
			return
		}
		m.flash = installing
		m.notify(m.config.OnInstallBegun)
		done := time.Now().Add(m.config.InstallTime)
		m.begin(func(ctx context.Context) { m.install(ctx, image, bfcfg, volume, done) })
	})
}

// Restart restarts the Arm cores alone. Staged firmware settings stay staged, unless the card is hostless.
func (m *Machine) Restart() {
	m.change(func() {
		if m.config.Hostless {
			m.firmware.reset(true)
		}
		m.restart()
	})
}

// Shutdown stops the OS, which stays down until Restart or PowerOn.
func (m *Machine) Shutdown() { m.change(m.stop) }

func (m *Machine) restart() {
	m.stop()
	if m.off || m.disk == nil {
		return
	}
	up := time.Now().Add(m.config.BootTime)
	m.begin(func(ctx context.Context) {
		if sleep(ctx, time.Until(up)) == nil {
			m.boot(ctx)
		}
	})
}

// PowerOff is the start of a host reboot.
func (m *Machine) PowerOff() {
	m.change(func() {
		m.off = true
		m.stop()
	})
}

// PowerOn is the end of a host reboot. Staged firmware settings take effect,
// but those that need a power cycle only if it is cold.
func (m *Machine) PowerOn(cold bool) {
	m.change(func() {
		m.off = false
		m.firmware.reset(cold)
		m.setHold(!m.config.Hostless && m.firmware.ports[0].number("DELAY_HOST_OS_INIT") == holdingMode)
		m.restart()
	})
}

// Close stops the machine for good, without callbacks, and waits for all that ran on it.
func (m *Machine) Close() {
	m.change(func() {
		m.stop()
		m.setHold(false)
		m.closed, m.events = true, nil
	})
	m.workers.Wait()
}

// stop ends whatever the Arm is doing. It need not wait: once its context has ended, nothing can touch the machine.
func (m *Machine) stop() {
	m.cancel()
	if m.system != nil {
		m.system.setKubelet(false)
		m.system = nil
	}
	switch m.flash {
	case receiving:
		m.flash = disturbed
	case installing:
		m.flash = notFlashing
		m.notify(m.config.OnFlashCut)
	}
}

func (m *Machine) begin(work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	m.cancel = cancel
	m.workers.Go(func() { work(ctx) })
}

// change runs fn under the lock, and then the callbacks that it caused outside of it.
func (m *Machine) change(fn func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return
	}
	fn()
	if m.notifying {
		return
	}
	m.notifying = true
	for len(m.events) > 0 {
		event := m.events[0]
		m.events = m.events[1:]
		m.mu.Unlock()
		event()
		m.mu.Lock()
	}
	m.notifying = false
}

var errStopped = errors.New("the machine has stopped")

// while is change for what runs on the machine: it refuses once ctx has ended.
func (m *Machine) while(ctx context.Context, fn func() error) error {
	err := errStopped
	m.change(func() {
		if ctx.Err() == nil {
			err = fn()
		}
	})
	return err
}

func (m *Machine) notify(event func()) {
	if event != nil {
		m.events = append(m.events, event)
	}
}

// complain records what a person would find on the card's console.
func (m *Machine) complain(ctx context.Context, err error) {
	if err != nil && m.while(ctx, func() error { m.problem = err; return nil }) == nil {
		m.config.Log.Error(err, "On the DPU's console", "serial", m.config.Serial)
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
