package host

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/hardware/rshim"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// lastBytes of the image are held back until the record says that the card may have all of it.
const lastBytes = 4096

// record is what is known of a card's latest attempt. It is stored before each step that cannot be
// undone, with the outcome that the attempt has if the agent dies in that step: so none is made twice.
type record struct {
	provisioningv1.HostInstallReport
	// TouchedIn is the boot of the host in which the card was last written to.
	TouchedIn string `json:"touchedIn,omitempty"`
	// Erased is true while the card is known to have no OS.
	Erased bool `json:"erased,omitempty"`
}

// flash is the state of one card's installs.
type flash struct {
	machine Machine
	path    string

	mu sync.Mutex
	// shown lags behind the disk while a step is under way.
	shown record
	// lost is why the record could not be read.
	lost error
	// callOff is set while a worker runs. It stops one that has not touched the card.
	callOff context.CancelFunc
	working string
}

func (a *agent) flashOf(key string) *flash {
	f := a.flashes[key]
	if f == nil {
		f = &flash{machine: a.machine, path: stateDir + "/" + key + ".json"}
		if data, err := a.machine.ReadFile(f.path); err == nil {
			f.lost = json.Unmarshal(data, &f.shown)
		} else if !errors.Is(err, fs.ErrNotExist) {
			f.lost = err
		}
		a.flashes[key] = f
	}
	return f
}

func (f *flash) current() record {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.shown
}

func (f *flash) show(r record) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shown = r
}

func (f *flash) busy() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.callOff != nil
}

func (f *flash) store(r record) error {
	data, err := json.Marshal(r)
	if err == nil {
		err = f.machine.WriteFile(f.path, data, 0o600)
	}
	if err != nil {
		return fmt.Errorf("recording the flash: %w", err)
	}
	return nil
}

func (r record) with(id string, state provisioningv1.HostInstallState, message string) record {
	r.HostInstallReport = provisioningv1.HostInstallReport{ID: id, State: state, Message: message}
	return r
}

// settled reports whether an attempt has had its one go at the card.
func settled(report *provisioningv1.HostInstallReport, id string) bool {
	return report != nil && report.ID == id && report.State != "" && report.State != provisioningv1.HostInstallFetching
}

// followInstall begins or calls off the attempt that the orders have for a card, and notes how it stands.
func (a *agent) followInstall(ctx context.Context, c *card) {
	f, order := a.flashOf(c.key), a.orders.Cards[c.key].Install
	f.mu.Lock()
	defer f.mu.Unlock()
	lost := f.lost
	f.lost = nil
	switch r := &f.shown; {
	case f.callOff != nil:
		if order == nil || order.Cancel || order.ID != f.working {
			f.callOff()
		}
	case order == nil:
	case settled(&r.HostInstallReport, order.ID):
		*r = a.judge(c, *r)
	case settled(c.report.Install, order.ID):
		r.HostInstallReport = *c.report.Install // The disk has lost what the API server remembers.
	case lost != nil:
		*r = r.with(order.ID, provisioningv1.HostInstallUnsure, sentence(fmt.Errorf("the host's record of the flash cannot be read: %w", lost)))
	case order.Cancel:
		*r = r.with(order.ID, provisioningv1.HostInstallCancelled, "")
	case c.device == "":
		*r = r.with(order.ID, provisioningv1.HostInstallFetching, c.report.RshimProblem)
	default:
		a.begin(ctx, f, c, *order)
	}
	if r := f.shown.HostInstallReport; order != nil && r.ID == order.ID && r.State != "" {
		c.report.Install = &r
	}
}

// judge looks at what has become of an image that the card has taken.
func (a *agent) judge(c *card, r record) record {
	if r.State != provisioningv1.HostInstallWritten {
		return r
	}
	if r.TouchedIn != "" && r.TouchedIn != a.bootID {
		return r.with(r.ID, provisioningv1.HostInstallUnsure, "the host rebooted while the card was installing")
	}
	if c.device == "" {
		return r
	}
	// The log of this pass may be from before the write.
	log, _ := c.device.Status(a.machine) // One that cannot be read has no marker.
	if state, line := log.State(); state == rshim.Failed || state == rshim.NIC {
		r.Erased = true
		return r.with(r.ID, provisioningv1.HostInstallFailed, sentence(fmt.Errorf("the card's log says: %s", line)))
	}
	return r
}

// begin starts the worker for an attempt. The caller holds the lock.
func (a *agent) begin(ctx context.Context, f *flash, c *card, order config.InstallOrder) {
	ctx, callOff := context.WithCancel(ctx)
	f.callOff, f.working = callOff, order.ID
	limit, slot := a.orders.Timeout, c.Slot
	a.workers.Go(func() {
		defer a.woken.Raise()
		defer func() {
			f.mu.Lock()
			defer f.mu.Unlock()
			f.callOff()
			f.callOff = nil
		}()
		for pause := busyInterval; ctx.Err() == nil; pause = min(2*pause, idleInterval) {
			stream, err := download(ctx, a.machine, order, limit)
			if err == nil {
				err = a.write(ctx, f, slot, order.ID, stream)
				_ = stream.Close() // Nothing in it is needed again.
			}
			switch {
			case err == nil || ctx.Err() != nil:
				return
			case errors.Is(err, errWrongImage):
				f.show(f.current().with(order.ID, provisioningv1.HostInstallFailed, sentence(err)))
				return
			}
			f.show(f.current().with(order.ID, provisioningv1.HostInstallFetching, sentence(err)))
			a.woken.Raise()
			kube.Sleep(ctx, pause, nil)
		}
	})
}

// write gives the card its stream. Once it has begun, nothing stops it. It returns an error only if the card is untouched.
func (a *agent) write(ctx context.Context, f *flash, slot, id string, stream *stream) error {
	// The daemon may have numbered its devices anew during the download.
	devices, _ := rshim.Find(a.machine) // Only this card's matters.
	device := devices[slot]
	if device == "" {
		return fmt.Errorf("rshim has lost the card at %s", slot)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	r := record{TouchedIn: a.bootID, Erased: true}.with(id, provisioningv1.HostInstallFailed, "the host agent stopped while it was writing the image")
	if err := f.store(r); err != nil {
		return err
	}
	erased := f.current().Erased
	f.show(record{TouchedIn: a.bootID})
	a.Log.Info("Writing the image", "device", device, "attempt", id)

	state := provisioningv1.HostInstallFailed
	boot, err := device.OpenBoot(a.machine)
	if err != nil {
		r.Erased = erased
	} else {
		body := max(0, stream.image-lastBytes)
		if _, err = io.CopyBuffer(boot, io.NewSectionReader(stream, 0, body), make([]byte, 1<<20)); err == nil {
			r.Erased = false
			err = f.store(r.with(id, provisioningv1.HostInstallUnsure, "the host agent stopped as it was writing the end of the image"))
		}
		if err == nil {
			state = provisioningv1.HostInstallUnsure
			_, err = io.CopyBuffer(boot, io.NewSectionReader(stream, body, stream.size-body), make([]byte, 1<<20))
		}
		err = errors.Join(err, boot.Close())
	}
	if err == nil {
		r = r.with(id, provisioningv1.HostInstallWritten, "")
	} else {
		r = r.with(id, state, sentence(fmt.Errorf("writing to /dev/%s/boot: %w", device, err)))
	}
	if err := f.store(r); err != nil {
		a.Log.Error(err, "The disk keeps the more cautious outcome")
	}
	f.show(r)
	a.Log.Info("The write has ended", "device", device, "attempt", id, "state", r.State, "cause", r.Message)
	return nil
}
