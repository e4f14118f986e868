package nicscenarios

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

const patience = 3 * time.Minute

type spec = nicv1.NicClusterPolicySpec

// rig is one test's use of the lab.
type rig struct {
	*testing.T
	// start is the ledger from when the fleet had converged for the test.
	start lab.Ledger
}

func newRig(t *testing.T) *rig {
	world.once.Do(func() { world.err = startWorld() })
	require.NoError(t, world.err, "starting the lab")
	return &rig{T: t}
}

// converged returns a rig whose fleet runs nic.yaml, with the edits.
func converged(t *testing.T, edits ...func(*spec)) *rig {
	r := newRig(t)
	objects, err := world.lab.ReadManifest(lab.NICManifest)
	require.NoError(t, err)
	base, _ := objects[0].(*nicv1.NicClusterPolicy)
	base.Spec.OFEDDriver.Version = version(world.release)
	for _, edit := range edits {
		edit(&base.Spec)
	}
	r.edit(func(s *spec) { *s = *base.Spec.DeepCopy() })
	r.converge()
	r.start = world.lab.Ledger()
	return r
}

func version(release int) string { return fmt.Sprintf("26.01-%d.0-0", release) }

func host(i int) string { return world.lab.Hosts()[i].Name }

func atOnce(n int32) func(*spec) {
	return func(s *spec) { s.OFEDDriver.UpgradePolicy.MaxParallelUpgrades = &n }
}

func (r *rig) edit(change func(*spec)) {
	r.Helper()
	require.NoError(r, retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		policy := &nicv1.NicClusterPolicy{ObjectMeta: metav1.ObjectMeta{Name: nicv1.PolicyName}}
		_, err := controllerutil.CreateOrUpdate(r.Context(), world.api, policy, func() error {
			change(&policy.Spec)
			return nil
		})
		return err
	}))
}

// upgrade asks for a driver that no test has used, and returns its version.
func (r *rig) upgrade() string {
	world.release++
	r.edit(func(s *spec) { s.OFEDDriver.Version = version(world.release) })
	return version(world.release)
}

func find[T any, P interface {
	*T
	client.Object
}](r *rig, namespace, name string) P {
	r.Helper()
	object, err := kube.Find[T, P](r.Context(), world.api, namespace, name)
	require.NoError(r, err)
	return object
}

func (r *rig) policy() *nicv1.NicClusterPolicy {
	return find[nicv1.NicClusterPolicy](r, "", nicv1.PolicyName)
}
func (r *rig) node(i int) *corev1.Node { return find[corev1.Node](r, "", host(i)) }

func (r *rig) state(i int) nicv1.UpgradeState {
	return nicv1.UpgradeState(r.node(i).Labels[nicv1.UpgradeStateLabel])
}

func (r *rig) maintenance(i int) *maintenancev1.HostMaintenance {
	if m := find[maintenancev1.HostMaintenance](r, "", host(i)); m != nil {
		return m
	}
	return &maintenancev1.HostMaintenance{}
}

// patch merges JSON into an object that has only its name.
func (r *rig) patch(object client.Object, format string, args ...any) {
	r.Helper()
	require.NoError(r, world.api.Patch(context.WithoutCancel(r.Context()), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

func (r *rig) patchNode(i int, format string, args ...any) {
	r.Helper()
	r.patch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host(i)}}, format, args...)
}

// create makes an object that lasts until the test ends.
func (r *rig) create(object client.Object) {
	r.Helper()
	require.NoError(r, world.api.Create(r.Context(), object))
	r.Cleanup(func() { r.delete(object) })
}

func (r *rig) delete(object client.Object) {
	assert.NoError(r, client.IgnoreNotFound(world.api.Delete(context.WithoutCancel(r.Context()), object)))
}

func (r *rig) pods(labels client.MatchingLabels) []corev1.Pod {
	var pods corev1.PodList
	require.NoError(r, world.api.List(r.Context(), &pods, client.InNamespace(lab.Namespace), labels))
	return pods.Items
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			for i := range hostCount {
				r.Logf("%s: %s, %+v, %+v", host(i), r.state(i), r.maintenance(i).Spec.Changes, r.maintenance(i).Status)
			}
			r.Fatalf("timed out waiting until %s; the policy is %+v", what, r.policy())
		}
	}
}

// reports waits until the status is for the latest spec, and has the state and the texts.
func (r *rig) reports(state nicv1.State, texts ...string) {
	r.Helper()
	r.eventually(fmt.Sprintf("the policy is %s with %q", state, texts), func() bool {
		policy := r.policy()
		ready := meta.FindStatusCondition(policy.Status.Conditions, nicv1.ConditionReady)
		return ready != nil && ready.ObservedGeneration == policy.Generation && policy.Status.State == state &&
			!slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(policy.Status.Reason, text) })
	})
}

func (r *rig) waitsFor(i int, reason maintenancev1.WaitReason, text string) {
	r.Helper()
	r.eventually(fmt.Sprintf("%s waits for %s: %s", host(i), reason, text), func() bool {
		wait := r.maintenance(i).Status.Wait
		return wait != nil && wait.Reason == reason && strings.Contains(wait.Message, text)
	})
}

func (r *rig) reaches(state nicv1.UpgradeState, hosts ...int) {
	r.Helper()
	for _, i := range hosts {
		r.eventually(fmt.Sprintf("%s is %s", host(i), state), func() bool { return r.state(i) == state })
	}
}

// upgraded waits until hosts are back in service with the driver.
func (r *rig) upgraded(version string, hosts ...int) {
	r.Helper()
	for _, i := range hosts {
		r.eventually(host(i)+" runs "+version, func() bool {
			return r.did(i).NICDriver == version && r.maintenance(i).Settled() && r.state(i) == nicv1.UpgradeDone
		})
	}
}

// converge waits until the policy is ready, and every host has its driver, its device plugins and its workload.
func (r *rig) converge() {
	r.Helper()
	// Once the policy is ready every pod is current, so no stop is still to come.
	r.reports(nicv1.StateReady)
	s := r.policy().Spec
	r.upgraded(s.OFEDDriver.Version, 0, 1, 2)
	users := 0
	for _, wanted := range []bool{s.RdmaSharedDevicePlugin != nil, s.SriovDevicePlugin != nil, s.DOCATelemetryService != nil} {
		if wanted {
			users += hostCount
		}
	}
	running := func(labels client.MatchingLabels) int {
		var pods corev1.PodList
		require.NoError(r, world.api.List(r.Context(), &pods, labels))
		return len(slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp != nil || pod.Status.Phase != corev1.PodRunning
		}))
	}
	r.eventually("the hosts' pods run", func() bool {
		return running(client.MatchingLabels{"app": "workload"}) == hostCount && running(client.MatchingLabels{nicv1.UsesDriverLabel: "true"}) == users
	})
	r.reports(nicv1.StateReady)
}

// did returns a host's record, with its counts since the test's start.
func (r *rig) did(i int) lab.HostRecord {
	record := world.lab.Ledger().Hosts[i]
	if len(r.start.Hosts) > 0 {
		before := r.start.Hosts[i]
		record.Drains -= before.Drains
		record.Reboots -= before.Reboots
		record.Evictions -= before.Evictions
		record.NICUnloads -= before.NICUnloads
		record.NICUnloadsInUse -= before.NICUnloadsInUse
	}
	return record
}

// assertDid checks hosts' drains and unloads, and that no driver was pulled from under a pod.
func (r *rig) assertDid(drains, unloads int, hosts ...int) {
	r.Helper()
	for _, i := range hosts {
		did := r.did(i)
		assert.Equal(r, [3]int{drains, unloads, 0}, [3]int{did.Drains, did.NICUnloads, did.NICUnloadsInUse}, "drains, unloads and unsafe unloads of %s", host(i))
	}
}

// restartManager returns once a new manager has been through the policy.
func (r *rig) restartManager() {
	r.Helper()
	world.lab.KillManager()
	require.NoError(r, world.lab.WaitForManager(r.Context()))
	// One worker answers policies in turn, and the second of these is queued after all that its start brought.
	for range 2 {
		other := &nicv1.NicClusterPolicy{ObjectMeta: metav1.ObjectMeta{GenerateName: "other-"}}
		r.create(other)
		r.eventually("another policy is ignored", func() bool {
			return find[nicv1.NicClusterPolicy](r, "", other.Name).Status.State == nicv1.StateIgnore
		})
	}
}

func (r *rig) pause(paused bool) {
	r.patch(&maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "tests"}}, `{"spec": {"paused": %t}}`, paused)
}

// podOn returns a pod that no controller owns.
func podOn(i int, name string, labels map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Labels: labels},
		Spec:       corev1.PodSpec{NodeName: host(i), Containers: []corev1.Container{{Name: "main", Image: "lab.pitcrew.dev/" + name}}},
	}
}
