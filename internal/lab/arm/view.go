package arm

import (
	"bytes"
	"context"
	"io/fs"
	"strings"

	"github.com/pitcrew/pitcrew/internal/agent/dpu"
)

// View returns the current boot as an agent sees it, or nil if no OS is running.
func (m *Machine) View() dpu.Machine {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.system == nil {
		return nil
	}
	return agentView{s: m.system}
}

// agentView is the system as the agent sees it.
type agentView struct {
	s *system
	// process is nil for a view that no running agent has.
	process *agentProcess
}

func (v agentView) ReadFile(path string) ([]byte, error) {
	n, err := v.s.read(path)
	return bytes.Clone(n.data), err
}

func (v agentView) WriteFile(path string, data []byte, mode fs.FileMode) error {
	if strings.HasPrefix(path, "/sys/") || strings.HasPrefix(path, "/proc/") {
		return pathError(path, fs.ErrPermission) // No file can be made there, to take this one's place.
	}
	return v.process.act(func() error {
		return v.s.locked(func() error { return v.s.files.put(path, data, mode, false) })
	})
}

func (v agentView) WriteAttribute(path, value string) error {
	write := func() error {
		if _, err := v.s.files.read(path); err != nil {
			return err
		}
		if !strings.HasSuffix(path, "/mac") || !isUnicast(value) {
			return pathError(path, fs.ErrInvalid)
		}
		return v.s.files.write(path, []byte(value+"\n"), false)
	}
	return v.process.act(func() error { return v.s.locked(write) })
}

func (v agentView) Mode(path string) (fs.FileMode, error) {
	info, err := v.s.stat(path)
	if err != nil {
		return 0, err
	}
	return info.Mode(), nil
}

func (v agentView) ReadDir(path string) (names []string, err error) {
	err = v.s.locked(func() error {
		names, err = v.s.files.list(path)
		return err
	})
	return names, err
}

func (v agentView) Run(ctx context.Context, name string, args ...string) (output []byte, err error) {
	argv := append([]string{name}, args...)
	err = v.process.act(func() error {
		err := v.s.locked(func() error {
			v.s.history = append(v.s.history[max(0, len(v.s.history)-maxHistory+1):], strings.Join(argv, " "))
			return nil
		})
		if err == nil {
			output, err = v.s.output(ctx, argv)
		}
		return err
	})
	return output, err
}
