package arm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/interp"
)

// tool runs one of the firmware tools on the device that -d names. The tools print their errors to standard output.
func (s *system) tool(p process, failure error, run func(out io.Writer, port *port, args []string) error) error {
	var out strings.Builder
	err := s.locked(func() error {
		if len(p.args) < 3 || p.args[0] != "-d" {
			return errUsage
		}
		port := s.machine.firmware.port(p.args[1])
		if port == nil {
			return fmt.Errorf("failed to open the device %s", p.args[1])
		}
		return run(&out, port, p.args[2:])
	})
	if err != nil {
		_, _ = fmt.Fprintf(p.stdout, "-E- %v\n", err)
		return failure
	}
	_, err = io.WriteString(p.stdout, out.String())
	return err
}

func (s *system) mlxconfig(_ context.Context, p process) error {
	release := s.machine.firmware.MFT
	if slices.Equal(p.args, []string{"-v"}) {
		_, err := fmt.Fprintf(p.stdout, "mlxconfig, mft %s, built on Jan 01 2026, 00:00:00. Git SHA Hash: N/A\n", release)
		return err
	}
	return s.tool(p, interp.ExitStatus(3), func(out io.Writer, port *port, args []string) error {
		flags := map[string]bool{}
		for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
			if known := args[0] == "-y" || args[0] == "-e" || args[0] == "--force" || args[0] == "--with_default" && release != OldMFT; !known {
				return fmt.Errorf("unknown option %s", args[0])
			}
			flags[args[0]] = true
		}
		switch {
		case len(args) == 1 && (args[0] == "q" || args[0] == "query") && flags["-e"]:
			port.query(out)
			return nil
		case len(args) > 0 && (args[0] == "set" || args[0] == "reset") && !flags["-y"]:
			return errors.New("aborted by user")
		case len(args) == 1 && args[0] == "reset":
			port.systemConf = ""
			return port.set(out, defaults, nil)
		case len(args) == 2 && args[0] == "set_system_conf" && flags["-y"] && port.running != "":
			port.systemConf = args[1]
			return nil
		case len(args) > 1 && args[0] == "set" && flags["--with_default"]:
			return port.set(out, defaults, args[1:])
		case len(args) > 1 && args[0] == "set":
			return port.set(out, port.next, args[1:])
		}
		return errUsage
	})
}

// set stages the settings on top of base: all of them, or none.
func (p *port) set(out io.Writer, base map[string]string, settings []string) error {
	next := maps.Clone(base)
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, "=")
		parameter, known := parameters[name]
		if !known {
			return fmt.Errorf("the device doesn't support %s parameter", name)
		}
		value, ok := parameter.parse(text)
		if !ok {
			return fmt.Errorf("the value %q is not valid for parameter %s", text, name)
		}
		next[name] = value
	}
	p.next = next
	_, err := io.WriteString(out, "Applying... Done!\n-I- Please reboot machine to load new configurations.\n")
	return err
}

func (p *port) query(out io.Writer) {
	const row = "%-8s%-44s%-20s%-20s%-20s\n"
	_, _ = fmt.Fprintf(out, "\nDevice #1:\n----------\n\nDevice type:    BlueField3\nDevice:         %s\n\n", p.address)
	_, _ = fmt.Fprintf(out, row, "Configurations:", "", "Default", "Current", "Next Boot")
	for _, name := range parameterNames {
		mark := ""
		if p.next[name] != defaults[name] || p.next[name] != p.current[name] {
			mark = "*"
		}
		_, _ = fmt.Fprintf(out, row, mark, name, defaults[name], p.current[name], p.next[name])
	}
	_, _ = io.WriteString(out, "The '*' shows parameters with next value different from default/current value.\n")
}

// imageVersion finds the version in a simulated firmware image, which is any file that has one.
var imageVersion = regexp.MustCompile(`\d+\.\d+\.\d+`)

func (s *system) flint(_ context.Context, p process) error {
	versionOf := func(file string) (string, error) {
		image, err := s.files.read(file)
		if version := imageVersion.Find(image.data); version != nil || err != nil {
			return string(version), err
		}
		return "", errors.New("not a firmware image")
	}
	if len(p.args) == 3 && p.args[0] == "-i" && p.args[2] == "query" {
		return s.locked(func() error {
			version, err := versionOf(p.args[1])
			_, _ = fmt.Fprintf(p.stdout, "Image type:            FS5\nFW Version:            %s\n", version)
			return err
		})
	}
	return s.tool(p, interp.ExitStatus(1), func(out io.Writer, port *port, args []string) error {
		switch {
		case port.running == "":
			return errors.New("the card's own firmware comes with its image")
		case slices.Equal(args, []string{"query"}):
			_, err := fmt.Fprintf(out, "Image type:            FS5\nFW Version:            %s\nFW Version(Running):   %s\n", port.flashed, port.running)
			return err
		case len(args) == 4 && args[0] == "-i" && args[2] == "-y" && args[3] == "burn":
			version, err := versionOf(args[1])
			if err == nil {
				port.flashed = version
			}
			return err
		}
		return errUsage
	})
}

// mlxfwreset exits with 0 even when it fails, as the real one may.
func (s *system) mlxfwreset(_ context.Context, p process) error {
	f := s.machine.firmware
	return s.tool(p, nil, func(out io.Writer, port *port, args []string) error {
		switch strings.Join(args, " ") {
		case "s --json", "status --json":
			if f.MFT == OldMFT {
				return errors.New("unrecognized arguments: --json")
			}
			return json.NewEncoder(out).Encode(f.status(port))
		case liveReset + " -y":
			if !f.LiveReset {
				return errors.New("reset level 3 is not supported")
			}
			f.reset(false)
			s.machine.restart()
			return nil
		}
		return errUsage
	})
}

const liveReset = "reset --level 3 --type 0 --sync 1"

type resetStatus struct {
	Needed  bool     `json:"reset_needed"`
	Command string   `json:"command_required"`
	Reasons []string `json:"reasons"`
	// Pending is a list, or a string when there is nothing to list.
	Pending any `json:"pending_nvconfig_parameters"`
}

func (f *firmware) status(p *port) resetStatus {
	status := resetStatus{Reasons: []string{}, Pending: "N/A"}
	var pending []map[string]string
	for _, name := range parameterNames {
		if p.current[name] != p.next[name] {
			pending = append(pending, map[string]string{"name": name, "default": defaults[name], "current": p.current[name], "next_boot": p.next[name]})
		}
	}
	if len(pending) > 0 {
		status.Pending, status.Reasons = pending, append(status.Reasons, "Pending NVCONFIG parameter change")
	}
	if f.UpdateResets > 0 || p.running != p.flashed {
		status.Reasons = append(status.Reasons, "Pending FW update")
	}
	// The advice does not give away which parameters need a power cycle: the agent has to know.
	if status.Needed = len(status.Reasons) > 0; status.Needed {
		status.Command = "Reboot external host is required"
		if f.LiveReset {
			status.Command = "mlxfwreset -d " + p.address + " " + liveReset
		}
	}
	return status
}
