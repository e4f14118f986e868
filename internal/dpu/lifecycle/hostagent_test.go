package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

func TestAnAttemptOnATrustedHostEndsOnlyWhenItCannotBeInstalling(t *testing.T) {
	for name, tc := range map[string]struct {
		id       string
		state    provisioningv1.HostInstallState
		waited   time.Duration
		timedOut bool
		kind     outcomeKind
		reason   string
		over     bool
	}{
		"an earlier attempt's failure": {id: "dpu/1", state: provisioningv1.HostInstallFailed, kind: kindWait, reason: reasonTransferring},
		"its own failure":              {id: "dpu/2", state: provisioningv1.HostInstallFailed, kind: kindWait, reason: reasonTransferFailed, over: true},
		"written":                      {id: "dpu/2", state: provisioningv1.HostInstallWritten, kind: kindWait, reason: "Installing"},
		"in doubt":                     {id: "dpu/2", state: provisioningv1.HostInstallUnsure, waited: 59 * time.Minute, kind: kindWait, reason: "TransferInDoubt"},
		"in doubt for too long":        {id: "dpu/2", state: provisioningv1.HostInstallUnsure, waited: time.Hour, kind: kindWait, reason: reasonTransferFailed, over: true},
		"called off":                   {id: "dpu/2", state: provisioningv1.HostInstallCancelled, kind: kindDetour, over: true},
		"called off by its timeout":    {id: "dpu/2", state: provisioningv1.HostInstallCancelled, timedOut: true, kind: kindFail, reason: "Timeout"},
	} {
		attempt := &provisioningv1.InstallAttempt{Number: 2}
		v := &visit{reconciler: &reconciler{}, dpu: &provisioningv1.DPU{}, now: time.Unix(1e9, 0)}
		v.dpu.UID, v.dpu.Spec.SerialNumber, v.Settings.InstallTimeout = "dpu", "MT1", time.Hour
		v.dpu.Status.Progress = &provisioningv1.DPUProgress{Install: attempt, Since: v.timestamp()}
		if tc.timedOut {
			v.conditions().Set(provisioningv1.DPUCondError, true, "Timeout", "")
		}
		v.stored, v.now = v.dpu.DeepCopy(), v.now.Add(tc.waited)
		v.Node = &provisioningv1.DPUNode{Status: provisioningv1.DPUNodeStatus{HostAgent: &provisioningv1.HostAgentStatus{
			Cards: []provisioningv1.HostCard{{SerialNumber: "MT1", Install: &provisioningv1.HostInstallReport{ID: tc.id, State: tc.state}}},
		}}}
		result, err := v.installByHost(t.Context())
		require.NoError(t, err)
		assert.Equal(t, tc.kind, result.kind, name)
		assert.Equal(t, tc.reason, result.reason, name)
		assert.Equal(t, tc.over, attempt.Over, name)
	}
}
