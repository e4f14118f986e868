package arm

import (
	"bytes"
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
)

// OS reports whether an OS is running, and the version of the one that is installed.
func (m *Machine) OS() (running bool, version string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.disk == nil {
		return false, ""
	}
	return m.system != nil, m.disk.version
}

// Installing reports whether an image has arrived whole, and is being installed.
func (m *Machine) Installing() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.flash == installing
}

// Versions returns those of the installed image. They are empty for the factory OS, and without an OS.
func (m *Machine) Versions() bfb.Versions {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.disk == nil {
		return bfb.Versions{}
	}
	return m.disk.versions
}

// NVConfig returns the firmware settings that are in effect on port 0 or 1, as mlxconfig spells them: "True(1)", "20".
func (m *Machine) NVConfig(port int) map[string]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.firmware.ports[port].current)
}

// EastWestNIC is the state in effect of one east-west NIC.
type EastWestNIC struct {
	Firmware, SystemConf string
	NVConfig             map[string]string
}

// EastWestNICs returns those that the card sees.
func (m *Machine) EastWestNICs() []EastWestNIC {
	m.mu.Lock()
	defer m.mu.Unlock()
	var nics []EastWestNIC
	for _, p := range m.firmware.eastWest {
		nics = append(nics, EastWestNIC{Firmware: p.running, SystemConf: p.systemConf, NVConfig: maps.Clone(p.current)})
	}
	return nics
}

// File returns a file of the installed OS.
func (m *Machine) File(path string) (content []byte, mode fs.FileMode, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.disk == nil {
		return nil, 0, pathError(path, fs.ErrNotExist)
	}
	f, err := m.disk.files.read(path)
	return bytes.Clone(f.data), f.mode, err
}

// PutFile writes a file of the installed OS, as someone who has logged in would.
func (m *Machine) PutFile(path string, content []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.system == nil {
		return errStopped
	}
	return m.disk.files.write(path, content, false)
}

// BFCfg returns the last bf.cfg that the card received.
func (m *Machine) BFCfg() []byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return bytes.Clone(m.bfcfg)
}

// Problem returns the last failure of the installer, cloud-init or a systemd unit since the last Install.
func (m *Machine) Problem() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.problem
}

// Commands returns the latest command lines that the agent ran in the current boot.
func (m *Machine) Commands() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.system == nil {
		return nil
	}
	return slices.Clone(m.system.history)
}

// Exec runs a command on the running OS, as someone who has logged in would, and returns its output.
func (m *Machine) Exec(ctx context.Context, name string, args ...string) ([]byte, error) {
	m.mu.Lock()
	s := m.system
	m.mu.Unlock()
	if s == nil {
		return nil, errStopped
	}
	return s.output(ctx, append([]string{name}, args...))
}
