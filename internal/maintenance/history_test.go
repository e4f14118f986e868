package maintenance

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

func TestAHostKeepsItsLastStops(t *testing.T) {
	v := stopFor(newChange("nic", maintenancev1.StageNIC, maintenancev1.RebootSystem))
	for i := range maintenancev1.HistoryLength + 2 {
		if change := &v.host.Spec.Changes[0]; i > 0 {
			change.Revision, change.State = fmt.Sprint("r", i), maintenancev1.ChangePending
			track(v.host, v.now)
			v.queue(schedule.Verdict{Grant: &schedule.Grant{Admit: []string{"nic"}}})
		}
		step(v)
		report(v, maintenancev1.ChangeStaged, "nic")
		step(v)
		v.now = v.now.Add(time.Minute)
		report(v, maintenancev1.ChangeConfirmed, "nic")
	}
	require.Len(t, v.host.Status.History, maintenancev1.HistoryLength)
	assert.Equal(t, maintenancev1.PastStop{
		Started: metav1.NewTime(epoch.Add(2 * time.Minute)), Ended: metav1.NewTime(epoch.Add(3 * time.Minute)), Outcome: maintenancev1.OutcomeSucceeded, Reboots: 1,
		Changes: []maintenancev1.PastChange{{Name: "nic", Revision: "r2", Requestor: &v.host.Spec.Changes[0].Requestor, Stage: maintenancev1.StageNIC, Confirmed: true}},
	}, v.host.Status.History[0])

	assert.Zero(t, v.keptFor(), "without a policy nothing goes by the history of a host that has no changes")
	v.rules = schedule.Merge(make([]maintenancev1.MaintenancePolicy, 1))
	assert.Positive(t, v.keptFor())
	v.dpuNode = nil
	v.rules = schedule.Merge([]maintenancev1.MaintenancePolicy{{Spec: maintenancev1.MaintenancePolicySpec{Canary: &maintenancev1.Canary{Count: 1}}}})
	assert.Zero(t, v.keptFor())
	v.host.Status.History[maintenancev1.HistoryLength-1].Changes[0].Stage = maintenancev1.StagePlaybook
	assert.Positive(t, v.keptFor(), "a host that only playbooks know may be a canary")
}

func TestASkipReleasesAHostThatIsStillDrainingAndCutsNoTurnShort(t *testing.T) {
	skip := []maintenancev1.Skip{{Name: "nic", Revision: "1"}}
	v := stopFor(newChange("nic", maintenancev1.StageNIC, maintenancev1.RebootSystem))
	v.host.Spec.Skip = skip
	step(v)
	require.Nil(t, v.host.Status.Stop)
	assert.Equal(t, maintenancev1.OutcomeWithdrawn, v.host.Status.History[0].Outcome)
	assert.Zero(t, v.host.Status.Reboots)

	v = stopFor(newChange("nic", maintenancev1.StageNIC, maintenancev1.RebootSystem))
	step(v)
	v.host.Spec.Skip = skip
	step(v)
	assert.True(t, v.host.HasTurn("nic", "1"))
	assert.False(t, v.host.SetAside())
}

func TestANodeConditionGateWaitsForAFreshReportAndFailsAtItsTimeout(t *testing.T) {
	v := stopFor(newChange("nic", maintenancev1.StageNIC, maintenancev1.RebootNone))
	step(v)
	v.node = &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: "FabricUp", Status: "True", LastHeartbeatTime: metav1.NewTime(epoch.Add(-time.Minute))}}}}
	policies := make([]maintenancev1.MaintenancePolicy, 1)
	policies[0].Spec.HealthGate = &maintenancev1.HealthGate{NodeCondition: &maintenancev1.NodeConditionGate{Type: "FabricUp", Status: "True", Fresh: true}}
	v.rules = schedule.Merge(policies)
	passes := func() bool {
		passed, err := v.passGates(t.Context())
		require.NoError(t, err)
		return passed
	}
	assert.False(t, passes())
	assert.Contains(t, v.host.Status.Wait.Message, "has not been reported since")

	v.now = v.now.Add(10 * time.Minute)
	assert.False(t, passes())
	assert.Equal(t, maintenancev1.PhaseFailed, v.host.Status.Phase)
	assert.Contains(t, v.host.Status.Stop.Failure, "FabricUp")

	v.node.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(v.now)
	assert.True(t, passes())
}

func TestTheAdmitterHearsOnlyOfWhatFreesOrAsksForAPlace(t *testing.T) {
	change := newChange("flash", maintenancev1.StageFlash, maintenancev1.RebootSystem)
	v := stopFor(change)
	heard := func(act func()) bool {
		before := v.host.DeepCopy()
		act()
		return concernsAdmission(before, v.host)
	}
	step(v)
	v.host.Status.Changes[0].Slot = "installs"
	assert.True(t, heard(func() { report(v, maintenancev1.ChangeStaged, "flash") }), "a slot is free")
	assert.False(t, heard(func() { step(v) }))
	assert.True(t, heard(func() { v.wait(maintenancev1.PhaseFailed, maintenancev1.WaitChangeFailed, "it broke", 0) }))
	assert.True(t, heard(func() { v.host.Spec.Skip = []maintenancev1.Skip{{Name: "flash", Revision: "1"}} }))
	assert.True(t, heard(func() { report(v, maintenancev1.ChangeConfirmed, "flash") }), "the stop is over")
}
