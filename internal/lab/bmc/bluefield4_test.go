package bmc

import (
	"bytes"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/hardware/iso"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
)

func (a *recordingArm) InstallFromSeed(image bfb.Info, seed map[string][]byte) {
	a.Install(image, seed["user-data"])
}

func blueField4Card(t *testing.T) (*Server, *redfish.Client, *recordingArm) {
	arm := &recordingArm{}
	s := start(t, Config{Password: password, Generation: redfish.BlueField4, Arm: arm})
	return s, connect(t, s), arm
}

func TestABlueField4AnswersOnlyToItsOwnNames(t *testing.T) {
	s, c, _ := blueField4Card(t)
	inventory, err := c.Inventory(t.Context())
	require.NoError(t, err)
	assert.Equal(t, redfish.Inventory{
		Card: redfish.Card{Serial: serial, OPN: BlueField4OPN, Generation: redfish.BlueField4}, PSID: PSID, Mode: redfish.ModeDPU, MAC: s.mac(0).String(),
		Firmware: redfish.Firmware{BMC: FactoryBundle.BMC, NIC: FactoryBundle.NIC, UEFI: FactoryBundle.SBIOS}, Cores: 16, MemoryGiB: 32, SecureBoot: new(false),
	}, inventory)

	admin := func(r *http.Request) { r.SetBasicAuth("admin", password) }
	assert.Equal(t, http.StatusUnauthorized, send(t, s, http.MethodGet, rootPath+"/Chassis/BlueField_0", "", as(password)).code)
	for _, path := range []string{chassisPath, systemPath, managerPath, accountPath, firmwarePath + "/DPU_OS"} {
		assert.Equal(t, http.StatusNotFound, send(t, s, http.MethodGet, path, "", admin).code, path)
	}
	_, err = c.InstallOS(t.Context(), hostStream(t))
	assert.ErrorContains(t, err, "Targets", "it takes no BFB")
}

func TestTheInstallerBootsOnceAndOnlyFromInsertedMedia(t *testing.T) {
	_, c, arm := blueField4Card(t)
	ctx := t.Context()
	require.ErrorContains(t, c.InsertMedium(ctx, redfish.Installer), "400", "nothing has been fetched")
	seed, err := iso.Build("cidata", map[string][]byte{"user-data": []byte("hello")})
	require.NoError(t, err)
	for medium, image := range map[redfish.Medium][]byte{redfish.Installer: BuildInstaller("3.3.0"), redfish.Seed: seed} {
		id, err := c.FetchMedium(ctx, medium, hostStream(t, image))
		require.NoError(t, err)
		require.True(t, awaitEnd(t, c, id).Completed())
	}
	require.NoError(t, c.BootMediaOnce(ctx))
	require.NoError(t, c.ResetChassis(ctx, redfish.ArmReset))
	require.Equal(t, []string{"restart"}, arm.seen())

	for _, medium := range []redfish.Medium{redfish.Installer, redfish.Seed, redfish.Seed} {
		require.NoError(t, c.InsertMedium(ctx, medium))
	}
	require.NoError(t, c.BootMediaOnce(ctx))
	for _, want := range []bool{true, false} {
		pending, err := c.MediaBootPending(ctx)
		require.NoError(t, err)
		assert.Equal(t, want, pending)
		require.NoError(t, c.ResetChassis(ctx, redfish.ArmReset))
	}
	assert.Equal(t, []string{"restart", "halt", "install 3.3.0 hello", "restart"}, arm.seen())
}

func TestABundleTakesActivationAShutdownAndAColdBoot(t *testing.T) {
	s, c, _ := blueField4Card(t)
	ctx, older := t.Context(), FactoryBundle
	older.NIC = "82.40.1000"
	bundle := pldm.Build(4, "old", older.Images()...)
	upload := func(file []byte, force bool) redfish.Task {
		id, err := c.UploadBundle(ctx, bytes.NewReader(file), int64(len(file)), force)
		require.NoError(t, err)
		return awaitEnd(t, c, id)
	}
	afterBoot := func(cold bool) pldm.Versions {
		s.HostPowerOn(cold)
		running, _ := s.Bundle()
		return running
	}
	assert.True(t, upload(bundle[:len(bundle)-1], true).Failed(), "truncated")
	assert.True(t, upload(bundle, false).Failed(), "a downgrade")
	require.Error(t, c.ActivateBundle(ctx))
	require.True(t, upload(bundle, true).Completed())

	require.NoError(t, c.ResetChassis(ctx, redfish.ArmShutdown))
	assert.Equal(t, FactoryBundle, afterBoot(true), "not activated")
	require.NoError(t, c.ActivateBundle(ctx))
	assert.Equal(t, FactoryBundle, afterBoot(true), "not shut down")
	require.NoError(t, c.ResetChassis(ctx, redfish.ArmShutdown))
	assert.Equal(t, FactoryBundle, afterBoot(false), "not cold")
	require.NoError(t, c.ResetChassis(ctx, redfish.ArmShutdown))
	assert.Equal(t, older, afterBoot(true))
}

func TestSecureBootTakesTwoWholeBootsAndAModeAPowerCycle(t *testing.T) {
	arm := &recordingArm{}
	s := start(t, Config{Password: password, Arm: arm, NICMode: true})
	c, ctx := connect(t, s), t.Context()
	afterRestart := func(boots bool) redfish.SecureBoot {
		arm.instantArm.Halt()
		require.NoError(t, c.ResetArm(ctx, redfish.ForceRestart))
		if boots {
			arm.instantArm.Install(bfb.Info{}, nil)
		}
		state, err := c.SecureBoot(ctx)
		require.NoError(t, err)
		return state
	}
	require.NoError(t, c.SetSecureBoot(ctx, true))
	require.NoError(t, c.SetMode(ctx, redfish.ModeDPU))
	for _, boots := range []bool{false, false, true} {
		assert.Equal(t, redfish.SecureBoot{Next: true}, afterRestart(boots))
	}
	assert.Equal(t, redfish.SecureBoot{Current: true, Next: true}, afterRestart(true))

	s.HostPowerOn(false)
	assert.True(t, s.NICMode())
	s.HostPowerOn(true)
	assert.False(t, s.NICMode())
}
