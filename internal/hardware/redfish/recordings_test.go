package redfish_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// replay answers from the responses recorded from a real BMC.
func replay(t *testing.T, release string) http.HandlerFunc {
	dir := filepath.Join(labtest.ReferenceDir(t), "recordings", "redfish", "bf3-bmc-"+release)
	return func(w http.ResponseWriter, r *http.Request) {
		data, err := os.ReadFile(filepath.Join(dir, filepath.Clean(r.URL.Path), "index.json"))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(data)
	}
}

func TestReadsBothRecordedCards(t *testing.T) {
	for release, want := range map[string]redfish.Inventory{
		"24.10": {
			Card: redfish.Card{Serial: "MT2423600ANG", OPN: "900-9D3B6-00CV-AA0", Generation: redfish.BlueField3},
			PSID: "MT_0000000884", Mode: redfish.ModeDPU, MAC: "5c:25:73:08:f3:62", Cores: 16, MemoryGiB: 32, SecureBoot: new(false),
			Firmware: redfish.Firmware{
				BMC: "BF-24.10-10", NIC: "32.43.1008", UEFI: "4.9.0-46-g7e3911bd4d", BSP: "4.9.0.13378",
				ATF: "v2.2(release):4.9.0-25-g0ce57e322", OS: "bf-bundle-2.9.0-90_24.10_ubuntu-22.04_prod",
			},
		},
		// This one says nothing of cores and memory, and has its mode only in the BIOS.
		"24.07": {
			Card: redfish.Card{Serial: "MT2328XZ185R", OPN: "900-9D3B6-00CV-AA0", Generation: redfish.BlueField3},
			PSID: "MT_0000000884", Mode: redfish.ModeDPU, MAC: "02:55:1a:2f:e9:73", SecureBoot: new(false),
			Firmware: redfish.Firmware{
				BMC: "BF-24.07-14", NIC: "32.38.1002", UEFI: "4.5.0-40-gcbe848b", BSP: "4.5.0.12984",
				ATF: "v2.2(release):4.5.0-36-g3ab007f", OS: "DOCA_2.5.0_BSP_4.5.0_Ubuntu_22.04-1.20231120.prod",
			},
		},
	} {
		t.Run(release, func(t *testing.T) {
			c := serve(t, replay(t, release)).As(password, strings.ToLower(want.Serial))
			got, err := c.Inventory(t.Context())
			require.NoError(t, err)
			assert.Equal(t, want, got)

			running, err := c.OSRunning(t.Context())
			require.NoError(t, err)
			assert.True(t, running)
			started, err := c.LastReset(t.Context())
			require.NoError(t, err)
			assert.Equal(t, map[string]string{"24.10": "2024-11-08T23:09:30+00:00", "24.07": "2023-11-21T10:27:39+00:00"}[release], started)
		})
	}
}

func TestAMissingResourceIsUnknownButAnOutageIsAnError(t *testing.T) {
	recording := replay(t, "24.07")
	read := func(suffix string, code int) (redfish.Inventory, error) {
		return serve(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, suffix) {
				w.WriteHeader(code)
				return
			}
			recording(w, r)
		}).Inventory(t.Context())
	}

	got, err := read("/SecureBoot", http.StatusNotFound)
	require.NoError(t, err)
	assert.Nil(t, got.SecureBoot)
	got, err = read("/Bios", http.StatusInternalServerError)
	require.NoError(t, err)
	assert.Equal(t, redfish.ModeUnknown, got.Mode)
	_, err = read("/DPU_NIC", http.StatusGatewayTimeout)
	require.ErrorContains(t, err, "504")
}
