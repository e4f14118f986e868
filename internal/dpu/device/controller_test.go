package device

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	sim "github.com/pitcrew/pitcrew/internal/lab/bmc"
)

func TestAFactoryFreshCardIsDescribedInTwoWrites(t *testing.T) {
	r := newRig(t)
	r.create(&provisioningv1.DPUNode{ObjectMeta: r.meta("host"), Spec: provisioningv1.DPUNodeSpec{DPUs: []provisioningv1.DPURef{{Name: "mt1"}}}})
	server := r.add("mt1", sim.Config{MemoryGiB: 16, Cores: 8, NICMode: true, SecureBoot: true})
	r.startManager()
	d := r.awaitReason("mt1", ready)

	assert.Equal(t, password, server.Password())
	assert.Zero(t, server.Stats().FailedLogins)
	assert.Equal(t, "MT1", d.Status.SerialNumber)
	assert.Equal(t, provisioningv1.DPUTypeBlueField3, d.Status.DPUType)
	assert.Equal(t, provisioningv1.NicMode, d.Status.DPUMode)
	assert.Equal(t, new(true), d.Status.SecureBoot.Enabled)
	assert.Equal(t, sim.DefaultFirmware, d.Status.Firmware.BMC)
	assert.Equal(t, "16Gi", d.Status.Capacity.Memory().String())
	assert.Equal(t, "8", d.Status.Capacity.Cpu().String())
	assert.Equal(t, shared, d.Status.BMCCredentialSecretName)
	assert.NotEmpty(t, d.Status.PF0MAC)
	assert.Equal(t, map[string]string{
		provisioningv1.DPUNodeNameLabel: "host", provisioningv1.DPUDeviceBMCIPLabel: "127.0.0.1", provisioningv1.DPUDeviceNumOfPFsLabel: "1",
		provisioningv1.DPUDevicePSIDLabel: sim.PSID, provisioningv1.DPUDeviceOPNLabel: sim.OPN,
	}, d.Labels)
	for _, condition := range d.Status.Conditions {
		assert.Equal(t, condition.Type != provisioningv1.DPUDeviceCondError, condition.Status == "True", condition.Type)
	}
	assert.Never(t, func() bool { return r.writes.Load() != 2 }, quiet, tick)
}

func TestAttachmentFollowsTheDPUNodeAndLeavesReadyAlone(t *testing.T) {
	r := running(t)
	r.add("mt1", sim.Config{})
	attachedTo := func(node string) {
		await(r, "mt1", func(ct *assert.CollectT, d *provisioningv1.DPUDevice) {
			require.Equal(ct, node, d.Labels[provisioningv1.DPUNodeNameLabel])
			require.Equal(ct, node != "", meta.IsStatusConditionTrue(d.Status.Conditions, provisioningv1.DPUDeviceCondNodeAttached))
			require.True(ct, meta.IsStatusConditionTrue(d.Status.Conditions, ready))
		})
	}
	attachedTo("")
	node := &provisioningv1.DPUNode{ObjectMeta: r.meta("host"), Spec: provisioningv1.DPUNodeSpec{DPUs: []provisioningv1.DPURef{{Name: "mt1"}}}}
	r.create(node)
	attachedTo("host")
	r.patch(node, `{"spec":{"dpus":null}}`)
	attachedTo("")
}

func TestWhatIsNotTheCardIsNamedAndLeftAlone(t *testing.T) {
	r := running(t)
	r.setSecret("own", "for-this-card-only")
	other := r.plug("mt1", sim.Config{Serial: "OTHER", Password: password})
	r.declare("mt1", other, "")
	assert.True(t, needsPerson(r.awaitReason("mt1", ReasonSerialMismatch, "OTHER", "MT1")))
	r.useSecret("mt1", "own")
	r.awaitReason("mt1", ReasonSerialMismatch)
	assert.Zero(t, other.Stats().PasswordChanges)

	stranger := r.plug("mt2", sim.Config{})
	require.NoError(t, stranger.Inject(sim.NotBlueField))
	r.declare("mt2", stranger, "")
	r.awaitReason("mt2", ReasonNotBlueField)
	assert.Zero(t, stranger.Stats().CredentialsSeen)

	r.add("mt4", sim.Config{Generation: redfish.BlueField2})
	d := r.awaitReason("mt4", ReasonUnsupported, "BlueField-2")
	assert.True(t, needsPerson(d))
	assert.Equal(t, provisioningv1.DPUTypeBlueField2, d.Status.DPUType)
}

func TestADeviceWithoutAnAddressSaysSo(t *testing.T) {
	r := running(t)
	server := r.plug("mt1", sim.Config{})
	d := r.device("mt1")
	d.Spec = provisioningv1.DPUDeviceSpec{SerialNumber: "MT1", BMCPort: int32(server.Addr().Port())}
	r.create(d)
	r.awaitReason("mt1", ReasonNoAddress, "spec.bmcIp")
	r.patch(d, `{"spec":{"bmcIp":"127.0.0.1"}}`)
	r.awaitReason("mt1", ready)
}

func TestAnUnreachableBMCRecoversUnaided(t *testing.T) {
	r := running(t)
	for name, fault := range map[string]sim.Fault{"mt1": sim.Dead, "mt2": sim.GatewayTimeout} {
		server := r.plug(name, sim.Config{})
		require.NoError(t, server.Inject(fault))
		r.declare(name, server, "")
		assert.False(t, needsPerson(r.awaitReason(name, ReasonUnreachable, server.Addr().String())))
		server.Clear()
		r.awaitReason(name, ready)
	}
}

func TestHangingBMCsHoldUpNoOther(t *testing.T) {
	r := running(t)
	var hanging []*sim.Server
	for i := range 2 * workers {
		name := "hung" + string(rune('a'+i))
		hanging = append(hanging, r.plug(name, sim.Config{}))
		require.NoError(t, hanging[i].Inject(sim.Hang))
		r.declare(name, hanging[i], "")
	}
	r.add("mt1", sim.Config{})
	r.awaitReason("mt1", ready)
	for _, server := range hanging {
		assert.LessOrEqual(t, server.Stats().Requests, 1, "its first request has yet to be given up on")
	}
}

func TestOnlyALongOutageTakesReadyAway(t *testing.T) {
	r := running(t)
	server := r.add("mt1", sim.Config{})
	r.awaitReason("mt1", ready)
	writes, requests := r.writes.Load(), server.Stats().Requests

	require.NoError(t, server.Inject(sim.GatewayTimeout))
	r.pass(2*refreshInterval, "mt1")
	require.Eventually(t, func() bool { return server.Stats().Requests >= requests+3 }, patience, tick)
	assert.Equal(t, writes, r.writes.Load())

	r.pass(outageGrace, "mt1")
	r.awaitReason("mt1", ReasonUnreachable, "504")
	server.Clear()
	r.awaitReason("mt1", ready)
}

func TestARestartedManagerLeavesAReadyDeviceAlone(t *testing.T) {
	r := running(t)
	server := r.add("mt1", sim.Config{})
	r.awaitReason("mt1", ready)
	writes, requests := r.writes.Load(), server.Stats().Requests

	r.restartManager()
	r.add("mt2", sim.Config{})
	r.awaitReason("mt2", ready)
	assert.Never(t, func() bool { return r.writes.Load() != 2*writes || server.Stats().Requests != requests }, quiet, tick)
}

func TestFirmwareIsReadAgainWhenTheDPUBecomesReady(t *testing.T) {
	r := running(t)
	server := r.add("mt1", sim.Config{})
	d := r.awaitReason("mt1", ready)
	dpu := r.addDPU("mt1", provisioningv1.DPUOSInstalling)
	uri := hostImage(t, bfb.Versions{ATF: "1", UEFI: "4.9.3-1", BSP: "4.9.3.1", DOCA: "2.9.3"})
	require.NoError(t, r.access.Do(t.Context(), d, func(ctx context.Context, c *redfish.Client) error {
		require.NoError(t, c.RouteRshimToBMC(ctx))
		_, err := c.InstallOS(ctx, uri)
		return err
	}))
	require.Eventually(t, func() bool { return server.Stats().InstallsCompleted == 1 }, patience, tick)

	r.setPhase(dpu, provisioningv1.DPUReady)
	await(r, "mt1", func(ct *assert.CollectT, d *provisioningv1.DPUDevice) {
		require.Equal(ct, "4.9.3-1", d.Status.Firmware.UEFI)
	})

	writes, requests := r.writes.Load(), server.Stats().Requests
	r.pass(2*time.Hour, "mt1")
	require.Eventually(t, func() bool { return server.Stats().Requests > requests }, patience, tick)
	assert.Never(t, func() bool { return r.writes.Load() != writes }, quiet, tick)
}

func TestDeletionWaitsForTheDPUUnlessAbandoned(t *testing.T) {
	r := running(t)
	for name, release := range map[string]func(*provisioningv1.DPU){
		"mt1": func(dpu *provisioningv1.DPU) { r.delete(dpu) },
		"mt2": func(*provisioningv1.DPU) {
			r.patch(r.device("mt2"), `{"metadata":{"annotations":{%q:"true"}}}`, provisioningv1.AbandonAnnotation)
		},
	} {
		r.add(name, sim.Config{})
		r.awaitReason(name, ready)
		dpu := r.addDPU(name, provisioningv1.DPUReady)
		r.delete(r.device(name))
		await(r, name, func(ct *assert.CollectT, d *provisioningv1.DPUDevice) {
			deleting := meta.FindStatusCondition(d.Status.Conditions, condDeleting)
			require.NotNil(ct, deleting)
			require.Contains(ct, deleting.Message, dpu.Name)
		})
		release(dpu)
		r.awaitGone(r.device(name))
	}
}

func hostImage(t *testing.T, versions bfb.Versions) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(bfb.Build(versions, 4096)) }))
	t.Cleanup(server.Close)
	return server.URL + "/image"
}
