package mft

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func register(mode, delay string) string {
	return "Sending access register...\r\n\r\nField Name         | Data\r\n=====\r\nhost_os_init_mode  | " + mode + "\r\ndelay_host_os_init | " + delay + "\r\n"
}

func answering(t *testing.T, output string) *Tools {
	return (&script{release: newRelease, output: output}).open(t)
}

func TestAHostIsHeldOnlyInUserModeWithTheDelaySet(t *testing.T) {
	for output, want := range map[string]bool{
		register("0x00000003", "0x00000001"): true,
		register("0x00000003", "0x00000000"): false,
		register("0x00000002", "0x00000001"): false,
	} {
		held, err := answering(t, output).HostHeld(t.Context(), "p0")
		require.NoError(t, err)
		assert.Equal(t, want, held, output)
	}
	for output, want := range map[string]string{register("0x3", "none"): "lacks the fields", "-E- Unknown register": "Unknown register"} {
		_, err := answering(t, output).HostHeld(t.Context(), "p0")
		assert.ErrorContains(t, err, want)
	}
}

func TestEverySpellingOfTheHoldIsKnown(t *testing.T) {
	for value, want := range map[string]bool{"0x3": true, "3": true, "enable_user": true, "0x1": false, "ENABLE": false} {
		assert.Equal(t, want, Setting{"delay_host_os_init", value}.HoldsHost(), value)
	}
	assert.False(t, Setting{"NUM_OF_VFS", "3"}.HoldsHost())
}

func TestTheFirmwareInFlashIsNotTheOneThatRuns(t *testing.T) {
	version, err := answering(t, "FW Version(Running): 1.0.0\nFW Version:   2.0.0\r\n").FirmwareVersion(t.Context(), "nic")
	require.NoError(t, err)
	assert.Equal(t, "2.0.0", version)
	_, err = answering(t, "Image type: FS5").ImageVersion(t.Context(), "/image")
	assert.ErrorContains(t, err, "no FW Version")
}

func FuzzParseRegister(f *testing.F) {
	f.Add(register("0x3", "0x1"))
	f.Fuzz(func(t *testing.T, output string) {
		for name := range parseRegister(output) {
			assert.Contains(t, output, name)
		}
	})
}
