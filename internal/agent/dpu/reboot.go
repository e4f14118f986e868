package dpu

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/hardware/mft"
)

// maxReboots is how many reboots in a row the agent asks for before it gives up.
const maxReboots = 5

// The reasons of the Failed condition.
const (
	ReasonTooManyReboots = "TooManyReboots"
	// ReasonSettingStuck means that the strongest reboot has not given the flavor's settings effect.
	ReasonSettingStuck = "SettingNotApplied"
)

// portStatus is what the firmware says about one port.
type portStatus struct {
	device string
	mft.ResetStatus
	// askedFor names the parameters that the flavor sets.
	askedFor []string
}

// rebootFacts is all that the choice of a reboot depends on.
type rebootFacts struct {
	ports []portStatus
	// earlier is what was pending when the last reboot was asked for.
	earlier *provisioningv1.PendingNVConfigState
	// last is that reboot's method.
	last provisioningv1.RebootMethodType
	// missing are the flavor's kernel parameters that are not in effect.
	missing []string
	// afterFlash is true until the first reboot has been asked for.
	afterFlash         bool
	allowFirmwareReset bool
}

// rebootChoice is the outcome, with what led to it.
type rebootChoice struct {
	method provisioningv1.RebootMethodType
	// command is for FirmwareReset.
	command string
	// causes are why a reboot is needed, and stuck why none would help. ignored are the
	// parameters that the last one did not change, and that the flavor does not ask for.
	causes, stuck, ignored []string
}

// byDisruption orders the methods that the agent can ask for. Each one does all that the ones before it do.
var byDisruption = []provisioningv1.RebootMethodType{
	provisioningv1.RebootMethodNoAction, provisioningv1.RebootMethodDPUWarmReboot, provisioningv1.RebootMethodFirmwareReset,
	provisioningv1.RebootMethodSystemLevelReset, provisioningv1.RebootMethodPowerCycle,
}

func (c *rebootChoice) atLeast(method provisioningv1.RebootMethodType, command string) {
	if slices.Index(byDisruption, method) > slices.Index(byDisruption, c.method) {
		c.method, c.command = method, command
	}
}

func decideReboot(facts rebootFacts) rebootChoice {
	choice := rebootChoice{method: provisioningv1.RebootMethodNoAction}
	if facts.afterFlash {
		choice.atLeast(provisioningv1.RebootMethodSystemLevelReset, "")
		choice.causes = append(choice.causes, "the card was flashed")
	}
	if len(facts.missing) > 0 {
		text := "the kernel's command line lacks " + strings.Join(facts.missing, " ")
		if facts.last == provisioningv1.RebootMethodDPUWarmReboot {
			choice.stuck = append(choice.stuck, text)
		} else {
			choice.atLeast(provisioningv1.RebootMethodDPUWarmReboot, "")
			choice.causes = append(choice.causes, text)
		}
	}
	for _, port := range facts.ports {
		if !port.Needed {
			continue
		}
		var changing []mft.Parameter
		for _, p := range port.Pending {
			text := fmt.Sprintf("%s is %s and should be %s", p.Name, p.Current, p.NextBoot)
			switch {
			case !wasPending(facts.earlier, port.device, p):
				changing, choice.causes = append(changing, p), append(choice.causes, text)
			case !slices.Contains(port.askedFor, baseName(p.Name)):
				choice.ignored = append(choice.ignored, text)
			case facts.last == provisioningv1.RebootMethodPowerCycle:
				choice.stuck = append(choice.stuck, text)
			default:
				choice.atLeast(provisioningv1.RebootMethodPowerCycle, "")
				choice.causes = append(choice.causes, text+", which the last reboot did not change")
			}
		}
		if !port.OnlyForParameters() {
			choice.causes = append(choice.causes, port.Reasons...)
		} else if len(changing) == 0 {
			continue
		}
		switch {
		case port.AsksForPowerCycle() || slices.ContainsFunc(changing, mft.Parameter.NeedsPowerCycle):
			choice.atLeast(provisioningv1.RebootMethodPowerCycle, "")
		case facts.allowFirmwareReset && port.OffersFirmwareReset():
			choice.atLeast(provisioningv1.RebootMethodFirmwareReset, port.Command)
		default:
			choice.atLeast(provisioningv1.RebootMethodSystemLevelReset, "")
		}
	}
	return choice
}

func wasPending(earlier *provisioningv1.PendingNVConfigState, device string, p mft.Parameter) bool {
	return earlier != nil && slices.ContainsFunc(earlier.Devices, func(d provisioningv1.PendingNVConfigDevice) bool {
		return d.Device == device && slices.Contains(d.Entries, pendingEntry(p))
	})
}

func pendingEntry(p mft.Parameter) provisioningv1.PendingNVConfigEntry {
	return provisioningv1.PendingNVConfigEntry{Name: p.Name, Default: p.Default, Current: p.Current, NextBoot: p.NextBoot}
}

// chooseReboot decides this boot's reboot method.
func (a *agent) chooseReboot(ctx context.Context) (string, error) {
	ports, err := a.readFirmware(ctx)
	if err != nil {
		return "", err
	}
	missing, err := a.missingKernelParameters()
	if err != nil {
		return "", err
	}
	status := &a.state.Status
	count := ptr.Deref(status.RebootSequenceCount, 0)
	allow, annotated := a.dpu.Annotations[provisioningv1.AllowFirmwareResetAnnotation]
	choice := decideReboot(rebootFacts{
		ports: ports, earlier: status.LastObservedPendingNVConfig, last: a.state.LastReboot, missing: missing,
		afterFlash: count == 0, allowFirmwareReset: annotated && allow != "false",
	})

	givesUp := len(choice.stuck) > 0 || count >= maxReboots && choice.method != provisioningv1.RebootMethodNoAction
	if count > 0 && config.HoldsHost(&a.flavor.Spec) &&
		(givesUp || choice.method == provisioningv1.RebootMethodSystemLevelReset || choice.method == provisioningv1.RebootMethodPowerCycle) {
		// The host's last reboot has to end before it can have another, also that of a retry. It is still drained.
		if err := a.releaseIfHeld(ctx, nil); err != nil {
			return "", err
		}
	}

	pending := &provisioningv1.PendingNVConfigState{BootID: status.BootID}
	for _, port := range ports {
		device := provisioningv1.PendingNVConfigDevice{Device: port.device}
		for _, p := range port.Pending {
			device.Entries = append(device.Entries, pendingEntry(p))
		}
		if len(device.Entries) > 0 {
			pending.Devices = append(pending.Devices, device)
		}
	}
	status.LastObservedPendingNVConfig = pending

	switch {
	case len(choice.stuck) > 0:
		message := fmt.Sprintf("A %s did not help: %s.", a.state.LastReboot, list(choice.stuck))
		a.state.setCondition(provisioningv1.AgentCondFailed, true, ReasonSettingStuck, message, a.clock.Now())
	case choice.method == provisioningv1.RebootMethodNoAction:
		status.RebootMethod, status.RebootSequenceCount = choice.method, new(int32(0))
	case count >= maxReboots:
		message := fmt.Sprintf("The firmware still asks for a %s after %d reboots. %s", choice.method, maxReboots, choice.explain())
		a.state.setCondition(provisioningv1.AgentCondFailed, true, ReasonTooManyReboots, strings.TrimSpace(message), a.clock.Now())
	default:
		status.RebootMethod, status.RebootSequenceCount, a.state.ResetCommand = choice.method, new(count+1), choice.command
		a.state.LastReboot = choice.method
	}
	return choice.explain(), nil
}

func (c rebootChoice) explain() string {
	var sentences []string
	add := func(lead string, items []string) {
		if len(items) > 0 {
			sentences = append(sentences, lead+list(items)+".")
		}
	}
	add("Ignored, because a reboot did not change them: ", c.ignored)
	add("A reboot is needed: ", c.causes)
	return strings.Join(sentences, " ")
}

func list(items []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), "; ")
}

func (a *agent) readFirmware(ctx context.Context) ([]portStatus, error) {
	card, tools, err := a.openCard(ctx)
	if err != nil {
		return nil, err
	}
	if !a.hasEastWest() {
		card.eastWest = nil
	}
	askedFor, err := a.askedFor(card)
	if err != nil {
		return nil, err
	}
	devices := slices.Concat(card.ports, card.eastWest)
	ports := make([]portStatus, len(devices))
	for i, device := range devices {
		ports[i].device, ports[i].askedFor = device, askedFor[device]
		if ports[i].ResetStatus, err = tools.ResetStatus(ctx, device); err != nil {
			return nil, err
		}
	}
	return ports, nil
}

// reboot does the reboots that need nothing from the host. The manager does the others.
func (a *agent) reboot(ctx context.Context) (string, error) {
	if a.state.ResetCommand != "" {
		tools, err := mft.Open(ctx, a.machine)
		if err != nil {
			return "", err
		}
		if err := tools.ResetFirmware(ctx, mft.ResetStatus{Command: a.state.ResetCommand}); err != nil {
			return "", err
		}
		a.state.ResetCommand = ""
		if err := a.save(statePath, a.state); err != nil {
			return "", err
		}
	}
	// A firmware reset may leave the Arm cores running, and only a new boot gets a new decision.
	return "", a.command(ctx, "systemctl", "reboot")
}
