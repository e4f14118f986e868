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
