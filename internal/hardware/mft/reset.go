package mft

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ResetStatus says whether a device waits for a reset, and for which kind.
type ResetStatus struct {
	Needed bool
	// Command is the tool's advice: a sentence, or an mlxfwreset command line. Older tools give none.
	Command string
	Reasons []string
	// Pending lists the parameters that would change, sorted by name.
	Pending []Parameter
}

// ResetStatus asks whether a device needs a reset. Older tools can only tell from its parameters.
func (t *Tools) ResetStatus(ctx context.Context, device string) (ResetStatus, error) {
	if !t.modern() {
		parameters, err := t.Query(ctx, device)
		pending := slices.DeleteFunc(parameters, func(p Parameter) bool { return p.Current == p.NextBoot })
		return ResetStatus{Needed: len(pending) > 0, Pending: pending}, err
	}
	out, err := t.run(ctx, "mlxfwreset", "-d", device, "s", "--json")
	if err != nil {
		return ResetStatus{}, err
	}
	status, err := parseResetStatus(out)
	if err != nil {
		return ResetStatus{}, fmt.Errorf("mlxfwreset -d %s: %w", device, err)
	}
	return status, nil
}

func parseResetStatus(output []byte) (ResetStatus, error) {
	var raw struct {
		Needed  *bool                   `json:"reset_needed"`
		Command string                  `json:"command_required"`
		Reasons listOrRemark[string]    `json:"reasons"`
		Pending listOrRemark[Parameter] `json:"pending_nvconfig_parameters"`
	}
	// Warnings may come before and after the object.
	start := bytes.IndexByte(output, '{')
	if start < 0 {
		return ResetStatus{}, fmt.Errorf("the status is not JSON: %.80q", output)
	}
	if err := json.NewDecoder(bytes.NewReader(output[start:])).Decode(&raw); err != nil {
		return ResetStatus{}, fmt.Errorf("reading the status: %w", err)
	}
	if raw.Needed == nil {
		return ResetStatus{}, errors.New("the status has no reset_needed")
	}
	sortByName(raw.Pending)
	return ResetStatus{Needed: *raw.Needed, Command: strings.TrimSpace(raw.Command), Reasons: raw.Reasons, Pending: raw.Pending}, nil
}

// listOrRemark is a list that the tool replaces with a string such as "N/A" when it has nothing to list.
type listOrRemark[T any] []T

func (l *listOrRemark[T]) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		return nil
	}
	return json.Unmarshal(data, (*[]T)(l))
}

// AsksForPowerCycle reports whether the tool's advice is to cut the power.
func (s ResetStatus) AsksForPowerCycle() bool { return containsFold(s.Command, "power cycle") }

// OnlyForParameters reports whether pending parameters are all that the reset is needed for.
func (s ResetStatus) OnlyForParameters() bool {
	return len(s.Pending) > 0 && !slices.ContainsFunc(s.Reasons, func(reason string) bool { return !containsFold(reason, "nvconfig") })
}

// OffersFirmwareReset reports whether the tool's advice is a command that ResetFirmware can run.
func (s ResetStatus) OffersFirmwareReset() bool {
	words := strings.Fields(s.Command)
	return len(words) > 1 && words[0] == "mlxfwreset"
}

// ResetFirmware runs the reset that the status advises. The Arm cores may restart before it returns.
func (t *Tools) ResetFirmware(ctx context.Context, status ResetStatus) error {
	if !status.OffersFirmwareReset() {
		return fmt.Errorf("%q is not an mlxfwreset command", status.Command)
	}
	args := strings.Fields(status.Command)[1:]
	if !slices.Contains(args, "-y") && !slices.Contains(args, "--yes") {
		args = append(args, "-y")
	}
	_, err := t.run(ctx, "mlxfwreset", args...)
	return err
}

// NeedsPowerCycle reports whether a change to the parameter takes effect only after the power was cut.
func (p Parameter) NeedsPowerCycle() bool {
	switch p.Name {
	case "DELAY_HOST_OS_INIT", "INT_CPU_AUTO_SHUTDOWN", "INTERNAL_CPU_MODEL", "INTERNAL_CPU_OFFLOAD_ENGINE",
		"INTERNAL_CPU_IB_VPORT0", "INTERNAL_CPU_ESWITCH_MANAGER", "INTERNAL_CPU_PAGE_SUPPLIER":
		return true
	}
	return false
}
