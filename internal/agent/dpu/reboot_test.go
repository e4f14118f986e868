package dpu

import (
	"testing"

	"github.com/stretchr/testify/assert"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/mft"
)

func TestTheRebootIsTheLeastThatWorks(t *testing.T) {
	const (
		host = "Reboot external host is required"
		live = "mlxfwreset -d p0 reset --level 3"
	)
	vfs := mft.Parameter{Name: "NUM_OF_VFS", Default: "16", Current: "16", NextBoot: "46"}
	otherVFs := mft.Parameter{Name: "NUM_OF_VFS", Default: "16", Current: "16", NextBoot: "8"}
	model := mft.Parameter{Name: "INTERNAL_CPU_MODEL", Default: "1", Current: "0", NextBoot: "1"}
	port := func(device, command string, pending ...mft.Parameter) portStatus {
		return portStatus{device: device, ResetStatus: mft.ResetStatus{Needed: true, Command: command, Pending: pending, Reasons: []string{"Pending NVCONFIG parameter change"}}}
	}
	ports := func(p ...portStatus) []portStatus { return p }
	before := func(p mft.Parameter) *provisioningv1.PendingNVConfigState {
		return &provisioningv1.PendingNVConfigState{Devices: []provisioningv1.PendingNVConfigDevice{{Device: "p0", Entries: []provisioningv1.PendingNVConfigEntry{pendingEntry(p)}}}}
	}
	updating := port("p0", host, vfs)
	updating.Reasons = append(updating.Reasons, "Pending FW update")

	for name, tc := range map[string]struct {
		facts rebootFacts
		want  provisioningv1.RebootMethodType
	}{
		"nothing pending":                  {rebootFacts{ports: ports(portStatus{device: "p0"})}, "NoAction"},
		"nothing pending after a flash":    {rebootFacts{afterFlash: true}, "SystemLevelReset"},
		"a plain parameter":                {rebootFacts{ports: ports(port("p0", host, vfs))}, "SystemLevelReset"},
		"no parameters listed":             {rebootFacts{ports: ports(port("p0", host))}, "SystemLevelReset"},
		"advice to power cycle":            {rebootFacts{ports: ports(port("p0", "Host power cycle is required", vfs))}, "PowerCycle"},
		"a cold parameter on either port":  {rebootFacts{ports: ports(port("p0", host, model), port("p1", host, vfs)), afterFlash: true}, "PowerCycle"},
		"a live reset, not allowed":        {rebootFacts{ports: ports(port("p0", live, vfs))}, "SystemLevelReset"},
		"a live reset, allowed":            {rebootFacts{ports: ports(port("p0", live, vfs)), allowFirmwareReset: true}, "FirmwareReset"},
		"a live reset after a flash":       {rebootFacts{ports: ports(port("p0", live, vfs)), allowFirmwareReset: true, afterFlash: true}, "SystemLevelReset"},
		"a live reset of a cold parameter": {rebootFacts{ports: ports(port("p0", live, model)), allowFirmwareReset: true}, "PowerCycle"},
		"allowed, but the host must":       {rebootFacts{ports: ports(port("p0", live, vfs), port("p1", host, vfs)), allowFirmwareReset: true}, "SystemLevelReset"},
		"allowed, but no command":          {rebootFacts{ports: ports(port("p0", "", vfs)), allowFirmwareReset: true}, "SystemLevelReset"},
		"unchanged across boots":           {rebootFacts{ports: ports(port("p0", host, vfs)), earlier: before(vfs)}, "NoAction"},
		"pending with another value":       {rebootFacts{ports: ports(port("p0", host, otherVFs)), earlier: before(vfs)}, "SystemLevelReset"},
		"pending on another port":          {rebootFacts{ports: ports(port("p1", host, vfs)), earlier: before(vfs)}, "SystemLevelReset"},
		"a stuck cold one beside a new":    {rebootFacts{ports: ports(port("p0", host, model, vfs)), earlier: before(model)}, "SystemLevelReset"},
		"unchanged, but an update waits":   {rebootFacts{ports: ports(updating), earlier: before(vfs)}, "SystemLevelReset"},
	} {
		choice := decideReboot(tc.facts)
		assert.Equal(t, tc.want, choice.method, name)
		assert.Equal(t, tc.want == "FirmwareReset", choice.command == live, name)
	}
}

func TestWhatARebootDidNotChangeIsEscalatedOnce(t *testing.T) {
	vfs := mft.Parameter{Name: "NUM_OF_VFS", Current: "16", NextBoot: "46"}
	firmware := rebootFacts{
		ports:   []portStatus{{device: "p0", askedFor: []string{"NUM_OF_VFS"}, ResetStatus: mft.ResetStatus{Needed: true, Pending: []mft.Parameter{vfs}}}},
		earlier: &provisioningv1.PendingNVConfigState{Devices: []provisioningv1.PendingNVConfigDevice{{Device: "p0", Entries: []provisioningv1.PendingNVConfigEntry{pendingEntry(vfs)}}}},
		last:    provisioningv1.RebootMethodSystemLevelReset,
	}
	kernel := rebootFacts{missing: []string{"iommu=pt"}, last: provisioningv1.RebootMethodSystemLevelReset}
	for want, facts := range map[provisioningv1.RebootMethodType]rebootFacts{"PowerCycle": firmware, "DPUWarmReboot": kernel} {
		choice := decideReboot(facts)
		assert.Equal(t, want, choice.method)
		assert.Empty(t, choice.stuck)
		facts.last = want
		assert.Len(t, decideReboot(facts).stuck, 1, want)
	}
	assert.Equal(t, provisioningv1.RebootMethodSystemLevelReset, decideReboot(rebootFacts{missing: kernel.missing, afterFlash: true}).method)
}
