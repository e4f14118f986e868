package nicscenarios

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/why/whytest"
)

func TestAnUpgradeHeedsTheSkipLabelJobsACordonAndTheDrainsOptions(t *testing.T) {
	r := converged(t, func(s *spec) {
		policy := s.OFEDDriver.UpgradePolicy
		policy.WaitForCompletion = &nicv1.WaitForCompletionSpec{PodSelector: "kind=job"}
		policy.Drain.Force, policy.Drain.TimeoutSeconds = false, new(int32(1))
	})
	job, bare := podOn(1, "job", map[string]string{"kind": "job"}), podOn(1, "bare", nil)
	for _, pod := range []*corev1.Pod{job, bare, podOn(2, "stays", map[string]string{nicv1.SkipDrainLabel: "true"})} {
		r.create(pod)
	}
	r.patchNode(0, `{"metadata": {"labels": {%q: "true"}}}`, nicv1.SkipLabel)
	r.patchNode(2, `{"spec": {"unschedulable": true}}`)
	// The manager may hear of the new driver before it hears of the label.
	r.pause(true)
	defer r.pause(false)
	version := r.upgrade()
	r.reports(nicv1.StateNotReady, host(0)+" has the label "+nicv1.SkipLabel)
	r.eventually("the host has no change", func() bool { return r.maintenance(0).Settled() })
	r.pause(false)

	r.upgraded(version, 2)
	assert.True(t, r.node(2).Spec.Unschedulable, "the administrator's cordon")
	assert.Nil(t, find[corev1.Pod](r, "default", "stays").DeletionTimestamp)
	r.patchNode(2, `{"spec": {"unschedulable": false}}`)

	r.waitsFor(1, maintenancev1.WaitCompletion, "pod default/job has not finished")
	r.reaches(nicv1.UpgradeWaitForJobs, 1)
	assert.Contains(t, r.node(1).Annotations, nicv1.CompletionStartAnnotation)
	r.delete(job)
	r.waitsFor(1, maintenancev1.WaitEviction, "pod default/bare has no controller")
	r.reaches(nicv1.UpgradeFailed, 1)
	assert.Zero(t, r.did(1).Evictions)
	r.edit(func(s *spec) { s.OFEDDriver.UpgradePolicy.Drain.Force = true })
	r.upgraded(version, 1)

	r.reaches(nicv1.UpgradeRequired, 0)
	r.assertDid(0, 0, 0)
	r.patchNode(0, `{"metadata": {"labels": {%q: null}}}`, nicv1.SkipLabel)
	r.converge()
	r.assertDid(1, 1, 0, 1, 2)
}

func TestUsersThatRequestNoDeviceAreStoppedOrNamedBeforeTheDriverUnloads(t *testing.T) {
	r := converged(t, func(s *spec) {
		s.DOCATelemetryService = &nicv1.DOCATelemetryServiceSpec{ImageSpec: nicv1.ImageSpec{Repository: s.OFEDDriver.Repository, Image: "telemetry", Version: "1"}}
	})
	device := workload.HostPath("device", "/dev/infiniband", "")
	exporter := workload.New("default", "exporter").Container(corev1.Container{Name: "main", Image: "lab.pitcrew.dev/exporter"}, device)
	exporter.Pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: host(0)}
	set, mounts := exporter.DaemonSet(), podOn(1, "mounts", nil)
	mounts.Spec.Volumes = exporter.Pod.Spec.Volumes
	r.create(set)
	r.create(mounts)
	r.eventually("the exporter runs", func() bool { return find[appsv1.DaemonSet](r, "default", "exporter").Status.NumberReady == 1 })

	r.upgraded(r.upgrade(), 1, 2)
	assert.Nil(t, find[corev1.Pod](r, "default", "mounts"))
	r.waitsFor(0, maintenancev1.WaitDeviceUsers, "pod default/exporter-")
	r.assertDid(1, 0, 0)

	// An exporter that selects on the wait label steps aside by itself.
	r.patch(set, `{"spec": {"template": {"spec": {"nodeSelector": {%q: "false"}}}}}`, nicv1.WaitLabel)
	r.converge()
	r.assertDid(1, 1, 0, 1, 2)
}

func TestNodesThatAreNotReadyAreListedAndHoldUpNoOther(t *testing.T) {
	r := converged(t, atOnce(1))
	// It has no room, so its driver pod is never scheduled.
	ghost := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "ghost", Labels: r.node(0).Labels}}
	ghost.Labels[corev1.LabelHostname] = ghost.Name
	ghost.Status.Capacity = corev1.ResourceList{corev1.ResourcePods: resource.MustParse("0")}
	delete(ghost.Labels, nicv1.WaitLabel)
	r.create(ghost)
	r.eventually("a driver pod is unscheduled", func() bool {
		return slices.ContainsFunc(r.pods(map[string]string{nicv1.DriverLabel: ""}), func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" })
	})
	down, back := world.lab.Hosts()[0], make(chan error, 1)
	down.HoldReboot()
	defer down.ReleaseReboot()
	go func() { back <- down.Reboot(t.Context(), false) }()
	r.eventually("the host is down", func() bool { return r.node(0).Status.Conditions[0].Status != corev1.ConditionTrue })

	r.upgraded(r.upgrade(), 1, 2)
	r.reports(nicv1.StateNotReady, "2 of 4 nodes", "ghost is not Ready", host(0)+" is not Ready")
	r.waitsFor(0, maintenancev1.WaitChangeRefused, "the Node is not Ready")
	for _, name := range []string{ghost.Name, host(0)} {
		whytest.Names(t, world.lab.Config(), name, "Node", "Node "+name, "not Ready")
		whytest.Names(t, world.lab.Config(), "ncp/"+nicv1.PolicyName, "Node", "Node "+name, "not Ready")
	}
	snapshot, err := fleet.Read(t.Context(), world.lab.Config())
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(snapshot.Blockers, func(b fleet.Blocker) bool { return b.Kind == fleet.KindNICPolicy }), "%+v", snapshot.Blockers)
	r.assertDid(0, 0, 0)

	r.delete(ghost)
	down.ReleaseReboot()
	require.NoError(t, <-back)
	r.converge()
}

func TestADriverThatCannotLoadSpreadsNoFurtherThanTheLimit(t *testing.T) {
	r := converged(t, atOnce(1))
	good := version(world.release)
	for _, h := range world.lab.Hosts() {
		h.BreakNICDriver(true)
		defer h.BreakNICDriver(false)
	}
	r.upgrade()
	world.release-- // The test ends with a revert.
	var failed int
	r.eventually("a host has failed", func() bool {
		failed = slices.IndexFunc([]int{0, 1, 2}, func(i int) bool { return r.state(i) == nicv1.UpgradeFailed })
		return failed >= 0
	})
	others := []int{(failed + 1) % hostCount, (failed + 2) % hostCount}
	r.waitsFor(failed, maintenancev1.WaitChangeFailed, "restarted more than 10 times")
	r.waitsFor(others[0], maintenancev1.WaitLimitReached, "maxParallelUpgrades, which allows 1")

	// A retry replaces the pod, which fails again.
	m := r.maintenance(failed)
	r.patch(m.DeepCopy(), `{"spec": {"retry": %d}}`, m.Spec.Retry+1)
	r.eventually("the retry has failed", func() bool {
		change := r.maintenance(failed).Change(nicv1.DriverChange)
		return change.State == maintenancev1.ChangeFailed && change.Revision != m.Change(nicv1.DriverChange).Revision
	})

	world.lab.Hosts()[failed].BreakNICDriver(false)
	r.pause(true) // This lab gathers too briefly to see a revert out.
	defer r.pause(false)
	r.edit(func(s *spec) { s.OFEDDriver.Version = good })
	r.converge()
	r.assertDid(1, 1, failed)
	r.assertDid(0, 0, others...)
}

func TestWithoutAutoUpgradeNoPodIsReplacedAndWithoutADrainNoneIsEvicted(t *testing.T) {
	r := converged(t)
	r.edit(func(s *spec) { s.OFEDDriver.UpgradePolicy = nil })
	r.reaches("", 0, 1, 2)
	r.upgrade()
	r.reports(nicv1.StateNotReady, "0 of 3 nodes", "autoUpgrade is off")
	r.assertDid(0, 0, 0, 1, 2)

	r.edit(func(s *spec) {
		s.OFEDDriver.UpgradePolicy = &nicv1.DriverUpgradePolicySpec{AutoUpgrade: true, MaxParallelUpgrades: new(int32(0))}
	})
	r.converge()
	r.assertDid(1, 1, 0, 1, 2)
	assert.Zero(t, r.did(0).Evictions)
}

func TestSafeLoadClearsAHostOnceForEachLoad(t *testing.T) {
	r := converged(t)
	r.edit(func(s *spec) { s.OFEDDriver.UpgradePolicy.SafeLoad = true })
	r.converge()
	r.patchNode(0, `{"metadata": {"annotations": {%q: "true"}}}`, nicv1.RequestedAnnotation)
	r.eventually("the request is met", func() bool { return r.did(0).NICUnloads == 1 })
	r.converge()
	r.assertDid(1, 1, 0)
	r.assertDid(0, 0, 1, 2)

	// Only this host's pod has the init container, which runs again at each boot.
	r.pause(true)
	defer r.pause(false)
	require.NoError(t, world.lab.Hosts()[0].Reboot(t.Context(), false))
	r.waitsFor(0, maintenancev1.WaitPaused, "")
	assert.Empty(t, r.did(0).NICDriver)
	r.pause(false)
	r.converge()
	r.assertDid(2, 1, 0)
	assert.NotContains(t, r.node(0).Annotations, nicv1.SafeLoadAnnotation)
}

func TestAManagerThatKeepsDyingDrainsEachHostOnce(t *testing.T) {
	r := converged(t, atOnce(2))
	var writes atomic.Int32
	setAfterWrite := func(after func()) {
		world.mu.Lock()
		defer world.mu.Unlock()
		world.afterWrite = after
	}
	setAfterWrite(func() {
		// A number that shares no factor with the hosts' steps strikes after different ones.
		if writes.Add(1)%11 == 0 {
			world.lab.KillManager()
		}
	})
	defer setAfterWrite(nil)
	r.upgrade()
	r.converge()
	setAfterWrite(nil)
	require.NoError(t, world.lab.WaitForManager(t.Context()))
	r.assertDid(1, 1, 0, 1, 2)
	assert.Greater(t, writes.Load(), int32(33))
}

func TestADriverAndAFlashShareOneDrain(t *testing.T) {
	r := converged(t, func(s *spec) { s.OFEDDriver.UpgradePolicy.SafeLoad = true })
	r.pause(true)
	defer r.pause(false)
	m := world.lab.Manifests()
	m.DPUNodes = m.DPUNodes[:1]
	// The new driver pod must get past the flash's taint.
	effect := &m.DPUSet.Spec.DPUTemplate.Spec.NodeEffect
	effect.Drain, effect.Taint = nil, &corev1.Taint{Key: "flashing", Effect: corev1.TaintEffectNoSchedule}
	require.NoError(t, world.lab.Apply(t.Context(), m))
	version := r.upgrade()
	r.eventually("both changes wait", func() bool {
		changes := r.maintenance(0).Spec.Changes
		return len(changes) == 2 && changes[0].State == maintenancev1.ChangePending && changes[1].State == maintenancev1.ChangePending
	})
	r.pause(false)

	r.eventually("the host is released", func() bool { return r.did(0).Reboots == 1 && !r.node(0).Spec.Unschedulable })
	assert.Equal(t, version, r.did(0).NICDriver, "the driver after the reboot")
	r.converge()
	r.assertDid(1, 1, 0, 1, 2)
	assert.Equal(t, 1, r.did(0).Flashes)
	assert.Equal(t, 1, r.did(0).Reboots)
}
