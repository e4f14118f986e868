package dpu

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/mft"
)

// maxReboots is how many reboots in a row the agent asks for before it gives up.
const maxReboots = 5

// ReasonTooManyReboots is the reason of the Failed condition past that.
const ReasonTooManyReboots = "TooManyReboots"

// portStatus is what the firmware says about one port.
type portStatus struct {
	device string
	mft.ResetStatus
}

// rebootFacts is all that the choice of a reboot depends on.
type rebootFacts struct {
	ports []portStatus
	// earlier is what was pending when the last reboot was asked for.
	earlier *provisioningv1.PendingNVConfigState
	// afterFlash is true until the first reboot has been asked for.
	afterFlash         bool
	allowFirmwareReset bool
}

// rebootChoice is the outcome, with what led to it.
type rebootChoice struct {
	method provisioningv1.RebootMethodType
	// command is for FirmwareReset.
	command string
	// causes are why a reboot is needed, and ignored the parameters that the last one did not change.
	causes, ignored []string
}

// byDisruption orders the methods that the firmware can call for. Each one does all that the ones before it do.
var byDisruption = []provisioningv1.RebootMethodType{
	provisioningv1.RebootMethodNoAction, provisioningv1.RebootMethodFirmwareReset,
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
	for _, port := range facts.ports {
		if !port.Needed {
			continue
		}
		var changing []mft.Parameter
		for _, p := range port.Pending {
			text := fmt.Sprintf("%s is %s and should be %s", p.Name, p.Current, p.NextBoot)
			if wasPending(facts.earlier, port.device, p) {
				choice.ignored = append(choice.ignored, text)
			} else {
				changing, choice.causes = append(changing, p), append(choice.causes, text)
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
	status := &a.state.Status
	count := ptr.Deref(status.RebootSequenceCount, 0)
	allow, annotated := a.dpu.Annotations[provisioningv1.AllowFirmwareResetAnnotation]
	choice := decideReboot(rebootFacts{
		ports: ports, earlier: status.LastObservedPendingNVConfig,
		afterFlash: count == 0, allowFirmwareReset: annotated && allow != "false",
	})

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
	case choice.method == provisioningv1.RebootMethodNoAction:
		status.RebootMethod, status.RebootSequenceCount = choice.method, new(int32(0))
	case count >= maxReboots:
		message := fmt.Sprintf("The firmware still asks for a %s after %d reboots. %s", choice.method, maxReboots, choice.explain())
		a.state.setCondition(provisioningv1.AgentCondFailed, true, ReasonTooManyReboots, strings.TrimSpace(message), a.clock.Now())
	default:
		status.RebootMethod, status.RebootSequenceCount, a.state.ResetCommand = choice.method, new(count+1), choice.command
	}
	return choice.explain(), nil
}

func (c rebootChoice) explain() string {
	var sentences []string
	add := func(lead string, items []string) {
		if len(items) > 0 {
			sentences = append(sentences, lead+strings.Join(slices.Compact(slices.Sorted(slices.Values(items))), "; ")+".")
		}
	}
	add("Ignored, because a reboot did not change them: ", c.ignored)
	add("A reboot is needed: ", c.causes)
	return strings.Join(sentences, " ")
}

func (a *agent) readFirmware(ctx context.Context) ([]portStatus, error) {
	devices, err := findPorts(a.machine)
	if err != nil {
		return nil, err
	}
	tools, err := mft.Open(ctx, a.machine)
	if err != nil {
		return nil, err
	}
	ports := make([]portStatus, len(devices))
	for i, device := range devices {
		ports[i].device = device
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

// releaseHost has nothing to release: flavors that hold the host back are refused.
func (a *agent) releaseHost(context.Context) (string, error) {
	a.state.Status.HostOSInit = &provisioningv1.HostOSInitStatus{Skipped: &provisioningv1.HostOSInitSkipped{
		Reason: provisioningv1.ReasonReleaseNotRequired, Message: "The flavor does not hold the host's boot.",
	}}
	return "", nil
}
