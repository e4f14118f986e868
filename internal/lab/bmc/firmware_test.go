package bmc

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFirmwareTakesEffectAtTheNextRestart(t *testing.T) {
	good := BuildFirmware("BF-25.01-4")
	for want, file := range map[string][]byte{
		"BF-25.01-4": good,
		OldFirmware:  bytes.Replace(good, []byte("25.01"), []byte("25.04"), 1),
	} {
		s := start(t, Config{Password: password, Firmware: OldFirmware, RestartTime: 20 * time.Millisecond})
		c := connect(t, s)
		id, err := c.UploadFirmware(t.Context(), bytes.NewReader(file), int64(len(file)))
		require.NoError(t, err)
		assert.Equal(t, want != OldFirmware, awaitEnd(t, c, id).Completed())
		assert.Equal(t, OldFirmware, s.Firmware())

		require.NoError(t, c.RestartBMC(t.Context()))
		require.EventuallyWithT(t, func(ct *assert.CollectT) {
			require.Equal(ct, 1, s.Stats().Restarts)
			inventory, err := c.Inventory(t.Context())
			require.NoError(ct, err)
			assert.Equal(ct, want, inventory.Firmware.BMC)
		}, patience, tick)
	}
}

func FuzzParseFirmware(f *testing.F) {
	f.Add(BuildFirmware(DefaultFirmware))
	f.Add([]byte(firmwareMagic))
	f.Fuzz(func(t *testing.T, file []byte) {
		if version, err := parseFirmware(file); err == nil {
			assert.Equal(t, BuildFirmware(version), file)
		}
	})
}
