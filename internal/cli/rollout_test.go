package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func TestPauseAndResumeTouchOnlyThePausedField(t *testing.T) {
	r := newFleetRig(t)
	after := func(command string) *maintenancev1.MaintenancePolicy {
		_, err := r.run("rollout", command)
		require.NoError(t, err)
		policy, err := kube.Find[maintenancev1.MaintenancePolicy](t.Context(), r.client, "", "rollout")
		require.NoError(t, err)
		return policy
	}
	assert.Nil(t, after("resume"))
	policy := after("pause")
	require.True(t, policy.Spec.Paused)
	assert.Equal(t, policy.ResourceVersion, after("pause").ResourceVersion)

	policy.Spec.Gather.Quiet = &metav1.Duration{Duration: time.Minute}
	require.NoError(t, r.client.Update(t.Context(), policy))
	assert.Equal(t, maintenancev1.MaintenancePolicySpec{Gather: policy.Spec.Gather}, after("resume").Spec)
	assert.Equal(t, policy.Spec, after("pause").Spec)

	freeze := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "freeze"}, Spec: maintenancev1.MaintenancePolicySpec{Paused: true}}
	require.NoError(t, r.client.Create(t.Context(), freeze))
	_, err := r.run("rollout", "resume")
	assert.ErrorContains(t, err, "still paused by MaintenancePolicy freeze:")
}

func TestRetryRaisesTheCounterOfTroubledHostsOnly(t *testing.T) {
	r := newFleetRig(t)
	out, err := r.run("rollout", "retry", "--all")
	require.NoError(t, err)
	assert.Equal(t, "No host has failed or stalled.\n", out)

	stalled := drainingStatus()
	kube.Conditions{List: &stalled.Conditions, Now: time.Now()}.True(maintenancev1.ConditionStalled)
	hosts := []*maintenancev1.HostMaintenance{
		r.host("failed", maintenancev1.ChangePending, maintenancev1.HostMaintenanceStatus{Phase: maintenancev1.PhaseFailed}),
		r.host("stalled", maintenancev1.ChangePending, stalled),
		r.host("refused", maintenancev1.ChangeFailed, maintenancev1.HostMaintenanceStatus{Phase: maintenancev1.PhaseWaiting}),
		r.host("healthy", maintenancev1.ChangePending, drainingStatus()),
	}
	counters := func() (all []int32) {
		for _, host := range hosts {
			require.NoError(t, r.client.Get(t.Context(), client.ObjectKeyFromObject(host), host))
			require.Len(t, host.Spec.Changes, 1)
			all = append(all, host.Spec.Retry)
		}
		return all
	}

	_, err = r.run("rollout", "retry", "failed", "healthy", "typo")
	require.ErrorContains(t, err, `host "healthy" has not failed or stalled; there is no HostMaintenance for host "typo"`)
	assert.Equal(t, []int32{0, 0, 0, 0}, counters())

	out, err = r.run("rollout", "retry", "failed", "failed")
	require.NoError(t, err)
	assert.Equal(t, "Retrying failed.\n", out)
	assert.Equal(t, []int32{1, 0, 0, 0}, counters())

	_, err = r.run("rollout", "retry", "--all")
	require.NoError(t, err)
	assert.Equal(t, []int32{2, 1, 1, 0}, counters())
}

func TestSkipRefusesAHostThatIsBeingChangedAgainAfterAFailure(t *testing.T) {
	host := &maintenancev1.HostMaintenance{Status: maintenancev1.HostMaintenanceStatus{
		Phase: maintenancev1.PhaseChanging, Stop: &maintenancev1.Stop{Failure: "it broke"},
		Changes: []maintenancev1.ChangeStatus{{Name: "c", Revision: "1", Step: maintenancev1.StepTurn, Started: true}},
	}}
	_, err := skip(host)
	require.ErrorContains(t, err, "no change is cut short")

	host.Status.Phase = maintenancev1.PhaseFailed
	_, err = skip(host)
	require.NoError(t, err)
	assert.True(t, host.SetAside())
}

func TestSkipChecksEveryHostFirstAndCutsNoChangeShort(t *testing.T) {
	r := newFleetRig(t)
	working := drainingStatus()
	working.Changes = []maintenancev1.ChangeStatus{{Name: "c", Revision: "1", Step: maintenancev1.StepTurn, Started: true, Registered: metav1.NowMicro()}}
	r.host("working", maintenancev1.ChangePending, working)
	r.host("done", maintenancev1.ChangeConfirmed, maintenancev1.HostMaintenanceStatus{})
	waiting := r.host("waiting", maintenancev1.ChangePending, maintenancev1.HostMaintenanceStatus{})
	skips := func() []maintenancev1.Skip {
		host, err := kube.Find[maintenancev1.HostMaintenance](t.Context(), r.client, "", waiting.Name)
		require.NoError(t, err)
		return host.Spec.Skip
	}

	_, err := r.run("rollout", "skip", "waiting", "working", "done", "typo")
	require.EqualError(t, err, `nothing was changed: nothing is pending on host "done"; there is no HostMaintenance for host "typo"; `+
		`host "working" is being changed and has not failed, and no change is cut short`)
	assert.Empty(t, skips())

	_, err = r.run("rollout", "skip", "waiting")
	require.NoError(t, err)
	assert.Equal(t, []maintenancev1.Skip{{Name: "c", Revision: "1"}}, skips())
	_, err = r.run("rollout", "skip", "--undo", "waiting")
	require.NoError(t, err)
	assert.Empty(t, skips())
}
