package rshim

import (
	"regexp"
	"slices"
	"strings"
)

// Status is the content of a device's misc file.
type Status struct {
	// Values has the first word after each key.
	Values map[string]string
	// Log is what the card has said since its last reset.
	Log []string
}

// ParseStatus reads lines of a key and a value, and then the log under its heading.
func ParseStatus(text string) Status {
	status := Status{Values: map[string]string{}}
	inLog := false
	for line := range strings.Lines(strings.ToValidUTF8(text, "?")) {
		line = strings.TrimSpace(line)
		switch words := strings.Fields(line); {
		case strings.Trim(line, "-") == "":
		case line == "Log Messages":
			inLog = true
		case inLog:
			status.Log = append(status.Log, line)
		case len(words) > 1:
			status.Values[words[0]] = words[1]
		}
	}
	return status
}

var pciName = regexp.MustCompile(`^pcie(?:-lf)?-([0-9a-f]{4,8}:)?([0-9a-f]{2}:[0-9a-f]{2})\.[0-7]$`)

// Slot returns the card's PCI slot, or nothing for a device that runs over USB.
func (s Status) Slot() string {
	match := pciName.FindStringSubmatch(s.Values["DEV_NAME"])
	switch {
	case match == nil:
		return ""
	case match[1] == "":
		return "0000:" + match[2]
	}
	return match[1] + match[2]
}

// Dropped reports whether the daemon ignores the card, as it does while the card's BMC has rshim.
func (s Status) Dropped() bool { return s.Values["DROP_MODE"] == "1" }

// State is what the log last said of the Arm cores.
type State int

// The states. Until its first marker a card is Booting, or installing.
const (
	Booting State = iota
	Running
	// NIC means that the card is in NIC mode, where the Arm cores run no OS.
	NIC
	Failed
	Off
)

var markers = []struct {
	text  string
	state State
}{{"CRITICAL ERROR", Failed}, {"System Off", Off}, {"In Enhanced NIC mode", NIC}, {"Linux up", Running}, {"DPU is ready", Running}}

// State returns the state, and the line that gives it.
func (s Status) State() (State, string) {
	for _, line := range slices.Backward(s.Log) {
		for _, marker := range markers {
			if strings.Contains(line, marker.text) {
				return marker.state, line
			}
		}
	}
	return Booting, ""
}

// NICMode reports whether the card is in NIC mode, and whether that is known.
func (s Status) NICMode() (nic, known bool) {
	if mode := s.Values["BF_MODE"]; mode == "NIC" || mode == "DPU" {
		return mode == "NIC", true
	}
	state, _ := s.State()
	return state == NIC, state == NIC || state == Running
}

// SecureBoot reports whether UEFI checks signatures, and whether the log says.
func (s Status) SecureBoot() (enabled, known bool) {
	for _, line := range slices.Backward(s.Log) {
		if _, rest, found := strings.Cut(line, "UEFI Secure Boot"); found {
			off := strings.Contains(rest, "disabled")
			return !off, true
		}
	}
	return false, false
}
