package upgrade

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
)

var key = client.ObjectKey{Namespace: "amd", Name: "gpus"}

// rollout offers version 2.
func rollout() *Rollout {
	meta := metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}
	r := &Rollout{Config: &gpuv1.DeviceConfig{ObjectMeta: meta}, Module: &kmm.Module{ObjectMeta: meta}, Unavailable: func(string) string { return "" }}
	r.Config.Spec.Driver.UpgradePolicy = &gpuv1.DriverUpgradePolicySpec{}
	r.Module.Spec.ModuleLoader = &kmm.ModuleLoader{Container: kmm.Container{Version: "2", KernelMappings: []kmm.KernelMapping{{Literal: "k", ContainerImage: "amdgpu:2"}}}}
	return r
}

// running returns a Ready host with the label and the driver of a version.
func running(version string) Host {
	node := &corev1.Node{Status: corev1.NodeStatus{
		NodeInfo:   corev1.NodeSystemInfo{KernelVersion: "k", BootID: "first"},
		Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
	}}
	node.Labels = map[string]string{kmm.VersionLabel(key): version, kmm.ReadyLabel(key): ""}
	loaded := kmm.LoadedModule{Namespace: key.Namespace, Name: key.Name, Version: version, BootID: "first", Config: kmm.ModuleConfig{ContainerImage: "amdgpu:" + version}}
	return Host{Node: node, Modules: &kmm.NodeModulesConfig{Status: kmm.NodeModulesConfigStatus{Modules: []kmm.LoadedModule{loaded}}}}
}

// stopped puts the host in a stop, with its change at a step.
func stopped(h Host, revision string, state maintenancev1.ChangeState, step maintenancev1.Step) Host {
	change := rollout().newChange()
	change.Revision, change.State = revision, state
	h.Maintenance = &maintenancev1.HostMaintenance{
		Spec: maintenancev1.HostMaintenanceSpec{Changes: []maintenancev1.Change{*change}},
		Status: maintenancev1.HostMaintenanceStatus{Stop: &maintenancev1.Stop{}, Changes: []maintenancev1.ChangeStatus{
			{Name: change.Name, Revision: revision, Step: step, Started: step != maintenancev1.StepAdmitted},
		}},
	}
	return h
}

func stalled(h Host, phase maintenancev1.Phase, reason maintenancev1.WaitReason) Host {
	status := &h.Maintenance.Status
	status.Phase, status.Wait = phase, &maintenancev1.Wait{Reason: reason}
	status.Conditions = []metav1.Condition{{Type: maintenancev1.ConditionStalled, Status: metav1.ConditionTrue}}
	return h
}

func TestTheLabelChangesOnlyInItsTurnOrOnAnEmptyNode(t *testing.T) {
	r := rollout()
	assert.Equal(t, "1", r.plan(running("1")).Version)
	assert.Equal(t, "1", r.plan(stopped(running("1"), "2", maintenancev1.ChangePending, maintenancev1.StepAdmitted)).Version)
	assert.Equal(t, "1", r.plan(stopped(running("1"), "3", maintenancev1.ChangePending, maintenancev1.StepTurn)).Version, "that turn was for another version")
	assert.Equal(t, "2", r.plan(stopped(running("1"), "2", maintenancev1.ChangePending, maintenancev1.StepTurn)).Version)

	neverLoaded := running("1")
	neverLoaded.Modules = nil
	plan := r.plan(neverLoaded)
	assert.Equal(t, "2", plan.Version)
	assert.Nil(t, plan.Change)
}

func TestAChangeIsConfirmedOnlyByADriverLoadedInTheNewBoot(t *testing.T) {
	r, h := rollout(), stopped(running("2"), "2", maintenancev1.ChangeStaged, maintenancev1.StepVerify)
	h.Maintenance.Status.Stop.Reboot = &maintenancev1.Reboot{BootID: "first", Finished: true}
	assert.Equal(t, maintenancev1.ChangeStaged, r.plan(h).Change.State, "the Node has its old boot ID")
	assert.Equal(t, gpuv1.RebootInProgress, r.plan(h).Status.Status)
	h.Node.Status.NodeInfo.BootID = "second"
	assert.Equal(t, maintenancev1.ChangeStaged, r.plan(h).Change.State, "KMM's report is from the old boot")
	h.Modules.Status.Modules[0].BootID = "second"
	assert.Equal(t, maintenancev1.ChangeConfirmed, r.plan(h).Change.State)
	h.Maintenance.Status.Stop.Reboot.Finished = false
	assert.Equal(t, maintenancev1.ChangeStaged, r.plan(h).Change.State, "whoever reboots it may do so once more")
}

func TestAFurtherRebootInTheStopIsReadBackToo(t *testing.T) {
	r, h := rollout(), stopped(running("2"), "2", maintenancev1.ChangeConfirmed, maintenancev1.StepConfirmed)
	status := &h.Maintenance.Status
	status.Reboots, status.Stop.Reboot = 2, &maintenancev1.Reboot{BootID: "first"}
	h.Maintenance.Spec.Changes[0].ConfirmedReboots = new(int32(1))
	change := r.plan(h).Change
	assert.Equal(t, maintenancev1.ChangeStaged, change.State)
	assert.Less(t, change.ObservedReboots, status.Reboots, "it must not ask for a third")

	status.Stop.Reboot.Finished = true
	assert.Equal(t, maintenancev1.ChangeStaged, r.plan(h).Change.State, "the whole reboot passed unseen")
	status.Changes[0].Step = maintenancev1.StepVerify
	assert.Equal(t, maintenancev1.ChangeStaged, r.plan(h).Change.State, "the Node shows the boot that was to end")
	status.Stop.Reboot.BootID = "earlier"
	again := r.plan(h).Change
	assert.Equal(t, maintenancev1.ChangeConfirmed, again.State, "it has been loaded since")
	assert.False(t, h.Maintenance.Reopened(again))

	h.Maintenance.Spec.Changes[0].Revision = "1"
	assert.Nil(t, r.plan(h).Change, "a driver that is no longer wanted would never be read back")

	h.Maintenance.Spec.Changes[0], status.Stop = *change, nil
	assert.Equal(t, maintenancev1.ChangeConfirmed, r.plan(h).Change.State, "a report that came too late gets no stop of its own")
}

func TestARevertWithdrawsAChangeUnlessItHasHadItsTurn(t *testing.T) {
	r := rollout()
	assert.Nil(t, r.plan(stopped(running("2"), "3", maintenancev1.ChangePending, maintenancev1.StepAdmitted)).Change)
	change := r.plan(stopped(running("3"), "3", maintenancev1.ChangeStaged, maintenancev1.StepStaged)).Change
	require.NotNil(t, change)
	assert.Equal(t, []string{"2", "Pending"}, []string{change.Revision, string(change.State)})
}

func TestANodeThatCouldNotLoadTheDriverIsNotStopped(t *testing.T) {
	for want, spoil := range map[string]func(*corev1.Node){
		"the Node is not Ready":                  func(n *corev1.Node) { n.Status.Conditions = nil },
		"the Node is cordoned":                   func(n *corev1.Node) { n.Spec.Unschedulable = true },
		"the Module has no image for its kernel": func(n *corev1.Node) { n.Status.NodeInfo.KernelVersion = "other" },
		"": func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "reserved", Effect: corev1.TaintEffectNoSchedule}}
		},
	} {
		h := running("1")
		spoil(h.Node)
		plan := rollout().plan(h)
		assert.Nil(t, plan.Change, want)
		assert.Equal(t, want, plan.Waiting)
		assert.Equal(t, gpuv1.UpgradeNotStarted, plan.Status.Status)
	}
}

func TestAStalledStopIsNamedAfterItsStep(t *testing.T) {
	at := func(step maintenancev1.Step, state maintenancev1.ChangeState) Host {
		return stopped(running("1"), "2", state, step)
	}
	for want, h := range map[gpuv1.UpgradeState]Host{
		gpuv1.CordonFailed:    stalled(at(maintenancev1.StepAdmitted, maintenancev1.ChangePending), maintenancev1.PhaseFailed, maintenancev1.WaitRequestRefused),
		gpuv1.DrainFailed:     stalled(at(maintenancev1.StepAdmitted, maintenancev1.ChangePending), maintenancev1.PhaseDraining, maintenancev1.WaitEviction),
		gpuv1.UpgradeTimedOut: stalled(at(maintenancev1.StepTurn, maintenancev1.ChangePending), maintenancev1.PhaseFailed, maintenancev1.WaitChange),
		gpuv1.UpgradeFailed:   stalled(at(maintenancev1.StepStaged, maintenancev1.ChangeStaged), maintenancev1.PhaseFailed, maintenancev1.WaitChangeFailed),
		gpuv1.UncordonFailed: stalled(stopped(running("2"), "2", maintenancev1.ChangeConfirmed, maintenancev1.StepConfirmed),
			maintenancev1.PhaseFailed, maintenancev1.WaitRequestRefused),
	} {
		assert.Equal(t, want, rollout().plan(h).Status.Status)
	}
}

func TestAFailedHostCountsOnlyAgainstTheUnavailableNodes(t *testing.T) {
	r := rollout()
	failed := stalled(stopped(running("1"), "2", maintenancev1.ChangePending, maintenancev1.StepTurn), maintenancev1.PhaseFailed, maintenancev1.WaitChange)
	sizes := func(first Host) []int32 {
		limits := r.Decide([]Host{first, running("1"), running("1"), running("1"), running("1")})[1].Change.Limits
		return []int32{limits[0].Max, limits[1].Max}
	}
	assert.Equal(t, []int32{2, 1}, sizes(running("1")), "a quarter of five, rounded up")
	assert.Equal(t, []int32{2, 2}, sizes(failed))
	r.Config.Spec.Driver.UpgradePolicy.MaxParallelUpgrades = new(0)
	assert.Equal(t, []int32{2, math.MaxInt32}, sizes(failed))
}
