package mft

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// This file has what a card's Arm cores decide about their host.

const hostInitRegister = "HOST_OS_INIT_CTRL"

// userMode is the value of DELAY_HOST_OS_INIT, and of the register's mode, with which software releases the host.
const userMode = 3

// HoldsHost reports whether the setting keeps the host from booting until ReleaseHost.
func (s Setting) HoldsHost() bool {
	number, err := strconv.ParseUint(s.Value, 0, 64)
	return strings.EqualFold(s.Name, "DELAY_HOST_OS_INIT") &&
		(err == nil && number == userMode || strings.HasPrefix(strings.ToUpper(s.Value), "ENABLE_USER"))
}

// HostHeld reports whether the host waits for ReleaseHost.
func (t *Tools) HostHeld(ctx context.Context, device string) (bool, error) {
	out, err := t.run(ctx, "mlxreg", "-d", device, "--reg_name", hostInitRegister, "--get")
	if err != nil {
		return false, err
	}
	fields := parseRegister(string(out))
	mode, hasMode := fields["host_os_init_mode"]
	delay, hasDelay := fields["delay_host_os_init"]
	if !hasMode || !hasDelay {
		return false, fmt.Errorf("mlxreg -d %s: the output lacks the fields of %s", device, hostInitRegister)
	}
	return mode == userMode && delay == 1, nil
}

func parseRegister(output string) map[string]uint64 {
	fields := map[string]uint64{}
	for line := range strings.Lines(output) {
		name, text, _ := strings.Cut(line, "|")
		if value, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimSpace(text), "0x"), 16, 64); err == nil {
			fields[strings.TrimSpace(name)] = value
		}
	}
	return fields
}

// ReleaseHost lets a held host boot.
func (t *Tools) ReleaseHost(ctx context.Context, device string) error {
	_, err := t.run(ctx, "mlxreg", "-d", device, "--reg_name", hostInitRegister, "--yes", "--set", "delay_host_os_init_clr=0x1")
	return err
}

// SetHostPrivilege gives the host control of the card, or takes it away.
func (t *Tools) SetHostPrivilege(ctx context.Context, device string, trusted bool) error {
	args := []string{"-d", device, "p"}
	if !trusted {
		args = []string{"-d", device, "r", "--disable_rshim", "--disable_tracer", "--disable_counter_rd", "--disable_port_owner"}
	}
	_, err := t.run(ctx, "mlxprivhost", args...)
	return err
}
