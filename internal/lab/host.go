package lab

import (
	"context"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/pitcrew/pitcrew/internal/lab/hostsim"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// Host is a simulated machine with a Node of the same name.
type Host struct {
	Name, Rack string
	Cards      []*Card
	// OS is what the host's agent sees of it. It is nil in zero-trust mode.
	OS *hostsim.Host

	lab *Lab
	// powerOn holds a reboot with the power off, and osUp with only the cards running.
	powerOn, osUp gate
	// requests holds the site automation back from this host.
	requests gate
	// nicBroken has NIC drivers crash.
	nicBroken atomic.Bool
	// rebooting makes reboots take turns.
	rebooting sync.Mutex

	mu    sync.Mutex
	state hostState
	// flashed is whether a flash has begun since the last reboot did.
	flashed bool
	// agent is the pod of the host's agent, which stopAgent ends. stoppedAgent is the last one that was deleted.
	agent, stoppedAgent types.UID
	stopAgent           func()

	// reporting orders the writes to the Node, and guards reported.
	reporting sync.Mutex
	reported  hostState
}

// hostState is what a host's Node shows.
type hostState struct {
	reachable bool
	bootID    string
}

func (h *Host) currentState() hostState {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.state
}

// Reachable is false from the start of a flash or a reboot until a reboot ends.
func (h *Host) Reachable() bool { return h.currentState().reachable }

// BootID returns the ID of the host's last completed boot.
func (h *Host) BootID() string { return h.currentState().bootID }

// HoldReboot keeps the host down in its current or next reboot, until
// ReleaseReboot. If that reboot has yet to begin, the cards stay off too.
func (h *Host) HoldReboot() {
	h.powerOn.shut()
	h.osUp.shut()
}

// ReleaseReboot lets a held reboot go on.
func (h *Host) ReleaseReboot() {
	h.powerOn.open()
	h.osUp.open()
}

// Reboot restarts the host and its cards, which cuts any flash short, and waits
// until the Node shows the new boot. If ctx ends first, the reboot goes on.
func (h *Host) Reboot(ctx context.Context, cold bool) error {
	done := make(chan struct{})
	h.lab.tasks.run(func(ctx context.Context) {
		if h.reboot(ctx, cold) {
			close(done)
		}
	})
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-h.lab.tasks.ctx.Done():
		return errStopped
	}
}

// reboot reports whether the host came back before ctx ended.
func (h *Host) reboot(ctx context.Context, cold bool) bool {
	h.rebooting.Lock()
	defer h.rebooting.Unlock()
	if ctx.Err() != nil {
		return false
	}
	h.lab.log.Info("Rebooting", "host", h.Name, "cold", cold)
	h.update(func() { h.state.reachable, h.flashed = false, false })
	h.lab.tasks.run(h.report)
	if h.OS != nil {
		h.OS.Shutdown()
	}
	for _, card := range h.Cards {
		card.Arm.PowerOff()
	}
	h.lab.recorder.rebooted(h.Name, cold)
	if !h.powerOn.pass(ctx) {
		return false
	}
	for _, card := range h.Cards {
		card.BMC.HostPowerOn(cold)
		card.Arm.PowerOn(cold)
	}
	for _, card := range h.Cards {
		if card.Arm.AwaitHostRelease(ctx) != nil {
			return false
		}
	}
	if !kube.Sleep(ctx, splitTime(h.lab.options.HardwareTime).reboot, nil) || !h.osUp.pass(ctx) {
		return false
	}
	h.update(func() { h.state = hostState{reachable: !h.flashed, bootID: string(uuid.NewUUID())} })
	if h.OS != nil {
		h.OS.Boot(h.BootID())
	}
	h.lab.log.Info("Rebooted", "host", h.Name)
	h.report(ctx)
	h.lab.kubelet.wake(h.Name)
	return ctx.Err() == nil
}

// flashBegun cuts the host off: its network runs through the card.
func (h *Host) flashBegun() {
	h.lab.log.Info("A flash began", "host", h.Name)
	h.update(func() { h.state.reachable, h.flashed = false, true })
	h.lab.tasks.run(h.report)
}

func (h *Host) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	h.lab.recorder.setReachable(h.Name, h.state.reachable)
}
