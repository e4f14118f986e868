package hostsim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// maxCommands bounds the memory of an agent that retries for ever.
const maxCommands = 200

var errUsage = errors.New("exit status 2: the arguments are wrong, or not simulated")

// Run implements host.Machine.
func (p *Process) Run(_ context.Context, name string, args ...string) ([]byte, error) {
	running, line := p.host.running(), strings.Join(append([]string{name}, args...), " ")
	query := line == "mlxconfig -v" || line == "ipmitool chassis power status"
	var out string
	var then func()
	err := p.locked(func(h *Host) (err error) {
		if !query {
			h.commands = append(h.commands[max(0, len(h.commands)-maxCommands+1):], line)
		}
		reboot := func(cold bool) { then = func() { h.config.Reboot(cold) } }
		switch {
		case line == "mlxconfig -v":
			out = "mlxconfig, mft 4.36.0-95, built on Jan  1 2026, 00:00:00. Git SHA Hash: N/A\n"
		case name == "mlxfwreset":
			out, then, err = h.mlxfwreset(args, running)
		case name == "ipmitool" && h.faults[NoIPMI]:
			return errors.New("exit status 1: Could not open device at /dev/ipmi0: No such file or directory")
		case line == "ipmitool chassis power status":
			out = "Chassis Power is on\n"
		case line == "ipmitool chassis power cycle":
			reboot(true)
		case line == "ipmitool chassis power reset" || line == "systemctl reboot":
			reboot(false)
		case line == "sync":
		case line == "netplan apply":
			return h.netplan()
		case name == "ip":
			return h.ip(args)
		default:
			return errUsage
		}
		return err
	})
	if then != nil {
		then()
	}
	if query {
		return []byte(out), err
	}
	return []byte(out), p.did(line, err)
}

// mlxfwreset returns its output, and what follows outside the lock. Like the real one it exits with 0 after a refusal.
func (h *Host) mlxfwreset(args []string, running []bool) (string, func(), error) {
	if len(args) < 2 || args[0] != "-d" {
		return "", nil, errUsage
	}
	i := slices.IndexFunc(h.cards, func(c *card) bool { return args[1] == c.slot()+".0" })
	if i < 0 {
		return "-E- Failed to open device: " + args[1] + "\n", nil, nil
	}
	switch c, bootID := h.cards[i], h.bootID; strings.Join(args[2:], " ") {
	case "-l 1 -t 4 reset -y --sync 0":
		if !running[i] || c.NICMode {
			return "-E- The Arm side is not running.\n", nil, nil
		}
		if !c.stopping {
			c.stopping = true
			time.AfterFunc(h.config.ShutdownTime, func() { h.shutDown(c, bootID) })
		}
		return "-I- Sending the reset command to the firmware -Done\n", nil, nil
	case "-l 4 r -y":
		if h.faults[ResetRefused] {
			return "-E- Reset level 4 is not supported on this system.\n", nil, nil
		}
		for i, c := range h.cards {
			if running[i] && !c.NICMode {
				return "-E- The Arm side of " + c.slot() + " is still running.\n", nil, nil
			}
		}
		return "-I- Rebooting\n", func() { h.config.Reboot(false) }, nil
	}
	return "", nil, errUsage
}

// shutDown ends a card's OS, unless the host has restarted it since it was told to.
func (h *Host) shutDown(c *card, bootID string) {
	h.mu.Lock()
	arm, current := c.Arm, h.bootID == bootID
	h.mu.Unlock()
	if !current {
		return
	}
	arm.PowerOff()
	h.mu.Lock()
	defer h.mu.Unlock()
	c.off = c.off || h.bootID == bootID
}

func (h *Host) ip(args []string) error {
	at := slices.Index(args, "dev")
	if at < 0 || at+2 >= len(args) {
		return errUsage
	}
	link, verb, rest := h.links[args[at+1]], strings.Join(args[:at], " "), args[at+2:]
	switch {
	case link == nil:
		return fmt.Errorf("exit status 1: Cannot find device %q", args[at+1])
	case verb == "-6 address replace fe80::1/64" && slices.Equal(rest, []string{"nodad"}):
		link.Address = "fe80::1/64"
	case verb != "link set":
		return errUsage
	case slices.Equal(rest, []string{"up"}):
		link.Up = true
	case slices.Equal(rest, []string{"master", Bridge}) && !h.faults[NoBridge]:
		link.Master = Bridge
	case len(rest) == 2 && rest[0] == "mtu":
		mtu, err := strconv.Atoi(rest[1])
		if err != nil || mtu < 68 || mtu > 9978 {
			return errors.New("exit status 2: mtu out of range")
		}
		link.MTU = mtu
	default:
		return errUsage
	}
	return nil
}

// netplan applies every file. It takes whatever the host's own configuration does not name out of the bridge.
func (h *Host) netplan() error {
	for name, link := range h.links {
		if link.DHCP = false; name != "eno1" {
			link.Master = ""
		}
	}
	for _, path := range slices.Sorted(maps.Keys(h.files)) {
		if !strings.HasPrefix(path, "/etc/netplan/") || !strings.HasSuffix(path, ".yaml") {
			continue
		}
		var plan struct {
			Network struct {
				Version   int `json:"version"`
				Ethernets map[string]struct {
					DHCP      bool            `json:"dhcp4"`
					MTU       int             `json:"mtu"`
					Overrides map[string]bool `json:"dhcp4-overrides"`
				} `json:"ethernets"`
			} `json:"network"`
		}
		if err := yaml.UnmarshalStrict(h.files[path], &plan); err != nil || plan.Network.Version != 2 {
			return fmt.Errorf("exit status 78: %s is not a network definition", path)
		}
		for name, ethernet := range plan.Network.Ethernets {
			if link := h.links[name]; link != nil {
				if link.Up, link.DHCP = true, ethernet.DHCP; ethernet.MTU != 0 {
					link.MTU = ethernet.MTU
				}
			}
		}
	}
	return nil
}
