package bmc

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

var image = bfb.Build(versions, 64<<10)

func TestInstallHandsTheArmTheImageAndItsConfig(t *testing.T) {
	const transferTime = 200 * time.Millisecond
	s, c, arm := installable(t, transferTime)
	uri, began := hostStream(t, image, []byte("A=1\n")), time.Now()
	id, err := c.InstallOS(t.Context(), uri)
	require.NoError(t, err)

	task := awaitEnd(t, c, id)
	assert.GreaterOrEqual(t, time.Since(began), transferTime)
	assert.True(t, task.Completed(), task.Messages)
	assert.Equal(t, 100, task.Percent)
	assert.Contains(t, task.Messages[0], uri)
	assert.Equal(t, []string{"halt", "install 2.9.3 A=1\n"}, arm.seen())
	assert.Equal(t, 1, s.Stats().InstallsCompleted)

	inventory, err := c.Inventory(t.Context())
	require.NoError(t, err)
	assert.Equal(t, versions.UEFI, inventory.Firmware.UEFI)
	assert.Equal(t, versions.DOCA, inventory.Firmware.OS)
}

func TestInstallNeedsRshimOnTheBMCAlone(t *testing.T) {
	s, uri := start(t, Config{Password: password}), hostStream(t, image)
	c := connect(t, s)
	for _, state := range []struct {
		host string
		bmc  bool
	}{{"Enabled", false}, {"Disabled", false}, {"Enabled", true}} {
		require.Equal(t, http.StatusOK, send(t, s, http.MethodPost, boardPath+"/Actions/HostRshim.Set", fmt.Sprintf(`{"HostRshim":%q}`, state.host), as(password)).code)
		require.Equal(t, http.StatusOK, send(t, s, http.MethodPatch, managerPath+"/Oem/Nvidia", fmt.Sprintf(`{"BmcRShim":{"BmcRShimEnabled":%t}}`, state.bmc), as(password)).code)
		_, err := c.InstallOS(t.Context(), uri)
		require.ErrorContains(t, err, "rshim", state)
	}
	assert.Zero(t, s.Stats().InstallsStarted)
}

func TestMalformedInstallRequestsAreRefused(t *testing.T) {
	s, _, _ := installable(t, 0)
	good := fmt.Sprintf(`{"TransferProtocol":"HTTP","ImageURI":%q,"Targets":["redfish/v1/UpdateService/FirmwareInventory/DPU_OS"]}`, hostStream(t, image))
	for name, body := range map[string]string{
		"a scheme":         strings.Replace(good, "127.", "http://127.", 1),
		"another protocol": strings.Replace(good, "HTTP", "FTP", 1),
		"another target":   strings.Replace(good, "DPU_OS", "DPU_NIC", 1),
		"an unknown field": strings.Replace(good, "{", `{"Force":true,`, 1),
		"trailing text":    good + "}",
	} {
		assert.Equal(t, http.StatusBadRequest, send(t, s, http.MethodPost, installPath, body, as(password)).code, name)
	}
	assert.Equal(t, http.StatusAccepted, send(t, s, http.MethodPost, installPath, good, as(password)).code)

	old := start(t, Config{Password: password, Firmware: OldFirmware})
	assert.Contains(t, fmt.Sprint(send(t, old, http.MethodPost, installPath, good, as(password)).body), "TransferProtocol")
}

func TestABadStreamFailsTheTask(t *testing.T) {
	corrupt := bytes.Clone(image)
	corrupt[len(corrupt)/2] ^= 1
	for name, test := range map[string]struct {
		uri  string
		arm  []string
		says string
	}{
		"a flipped bit":      {hostStream(t, corrupt), []string{"halt"}, "CRC"},
		"an oversize bf.cfg": {hostStream(t, image, make([]byte, maxBFCfg+1)), []string{"halt"}, "128 KiB"},
		"a cut bf.cfg": {host(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(len(image)+10))
			_, _ = w.Write(image)
		}), []string{"halt"}, "unexpected EOF"},
		"no such image": {host(t, http.NotFound), nil, "404"},
		"a redirect":    {host(t, http.RedirectHandler("http://"+hostStream(t, image), http.StatusFound).ServeHTTP), nil, "302"},
	} {
		t.Run(name, func(t *testing.T) {
			s, c, arm := installable(t, 0)
			id, err := c.InstallOS(t.Context(), test.uri)
			require.NoError(t, err)
			task := awaitEnd(t, c, id)
			assert.True(t, task.Failed())
			assert.Contains(t, strings.Join(task.Messages, " "), test.says)
			assert.Equal(t, test.arm, arm.seen())
			assert.Equal(t, len(test.arm), s.Stats().TransfersCut)
		})
	}
}

func TestTheLargestBFCfgIsTaken(t *testing.T) {
	_, c, _ := installable(t, 0)
	id, err := c.InstallOS(t.Context(), hostStream(t, image, make([]byte, maxBFCfg)))
	require.NoError(t, err)
	assert.True(t, awaitEnd(t, c, id).Completed())
}

// This checks the parser alone, so that a mistake in it cannot open a connection.
func TestImagesComeFromLoopbackOnly(t *testing.T) {
	for address, allowed := range map[string]bool{
		"127.0.0.1:80": true, "127.9.0.1:80": true, "[::1]:80": true, "localhost:80": true,
		"192.0.2.1:80": false, "0.0.0.0:80": false, "images.invalid:80": false, "localhost.invalid:80": false,
	} {
		_, err := loopback(address)
		assert.Equal(t, allowed, err == nil, address)
	}
}

func TestOneUpdateRunsAtATime(t *testing.T) {
	_, c, _ := installable(t, time.Hour)
	uri := hostStream(t, image)
	_, err := c.InstallOS(t.Context(), uri)
	require.NoError(t, err)

	_, err = c.InstallOS(t.Context(), uri)
	require.ErrorIs(t, err, redfish.ErrUpdateInProgress)
	require.ErrorContains(t, err, "Another update is in progress")
	_, err = c.UploadFirmware(t.Context(), strings.NewReader("x"), 1)
	require.ErrorIs(t, err, redfish.ErrUpdateInProgress)
}

func TestARestartCutsTheTransferAndForgetsItsTask(t *testing.T) {
	s, c, arm := installable(t, time.Hour)
	uri := hostStream(t, image)
	id, err := c.InstallOS(t.Context(), uri)
	require.NoError(t, err)
	first, err := c.Task(t.Context(), id)
	require.NoError(t, err)
	before, err := c.LastReset(t.Context())
	require.NoError(t, err)
	require.Eventually(t, func() bool { return len(arm.seen()) == 1 }, patience, tick)

	s.Restart()
	require.Eventually(t, func() bool { return s.Stats().TransfersCut == 1 }, patience, tick)
	c = connect(t, s)
	_, err = c.Task(t.Context(), id)
	require.ErrorIs(t, err, redfish.ErrNotFound)
	after, err := c.LastReset(t.Context())
	require.NoError(t, err)
	assert.NotEqual(t, before, after)
	running, err := c.OSRunning(t.Context())
	require.NoError(t, err)
	assert.False(t, running)

	id, err = c.InstallOS(t.Context(), uri)
	require.NoError(t, err)
	second, err := c.Task(t.Context(), id)
	require.NoError(t, err)
	assert.Equal(t, []string{"0", "0"}, []string{first.ID, second.ID})
	assert.NotEqual(t, first.StartTime, second.StartTime)
}

func TestArmResets(t *testing.T) {
	for _, firmware := range []string{OldFirmware, DefaultFirmware} {
		arm := &recordingArm{instantArm: instantArm{running: true}}
		c := connect(t, start(t, Config{Password: password, Arm: arm, Firmware: firmware}))
		for _, step := range []struct {
			how      redfish.ResetType
			running  bool
			restarts int
		}{{redfish.On, true, 0}, {redfish.GracefulRestart, true, 1}, {redfish.ForceOff, false, 1}, {redfish.On, true, 2}} {
			require.NoError(t, c.ResetArm(t.Context(), step.how))
			running, err := c.OSRunning(t.Context())
			require.NoError(t, err)
			assert.Equal(t, step.running, running, step)
			assert.Len(t, arm.seen(), step.restarts, step)
		}
		require.ErrorContains(t, c.ResetArm(t.Context(), "Gently"), "400")
	}
}

func TestAnArmResetRuinsATransfer(t *testing.T) {
	_, c, _ := installable(t, time.Hour)
	id, err := c.InstallOS(t.Context(), hostStream(t, image))
	require.NoError(t, err)
	require.NoError(t, c.ResetArm(t.Context(), redfish.ForceRestart))
	assert.Contains(t, strings.Join(awaitEnd(t, c, id).Messages, " "), "the Arm was reset")
}
