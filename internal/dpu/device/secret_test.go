package device

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/bmc"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	sim "github.com/pitcrew/pitcrew/internal/lab/bmc"
)

const own = "for-this-card-only"

func (r *rig) awaitProtection(secret string, protected bool) *corev1.Secret {
	r.Helper()
	return await(r, secret, func(ct *assert.CollectT, s *corev1.Secret) {
		require.Equal(ct, protected, len(s.Finalizers) == 1 && s.Finalizers[0] == provisioningv1.BMCCredentialFinalizer)
	})
}

// use reaches a device's BMC as another controller would.
func (r *rig) use(d *provisioningv1.DPUDevice) error {
	return r.access.Do(r.Context(), d, func(ctx context.Context, c *redfish.Client) error {
		_, err := c.LastReset(ctx)
		return err
	})
}

func TestAMissingSecretIsNamedAndAwaited(t *testing.T) {
	r := running(t)
	server := r.plug("mt1", sim.Config{})
	r.declare("mt1", server, "own")
	require.ErrorContains(t, r.use(r.awaitReason("mt1", ReasonSecretMissing, "/own")), "/own does not exist")
	r.setSecret("own", "\n")
	r.awaitReason("mt1", ReasonSecretMissing, "empty")
	r.setSecret("own", own)
	r.awaitReason("mt1", ready)
	assert.Equal(t, own, server.Password())
}

func TestAPasswordThatBreaksThePolicyIsNamedButNotShown(t *testing.T) {
	r := running(t)
	r.setSecret("own", "tiny-word")
	server := r.plug("mt1", sim.Config{})
	r.declare("mt1", server, "own")
	assert.NotContains(t, fmt.Sprint(r.awaitReason("mt1", ReasonPasswordPolicy, "/own").Status), "tiny-word")
	assert.Nil(t, r.awaitProtection("own", false).Immutable)

	r.setSecret("own", own)
	r.awaitReason("mt1", ready)
	assert.Zero(t, server.Stats().FailedLogins)
}

func TestPasswordsRotateForwardsOnly(t *testing.T) {
	r := running(t)
	server := r.add("mt1", sim.Config{})
	r.awaitReason("mt1", ready)
	r.setSecret("first", own)
	r.setSecret("second", "its-next-password")

	r.useSecret("mt1", "first")
	assert.Equal(t, "first", r.awaitReason("mt1", ready).Status.BMCCredentialSecretName)
	assert.Equal(t, own, server.Password())
	assert.Equal(t, new(true), r.awaitProtection("first", true).Immutable)

	r.stop()
	r.useSecret("mt1", "second")
	r.startManager()
	r.awaitReason("mt1", ready)
	assert.Equal(t, "its-next-password", server.Password())
	r.awaitProtection("second", true)
	r.awaitProtection("first", false)

	r.useSecret("mt1", "")
	require.NoError(t, r.use(r.awaitReason("mt1", provisioningv1.ReasonModeSwitchNotAllowed, "second")), "the BMC stays within reach")
	assert.Equal(t, "its-next-password", server.Password())
	r.awaitProtection("second", true)

	r.delete(r.device("mt1"))
	r.awaitProtection("second", false)
	assert.Nil(t, r.awaitProtection(shared, false).Immutable)
	assert.Zero(t, server.Stats().FailedLogins)
}

func TestARotationSurvivesTheManagersDeathBeforeItsRecord(t *testing.T) {
	r := running(t)
	server := r.add("mt1", sim.Config{})
	r.awaitReason("mt1", ready)
	r.setSecret("own", own)
	r.dieAt.Store(r.writes.Load() + 1)
	r.useSecret("mt1", "own")
	require.Eventually(t, r.died.Load, patience, tick)

	r.restartManager()
	assert.Equal(t, "own", r.awaitReason("mt1", ready).Status.BMCCredentialSecretName)
	assert.Equal(t, 2, server.Stats().PasswordChanges)
}

func TestASecretIsHeldWhileAnyDeviceUsesIt(t *testing.T) {
	r := running(t)
	r.setSecret("own", own)
	for _, name := range []string{"mt1", "mt2"} {
		r.declare(name, r.plug(name, sim.Config{}), "own")
		r.awaitReason(name, ready)
	}
	secret := r.awaitProtection("own", true)
	r.delete(secret)
	r.delete(r.device("mt1"))
	r.awaitGone(r.device("mt1"))
	require.NoError(t, r.use(r.awaitReason("mt2", ready)))
	r.delete(r.device("mt2"))
	r.awaitGone(secret)
}

func TestANewDeviceWithItsOwnSecretTakesOverFromTheSharedPassword(t *testing.T) {
	r := running(t)
	r.setSecret("own", own)
	server := r.plug("mt1", sim.Config{Password: password})
	r.declare("mt1", server, "own")
	r.awaitReason("mt1", ReasonWrongPassword)
	r.pass(bmc.Window+time.Minute, "mt1")
	r.awaitReason("mt1", ready)
	assert.Equal(t, own, server.Password())
}

func TestAWrongPasswordNeverLocksTheAccount(t *testing.T) {
	r := running(t)
	server := r.add("mt1", sim.Config{Password: "what-the-bmc-has", Firmware: sim.OldFirmware})
	d := r.awaitReason("mt1", ReasonWrongPassword, "wrong password", shared)
	for round := range 4 {
		r.restartManager()
		require.Error(t, r.use(d))
		r.setSecret(shared, fmt.Sprint("another-guess-", round))
		r.awaitReason("mt1", map[bool]string{true: ReasonWrongPassword, false: ReasonLoginsPaused}[round == 0])
		require.Eventually(t, func() bool { return r.use(d) != nil && server.Stats().FailedLogins >= bmc.MaxFailures }, patience, tick)
	}
	assert.Equal(t, bmc.MaxFailures, server.Stats().FailedLogins)
	assert.Zero(t, server.Stats().Lockouts)

	record := await(r, bmc.RecordName, func(*assert.CollectT, *corev1.ConfigMap) {})
	assert.NotContains(t, fmt.Sprint(record.Data), "guess")

	r.setSecret(shared, "what-the-bmc-has")
	r.pass(bmc.Window+time.Minute, "mt1")
	r.awaitReason("mt1", ReasonFirmwareTooOld)
}

func TestAManagerThatDiesAfterEveryWriteKeepsToTheBudget(t *testing.T) {
	r := newRig(t)
	server := r.add("mt1", sim.Config{Password: "what-the-bmc-has", Firmware: sim.OldFirmware})
	for round := range 4 {
		r.setSecret(shared, fmt.Sprint("another-guess-", round))
		r.died.Store(false)
		r.dieAt.Store(r.writes.Load() + 1)
		r.startManager()
		require.Eventually(t, r.died.Load, patience, tick)
		r.stop()
	}
	assert.LessOrEqual(t, server.Stats().FailedLogins, bmc.MaxFailures)
	assert.Positive(t, server.Stats().FailedLogins)
}

func TestRetryingAWrongPasswordLeavesTheStatusAlone(t *testing.T) {
	r := running(t)
	server := r.add("mt1", sim.Config{Password: "what-the-bmc-has"})
	r.awaitReason("mt1", ReasonWrongPassword)
	require.Equal(t, 2, server.Stats().FailedLogins)

	r.pass(bmc.Window+time.Minute, "mt1")
	before := r.awaitReason("mt1", ReasonWrongPassword).ResourceVersion
	require.Eventually(t, func() bool { return server.Stats().FailedLogins == 4 }, patience, tick)
	assert.Never(t, func() bool { return server.Stats().FailedLogins > 4 }, quiet, tick)
	assert.Equal(t, before, r.awaitReason("mt1", ReasonWrongPassword).ResourceVersion)
}

func TestAPasswordChangedBehindOurBackIsNamedAndACorrectionTriedAtOnce(t *testing.T) {
	for _, initial := range []string{"", password} {
		r := running(t)
		server := r.add("mt1", sim.Config{Password: initial})
		d := r.awaitReason("mt1", ready)
		require.NoError(t, server.Inject(sim.WrongPassword))
		for range 10 {
			require.ErrorIs(t, r.use(d), bmc.ErrWrongPassword)
		}
		r.awaitReason("mt1", ReasonWrongPassword, shared)
		assert.Equal(t, 2, server.Stats().FailedLogins)

		r.setSecret(shared, sim.ChangedPassword)
		r.awaitReason("mt1", ready)
	}
}

func TestABMCThatWasResetToItsDefaultsGetsItsPasswordBack(t *testing.T) {
	r := running(t)
	old := r.add("mt1", sim.Config{})
	d := r.awaitReason("mt1", ready)
	old.Close()
	reset := r.plug("mt1", sim.Config{Addr: old.Addr()})
	require.Eventually(t, func() bool { return r.use(d) == nil }, patience, tick)
	assert.Equal(t, password, reset.Password())
	assert.Equal(t, 1, reset.Stats().FailedLogins)
}

func TestAnotherCardAtTheAddressIsNotActedOn(t *testing.T) {
	r := running(t)
	old := r.add("mt1", sim.Config{})
	d := r.awaitReason("mt1", ready)
	old.Close()
	other := r.plug("mt2", sim.Config{Addr: old.Addr(), Password: password})
	require.EventuallyWithT(t, func(ct *assert.CollectT) {
		err := r.access.Do(t.Context(), d, func(ctx context.Context, c *redfish.Client) error { return c.ResetArm(ctx, redfish.ForceRestart) })
		require.ErrorAs(ct, err, new(*redfish.WrongCardError))
	}, patience, tick)
	assert.Zero(t, other.Stats().ArmResets)
	r.awaitReason("mt1", ReasonSerialMismatch, "MT2")
}
