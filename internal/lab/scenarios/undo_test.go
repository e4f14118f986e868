package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/why/whytest"
)

func TestRevertDuringTheDrainFlashesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2).apply().converge()
	uids := [2]string{string(f.dpu(0).UID), string(f.dpu(1).UID)}
	f.protect(0)
	f.protect(1)
	f.useImage(1)
	draining, untouched := f.awaitFirst("a host is drained", func(host int) bool { return f.counts(host).Drains == 2 })
	f.useImage(0)
	f.converge()

	f.expect(draining, counts{Drains: 2, Flashes: 1, Reboots: 1})
	f.expect(untouched, oneStop)
	assert.Equal(t, uids, [2]string{string(f.dpu(0).UID), string(f.dpu(1).UID)}, "no DPU was replaced")
}

func TestRevertDuringTheFlashLetsItFinishAndGoesBackInTheSameStop(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2).apply().converge()
	f.useImage(1)
	flashing, untouched := f.awaitFirst("a flash begins", func(host int) bool { return f.record(host).FlashesBegun == 2 })
	f.useImage(0)
	f.await("the card has its old image again", func() bool { return f.counts(flashing).Flashes == 3 })
	f.converge()

	// On a slow machine the revert lands after the reboot has begun, which then takes a second one.
	got := f.counts(flashing)
	assert.Contains(t, []int{2, 3}, got.Reboots)
	f.expect(flashing, counts{Drains: 2, Flashes: 3, Reboots: got.Reboots})
	f.expectImage(flashing, 0)
	f.expect(untouched, oneStop)
}

func TestRevertDuringTheRebootGoesBackInTheSameStop(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2).apply().converge()
	for _, host := range f.hosts {
		host.HoldReboot()
	}
	f.useImage(1)
	rebooting, untouched := f.awaitFirst("a host reboots", func(host int) bool { return f.counts(host).Reboots == 2 })
	f.useImage(0)
	f.never("the card is flashed under a reboot", func() bool { return f.record(rebooting).FlashesBegun > 2 })
	f.hosts[rebooting].ReleaseReboot()
	f.await("the card has its old image again", func() bool { return f.counts(rebooting).Flashes == 3 })
	f.converge()

	f.expect(rebooting, counts{Drains: 2, Flashes: 3, Reboots: 3})
	f.expectImage(rebooting, 0)
	f.expect(untouched, oneStop)
}

func TestSpecEditedWhileTheHostIsDownIsReadyOnlyWithTheNewImage(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.hosts[0].HoldReboot()
	f.apply().await("the host reboots", func() bool { return f.counts(0).Reboots == 1 })
	f.useImage(1)
	f.never("the DPU is Ready", func() bool { return f.dpu(0).Status.Phase == provisioningv1.DPUReady })
	f.hosts[0].ReleaseReboot()

	f.await("the DPU is Ready", func() bool { return f.dpu(0).Status.Phase == provisioningv1.DPUReady })
	f.expectImage(0, 1)
	assert.Equal(t, world.lab.Images()[1].Versions.DOCA, f.dpu(0).Status.BFBVersion)
	f.converge().expect(0, counts{Drains: 1, Flashes: 2, Reboots: 2})
}

func TestSetDeletedDuringTheFlashStillBringsTheHostBack(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1).apply()
	f.await("the flash begins", func() bool { return f.record(0).FlashesBegun == 1 })
	require.NoError(t, world.api.Delete(t.Context(), f.set))

	f.await("all is gone", func() bool {
		return f.dpu(0).Name == "" && f.released(0) && find[provisioningv1.DPUSet](lab.Namespace, f.set.Name).Name == ""
	})
	f.expect(0, oneStop)
}

func TestSetDeletedDuringTheRebootReleasesTheHostOnlyWhenItIsBack(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.hosts[0].HoldReboot()
	f.apply().await("the host reboots", func() bool { return f.counts(0).Reboots == 1 })
	require.NoError(t, world.api.Delete(t.Context(), f.set))
	f.await("the DPU is gone", func() bool { return f.dpu(0).Name == "" })
	f.never("the host is released while it is down", func() bool { return !f.record(0).Drained })

	f.hosts[0].ReleaseReboot()
	f.expect(0, oneStop)
	joined, err := kube.Find[corev1.Node](t.Context(), world.dpuCluster, "", f.dpuName(0, 0))
	require.NoError(t, err)
	assert.Nil(t, joined, "a deleted DPU does not join")
}

func TestDeletionBlockedByADeadBMCIsNamedAndCanBeAbandoned(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	secret := f.ownPassword(0, "Only-for-this-card-1")
	f.await("the BMC has its own password", func() bool { return f.device(0).Status.BMCCredentialSecretName == secret.Name })
	card := f.hosts[0].Cards[0]
	// Halfway through the transfer the BMC restarts, and it is dead before it can be asked anything.
	require.NoError(t, card.BMC.Inject(bmc.RestartMidTask))
	f.apply().await("the transfer is cut", func() bool { return card.BMC.Stats().TransfersCut == 1 })
	require.NoError(t, card.BMC.Inject(bmc.Dead))
	require.NoError(t, world.api.Delete(t.Context(), secret))
	edit(t, secret, func(s *corev1.Secret) { s.Finalizers = nil })
	require.NoError(t, world.api.Delete(t.Context(), f.set))

	f.awaitCondition(f.dpuConditions, provisioningv1.DPUCondDeleting, secret.Name, provisioningv1.AbandonAnnotation)
	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, provisioningv1.AbandonAnnotation)
	f.awaitWait(0, maintenancev1.WaitChange, provisioningv1.AbandonAnnotation)
	for _, subject := range []string{f.hosts[0].Name, "dpuset/" + f.set.Name} {
		whytest.Names(t, world.lab.Config(), subject, "DPU", secret.Name, "annotate dpu/"+f.dpuName(0, 0)+" "+provisioningv1.AbandonAnnotation)
	}
	assert.Equal(t, counts{Drains: 1}, f.counts(0), "the host is not rebooted under what may be a flash")

	edit(t, f.dpu(0), func(d *provisioningv1.DPU) {
		metav1.SetMetaDataAnnotation(&d.ObjectMeta, provisioningv1.AbandonAnnotation, "true")
	})
	f.await("the DPU and the stop are gone", func() bool { return f.dpu(0).Name == "" && f.released(0) })
	f.expect(0, counts{Drains: 1, Reboots: 1})
}

// ownPassword gives a host's first card a Secret of its own.
func (f *fleet) ownPassword(host int, password string) *corev1.Secret {
	f.t.Helper()
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "bmc-" + f.hosts[host].Name},
		Data:       map[string][]byte{provisioningv1.BMCPasswordKey: []byte(password)},
	}
	f.create(secret)
	device := deviceFor(f.hosts[host].Cards[0])
	edit(f.t, device, func(d *provisioningv1.DPUDevice) { d.Spec.BMCCredentialSecretName = secret.Name })
	return secret
}

func deviceFor(card *lab.Card) *provisioningv1.DPUDevice {
	return &provisioningv1.DPUDevice{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: provisioningv1.DPUDeviceName(card.Serial)},
		Spec:       provisioningv1.DPUDeviceSpec{SerialNumber: card.Serial, BMCIP: card.BMC.Addr().Addr().String(), BMCPort: int32(card.BMC.Addr().Port())},
	}
}
