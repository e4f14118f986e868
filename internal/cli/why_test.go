package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/doctor"
	"github.com/pitcrew/pitcrew/internal/why"
)

func TestWhyShowsThePathTheCauseAndWhatToDo(t *testing.T) {
	r := newFleetRig(t)
	status := drainingStatus()
	status.Wait.Message = "pod shop/db-0 cannot be evicted: The disruption budget db needs 3 healthy pods and has 2 currently"
	r.host("worker", maintenancev1.ChangePending, status)

	out, err := r.run("why", "worker")
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(out, "Host worker is blocked, and needs you.\n"), out)
	assert.Contains(t, out, `
└─ Pod shop/db-0 (Eviction, for 2d2h): cannot be evicted
   └─ PodDisruptionBudget shop/db (NoDisruptionAllowed, for 2d2h)

  Cause:  The disruption budget db needs 3 healthy pods and has 2 currently
  To do:  The workload has fewer healthy pods`)
	assert.Contains(t, out, "$ kubectl -n shop describe poddisruptionbudget/db\n")

	out, err = r.run("why", "hm/worker", "-o", "json")
	require.NoError(t, err)
	var explanation why.Explanation
	require.NoError(t, json.Unmarshal([]byte(out), &explanation))
	assert.Equal(t, why.Blocked, explanation.State)

	_, err = r.run("why", "work")
	assert.ErrorContains(t, err, `no Host named "work"; there is worker`)
}

func TestWhyShowsOneOfEachSortOfCauseAndCountsTheRest(t *testing.T) {
	e := why.Explanation{Subject: why.Host("a"), State: why.Blocked}
	for i := range 40 {
		e.Causes = append(e.Causes, why.Cause{Step: why.Step{Ref: why.Ref{Kind: "DPUDevice", Name: fmt.Sprint("card", i)}, Reason: "BMCPasswordWrong"}})
	}
	e.Causes[39].Reason = "BMCUnreachable"
	text := explanationText(e, time.Now(), false)
	assert.Equal(t, 2, strings.Count(text, "Cause:"))
	assert.Contains(t, text, "card39")
	assert.Contains(t, text, "38 × DPUDevice BMCPasswordWrong")
	assert.Equal(t, 40, strings.Count(explanationText(e, time.Now(), true), "Cause:"))
}

func TestStatusShowsAPolicysSumWindowAndHalt(t *testing.T) {
	r := newFleetRig(t)
	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "fleet"}, Spec: maintenancev1.MaintenancePolicySpec{HaltAfterFailures: new(int32(2))}}
	require.NoError(t, r.client.Create(t.Context(), policy))
	policy.Status = maintenancev1.MaintenancePolicyStatus{
		Failures: 2, Window: &maintenancev1.WindowStatus{Opens: new(metav1.Date(2026, 1, 3, 22, 0, 0, 0, time.UTC))},
		Budget:     &maintenancev1.BudgetStatus{Hosts: 20, MaxUnavailable: new(int32(4)), Unavailable: 6, Stopped: 2, NotReady: 3, Cordoned: 1, Excluded: 1},
		Conditions: []metav1.Condition{{Type: maintenancev1.ConditionAdmitting, Status: metav1.ConditionFalse, Reason: "Halted", Message: "2 stops have failed", LastTransitionTime: metav1.Now()}},
	}
	require.NoError(t, r.client.Status().Update(t.Context(), policy))

	out, err := r.run("status")
	require.NoError(t, err)
	assert.Contains(t, out, `MaintenancePolicy fleet admits no host (Halted): 2 stops have failed

POLICY  RULE      STATE
fleet   budget    6 of 20 hosts down (2 stopped + 3 not Ready + 1 cordoned), 4 allowed; 1 more excluded
fleet   window    closed; opens Sat 2026-01-03 22:00 UTC
fleet   failures  2, and the rollout halts at 2
`)
}

func TestDoctorFailsWithoutAManagerAndStillReports(t *testing.T) {
	out, err := newFleetRig(t).run("doctor", "-o", "json")
	require.EqualError(t, err, "a check has failed")
	var report doctor.Report
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	assert.Regexp(t, "FAILED +manager +no manager leads.*\n +→ Run `pitcrew install`", doctorText(report))
}

func TestASupportBundleIsPrivateAndReplacesNoFile(t *testing.T) {
	r, path := newFleetRig(t), filepath.Join(t.TempDir(), "bundle.tar.gz")
	_, err := r.run("support-bundle", "-o", path)
	require.NoError(t, err)
	_, err = r.run("support-bundle", "-o", path)
	require.ErrorIs(t, err, os.ErrExist)
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Positive(t, info.Size())
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}
