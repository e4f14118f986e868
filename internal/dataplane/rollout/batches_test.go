package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// started returns a coordinated run of one, reboot-os and two, on up to three hosts at once.
func started(t *testing.T, nodes string) *Rollout {
	in := given(t, true, "", "services: [one, reboot-os, two], nodes: {"+nodes+"}", "")
	in.Deployment.Annotations[dataplanev1.MaxUnavailableAnnotation] = "3"
	runs, err := Plan(in)
	require.NoError(t, err)
	in.Deployment.Status.Progress = &dataplanev1.Progress{Coordinated: true, Runs: runs}
	r := &Rollout{Deployment: in.Deployment, Machines: map[string]Machine{}, Now: time.Unix(1000, 0)}
	r.tell()
	return r
}

// tell applies the requests.
func (r *Rollout) tell() {
	for _, request := range r.Requests() {
		if request.Change == nil {
			delete(r.Machines, request.Machine)
			continue
		}
		if _, found := r.Machines[request.Machine]; !found {
			r.Machines[request.Machine] = Machine{HostMaintenance: &maintenancev1.HostMaintenance{}}
		}
		r.Machines[request.Machine].Spec.Changes = []maintenancev1.Change{*request.Change}
	}
}

func (r *Rollout) answer(step maintenancev1.Step, hosts ...string) {
	for _, name := range hosts {
		m := r.Machines[name]
		m.Status.Stop, m.Status.Wait = &maintenancev1.Stop{}, &maintenancev1.Wait{Since: metav1.NewTime(r.Now)}
		m.Status.Changes = []maintenancev1.ChangeStatus{{Name: m.Spec.Changes[0].Name, Revision: "uid", Step: step, Started: step != maintenancev1.StepAdmitted}}
	}
}

func (r *Rollout) batches() (all [][]string) {
	r.Gather()
	for _, task := range r.Tasks() {
		all = append(all, append([]string{task.Service()}, task.Hosts...))
	}
	return all
}

func TestABatchWaitsALittleForHostsThatAreStillDraining(t *testing.T) {
	r := started(t, "node1: {}, node2: {}, node3: {}, node4: {}")
	assert.Empty(t, r.batches())
	r.answer(maintenancev1.StepTurn, "node1", "node2")
	r.answer(maintenancev1.StepAdmitted, "node3")
	assert.Empty(t, r.batches())
	assert.Equal(t, lingerForStopped, r.Gather())

	r.Now = r.Now.Add(lingerForStopped)
	assert.Equal(t, [][]string{{"one", "node1", "node2"}}, r.batches())
	r.answer(maintenancev1.StepTurn, "node3")
	r.Now = r.Now.Add(lingerForQueued)
	assert.Equal(t, [][]string{{"one", "node1", "node2"}, {"one", "node3"}}, r.batches())
}

func TestLaterServicesWaitForTheNewBootAndTheOtherChanges(t *testing.T) {
	r := started(t, "node1: {}")
	m := r.Machines["node1"]
	m.Status.Reboots = 4
	r.answer(maintenancev1.StepTurn, "node1")
	require.Len(t, r.batches(), 1)
	r.Succeed(r.Tasks()[0])
	assert.Empty(t, r.batches())
	for range 2 {
		r.tell()
		change := m.Spec.Changes[0]
		assert.Equal(t, []any{maintenancev1.ChangeStaged, maintenancev1.RebootSystem, int32(4)}, []any{change.State, change.Reboot, change.ObservedReboots})
		m.Status.Reboots = 5
	}

	r.answer(maintenancev1.StepVerify, "node1")
	m.Status.Stop.Reboot = &maintenancev1.Reboot{BootID: "old", Finished: true}
	r.Machines["node1"] = Machine{m.HostMaintenance, "old"}
	assert.Empty(t, r.batches(), "the Node still has its old boot")

	r.Machines["node1"] = Machine{m.HostMaintenance, "new"}
	m.Spec.Changes = append(m.Spec.Changes, maintenancev1.Change{Name: "flash", State: maintenancev1.ChangeStaged})
	m.Status.Changes = append(m.Status.Changes, maintenancev1.ChangeStatus{Name: "flash", Step: maintenancev1.StepVerify})
	assert.Empty(t, r.batches(), "the flash may ask for another reboot")

	m.Spec.Changes[1].State, m.Spec.Changes[1].ConfirmedReboots, m.Status.Changes[1].Started = maintenancev1.ChangeConfirmed, new(int32(4)), true
	assert.Empty(t, r.batches(), "it was confirmed before this reboot")

	m.Spec.Changes[1].ConfirmedReboots = new(int32(5))
	require.Equal(t, [][]string{{"two", "node1"}}, r.batches())
	r.Succeed(r.Tasks()[0])
	r.tell()
	assert.Equal(t, maintenancev1.ChangeConfirmed, m.Spec.Changes[0].State)
	over, succeeded := r.Over()
	assert.True(t, over && succeeded)
}

func TestAHostThatTheCoordinatorCannotRebootRunsThePlaybook(t *testing.T) {
	r := started(t, "bare: {}, node1: {}")
	r.answer(maintenancev1.StepTurn, "bare", "node1")
	require.Equal(t, [][]string{{"one", "bare"}, {"one", "node1"}}, r.batches())
	for _, task := range r.Tasks() {
		r.Succeed(task)
	}
	assert.Equal(t, [][]string{{"reboot-os", "bare"}}, r.batches())
}

func TestAHostWhoseStopHasEndedLeavesItsBatch(t *testing.T) {
	r := started(t, "bare1: {}, bare2: {}")
	r.answer(maintenancev1.StepTurn, "bare1", "bare2")
	require.Len(t, r.batches(), 1)
	assert.False(t, r.Dismiss(r.Tasks()[0]))
	delete(r.Machines, "bare1")
	assert.True(t, r.Dismiss(r.Tasks()[0]))
	assert.Equal(t, [][]string{{"one", "bare2"}}, r.batches())
	r.tell()
	assert.Equal(t, maintenancev1.ChangePending, r.Machines["bare1"].Spec.Changes[0].State)
}

func TestAfterAFailureOnlyHostsThatHaveBegunGoOn(t *testing.T) {
	r := started(t, "bare: {}, node1: {}, node2: {}")
	r.answer(maintenancev1.StepTurn, "bare", "node1")
	r.Now = r.Now.Add(lingerForQueued)
	require.Len(t, r.batches(), 2)
	r.Machines["node1"].Spec.Retry = 7
	r.Fail(r.Tasks()[1], dataplanev1.Failure{Job: "job"})
	r.tell()
	assert.Equal(t, maintenancev1.ChangeFailed, r.Machines["node1"].Spec.Changes[0].State)
	assert.NotContains(t, r.Machines, "node2")
	for range 3 {
		over, _ := r.Over()
		require.False(t, over)
		r.Succeed(r.Tasks()[0])
	}
	over, succeeded := r.Over()
	assert.True(t, over && !succeeded)

	assert.False(t, r.Retry(), "an earlier retry does not count")
	r.Machines["node1"].Spec.Retry++
	assert.True(t, r.Retry())
	r.tell()
	assert.Equal(t, maintenancev1.ChangePending, r.Machines["node1"].Spec.Changes[0].State)
	assert.Contains(t, r.Machines, "node2")
}

func TestAFailedRunLastsWhileAnotherHostMayGetItsTurn(t *testing.T) {
	for _, getsTurn := range []bool{false, true} {
		r := started(t, "node1: {}, node2: {}")
		r.answer(maintenancev1.StepTurn, "node1")
		r.answer(maintenancev1.StepAdmitted, "node2")
		r.Now = r.Now.Add(lingerForStopped)
		require.Len(t, r.batches(), 1)
		r.Fail(r.Tasks()[0], dataplanev1.Failure{})
		over, _ := r.Over()
		require.False(t, over, "node2 is being drained for this run")

		if getsTurn {
			r.answer(maintenancev1.StepTurn, "node2")
		}
		r.tell()
		over, _ = r.Over()
		assert.Equal(t, !getsTurn, over)
		assert.Equal(t, getsTurn, len(r.batches()) == 1)
	}
}

func TestARunThatHasEndedLeavesTheNextRunsChangeAlone(t *testing.T) {
	r := started(t, "bare: {}")
	r.answer(maintenancev1.StepTurn, "bare")
	r.Gather()
	r.Fail(r.Tasks()[0], dataplanev1.Failure{})
	r.Status.Progress.Ended = &metav1.MicroTime{}
	assert.Len(t, r.Requests(), 1)
	r.Machines["bare"].Spec.Changes[0].Revision = "next"
	assert.Empty(t, r.Requests())
}
