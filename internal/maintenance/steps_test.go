package maintenance

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/schedule"
)

var epoch = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func newChange(name string, stage maintenancev1.Stage, reboot maintenancev1.RebootMethod) maintenancev1.Change {
	return maintenancev1.Change{
		Name: name, Requestor: maintenancev1.Requestor{Kind: "Test", Name: string(stage)},
		Revision: "1", Stage: stage, State: maintenancev1.ChangePending, Reboot: reboot,
	}
}

// offline returns a visit that can do whatever needs no API server.
func offline(host *maintenancev1.HostMaintenance, now time.Time) *visit {
	dpuNode := &provisioningv1.DPUNode{}
	dpuNode.Spec.NodeRebootMethod = &provisioningv1.NodeRebootMethod{External: &provisioningv1.External{}}
	return &visit{host: host, machine: machine{dpuNode: dpuNode}, rules: schedule.Merge(nil), now: now}
}

// step is visit.run for a host whose drains and reboots take no time.
func step(v *visit) {
	track(v.host, v.now)
	stop, stage := v.host.Status.Stop, currentStage(v.host, v.away())
	switch {
	case stop.Reboot != nil && !stop.Reboot.Finished:
		stop.Reboot.Finished = true
		startVerifying(v.host)
	case len(members(v.host, maintenancev1.StepFailed)) > 0:
	case len(stage) > 0:
		v.change(stage)
	case owedReboot(v.host) != maintenancev1.RebootNone:
		v.beginReboot()
	default:
		if startVerifying(v.host); len(members(v.host, maintenancev1.StepVerify)) == 0 {
			closeStop(v.host, v.now)
		}
	}
}

// stopFor returns a host that has been admitted with all the changes.
func stopFor(changes ...maintenancev1.Change) *visit {
	v := offline(&maintenancev1.HostMaintenance{Spec: maintenancev1.HostMaintenanceSpec{Changes: changes}}, epoch)
	track(v.host, v.now)
	var grant schedule.Grant
	for _, change := range changes {
		grant.Admit = append(grant.Admit, change.Name)
	}
	v.queue(schedule.Verdict{Grant: &grant})
	return v
}

// report sets the state of changes as their requestors would, and lets the coordinator answer.
func report(v *visit, state maintenancev1.ChangeState, names ...string) {
	for _, name := range names {
		change := v.host.Change(name)
		change.State, change.ObservedReboots = state, v.host.Status.Reboots
	}
	step(v)
}

func at(v *visit, step maintenancev1.Step) []string {
	var names []string
	for _, answer := range v.host.Status.Changes {
		if answer.Step == step {
			names = append(names, answer.Name)
		}
	}
	return names
}

func TestANodeMaintenanceAndAPlaybookNeverHaveTheirTurnsTogether(t *testing.T) {
	playbook, request := newChange("play", maintenancev1.StagePlaybook, maintenancev1.RebootNone), newChange("request", maintenancev1.StagePlaybook, maintenancev1.RebootNone)
	request.Requestor.Kind = "NodeMaintenance"
	v := stopFor(playbook, request)
	step(v)
	assert.Equal(t, []string{"request"}, at(v, maintenancev1.StepTurn))
	report(v, maintenancev1.ChangeConfirmed, "request")
	assert.Equal(t, []string{"play"}, at(v, maintenancev1.StepTurn))

	v = stopFor(playbook)
	step(v)
	v.host.Spec.Changes = append(v.host.Spec.Changes, request)
	track(v.host, v.now)
	accept(v.host, &schedule.Grant{Admit: []string{"request"}})
	step(v)
	assert.Equal(t, []string{"play"}, at(v, maintenancev1.StepTurn), "one that joins late waits for the playbook")
	report(v, maintenancev1.ChangeConfirmed, "play")
	assert.Equal(t, []string{"request"}, at(v, maintenancev1.StepTurn))
}

func TestTurnsGoByStageAndShareOneRebootByTheStrongestMethod(t *testing.T) {
	v := stopFor(
		newChange("dpu0", maintenancev1.StageFlash, maintenancev1.RebootSystemLevelReset),
		newChange("nic", maintenancev1.StageNIC, maintenancev1.RebootPowerCycle),
		newChange("dpu1", maintenancev1.StageFlash, maintenancev1.RebootSystemLevelReset),
		newChange("gpu", maintenancev1.StageGPU, maintenancev1.RebootSystem),
		newChange("play", maintenancev1.StagePlaybook, maintenancev1.RebootNone),
	)
	step(v)
	for _, turn := range [][]string{{"play"}, {"gpu"}, {"nic"}, {"dpu0", "dpu1"}} {
		require.Equal(t, turn, at(v, maintenancev1.StepTurn))
		assert.Equal(t, turn[0] == "dpu0", v.host.Status.Stop.Closed, "the stop is open to late changes until the flash")
		assert.Zero(t, v.host.Status.Reboots)
		report(v, maintenancev1.ChangeStaged, turn...)
	}
	assert.Equal(t, maintenancev1.PhaseRebooting, v.host.Status.Phase)
	assert.Equal(t, maintenancev1.RebootPowerCycle, v.host.Status.Stop.Reboot.Method)
	assert.Empty(t, at(v, maintenancev1.StepVerify), "nothing is read back before the reboot is over")

	step(v)
	assert.Len(t, at(v, maintenancev1.StepVerify), 5)
	report(v, maintenancev1.ChangeConfirmed, "play", "gpu", "nic", "dpu0")
	require.NotNil(t, v.host.Status.Stop, "one change is not confirmed")
	report(v, maintenancev1.ChangeConfirmed, "dpu1")
	assert.True(t, v.host.Settled())
	assert.Empty(t, v.host.Status.Changes)
	assert.EqualValues(t, 1, v.host.Status.Reboots)
}

func TestTheRebootThatAChangeAsksForWhenStagedCounts(t *testing.T) {
	for _, method := range rebootOrder {
		v := stopFor(newChange("dpu", maintenancev1.StageFlash, maintenancev1.RebootSystemLevelReset))
		step(v)
		v.host.Change("dpu").Reboot = method
		report(v, maintenancev1.ChangeStaged, "dpu")
		if method == maintenancev1.RebootNone {
			assert.Nil(t, v.host.Status.Stop.Reboot)
			assert.Equal(t, []string{"dpu"}, at(v, maintenancev1.StepVerify))
		} else {
			assert.Equal(t, &maintenancev1.Reboot{Method: method, Recorded: new(kube.Seconds(epoch))}, v.host.Status.Stop.Reboot)
		}
	}
}

func TestALateChangeOfAnEarlierStageWaitsForTheTurnUnderWay(t *testing.T) {
	v := stopFor(newChange("nic", maintenancev1.StageNIC, ""), newChange("dpu", maintenancev1.StageFlash, ""))
	step(v)
	v.host.Spec.Changes = append(v.host.Spec.Changes, newChange("gpu", maintenancev1.StageGPU, ""))
	track(v.host, v.now)
	require.True(t, mayStillJoin(v.host))
	accept(v.host, &schedule.Grant{Admit: []string{"gpu"}})
	step(v)
	assert.Equal(t, []string{"nic"}, at(v, maintenancev1.StepTurn))
	report(v, maintenancev1.ChangeStaged, "nic")
	assert.Equal(t, []string{"gpu"}, at(v, maintenancev1.StepTurn))
}

func TestAChangeThatStartsOverAfterAFlashWaitsUntilTheHostIsBack(t *testing.T) {
	revised := func(stage maintenancev1.Stage) *visit {
		v := stopFor(newChange("driver", stage, ""), newChange("dpu", maintenancev1.StageFlash, maintenancev1.RebootSystemLevelReset))
		v.node = &corev1.Node{Status: corev1.NodeStatus{
			NodeInfo:   corev1.NodeSystemInfo{BootID: "old"},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}}
		step(v)
		report(v, maintenancev1.ChangeStaged, "driver")
		v.host.Change("driver").Revision = "2"
		report(v, maintenancev1.ChangePending, "driver")
		require.Equal(t, []string{"dpu"}, at(v, maintenancev1.StepTurn))
		return v
	}
	for _, stage := range []maintenancev1.Stage{maintenancev1.StagePlaybook, maintenancev1.StageGPU, maintenancev1.StageNIC} {
		t.Run(string(stage), func(t *testing.T) {
			v := revised(stage)
			v.host.Change("dpu").Revision = "2"
			step(v)
			require.Equal(t, []string{"dpu"}, at(v, maintenancev1.StepTurn), "another flash needs no network")
			for reboots := range int32(2) {
				report(v, maintenancev1.ChangeStaged, "dpu")
				require.Equal(t, reboots+1, v.host.Status.Reboots)
				step(v)
				step(v)
				require.Empty(t, at(v, maintenancev1.StepTurn), "the card may want a further reboot")
			}
			report(v, maintenancev1.ChangeConfirmed, "dpu")
			require.True(t, v.host.HasTurn("driver", "2"))
			report(v, maintenancev1.ChangeConfirmed, "driver")
			assert.True(t, v.host.Settled())
			assert.EqualValues(t, 1, v.host.Status.Stops)
		})
	}
	t.Run("a flash that cannot be confirmed without the driver", func(t *testing.T) {
		v := revised(maintenancev1.StageNIC)
		report(v, maintenancev1.ChangeStaged, "dpu")
		step(v)
		v.node.Status.NodeInfo.BootID, v.node.Status.Conditions[0].Status = "new", corev1.ConditionUnknown
		step(v)
		require.Empty(t, at(v, maintenancev1.StepTurn))
		v.node.Status.Conditions[0].Status = corev1.ConditionTrue
		step(v)
		assert.Equal(t, []string{"dpu"}, at(v, maintenancev1.StepVerify))
		assert.True(t, v.host.HasTurn("driver", "2"))
	})
	t.Run("a withdrawn flash", func(t *testing.T) {
		v := revised(maintenancev1.StageNIC)
		v.host.Spec.Changes = v.host.Spec.Changes[:1]
		step(v)
		require.EqualValues(t, 1, v.host.Status.Reboots)
		step(v)
		step(v)
		assert.True(t, v.host.HasTurn("driver", "2"))
	})
}

func TestAWithdrawnChangeIsOwedItsRebootOnlyIfItHadItsTurn(t *testing.T) {
	change := newChange("dpu", maintenancev1.StageFlash, maintenancev1.RebootPowerCycle)

	untouched := stopFor(change)
	untouched.host.Spec.Changes = nil
	step(untouched)
	assert.True(t, untouched.host.Settled())
	assert.Zero(t, untouched.host.Status.Reboots)

	v := stopFor(change)
	step(v)
	v.host.Spec.Changes = nil
	step(v)
	require.NotNil(t, v.host.Status.Stop)
	assert.Equal(t, &maintenancev1.Reboot{Method: maintenancev1.RebootPowerCycle, Recorded: new(kube.Seconds(epoch))}, v.host.Status.Stop.Reboot)
	step(v)
	step(v)
	assert.True(t, v.host.Settled())
	assert.EqualValues(t, 1, v.host.Status.Reboots)
}

func TestCardsThatNeedAFurtherRebootShareItInTheSameStop(t *testing.T) {
	v := stopFor(newChange("a", maintenancev1.StageFlash, maintenancev1.RebootSystemLevelReset), newChange("b", maintenancev1.StageFlash, maintenancev1.RebootSystemLevelReset))
	step(v)
	report(v, maintenancev1.ChangeStaged, "a", "b")
	step(v)

	report(v, maintenancev1.ChangeStaged, "a")
	assert.EqualValues(t, 1, v.host.Status.Reboots, "the other card may want one too")
	v.host.Change("b").Reboot = maintenancev1.RebootPowerCycle
	report(v, maintenancev1.ChangeStaged, "b")
	assert.Equal(t, &maintenancev1.Reboot{Method: maintenancev1.RebootPowerCycle, Recorded: new(kube.Seconds(epoch))}, v.host.Status.Stop.Reboot)
	step(v)
	report(v, maintenancev1.ChangeConfirmed, "a", "b")
	assert.True(t, v.host.Settled())
	assert.EqualValues(t, 2, v.host.Status.Reboots)
	assert.EqualValues(t, 1, v.host.Status.Stops)
}

func TestAFurtherRebootHoldsTheHostForAChangeThatMustOutlastIt(t *testing.T) {
	for name, asks := range map[string]bool{"with confirmedReboots": true, "without": false} {
		t.Run(name, func(t *testing.T) {
			v := stopFor(newChange("driver", maintenancev1.StageNIC, maintenancev1.RebootNone), newChange("card", maintenancev1.StageFlash, maintenancev1.RebootPowerCycle))
			step(v)
			report(v, maintenancev1.ChangeStaged, "driver")
			report(v, maintenancev1.ChangeStaged, "card")
			step(v)
			if asks {
				v.host.Change("driver").ConfirmedReboots = new(v.host.Status.Reboots)
			}
			report(v, maintenancev1.ChangeConfirmed, "driver")
			require.Equal(t, []string{"driver"}, at(v, maintenancev1.StepConfirmed))

			// The driver's requestor sees nothing of the second reboot.
			report(v, maintenancev1.ChangeStaged, "card")
			step(v)
			report(v, maintenancev1.ChangeConfirmed, "card")
			require.Equal(t, !asks, v.host.Settled())
			if asks {
				assert.Equal(t, []string{"driver"}, at(v, maintenancev1.StepVerify))
				rehearsed := v.host.DeepCopy()
				Complete(rehearsed, v.now)
				assert.True(t, wasMade(rehearsed, rehearsed.Change("driver")), "a plan counts on the read-back")
				v.host.Change("driver").ConfirmedReboots = new(v.host.Status.Reboots)
				step(v)
			}
			assert.True(t, v.host.Settled())
			assert.EqualValues(t, 2, v.host.Status.Reboots)
		})
	}
}

func TestAWrongRebootCountNeitherSkipsNorRepeatsTheReboot(t *testing.T) {
	for name, observed := range map[string]int32{"left out": 0, "from the future": 9} {
		t.Run(name, func(t *testing.T) {
			v := stopFor(newChange("bios", maintenancev1.StagePlaybook, maintenancev1.RebootSystem))
			v.host.Status.Reboots = 3
			step(v)
			v.host.Change("bios").State, v.host.Change("bios").ObservedReboots = maintenancev1.ChangeStaged, observed
			for range 6 {
				step(v)
			}
			assert.EqualValues(t, 4, v.host.Status.Reboots)
			assert.Equal(t, []string{"bios"}, at(v, maintenancev1.StepVerify))
		})
	}
}

func TestAChangeThatFailsBeforeItsTurnDoesNotKeepTheHostDown(t *testing.T) {
	v := stopFor(newChange("dpu", maintenancev1.StageFlash, maintenancev1.RebootPowerCycle))
	report(v, maintenancev1.ChangeFailed, "dpu")
	assert.Nil(t, v.host.Status.Stop)
	assert.Equal(t, []string{"dpu"}, at(v, maintenancev1.StepQueued))
}

func TestAFailedChangeTakesANewRevisionInTheSameStop(t *testing.T) {
	v := stopFor(newChange("dpu", maintenancev1.StageFlash, ""))
	step(v)
	report(v, maintenancev1.ChangeFailed, "dpu")
	assert.Equal(t, []string{"dpu"}, at(v, maintenancev1.StepFailed))

	v.host.Change("dpu").Revision = "2"
	report(v, maintenancev1.ChangePending, "dpu")
	assert.True(t, v.host.HasTurn("dpu", "2"))
	assert.False(t, v.host.HasTurn("dpu", "1"))
	assert.EqualValues(t, 1, v.host.Status.Stops)
}

func TestASlotIsNeededForATurnAndFreedOnceStaged(t *testing.T) {
	change := newChange("dpu", maintenancev1.StageFlash, "")
	change.Slot = &maintenancev1.Pool{Name: "installs", Max: 1}
	v := stopFor(change)
	step(v)
	assert.False(t, v.host.HasTurn("dpu", "1"))
	assert.Equal(t, maintenancev1.WaitSlot, v.host.Status.Wait.Reason)

	accept(v.host, &schedule.Grant{Slots: []string{"dpu"}})
	step(v)
	assert.True(t, v.host.HasTurn("dpu", "1"))
	report(v, maintenancev1.ChangeStaged, "dpu")
	assert.Empty(t, v.host.Status.ChangeStatus("dpu").Slot)
}

func TestPastItsDeadlineADrainStallsAndALaterPhaseFails(t *testing.T) {
	for phase, want := range map[maintenancev1.Phase]maintenancev1.Phase{
		maintenancev1.PhaseDraining: maintenancev1.PhaseDraining, maintenancev1.PhaseChanging: maintenancev1.PhaseFailed,
	} {
		v := stopFor()
		v.wait(phase, "Something", "first wording", time.Minute)
		assert.False(t, isStalled(v.host))
		assert.Equal(t, time.Minute, v.again)

		v.now = epoch.Add(time.Minute)
		v.wait(phase, "Something", "second wording", time.Minute)
		assert.True(t, isStalled(v.host))
		assert.Equal(t, want, v.host.Status.Phase)

		v.wait(phase, "SomethingElse", "it went on after all", time.Minute)
		assert.False(t, isStalled(v.host))
		assert.Equal(t, phase, v.host.Status.Phase)
	}
}
