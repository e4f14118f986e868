package scenarios

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// requestor is a made-up operator that speaks the maintenance protocol for one host.
type requestor struct {
	f      *fleet
	change maintenancev1.Change
}

func (f *fleet) requestor(name string, stage maintenancev1.Stage, reboot maintenancev1.RebootMethod, state maintenancev1.ChangeState) *requestor {
	r := &requestor{f, maintenancev1.Change{
		Name: name, Requestor: maintenancev1.Requestor{Kind: "Driver", Name: name}, Revision: "1", Stage: stage, Reboot: reboot,
		Effects: maintenancev1.Effects{Drain: &maintenancev1.Drain{}},
	}}
	r.report(state)
	return r
}

func (r *requestor) report(state maintenancev1.ChangeState) {
	r.f.t.Helper()
	r.change.State = state
	require.NoError(r.f.t, kube.ApplyChange(r.f.t.Context(), world.api, r.f.hosts[0].Name, r.change))
}

func (r *requestor) step() maintenancev1.Step {
	if answer := r.f.stop(0).Status.ChangeStatus(r.change.Name); answer != nil {
		return answer.Step
	}
	return ""
}

func (r *requestor) await(step maintenancev1.Step) {
	r.f.t.Helper()
	r.f.await(r.change.Name+" is at step "+string(step), func() bool { return r.step() == step })
}

func (r *requestor) stage() {
	r.f.t.Helper()
	r.change.ObservedReboots = r.f.stop(0).Status.Reboots
	r.report(maintenancev1.ChangeStaged)
}

func TestTwoDPUsAndTwoOtherRequestorsShareOneDrainAndOneReboot(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1).bothCards()
	nic := f.requestor("nic", maintenancev1.StageNIC, maintenancev1.RebootPowerCycle, maintenancev1.ChangePreparing)
	gpu := f.requestor("gpu", maintenancev1.StageGPU, maintenancev1.RebootSystem, maintenancev1.ChangePending)
	f.apply().await("all four changes are registered and the cards' are ready", func() bool {
		changes := f.stop(0).Spec.Changes
		return len(changes) == 4 && !slices.ContainsFunc(changes, func(c maintenancev1.Change) bool { return c.DPU != nil && c.State != maintenancev1.ChangePending })
	})
	assert.NotNil(t, f.awaitWait(0, maintenancev1.WaitPreparing, "nic").Deadline)
	f.never("the host is drained while a change is preparing", func() bool { return f.record(0).Drains > 0 })
	nic.report(maintenancev1.ChangePending)

	gpu.await(maintenancev1.StepTurn)
	assert.Equal(t, 1, f.record(0).Evictions)
	assert.Equal(t, maintenancev1.StepAdmitted, nic.step())
	gpu.stage()
	nic.await(maintenancev1.StepTurn)
	f.never("a card is flashed before the NIC's turn is over", func() bool { return f.record(0).FlashesBegun > 0 })
	nic.stage()

	for _, r := range []*requestor{gpu, nic} {
		r.await(maintenancev1.StepVerify)
		assert.Equal(t, 1, f.counts(0).Reboots)
		assert.True(t, f.record(0).Drained, "the host waits for every confirmation")
		r.report(maintenancev1.ChangeConfirmed)
	}
	f.converge().expect(0, counts{Drains: 1, Flashes: 2, Reboots: 1})
	assert.Equal(t, 1, f.record(0).ColdReboots, "the most disruptive method is used")
}

func TestChangeJoinsAStopOnlyBeforeTheFlash(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	budget, _ := f.protect(0)
	f.hosts[0].HoldReboot()
	f.apply().awaitWait(0, maintenancev1.WaitEviction)
	early := f.requestor("early", maintenancev1.StageNIC, maintenancev1.RebootNone, maintenancev1.ChangePending)
	early.await(maintenancev1.StepAdmitted)
	require.NoError(t, world.api.Delete(t.Context(), budget))
	early.await(maintenancev1.StepTurn)
	early.report(maintenancev1.ChangeConfirmed)

	f.await("the flash begins", func() bool { return f.record(0).FlashesBegun > 0 })
	late := f.requestor("late", maintenancev1.StageNIC, maintenancev1.RebootNone, maintenancev1.ChangePending)
	late.await(maintenancev1.StepQueued)
	f.hosts[0].ReleaseReboot()
	late.await(maintenancev1.StepTurn)
	late.report(maintenancev1.ChangeConfirmed)
	f.converge().expect(0, counts{Drains: 2, Flashes: 1, Reboots: 1})
}

func TestFlavorThatNeedsAPowerCycleGetsOneAndItsSettings(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	flavor := &provisioningv1.DPUFlavor{ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: f.set.Name}}
	flavor.Spec.NVConfig = []provisioningv1.NVConfig{{Parameters: []string{"INT_CPU_AUTO_SHUTDOWN=1", "NUM_OF_VFS=8"}}}
	f.create(flavor)
	f.set.Spec.DPUTemplate.Spec.DPUFlavor = flavor.Name
	f.apply().converge().expect(0, oneStop)
	assert.Equal(t, 1, f.record(0).ColdReboots)
	assert.Subset(t, f.hosts[0].Cards[0].Arm.NVConfig(0), map[string]string{"INT_CPU_AUTO_SHUTDOWN": "True(1)", "NUM_OF_VFS": "8"})
}

func TestCardsFlashInTurnWhenThereAreFewerSlots(t *testing.T) {
	f := newFleet(t, 2).bothCards()
	setSlots := func(slots int32) {
		edit(t, find[operatorv1.DPFOperatorConfig](lab.Namespace, operatorv1.ConfigName), func(c *operatorv1.DPFOperatorConfig) {
			c.Spec.ProvisioningController.MaxDPUParallelInstallations = ptr.To(slots)
		})
	}
	setSlots(1)
	defer setSlots(50)

	most := 0
	f.apply().await("all four cards are flashed", func() bool {
		flashing, flashed := 0, 0
		for _, record := range world.lab.Ledger().Hosts {
			for _, card := range record.Cards {
				if card.Flashing {
					flashing++
				}
			}
		}
		for host := range f.hosts {
			flashed += f.counts(host).Flashes
		}
		most = max(most, flashing)
		return flashed == 4
	})
	assert.Equal(t, 1, most)
	f.converge()
	for host := range f.hosts {
		f.expect(host, counts{Drains: 1, Flashes: 2, Reboots: 1})
	}
}

func TestPausedRolloutAdmitsNoHostEvenByForce(t *testing.T) {
	f := newFleet(t, 1).effect(provisioningv1.Action{Drain: ptr.To(true), Force: ptr.To(true)})
	f.pitcrew("rollout", "pause")
	f.apply().awaitWait(0, maintenancev1.WaitPaused, "rollout")
	f.never("the host is drained", func() bool { return f.record(0).Drains > 0 })
	f.pitcrew("rollout", "resume")
	f.converge().expect(0, oneStop)
}

func TestWithdrawnChangeGetsItsRebootOnlyOnADrainedHost(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.create(f.nodes[0])
	driver := f.requestor("driver", maintenancev1.StageNIC, maintenancev1.RebootSystem, maintenancev1.ChangePending)
	driver.await(maintenancev1.StepTurn)
	driver.report(maintenancev1.ChangeFailed)
	driver.await(maintenancev1.StepFailed)

	edit(t, f.node(0), func(n *corev1.Node) { n.Spec.Unschedulable = false })
	budget, pod := f.protect(0)
	require.NoError(t, kube.WithdrawChange(t.Context(), world.api, f.hosts[0].Name, driver.change.Name))
	f.awaitWait(0, maintenancev1.WaitEviction, pod)
	assert.Zero(t, f.counts(0).Reboots)

	require.NoError(t, world.api.Delete(t.Context(), budget))
	f.await("the stop is over", func() bool { return f.released(0) })
	f.expect(0, counts{Drains: 2, Reboots: 1})
}

func TestGivingUpOnAFailedHostCallsOffItsReboot(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	source := f.configMap(provisioningv1.PodTemplateKey, podWith("lab.pitcrew.dev/never-ends"))
	f.nodes[0].Spec.NodeRebootMethod = &provisioningv1.NodeRebootMethod{Script: &provisioningv1.Script{Name: source.Name}}
	f.create(f.nodes[0])
	driver := f.requestor("driver", maintenancev1.StageNIC, maintenancev1.RebootSystem, maintenancev1.ChangePending)
	driver.await(maintenancev1.StepTurn)
	driver.stage()
	job := func() string {
		return find[batchv1.Job](lab.Namespace, provisioningv1.RebootJobName(f.hosts[0].Name)).Name
	}
	f.await("the reboot Job exists", func() bool { return job() != "" })

	edit(t, f.nodes[0], func(n *provisioningv1.DPUNode) {
		n.Spec.NodeRebootMethod = &provisioningv1.NodeRebootMethod{None: &provisioningv1.None{}}
	})
	f.awaitWait(0, maintenancev1.WaitHostNotSupported)
	require.NoError(t, world.api.Delete(t.Context(), f.stop(0)))
	f.await("the Job and the stop are gone", func() bool { return job() == "" && f.released(0) })
	f.expect(0, counts{Drains: 1})
}
