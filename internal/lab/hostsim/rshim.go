package hostsim

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

const maxBFCfg = 128 << 10

// misc returns the card's misc file, which has the log only when asked for it.
func (c *card) misc(running bool) string {
	level, mode, secure := 0, "DPU", "disabled"
	if c.verbose {
		level = 2
	}
	if c.NICMode {
		mode = "NIC"
	}
	if c.SecureBoot {
		secure = "enabled"
	}
	text := fmt.Sprintf("DISPLAY_LEVEL   %d (0:basic, 1:advanced, 2:log)\nBF_MODE         %s mode\nBOOT_TIMEOUT    300 (seconds)\n"+
		"DROP_MODE       0 (0:normal, 1:drop)\nSW_RESET        0 (1: reset)\nDEV_NAME        pcie-%s.%d\nDEV_INFO        BlueField-%d(Rev 1)\n",
		level, mode, c.slot(), c.Ports, c.Generation)
	if !c.verbose {
		return text
	}
	rule := strings.Repeat("-", 39) + "\n"
	text += rule + "             Log Messages\n" + rule + " INFO[BL2]: start\n"
	uefi := " INFO[UEFI]: UEFI Secure Boot (" + secure + ")\n"
	switch {
	case c.rejected:
		return text + " ERR[BL2]: CRITICAL ERROR: the image was not accepted\n"
	case c.NICMode:
		return text + uefi + " INFO[UEFI]: In Enhanced NIC mode\n"
	case c.off:
		return text + uefi + " INFO[MISC]: Linux up\n INFO[MISC]: DPU is ready\n INFO[BL31]: System Off\n"
	case running:
		return text + uefi + " INFO[MISC]: Linux up\n INFO[MISC]: DPU is ready\n"
	}
	return text
}

// OpenDevice implements host.Machine. Opening a card's boot file resets the card, and its OS is gone.
func (p *Process) OpenDevice(path string) (io.WriteCloser, error) {
	boot := &bootFile{process: p}
	if err := p.locked(func(h *Host) error {
		for _, c := range h.cards {
			if path != fmt.Sprintf("/dev/rshim%d/boot", c.device) || h.faults[NoRshim] {
				continue
			}
			if c.writing {
				return pathError(path, syscall.EBUSY)
			}
			c.writing, c.flashed, c.off, c.rejected, boot.card, boot.arm, boot.bootID = true, true, false, false, c, c.Arm, h.bootID
			for port := range c.Ports {
				c.vfs[port] = 0
				delete(h.links, c.vf(port))
			}
			return nil
		}
		return pathError(path, fs.ErrNotExist)
	}); err != nil {
		return nil, err
	}
	boot.arm.Halt()
	p.hold(boot)
	return boot, p.did("open "+path, nil)
}

// bootFile takes a stream. The card installs it if it has the whole image, with or without a bf.cfg.
type bootFile struct {
	process *Process
	card    *card
	arm     Arm
	bootID  string

	mu     sync.Mutex
	stream bytes.Buffer
	closed bool
}

func (b *bootFile) Write(data []byte) (int, error) {
	b.mu.Lock()
	first := b.stream.Len() == 0
	b.mu.Unlock()
	if first {
		timer := time.NewTimer(b.process.host.config.TransferTime)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-b.process.alive.Done():
		}
	}
	b.mu.Lock()
	if b.closed || b.process.alive.Err() != nil {
		b.mu.Unlock()
		return 0, fs.ErrClosed
	}
	b.stream.Write(data)
	b.mu.Unlock()
	return len(data), b.process.did("write boot", nil)
}

func (b *bootFile) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return fs.ErrClosed
	}
	b.closed = true
	b.process.drop(b)
	stream := bufio.NewReader(&b.stream)
	image, err := bfb.Scan(stream)
	bfcfg, _ := io.ReadAll(stream) // A buffer has no errors.

	h := b.process.host
	h.mu.Lock()
	installs := h.bootID == b.bootID && err == nil
	if installs && (h.faults[ImageRejected] || len(bfcfg) > maxBFCfg) {
		delete(h.faults, ImageRejected)
		installs, b.card.rejected = false, true
	}
	b.card.writing = false
	h.mu.Unlock()
	if installs {
		b.arm.Install(image, bfcfg)
	}
	return nil
}
