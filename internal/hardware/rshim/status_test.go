package rshim

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const heading = "DISPLAY_LEVEL   2 (0:basic, 1:advanced, 2:log)\nDEV_NAME        pcie-0000:2b:00.2\n-----\n    Log Messages\n-----\n"

func TestTheLastMarkerGivesTheState(t *testing.T) {
	for log, want := range map[string]State{
		"":                        Booting,
		" INFO[BL2]: start\n":     Booting,
		" INFO[MISC]: Linux up\n": Running,
		" INFO[MISC]: DPU is ready\n INFO[BL31]: System Off\n":   Off,
		" INFO[BL31]: System Off\n INFO[MISC]: DPU is ready\n":   Running,
		" INFO[MISC]: Linux up\n ERR[MISC]: CRITICAL ERROR: a\n": Failed,
		" INFO[UEFI]: In Enhanced NIC mode\n":                    NIC,
	} {
		state, _ := ParseStatus(heading + log).State()
		assert.Equal(t, want, state, log)
	}
}

func TestOnlyADeviceOnPCIHasASlot(t *testing.T) {
	for name, want := range map[string]string{
		"pcie-0000:2b:00.2": "0000:2b:00", "pcie-2b:00.2": "0000:2b:00", "pcie-lf-0001:03:00.0": "0001:03:00", "usb-1-1.2": "",
	} {
		assert.Equal(t, want, ParseStatus("DEV_NAME  "+name+"\r\n").Slot(), name)
	}
}

func TestModeAndSecureBootAreUnknownUntilTheCardSays(t *testing.T) {
	for text, want := range map[string][4]bool{
		heading:                                             {},
		"BF_MODE  NIC mode\n" + heading:                     {true, true, false, false},
		"BF_MODE  Unknown\n" + heading:                      {},
		heading + "INFO[MISC]: Linux up":                    {false, true, false, false},
		heading + "INFO[UEFI]: UEFI Secure Boot (disabled)": {false, false, false, true},
		heading + "INFO[UEFI]: UEFI Secure Boot (enabled)":  {false, false, true, true},
	} {
		var got [4]bool
		got[0], got[1] = ParseStatus(text).NICMode()
		got[2], got[3] = ParseStatus(text).SecureBoot()
		assert.Equal(t, want, got, text)
	}
}

func FuzzParseStatus(f *testing.F) {
	f.Add(heading + " INFO[MISC]: Linux up\n")
	f.Fuzz(func(t *testing.T, text string) {
		status := ParseStatus(text)
		if state, line := status.State(); state != Booting {
			assert.Contains(t, status.Log, line)
		}
		assert.NotContains(t, status.Slot(), "/")
	})
}
