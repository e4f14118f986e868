package upgrade

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/nic/stack"
)

var (
	noon     = metav1.NewTime(time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC))
	platform = stack.Platform{OS: "ubuntu", Version: "22.04", Kernel: "k", Arch: "amd64"}
)

// scene is a node whose driver is loaded at revision "old", under a policy that wants "new".
type scene struct{ Observation }

func newScene() *scene {
	rollout := NewRollout(&nicv1.NicClusterPolicySpec{OFEDDriver: &nicv1.OFEDDriverSpec{
		UpgradePolicy: &nicv1.DriverUpgradePolicySpec{AutoUpgrade: true, SafeLoad: true, Drain: &nicv1.DrainSpec{PodSelector: "a=b"}},
	}})
	s := &scene{Observation{Rollout: &rollout, Host: &maintenancev1.HostMaintenance{}, Node: &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			UID: "node", Labels: map[string]string{nicv1.PoolLabel: platform.Pool()}, Annotations: map[string]string{nicv1.PlatformAnnotation: platform.String()},
		},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}}}
	s.aim(Target{Revision: "new", Observed: true})
	s.run("old")
	return s
}

func (s *scene) aim(target Target) { s.Rollout.Targets = map[string]Target{platform.Pool(): target} }

// run gives the node a ready pod, and returns the status of its container.
func (s *scene) run(revision string) *corev1.ContainerStatus {
	s.Pods = []*corev1.Pod{{
		ObjectMeta: metav1.ObjectMeta{UID: "pod", Labels: map[string]string{workload.AppLabel: platform.Pool()}, Annotations: map[string]string{nicv1.RevisionAnnotation: revision}},
		Spec:       corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "driver"}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{
			{Name: "a-sidecar"}, {Name: "driver", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: noon}}},
		}},
	}}
	return &s.Pods[0].Status.ContainerStatuses[1]
}

// decide carries out a decision's writes, and returns it.
func (s *scene) decide() Decision {
	d := Decide(s.Observation)
	s.Node, s.Host.Spec.Changes = d.Node, nil
	if d.Change != nil {
		s.Host.Spec.Changes = []maintenancev1.Change{*d.Change}
	}
	return d
}

// answer plays the coordinator.
func (s *scene) answer(step maintenancev1.Step) {
	s.Node.Spec.Unschedulable, s.Node.Annotations[maintenancev1.UndoAnnotation] = true, "{}"
	s.Host.Status.Stop = &maintenancev1.Stop{NodeUID: "node"}
	s.Host.Status.Changes = []maintenancev1.ChangeStatus{{
		Name: nicv1.DriverChange, Revision: s.Host.Spec.Changes[0].Revision, Step: step, Started: step != maintenancev1.StepAdmitted,
	}}
}

func (s *scene) shows() string {
	return s.Node.Labels[nicv1.UpgradeStateLabel] + " wait=" + s.Node.Labels[nicv1.WaitLabel]
}

// inTurn returns a scene in which the driver has its turn.
func inTurn() *scene {
	s := newScene()
	s.decide()
	s.answer(maintenancev1.StepTurn)
	return s
}

func TestAnUpgradeShowsEachStateAndDeletesThePodOnlyInItsTurn(t *testing.T) {
	s := newScene()
	d := s.decide()
	assert.Equal(t, "upgrade-required wait=false", s.shows())
	assert.Equal(t, &maintenancev1.Drain{PodSelector: "a=b," + nicv1.SkipDrainLabel + "!=true", TimeoutSeconds: 300}, d.Change.Effects.Drain)
	s.answer(maintenancev1.StepAdmitted)
	assert.Nil(t, s.decide().Delete)
	assert.Equal(t, "drain-required wait=true", s.shows())

	s.answer(maintenancev1.StepTurn)
	s.aim(Target{Revision: "new"})
	assert.Nil(t, s.decide().Delete, "the DaemonSet would bring the old pod back")
	s.aim(Target{Revision: "new", Observed: true})
	assert.NotNil(t, s.decide().Delete)
	assert.Equal(t, "pod-restart-required wait=true", s.shows())

	s.run("new")
	assert.Equal(t, maintenancev1.ChangeConfirmed, s.decide().Change.State)
	assert.Equal(t, "uncordon-required wait=false", s.shows())
	s.Host.Status = maintenancev1.HostMaintenanceStatus{}
	s.decide()
	assert.Equal(t, "upgrade-done wait=false", s.shows())
}

func TestAStatusFromBeforeTheRebootConfirmsNothing(t *testing.T) {
	s := inTurn()
	status := s.run("new")
	s.Host.Spec.Changes = append(s.Host.Spec.Changes, maintenancev1.Change{Name: "flash", State: maintenancev1.ChangePending})
	assert.Equal(t, maintenancev1.ChangeStaged, s.decide().Change.State)
	s.answer(maintenancev1.StepVerify)
	s.Host.Status.Stop.Reboot = &maintenancev1.Reboot{Recorded: new(metav1.NewTime(noon.Add(time.Minute))), Finished: true}
	assert.Equal(t, maintenancev1.ChangeStaged, s.decide().Change.State)
	status.State.Running.StartedAt = metav1.NewTime(noon.Add(time.Hour))
	assert.Equal(t, maintenancev1.ChangeConfirmed, s.decide().Change.State)
}

func TestAFurtherRebootInTheStopIsReadBackToo(t *testing.T) {
	for _, finished := range []bool{false, true} {
		s := inTurn()
		status := s.run("new")
		require.Equal(t, maintenancev1.ChangeConfirmed, s.decide().Change.State)
		s.answer(maintenancev1.StepConfirmed)
		reboot := &maintenancev1.Reboot{Recorded: new(metav1.NewTime(noon.Add(time.Minute))), Finished: finished}
		s.Host.Status.Stop.Reboot, s.Host.Status.Reboots = reboot, 1
		running := status.State.Running
		status.State.Running = nil // The kubelet has yet to start it again.
		assert.Equal(t, maintenancev1.ChangeStaged, s.decide().Change.State)
		status.State.Running = running

		s.answer(maintenancev1.StepVerify)
		s.Host.Status.Stop.Reboot, s.Host.Status.Reboots, reboot.Finished = reboot, 1, true
		assert.Equal(t, maintenancev1.ChangeStaged, s.decide().Change.State)
		status.State.Running.StartedAt = metav1.NewTime(noon.Add(time.Hour))
		assert.Equal(t, maintenancev1.ChangeConfirmed, s.decide().Change.State)
		status.Ready = false
		assert.Equal(t, maintenancev1.ChangeConfirmed, s.decide().Change.State, "a playbook that runs after the reboot may disturb it")
	}
}

func TestADriverWithoutAPolicyAsksForNoFurtherReadBack(t *testing.T) {
	s := inTurn()
	s.run("new")
	require.NotNil(t, s.decide().Change.ConfirmedReboots)
	s.answer(maintenancev1.StepConfirmed)
	s.Rollout, s.Host.Status.Reboots = &Rollout{}, 1
	change := s.decide().Change
	assert.Equal(t, maintenancev1.ChangeConfirmed, change.State)
	assert.False(t, s.Host.Reopened(change))
}

func TestAHostThatIsClearedStaysSoUntilItsDriverHasSettled(t *testing.T) {
	s := inTurn()
	s.Pods, s.Rollout.Driver.UpgradePolicy = nil, nil
	require.NotNil(t, s.decide().Change, "autoUpgrade is turned off")
	s.run("new").Ready = false
	s.Rollout = &Rollout{}
	require.NotNil(t, s.decide().Change, "the policy is deleted")
	s.Pods = nil
	assert.Nil(t, s.decide().Change)
	assert.Empty(t, s.Node.Labels)
}

func TestANewNodeOfTheSameNameInheritsNoTurn(t *testing.T) {
	s := inTurn()
	s.Node.UID = "another"
	d := s.decide()
	assert.Nil(t, d.Change)
	assert.Nil(t, d.Delete)
}

func TestASlowRegistryHoldsTheHostsOtherChangesAndABlockedDriverDoesNot(t *testing.T) {
	s := newScene()
	s.aim(Target{Revision: "old", Preparing: "looking"})
	assert.Equal(t, maintenancev1.ChangePreparing, s.decide().Change.State)
	s.aim(Target{Revision: "abandoned", Blocked: true})
	assert.Nil(t, s.decide().Change)
}

func TestAPodThatLoadedNothingIsReplacedWithoutAStop(t *testing.T) {
	s := newScene()
	*s.run("old") = corev1.ContainerStatus{Name: "driver", Image: "typo", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}}
	s.Pods[0].Status.Phase = corev1.PodPending
	assert.Contains(t, Trouble(s.Pods[0]), "cannot pull typo")
	d := s.decide()
	assert.NotNil(t, d.Delete)
	assert.Nil(t, d.Change)
}

func TestASafeLoadNeedsAStopOnlyOnANodeWithPods(t *testing.T) {
	for _, empty := range []bool{true, false} {
		s := newScene()
		s.run("new").Ready = false
		s.Node.Annotations[nicv1.SafeLoadAnnotation] = "true"
		require.True(t, s.decide().AskEmpty)
		s.Empty = &empty
		assert.Equal(t, empty, s.decide().Change == nil)
		assert.Equal(t, empty, s.Node.Annotations[nicv1.SafeLoadAnnotation] == "")
	}
}

func TestOnlyAnAdministratorsCordonBypassesTheLimit(t *testing.T) {
	s := newScene()
	s.Node.Spec.Unschedulable = true
	assert.True(t, s.decide().Change.Limits[0].Unavailable)
	s.Node.Annotations[maintenancev1.UndoAnnotation] = `{"cordon": true}`
	assert.False(t, s.decide().Change.Limits[0].Unavailable)
}

func TestANodeThatIsDownDoesNotKeepRejoiningAStop(t *testing.T) {
	s := newScene()
	s.decide()
	s.answer(maintenancev1.StepAdmitted)
	s.Node.Status.Conditions = nil
	assert.Equal(t, maintenancev1.ChangeFailed, s.decide().Change.State)
	s.Host.Status.Changes[0].Step = maintenancev1.StepQueued
	assert.Equal(t, maintenancev1.ChangeFailed, s.decide().Change.State)
}

func TestAPodThatCannotPullIsReplacedOnceItsTemplateIsMended(t *testing.T) {
	s := inTurn()
	*s.run("new") = corev1.ContainerStatus{Name: "driver", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}}
	s.Pods[0].Status.Phase = corev1.PodPending
	assert.Nil(t, s.decide().Delete)
	s.aim(Target{Revision: "new", Template: "with a pull secret", Observed: true})
	assert.NotNil(t, s.decide().Delete)
}

func TestAFailedHostThatIsRebootedMayLoadItsDriver(t *testing.T) {
	s := inTurn()
	status := s.run("new")
	status.Ready, status.RestartCount = false, maxRestarts+1
	require.Equal(t, maintenancev1.ChangeFailed, s.decide().Change.State)
	s.answer(maintenancev1.StepFailed)
	s.Node.Annotations[nicv1.SafeLoadAnnotation] = "true"
	assert.NotContains(t, s.decide().Node.Annotations, nicv1.SafeLoadAnnotation)
}

func TestABlockedPolicyStillLetsARebootedNodeLoadItsDriver(t *testing.T) {
	s := newScene()
	s.aim(Target{Revision: "old", Blocked: true})
	s.Node.Annotations[nicv1.SafeLoadAnnotation], s.Empty = "true", new(false)
	assert.NotNil(t, s.decide().Change.Effects.Drain)
}

func TestAHostThatIsBeingDrainedKeepsItsStopThroughAnEdit(t *testing.T) {
	for _, target := range []Target{{Revision: "new", Blocked: true}, {Revision: "new", Preparing: "looking"}} {
		s := newScene()
		s.decide()
		s.answer(maintenancev1.StepAdmitted)
		s.aim(target)
		assert.Equal(t, maintenancev1.ChangePending, s.decide().Change.State)
	}
}

func TestRDMAResourcesThatOnlyTheNodeKnowsOfCountToo(t *testing.T) {
	s := newScene()
	s.Node.Status.Capacity = corev1.ResourceList{"rdma/mine": {}, "amd.com/gpu": {}}
	assert.Equal(t, []corev1.ResourceName{"rdma/mine"}, s.decide().Change.Effects.DeviceUsers.Resources)
}
