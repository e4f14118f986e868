package arm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
)

// This file has what the card decides about its host.

const holdingMode = 3

// HoldsHost reports whether the card keeps its host from booting.
func (m *Machine) HoldsHost() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.hold != nil
}

// AwaitHostRelease returns once the card lets its host boot. A host calls it after PowerOn.
func (m *Machine) AwaitHostRelease(ctx context.Context) error {
	m.mu.Lock()
	hold := m.hold
	m.mu.Unlock()
	if hold == nil {
		return nil
	}
	select {
	case <-hold:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// HostRestricted reports whether the Arm has taken control of the card away from the host.
func (m *Machine) HostRestricted() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.firmware.restricted
}

// setHold needs the lock.
func (m *Machine) setHold(held bool) {
	if held && m.hold == nil {
		m.hold = make(chan struct{})
	} else if !held && m.hold != nil {
		close(m.hold)
		m.hold = nil
	}
}

func (s *system) mlxreg(_ context.Context, p process) error {
	return s.tool(p, interp.ExitStatus(1), func(out io.Writer, port *port, args []string) error {
		switch strings.Join(args, " ") {
		case "--reg_name HOST_OS_INIT_CTRL --get":
			held := 0
			if s.machine.hold != nil {
				held = 1
			}
			const row = "%-24s| 0x%08x\n"
			_, err := fmt.Fprintf(out, "Sending access register...\n\nField Name              | Data\n======\n"+row+row+row+"======\n",
				"host_os_init_mode", port.number("DELAY_HOST_OS_INIT"), "delay_host_os_init", held, "delay_host_os_init_clr", 0)
			return err
		case "--reg_name HOST_OS_INIT_CTRL --yes --set delay_host_os_init_clr=0x1":
			s.machine.setHold(false)
			return nil
		}
		return errUsage
	})
}

func (s *system) mlxprivhost(_ context.Context, p process) error {
	return s.tool(p, interp.ExitStatus(1), func(_ io.Writer, _ *port, args []string) error {
		flags := []string{"--disable_rshim", "--disable_tracer", "--disable_counter_rd", "--disable_port_owner"}
		switch {
		case s.machine.config.BlueField4:
			return errors.New("the BMC sets the host's privilege on this device")
		case slices.Equal(args, []string{"p"}):
			s.machine.firmware.restricted = false
		case args[0] == "r" && !slices.ContainsFunc(args[1:], func(arg string) bool { return !slices.Contains(flags, arg) }):
			s.machine.firmware.restricted = true
		default:
			return errUsage
		}
		return nil
	})
}
