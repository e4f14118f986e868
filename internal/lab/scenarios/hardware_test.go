package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/why/whytest"
)

func (f *fleet) deviceConditions() []metav1.Condition { return f.device(0).Status.Conditions }

// faultAtTheFlash lets a host get as far as its drain, and then breaks its BMC.
func (f *fleet) faultAtTheFlash(fault bmc.Fault) *bmc.Server {
	f.t.Helper()
	budget, _ := f.protect(0)
	f.apply().await("the host is drained", func() bool { return f.record(0).Drained })
	server := f.hosts[0].Cards[0].BMC
	require.NoError(f.t, server.Inject(fault))
	require.NoError(f.t, world.api.Delete(f.t.Context(), budget))
	return server
}

func TestBMCFaultsThatPassCostNoSecondFlash(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		fault bmc.Fault
		// named is what status says while the fault lasts, for one that does not pass by itself.
		named string
		cut   int
	}{
		{fault: bmc.GatewayTimeout, named: "504"},
		{fault: bmc.Hang, named: "BMCError"},
		{fault: bmc.Dead, named: "refused"},
		{fault: bmc.LostInstallReply},
		{fault: bmc.RejectIfMatch},
		{fault: bmc.RestartMidTask, cut: 1},
	} {
		t.Run(string(c.fault), func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, 1)
			server := f.faultAtTheFlash(c.fault)
			if c.named != "" {
				f.awaitCondition(f.dpuConditions, provisioningv1.DPUCondReady, c.named)
				assert.Zero(t, f.record(0).FlashesBegun)
				server.Clear()
			}
			f.converge().expect(0, counts{Drains: 1, Flashes: 1, Reboots: 1, CutFlashes: c.cut})
			assert.Equal(t, 1+c.cut, server.Stats().InstallsStarted)
			assert.Zero(t, server.Stats().Lockouts)
		})
	}
}

func TestBMCRestartAfterTheTransferCostsNoSecondFlash(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1).apply()
	server := f.hosts[0].Cards[0].BMC
	f.await("the transfer is complete", func() bool { return server.Stats().InstallsCompleted == 1 })
	server.Restart()
	f.converge().expect(0, oneStop)
}

func TestBMCThatStaysBrokenIsANamedFailureThatKeepsItsHost(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	server := f.faultAtTheFlash(bmc.GatewayTimeout)
	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "DPUFailed", "took more than", "504")
	assert.Equal(t, provisioningv1.DPUError, f.dpu(0).Status.Phase)
	f.never("the failed host is released", func() bool { return !f.record(0).Drained })
	assert.Equal(t, counts{Drains: 1}, f.counts(0))

	server.Clear()
	f.converge().expect(0, oneStop)
}

func TestWrongPasswordIsNamedAndNeverLocksTheAccount(t *testing.T) {
	// This card's firmware locks the account at the fourth failure, and has refused the shared password.
	f := fleetOf(t, wrongPasswordHost, 1)
	secret := f.ownPassword(0, "Not-the-password-1")
	f.apply().awaitCondition(f.deviceConditions, provisioningv1.DPUDeviceCondReady, "password", secret.Name)
	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "password", secret.Name)
	whytest.Names(t, world.lab.Config(), f.hosts[0].Name, "DPUDevice", "real password", "edit secret/"+secret.Name)

	for _, guess := range []string{"Not-the-password-2", "Not-the-password-3", "Not-the-password-4"} {
		edit(t, secret, func(s *corev1.Secret) { s.Data[provisioningv1.BMCPasswordKey] = []byte(guess) })
		awaitQuiet(t)
		world.lab.KillManager()
		require.NoError(t, world.lab.WaitForManager(t.Context()))
	}
	awaitQuiet(t)
	stats := f.hosts[0].Cards[0].BMC.Stats()
	assert.Positive(t, stats.FailedLogins)
	assert.Zero(t, stats.Lockouts)
	assert.Zero(t, f.counts(0))
	assert.False(t, meta.IsStatusConditionTrue(f.deviceConditions(), provisioningv1.DPUDeviceCondReady))
	assert.NotContains(t, f.pitcrew("status", "-o", "json"), "Not-the-password")
}

// It comes before the tests that kill the manager. This BMC gets a login at every start, and those that are cut short may pause them.
func TestOldBMCFirmwareIsRefusedBeforeAnyDrain(t *testing.T) {
	f := fleetOf(t, oldFirmwareHost, 1).apply()
	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "DPUFailed", bmc.OldFirmware)
	f.never("the host is drained", func() bool { return f.record(0).Drains > 0 })
}

func TestUpgradeToAFlavorThatDoesNotFitLeavesTheDPUInService(t *testing.T) {
	t.Parallel()
	f := fleetOf(t, smallCardHost, 1).apply().converge()
	flavor := &provisioningv1.DPUFlavor{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: f.set.Name}}
	flavor.Spec.DPUResources = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("24Gi")}
	f.create(flavor)
	edit(t, f.set, func(s *provisioningv1.DPUSet) { s.Spec.DPUTemplate.Spec.DPUFlavor = flavor.Name })

	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "24Gi", "16Gi")
	whytest.Names(t, world.lab.Config(), f.hosts[0].Name, "Change", "24Gi", "16Gi", "asks for less")
	f.never("the host is drained", func() bool { return f.record(0).Drains > 1 })
	assert.Equal(t, provisioningv1.DPUReady, f.dpu(0).Status.Phase)
	assert.Equal(t, provisioningv1.ReasonOutdatedDPUFlavor, f.dpu(0).Status.Outdated.Reason)
}
