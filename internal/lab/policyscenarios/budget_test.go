package policyscenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/why/whytest"
)

func (r *rig) cordon(host string, cordoned bool) {
	r.t.Helper()
	edit(r.t, node(host), func(n *corev1.Node) { n.Spec.Unschedulable = cordoned })
}

func (r *rig) setCondition(host, conditionType, status string) {
	r.t.Helper()
	patch := fmt.Appendf(nil, `{"status":{"conditions":[{"type":%q,"status":%q,"lastHeartbeatTime":%q}]}}`, conditionType, status, time.Now().UTC().Format(time.RFC3339))
	require.NoError(r.t, world.api.Status().Patch(r.t.Context(), node(host), client.RawPatch(types.StrategicMergePatchType, patch)))
}

func (r *rig) awaitUnavailable(count int32) *maintenancev1.BudgetStatus {
	r.t.Helper()
	var sum *maintenancev1.BudgetStatus
	r.await(fmt.Sprint(count, " hosts count as down"), func() bool { sum = r.status().Budget; return sum != nil && sum.Unavailable == count })
	return sum
}

func TestHostsThatWereDownFillTheBudgetUntilTheyAreExcluded(t *testing.T) {
	r := newRig(t, "maxUnavailable: 2")
	down, wanted := hosts(10, 2), hosts(12, 3)
	r.setCondition(down[0], "Ready", "Unknown")
	defer r.setCondition(down[0], "Ready", "True")
	r.cordon(down[1], true)
	defer r.cordon(down[1], false)
	sum := r.awaitUnavailable(2)
	assert.Equal(t, []maintenancev1.DownHost{{Name: down[1], Cause: "Cordoned"}, {Name: down[0], Cause: "NotReady"}}, sum.Down)

	r.ask("bios", 0, wanted...)
	r.awaitWait(maintenancev1.WaitBudget, wanted...)
	r.awaitCondition(maintenancev1.ConditionAdmitting, "Budget")
	whytest.Names(t, world.lab.Config(), wanted[0], "Node", down[0], "uses up the budget", "spec.exclude")
	assert.Contains(t, r.pitcrew("", "plan"), "Never admitted")

	// Waiting costs nothing, also after a restart.
	writes := world.writes.Load()
	world.lab.KillManager()
	require.NoError(t, world.lab.WaitForManager(t.Context()))
	r.rule("maxUnavailable: 2, stopEstimate: 1h")
	r.expectDrains(0, wanted...)
	assert.Less(t, world.writes.Load()-writes, int32(len(wanted)), "the waiting hosts were written again")

	r.rule("maxUnavailable: 2, exclude: {names: [" + strings.Join(down, ", ") + "]}")
	r.serve(wanted...)
	r.expectDrains(1, wanted...)
	assert.Equal(t, int32(2), r.awaitUnavailable(0).Excluded)
}

func TestRequestorsThatEachAllowOneHostNeverHaveTwoDownUnderAStaleCacheAndNewLeaders(t *testing.T) {
	r := newRig(t, "maxUnavailable: 1")
	world.stale.Store(true)
	defer world.stale.Store(false)
	left := hosts(16, 6)
	for i, requestor := range []string{"bios", "disks", "kernel"} {
		r.ask(requestor, 1, left[2*i:2*i+2]...)
	}
	for round := 0; len(left) > 0; round++ {
		r.await("a host is admitted", func() bool {
			return slices.ContainsFunc(left, func(h string) bool { return stop(h).Status.Stop != nil })
		})
		if round == 1 {
			world.lab.KillManager()
		}
		r.await("a host has its turn", func() bool { return slices.ContainsFunc(left, r.hasTurn) })
		next := slices.IndexFunc(left, r.hasTurn)
		r.report(left[next], maintenancev1.ChangeConfirmed)
		if r.awaitService(left[next]); round == 3 {
			world.lab.KillManager()
		}
		left = slices.Delete(left, next, next+1)
	}
	r.expectDrains(1, hosts(16, 6)...)
	assert.Equal(t, 1, world.lab.Ledger().MaxHostsDown)
}

func TestNodesThatAnotherToolDrainsDuringARolloutCountAgainstTheBudget(t *testing.T) {
	const spec = "maxUnavailable: 2, liftRequestorLimits: true"
	r := newRig(t, spec)
	first, rest, others := hosts(24, 2), hosts(26, 2), hosts(28, 2)
	r.ask("bios", 1, first...)
	r.await("the policy's limit replaces the requestor's", func() bool { return r.hasTurn(first[0]) && r.hasTurn(first[1]) })
	r.ask("bios", 1, rest...)
	r.cordon(others[0], true)
	edit(t, node(others[1]), func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "karpenter.sh/disrupted", Effect: corev1.TaintEffectNoSchedule})
	})
	r.awaitUnavailable(4)

	r.serve(first...)
	assert.Equal(t, int32(2), r.awaitUnavailable(2).Cordoned)
	r.awaitWait(maintenancev1.WaitBudget, rest...)
	r.expectDrains(0, rest...)

	world.lab.ResetPeaks()
	r.cordon(others[0], false)
	r.serve(rest...)
	assert.Equal(t, 2, world.lab.Ledger().MaxHostsDown)
	edit(t, node(others[1]), func(n *corev1.Node) { n.Spec.Taints = nil })
}

func TestFourJobsOfSixteenHostsAreEachInterruptedOnceWithRoomForSixteen(t *testing.T) {
	const spec = "maxUnavailable: 16, jobLabels: [example.com/job]"
	r := newRig(t, spec+", paused: true")
	all, jobOf := hosts(0, hostCount), map[string]string{}
	for i, host := range all {
		jobOf[host] = fmt.Sprint("train-", i/2%4)
		var pods corev1.PodList
		r.await(host+" runs its workload", func() bool {
			err := world.cached.List(t.Context(), &pods, client.MatchingLabels{lab.WorkloadHostLabel: host})
			return err == nil && len(pods.Items) == 1 && pods.Items[0].Spec.NodeName != "" && pods.Items[0].DeletionTimestamp == nil
		})
		edit(t, &pods.Items[0], func(p *corev1.Pod) { p.Labels["example.com/job"] = jobOf[host] })
	}
	r.ask("bios", 0, all...)
	r.awaitWait(maintenancev1.WaitPaused, all...)
	assert.Contains(t, r.pitcrew("", "plan"), "default/train-3: 1 interruption\n")
	r.rule(spec)

	// One host of each job returns before the others, so its place is free on its own for a while.
	var order []string
	for left := slices.Clone(all); len(left) > 0; {
		var wave []string
		r.await("sixteen hosts are clear", func() bool {
			wave = slices.DeleteFunc(slices.Clone(left), func(h string) bool { return !r.hasTurn(h) })
			return len(wave) == 16
		})
		order = append(order, jobOf[wave[0]])
		for _, host := range wave {
			require.Equal(t, jobOf[wave[0]], jobOf[host], "a job is interrupted while some of its hosts still wait")
		}
		r.serve(wave[0])
		r.serve(wave[1:]...)
		left = slices.DeleteFunc(left, func(h string) bool { return slices.Contains(wave, h) })
	}
	assert.ElementsMatch(t, []string{"train-0", "train-1", "train-2", "train-3"}, order)
	r.expectDrains(1, all...)
	assert.Equal(t, 16, world.lab.Ledger().MaxHostsDown)
}
