package arm

import (
	"context"
	"fmt"
	"io"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

// install writes the image, and boots it at the time given. As on a real card,
// a bf.cfg that fails leaves an OS that is installed but not set up.
func (m *Machine) install(ctx context.Context, image bfb.Info, bfcfg []byte, volume map[string][]byte, done time.Time) {
	installer := &environment{machine: m, alive: ctx, files: newFileSystem("/etc", "/tmp")}
	installer.commands = installer.coreutils()
	installer.files.mount("/mnt", newRoot())
	if err := installer.source(ctx, bfcfg); err != nil {
		m.complain(ctx, fmt.Errorf("bf.cfg: %w", err))
	}
	if sleep(ctx, time.Until(done)) != nil {
		return
	}
	err := m.while(ctx, func() error {
		v := image.Versions
		m.disk = &disk{files: installer.files.unmount("/mnt"), volume: volume, versions: v, version: fmt.Sprintf("DOCA_%s_BSP_%s_Ubuntu_22.04", v.DOCA, v.BSP)}
		m.flash = notFlashing
		if m.config.OnFlashed != nil {
			m.notify(func() { m.config.OnFlashed(image) })
		}
		return nil
	})
	if err == nil {
		m.boot(ctx)
	}
}

// source runs bf.cfg, and then its hook for the new root if it has one.
func (e *environment) source(ctx context.Context, bfcfg []byte) error {
	var stderr syncBuffer
	shell, err := e.newShell(process{stdout: io.Discard, stderr: &stderr})
	if err == nil {
		err = interpret(ctx, shell, "bf.cfg", bfcfg, syntax.LangBash)
	}
	if err == nil && shell.Funcs["bfb_modify_os"] != nil {
		err = interpret(ctx, shell, "installer", []byte("bfb_modify_os"), syntax.LangBash)
	}
	if err == nil && stderr.String() != "" {
		err = errCommandFailed
	}
	return stderr.explain(err)
}
