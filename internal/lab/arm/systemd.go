package arm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	unitDir  = "/etc/systemd/system/"
	wantsDir = unitDir + "multi-user.target.wants/"
	// kubeletUnit comes with the image, and is not enabled there.
	kubeletUnit = "kubelet.service"
	spireUnit   = "spire-agent.service"
)

// unit is the part of a systemd service that is simulated.
type unit struct {
	// commands are ExecStartPre and then ExecStart.
	commands     [][]string
	restart      bool
	restartPause time.Duration
	wanted       bool
}

type runningUnit struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func (s *system) loadUnit(name string) (unit, error) {
	file, err := s.read(unitDir + name)
	if err != nil {
		// The services of the image and of packages run nothing.
		if slices.Contains([]string{spireUnit, "containerd.service", "openvswitch-switch.service"}, name) || s.machine.Package(strings.TrimSuffix(name, ".service")) != "" {
			return unit{wanted: true}, nil
		}
		return unit{}, fmt.Errorf("unit %s not found", name)
	}
	u := unit{restartPause: 100 * time.Millisecond}
	var section string
	var start []string
	for line := range strings.Lines(string(file.data)) {
		line = strings.TrimSpace(line)
		key, value, _ := strings.Cut(line, "=")
		switch setting := section + key; {
		case line == "" || line[0] == '#':
		case line[0] == '[':
			section = line
		case setting == "[Service]ExecStartPre" && value != "":
			u.commands = append(u.commands, strings.Fields(value))
		case setting == "[Service]ExecStart":
			start = strings.Fields(value)
		case setting == "[Service]Restart" && (value == "always" || value == "no"):
			u.restart = value == "always"
		case setting == "[Service]RestartSec":
			if u.restartPause, err = time.ParseDuration(value + "s"); err != nil {
				return unit{}, fmt.Errorf("unit %s: %w", name, err)
			}
		case setting == "[Install]WantedBy":
			u.wanted = value == "multi-user.target"
		case slices.Contains([]string{"[Unit]Description", "[Unit]Wants", "[Unit]After", "[Unit]StartLimitIntervalSec", "[Service]TimeoutStartSec"}, setting):
		default:
			return unit{}, fmt.Errorf("unit %s: %q is not simulated", name, line)
		}
	}
	if len(start) == 0 {
		return unit{}, fmt.Errorf("unit %s has no ExecStart", name)
	}
	u.commands = append(u.commands, start)
	return u, nil
}

func (s *system) systemctl(_ context.Context, p process) error {
	args := slices.DeleteFunc(slices.Clone(p.args), func(arg string) bool { return arg == "--no-block" })
	switch {
	case slices.Equal(args, []string{"daemon-reload"}):
		return nil // Units are read when they are used.
	case slices.Equal(args, []string{"reboot"}):
		return s.locked(func() error { s.machine.restart(); return nil })
	case len(args) != 2:
		return errUsage
	}
	name := args[1]
	if !strings.Contains(name, ".") {
		name += ".service"
	}
	switch args[0] {
	case "enable":
		return s.enableUnit(name)
	case "start":
		return s.startUnit(name)
	case "stop":
		return s.stopUnit(name)
	case "restart":
		return errors.Join(s.stopUnit(name), s.startUnit(name))
	}
	return errUsage
}

// Active reports whether a service has been started in the current boot, and not stopped.
func (m *Machine) Active(unit string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.system != nil && m.system.units[unit] != nil
}

func (s *system) enableUnit(name string) error {
	if name != kubeletUnit {
		if u, err := s.loadUnit(name); err != nil || !u.wanted {
			return err
		}
	}
	return s.locked(func() error { return s.files.put(wantsDir+name, nil, 0o777, false) })
}

func (s *system) startUnit(name string) error {
	if name == kubeletUnit {
		return s.locked(func() error { s.setKubelet(true); return nil })
	}
	u, err := s.loadUnit(name)
	if err != nil {
		return err
	}
	return s.locked(func() error {
		if s.units[name] == nil {
			ctx, cancel := context.WithCancel(s.alive)
			running := &runningUnit{cancel: cancel, done: make(chan struct{})}
			s.units[name] = running
			s.machine.workers.Go(func() {
				defer close(running.done)
				s.supervise(ctx, name, u)
			})
		}
		return nil
	})
}

func (s *system) stopUnit(name string) error {
	var running *runningUnit
	err := s.locked(func() error {
		if name == kubeletUnit {
			s.setKubelet(false)
		}
		running = s.units[name]
		delete(s.units, name)
		return nil
	})
	if running != nil {
		running.cancel()
		<-running.done
	}
	return err
}

func (s *system) supervise(ctx context.Context, name string, u unit) {
	for {
		for _, argv := range u.commands {
			if _, err := s.output(ctx, argv); err != nil {
				s.machine.complain(ctx, fmt.Errorf("%s: %w", name, err))
				break
			}
		}
		if !u.restart || sleep(ctx, u.restartPause) != nil {
			return
		}
	}
}

// setKubelet starts or stops the kubelet, which runs only once it has a cluster. The caller holds the lock.
func (s *system) setKubelet(up bool) {
	name, tell := s.disk.nodeName, s.machine.config.OnKubelet
	if name == "" || s.kubeletUp == up {
		return
	}
	s.kubeletUp = up
	if tell != nil {
		s.machine.notify(func() { tell(name, up) })
	}
}
