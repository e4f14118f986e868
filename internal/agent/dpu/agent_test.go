package dpu_test

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/agent/dpu"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
)

const (
	failed    = provisioningv1.ReasonFailedToExecute
	tokenFile = config.StateDir + "/token.json"
)

func nv(device string, parameters ...string) provisioningv1.NVConfig {
	return provisioningv1.NVConfig{Device: device, Parameters: parameters}
}

// frozen is a clock that moves only when the test says so.
func frozen() *clocktesting.FakeClock { return clocktesting.NewFakeClock(time.Now()) }

// firstBoot offers a good join command and flashes the card.
func (r *rig) firstBoot() provisioningv1.AgentStatus {
	r.Helper()
	r.offerJoin(r.joinCommand(time.Hour))
	r.flash()
	return r.settled(1)
}

func TestADPUGoesFromFlashToJoined(t *testing.T) {
	r := newRig(t, arm.Config{}, nv("*", "NUM_OF_VFS=46", "PER_PF_NUM_SF=1"))
	first := r.firstBoot()
	assert.Equal(t, provisioningv1.RebootMethodSystemLevelReset, first.RebootMethod)
	assert.NotNil(t, first.LastStartupTime)
	assert.NotEmpty(t, first.BootID)
	assert.Equal(t, first.BootID, first.InitialBootID)
	assert.Equal(t, new(int32(1)), first.RebootSequenceCount)
	assert.Len(t, first.LastObservedPendingNVConfig.Devices, 2)
	assert.Zero(t, r.count(&r.requests, "secrets"), "it must not join before the reboot")

	second := r.rebootHost(false)
	assert.Equal(t, provisioningv1.RebootMethodNoAction, second.RebootMethod)
	assert.NotEqual(t, first.BootID, second.BootID)
	assert.Equal(t, first.BootID, second.InitialBootID)
	assert.Equal(t, new(int32(0)), second.RebootSequenceCount)
	assert.Empty(t, second.LastObservedPendingNVConfig.Devices)
	assert.Equal(t, arm.KubeletVersion, second.KubeletVersion)
	assert.Equal(t, provisioningv1.ReasonReleaseNotRequired, second.HostOSInit.Skipped.Reason)
	assert.Equal(t, "46", r.card.NVConfig(0)["NUM_OF_VFS"])
	assert.Equal(t, "True(1)", r.card.NVConfig(1)["PER_PF_NUM_SF"])

	var node corev1.Node
	require.NoError(t, r.client.Get(t.Context(), client.ObjectKey{Name: r.dpu.Name}, &node))
	assert.True(t, kube.NodeReady(&node))
	assert.Equal(t, corev1.NodeInternalIP, node.Status.Addresses[0].Type)
	assert.Empty(t, r.recorded(&r.kubelet))

	const get, patch, getFlavor = "GET dpus/NAME 200", "PATCH dpus/NAME/status 200", "GET dpuflavors/flavor 200"
	// A new Role can take a moment to reach the authorizer.
	const watch = "GET dpus?fieldSelector=metadata.name%3DNAME&watch=true 200"
	r.await(&r.requests, watch, 1)
	requests := slices.DeleteFunc(r.recorded(&r.requests), func(line string) bool { return line == "GET dpus/NAME 403" })
	assert.Equal(t, []string{
		get, "POST serviceaccounts/da-NAME/token 201", getFlavor, patch,
		get, "GET secrets/NAME-kubeadm-join 200", get, patch, watch,
	}, requests)
}

func TestARestartWithinOneBootChangesNothing(t *testing.T) {
	r := newRig(t, arm.Config{}, nv("*", "NUM_OF_VFS=46"))
	restart := func(before provisioningv1.AgentStatus) {
		writes := r.count(&r.requests, "PATCH") + r.count(&r.requests, "POST")
		commands := len(r.card.Commands())
		assert.Equal(t, before, r.restartAgent())
		assert.Equal(t, writes, r.count(&r.requests, "PATCH")+r.count(&r.requests, "POST"))
		assert.Subset(t, []string{"kubelet --version"}, r.card.Commands()[commands:])
	}
	restart(r.firstBoot())
	restart(r.rebootHost(false))
}

func TestAJoinedDPUNeitherJoinsNorAsksForARebootAgain(t *testing.T) {
	r := newRig(t, arm.Config{})
	r.firstBoot()
	joined := r.rebootHost(false)
	require.NoError(t, r.client.Delete(t.Context(), r.offerJoin("gone")))
	_, err := r.card.Exec(t.Context(), "mlxconfig", "-d", "03:00.0", "-y", "set", "INT_CPU_AUTO_SHUTDOWN=1")
	require.NoError(t, err)
	writes := r.count(&r.requests, "PATCH")

	later := r.rebootHost(false)
	assert.NotEqual(t, joined.BootID, later.BootID)
	assert.Equal(t, provisioningv1.RebootMethodNoAction, later.RebootMethod)
	assert.Equal(t, []string{"kubelet --version"}, r.card.Commands())
	assert.Equal(t, writes+1, r.count(&r.requests, "PATCH"))
	r.await(&r.kubelet, r.dpu.Name, 2)
	assert.Equal(t, []string{r.dpu.Name + " false", r.dpu.Name + " true"}, r.recorded(&r.kubelet))
}

func TestASecondFlashStartsOver(t *testing.T) {
	r := newRig(t, arm.Config{})
	r.firstBoot()
	old := r.rebootHost(false)
	r.flash()
	fresh := r.settled(3)
	assert.Equal(t, provisioningv1.RebootMethodSystemLevelReset, fresh.RebootMethod)
	assert.NotEqual(t, old.InitialBootID, fresh.InitialBootID)
	assert.Empty(t, fresh.KubeletVersion)
	assert.Nil(t, fresh.HostOSInit)
	assert.True(t, meta.IsStatusConditionTrue(r.rebootHost(false).Conditions, dpu.ConditionJoined))
}

func TestEachPortGetsItsOwnSettingsAndLosesOldOnes(t *testing.T) {
	for _, release := range []string{arm.OldMFT, arm.NewMFT} {
		t.Run(release, func(t *testing.T) {
			r := newRig(t, arm.Config{Firmware: arm.Firmware{MFT: release}}, nv("P1", "PF_TOTAL_SF=20", "INT_CPU_AUTO_SHUTDOWN=1"))
			for _, device := range []string{"03:00.0", "03:00.1"} {
				_, err := r.card.Exec(t.Context(), "mlxconfig", "-d", device, "-y", "set", "NUM_OF_VFS=3")
				require.NoError(t, err)
			}
			r.card.PowerOn(true)
			assert.Equal(t, provisioningv1.RebootMethodPowerCycle, r.firstBoot().RebootMethod)
			assert.Equal(t, provisioningv1.RebootMethodNoAction, r.rebootHost(true).RebootMethod)
			for port, want := range []string{"16 0 False(0)", "16 20 True(1)"} {
				c := r.card.NVConfig(port)
				assert.Equal(t, want, c["NUM_OF_VFS"]+" "+c["PF_TOTAL_SF"]+" "+c["INT_CPU_AUTO_SHUTDOWN"])
			}
		})
	}
}

func TestASettingThatTheCardRefusesIsNamed(t *testing.T) {
	for want, entry := range map[string]provisioningv1.NVConfig{"NO_SUCH": nv("*", "NO_SUCH=1"), "port p1": nv("p1", "SRIOV_EN=1")} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, arm.Config{Firmware: arm.Firmware{SinglePort: true}}, entry)
			r.flash()
			r.awaitCondition(dpu.ConditionNVConfigApplied, failed, want)
			r.await(&r.log, want, 3)
			assert.Equal(t, provisioningv1.RebootMethodUnknown, r.status().RebootMethod)
			assert.Equal(t, 1, r.count(&r.requests, "PATCH"), "the same failure is reported once")
		})
	}
}

func TestRetriesSlowDownToEveryThirtySeconds(t *testing.T) {
	clock := frozen()
	r := newRig(t, arm.Config{AgentClock: clock})
	r.away.Store(true)
	r.flash()
	for _, seconds := range []int{1, 2, 4, 8, 16, 30, 30} {
		pause := time.Duration(seconds) * time.Second
		require.Eventually(t, clock.HasWaiters, patience, time.Millisecond)
		attempts := r.count(&r.log, "Will try again")
		early := pause*4/5 - time.Millisecond
		clock.Step(early)
		require.True(t, clock.HasWaiters())
		require.Equal(t, attempts, r.count(&r.log, "Will try again"))
		clock.Step(pause - early)
		r.await(&r.log, "Will try again", attempts+1)
	}
}

func TestASettingThatStaysPendingIsEscalatedOnceAndThenGivenUp(t *testing.T) {
	r := newRig(t, arm.Config{Firmware: arm.Firmware{Stuck: []string{"NUM_OF_VFS"}}}, nv("*", "NUM_OF_VFS=46"))
	assert.Equal(t, provisioningv1.RebootMethodSystemLevelReset, r.firstBoot().RebootMethod)
	assert.Equal(t, provisioningv1.RebootMethodPowerCycle, r.rebootHost(false).RebootMethod)
	assert.Equal(t, provisioningv1.RebootMethodUnknown, r.rebootHost(true).RebootMethod)
	r.awaitCondition(provisioningv1.AgentCondFailed, dpu.ReasonSettingStuck, "A PowerCycle did not help: NUM_OF_VFS is 16 and should be 46")
	assert.Zero(t, r.count(&r.requests, "secrets"))
}

func TestAPendingSettingThatTheFlavorDoesNotAskForIsIgnoredAndNamed(t *testing.T) {
	r := newRig(t, arm.Config{Firmware: arm.Firmware{ColdOnly: []string{"NUM_OF_VFS"}}})
	_, err := r.card.Exec(t.Context(), "mlxconfig", "-d", "03:00.0", "-y", "set", "NUM_OF_VFS=3")
	require.NoError(t, err)
	r.card.PowerOn(true)
	r.firstBoot()
	assert.Equal(t, provisioningv1.RebootMethodNoAction, r.rebootHost(false).RebootMethod)
	r.awaitCondition(dpu.ConditionRebootMethodChosen, dpu.ConditionRebootMethodChosen, "did not change them: NUM_OF_VFS is 3 and should be 16")
}

func TestTheSixthRebootIsNotAskedFor(t *testing.T) {
	r := newRig(t, arm.Config{Firmware: arm.Firmware{UpdateResets: 100}})
	status := r.firstBoot()
	for count := range int32(5) {
		require.Equal(t, provisioningv1.RebootMethodSystemLevelReset, status.RebootMethod)
		require.Equal(t, new(count+1), status.RebootSequenceCount)
		require.Nil(t, meta.FindStatusCondition(status.Conditions, provisioningv1.AgentCondFailed))
		status = r.rebootHost(false)
	}
	assert.Equal(t, provisioningv1.RebootMethodUnknown, status.RebootMethod)
	assert.Equal(t, new(int32(5)), status.RebootSequenceCount)
	assert.True(t, meta.IsStatusConditionTrue(status.Conditions, provisioningv1.AgentCondFailed))
	r.awaitCondition(provisioningv1.AgentCondFailed, dpu.ReasonTooManyReboots, "Pending FW update")
	assert.Equal(t, status, r.restartAgent())
	assert.Zero(t, r.count(&r.requests, "secrets"))
}

func TestTheAgentResetsTheFirmwareItselfOnlyWhenAllowed(t *testing.T) {
	r := newRig(t, arm.Config{Firmware: arm.Firmware{UpdateResets: 3, LiveReset: true}})
	r.firstBoot()
	assert.Equal(t, provisioningv1.RebootMethodSystemLevelReset, r.rebootHost(false).RebootMethod)

	allow := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"true"}}}`, provisioningv1.AllowFirmwareResetAnnotation)
	require.NoError(t, r.client.Patch(t.Context(), r.dpu, client.RawPatch(types.MergePatchType, allow)))
	r.card.PowerOn(false)
	// One more reset is needed than the test has done.
	r.awaitCondition(dpu.ConditionJoined, dpu.ConditionJoined, "")
}

func TestANewJoinTokenIsTriedAtOnce(t *testing.T) {
	// No pause ever ends, so only the watch can move the agent on.
	r := newRig(t, arm.Config{AgentClock: frozen()})
	r.awaitRoles()
	r.flash()
	r.settled(1)
	r.card.PowerOn(false)
	r.awaitCondition(dpu.ConditionJoined, dpu.ReasonWaitingForSecret, provisioningv1.JoinSecretName(r.dpu.Name))

	good, expired := r.joinCommand(time.Hour), r.joinCommand(-time.Minute)
	for _, attempt := range []struct{ command, want string }{
		{good + " && reboot", "arguments other than"},
		{good[:len(good)-64] + strings.Repeat("0", 64), "does not have the hash"},
		{expired, "401 Unauthorized"},
	} {
		r.offerJoin(attempt.command)
		r.awaitCondition(dpu.ConditionJoined, failed, attempt.want)
	}
	r.offerJoin(good)
	r.awaitCondition(dpu.ConditionJoined, dpu.ConditionJoined, "")
	assert.Contains(t, r.card.Commands(), "kubeadm reset --force")
	for _, command := range []string{good, expired} {
		assert.Zero(t, r.count(&r.log, strings.Fields(command)[4][7:]), "a token was logged")
	}
}

func TestTheAgentOutlastsTheAPIServer(t *testing.T) {
	r := newRig(t, arm.Config{})
	outage := func(during func()) {
		failures := r.count(&r.log, "Will try again")
		r.away.Store(true)
		r.proxy.CloseClientConnections()
		during()
		r.await(&r.log, "Will try again", failures+1)
		r.away.Store(false)
	}
	outage(func() { r.flash() })
	r.settled(1)
	outage(func() { r.card.PowerOn(false) })
	r.await(&r.requests, "watch=true", 1)
	outage(func() {})
	r.offerJoin(r.joinCommand(time.Hour))
	assert.True(t, meta.IsStatusConditionTrue(r.settled(2).Conditions, dpu.ConditionJoined))
}

func TestTheTokenIsTradedAndRenewedAtHalfItsLife(t *testing.T) {
	clock := frozen()
	r := newRig(t, arm.Config{AgentClock: clock})
	r.awaitRoles()
	r.offerJoin(r.joinCommand(time.Hour))
	anchor := r.flash()
	r.settled(1)
	first, mode, err := r.card.File(tokenFile)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), mode)

	// That ends the token in bf.cfg.
	require.NoError(t, r.client.Delete(t.Context(), anchor))
	r.awaitInstallTokenRefused()
	assert.Equal(t, provisioningv1.RebootMethodNoAction, r.rebootHost(false).RebootMethod)

	const day = 24 * time.Hour
	for _, step := range []time.Duration{182 * day, day} {
		// One timer is the renewal's, and one the label scripts'.
		require.Eventually(t, func() bool { return clock.Waiters() == 2 }, patience, tick)
		require.Equal(t, 1, r.count(&r.requests, "/token 201"))
		clock.Step(step)
	}
	require.Eventually(t, func() bool { now, _, _ := r.card.File(tokenFile); return !slices.Equal(now, first) }, patience, tick)
	assert.Equal(t, 2, r.count(&r.requests, "/token 201"))
}

func TestAnAgentLeavesALaterDPUOfTheSameNameAlone(t *testing.T) {
	r := newRig(t, arm.Config{})
	r.flash()
	r.settled(1)
	r.card.PowerOn(false)
	r.await(&r.requests, "watch=true", 1)

	require.NoError(t, r.client.Delete(t.Context(), r.dpu))
	r.create(&provisioningv1.DPU{ObjectMeta: r.named(r.dpu.Name), Spec: r.dpu.Spec})
	r.offerJoin(r.joinCommand(time.Hour))
	r.await(&r.log, "has been replaced", 1)
	assert.NotContains(t, strings.Join(r.card.Commands(), "\n"), "kubeadm")

	r.card.PowerOn(false)
	r.await(&r.log, "has been replaced", 2)
	assert.Equal(t, []string{"mlxconfig -v", "mlxreg -d 0000:03:00.0 --reg_name HOST_OS_INIT_CTRL --get"}, r.card.Commands(), "it only looks whether the host is held")
	assert.Empty(t, r.status())
}
