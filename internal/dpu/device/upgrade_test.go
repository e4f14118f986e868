package device

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	sim "github.com/pitcrew/pitcrew/internal/lab/bmc"
)

const newFirmware = "BF-25.01-4"

var outdated = sim.Config{Firmware: sim.OldFirmware, TransferTime: 100 * time.Millisecond, RestartTime: 100 * time.Millisecond}

func upgrading(t *testing.T, file []byte) *rig {
	r := newRig(t)
	r.provide(file)
	r.startManager()
	return r
}

func TestOldFirmwareIsRefusedWithoutAPackage(t *testing.T) {
	r := running(t)
	r.add("mt1", sim.Config{Firmware: "BF-24.10-16"})
	assert.True(t, needsPerson(r.awaitReason("mt1", ReasonFirmwareTooOld, "BF-24.10-16", "BF-24.10-17", "--bmc-firmware")))
	r.add("mt2", outdated)
	assert.Empty(t, r.awaitReason("mt2", ReasonFirmwareTooOld).Status.Capacity, "this firmware does not tell")
}

func TestFirmwareIsUpgradedOnceWheneverTheManagerDies(t *testing.T) {
	for dieAt := int32(1); ; dieAt++ {
		r := newRig(t)
		r.provide(sim.BuildFirmware(newFirmware))
		r.dieAt.Store(dieAt)
		r.startManager()
		server := r.add("mt1", outdated)
		finished := func() bool {
			d := r.device("mt1")
			return r.client.Get(t.Context(), client.ObjectKeyFromObject(d), d) == nil &&
				meta.IsStatusConditionTrue(d.Status.Conditions, ready) && len(d.Annotations) == 0
		}
		require.Eventually(t, func() bool { return r.died.Load() || finished() }, patience, tick)
		died := r.died.Load()
		r.restartManager()
		require.Eventually(t, finished, patience, tick, "after write %d", dieAt)

		d := r.awaitReason("mt1", ready)
		assert.Equal(t, newFirmware, d.Status.Firmware.BMC)
		assert.Equal(t, "32Gi", d.Status.Capacity.Memory().String())
		assert.Equal(t, 1, server.Stats().FirmwareUploads, "after write %d", dieAt)
		assert.Equal(t, 1, server.Stats().Restarts, "after write %d", dieAt)
		r.stop()
		if !died {
			require.Greater(t, dieAt, int32(4))
			return
		}
	}
}

func TestARestartedManagerFindsAnUploadUnderWay(t *testing.T) {
	r := upgrading(t, sim.BuildFirmware(newFirmware))
	server := r.add("mt1", sim.Config{Firmware: sim.OldFirmware, TransferTime: 2 * time.Second})
	require.Eventually(t, func() bool { return server.Stats().FirmwareUploads == 1 }, patience, tick)
	r.restartManager()
	r.awaitReason("mt1", ready)
	assert.Equal(t, 1, server.Stats().FirmwareUploads)
}

func TestAnUploadThatTheBMCLosesIsMadeAgain(t *testing.T) {
	r := upgrading(t, sim.BuildFirmware(newFirmware))
	server := r.plug("mt1", outdated)
	require.NoError(t, server.Inject(sim.RestartMidTask))
	r.declare("mt1", server, "")
	r.awaitReason("mt1", ready)
	assert.Equal(t, 2, server.Stats().FirmwareUploads)
}

func TestAnUnhelpfulPackageIsTriedOnce(t *testing.T) {
	for cause, file := range map[string][]byte{
		"not firmware for this BMC":     []byte("a holiday photo"),
		"does not hold a newer version": sim.BuildFirmware("BF-24.10-10"),
	} {
		r := upgrading(t, file)
		server := r.add("mt1", outdated)
		assert.True(t, needsPerson(r.awaitReason("mt1", ReasonFirmwareTooOld, cause)))
		await(r, "mt1", func(ct *assert.CollectT, d *provisioningv1.DPUDevice) { require.NotEmpty(ct, upgradeOf(d).Failure) })

		requests := server.Stats().Requests
		r.restartManager()
		require.Eventually(t, func() bool { return server.Stats().Requests > requests }, patience, tick)
		assert.Never(t, func() bool { return server.Stats().FirmwareUploads != 1 }, quiet, tick)

		r.patch(r.device("mt1"), `{"metadata":{"annotations":{%q:null}}}`, provisioningv1.BMCFirmwareUpgradeAnnotation)
		require.Eventually(t, func() bool { return server.Stats().FirmwareUploads == 2 }, patience, tick)
		r.awaitReason("mt1", ReasonFirmwareTooOld, cause)

		r.provide(sim.BuildFirmware(newFirmware))
		r.restartManager()
		r.awaitReason("mt1", ready)
	}
}

func TestNoUpgradeDisturbsAnInstall(t *testing.T) {
	r := newRig(t)
	r.provide(sim.BuildFirmware(newFirmware))
	dpu := r.addDPU("mt1", provisioningv1.DPUOSInstalling)
	server := r.add("mt1", outdated)
	r.startManager()
	r.awaitReason("mt1", ReasonFirmwareUpdating, "waiting for the DPU's install")
	assert.Zero(t, server.Stats().FirmwareUploads)
	r.setPhase(dpu, provisioningv1.DPUConfig)
	r.awaitReason("mt1", ready)
}

func TestAMissingOrEmptyPackageStopsTheManagerFromStarting(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bmc.fwpkg")
	_, err := loadFirmware(path)
	require.ErrorIs(t, err, os.ErrNotExist)
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	_, err = loadFirmware(path)
	require.ErrorContains(t, err, "empty")
}

func TestAnUploadThatKeepsFailingBacksOff(t *testing.T) {
	r := upgrading(t, sim.BuildFirmware(newFirmware))
	require.NoError(t, os.Remove(r.options.BMCFirmware))
	server := r.add("mt1", outdated)
	require.Eventually(t, func() bool { return server.Stats().PasswordChanges == 1 }, patience, tick)

	// Each round reads the card afresh, so the pauses between rounds show as stretches without a request.
	last := -1
	require.Eventually(t, func() bool {
		previous := last
		last = server.Stats().Requests
		return last == previous
	}, patience, 2*time.Second)
	assert.Zero(t, server.Stats().FirmwareUploads)
}
