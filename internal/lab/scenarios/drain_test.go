package scenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/why/whytest"
)

// protect gives a host's workload a disruption budget that allows no eviction, and returns it and the pod's name.
func (f *fleet) protect(host int) (*policyv1.PodDisruptionBudget, string) {
	f.t.Helper()
	selector := map[string]string{lab.WorkloadHostLabel: f.hosts[host].Name}
	var pods corev1.PodList
	f.await("the workload runs", func() bool {
		return world.api.List(f.t.Context(), &pods, client.MatchingLabels(selector)) == nil &&
			len(pods.Items) == 1 && pods.Items[0].Status.Phase == corev1.PodRunning
	})
	budget := &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: pods.Items[0].Namespace, Name: "keep-" + f.hosts[host].Name},
		Spec:       policyv1.PodDisruptionBudgetSpec{MinAvailable: ptr.To(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: selector}},
	}
	f.create(budget)
	return budget, pods.Items[0].Name
}

func TestBlockedEvictionIsNamedAndStallsTheRollout(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	budget, pod := f.protect(0)
	f.apply()

	wait := f.awaitWait(0, maintenancev1.WaitEviction, pod, budget.Name)
	assert.Equal(t, f.stop(0).Status.Stop.Started, wait.Since)
	assert.Equal(t, drainDeadline, wait.Deadline.Sub(wait.Since.Time))
	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "Stalled", pod, budget.Name)
	assert.Contains(t, f.pitcrew("status"), budget.Name)
	whytest.Names(t, world.lab.Config(), "dpuset/"+f.set.Name, "PodDisruptionBudget", budget.Name, "relax the budget")
	assert.Contains(t, f.pitcrew("why", f.hosts[0].Name), "Pod "+budget.Namespace+"/"+pod)
	assert.Equal(t, counts{Drains: 1}, f.counts(0))
	assert.Zero(t, f.record(0).Evictions)

	require.NoError(t, world.api.Delete(t.Context(), budget))
	f.converge().expect(0, oneStop)
	assert.Equal(t, 1, f.record(0).Evictions)
}

func TestAdministratorsCordonOutlastsTheStop(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	edit(t, f.node(0), func(n *corev1.Node) { n.Spec.Unschedulable = true })
	f.apply().converge()

	f.never("the Node is uncordoned", func() bool { return !f.record(0).Drained })
	assert.True(t, f.node(0).Spec.Unschedulable)
	assert.Equal(t, oneStop, f.counts(0))
	assert.Equal(t, 1, f.record(0).Evictions)
}

func TestNodeReplacedMidRebootFreesItsSlotAndInheritsNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2).apply().converge()
	for _, host := range f.hosts {
		host.HoldReboot()
	}
	f.useImage(1)
	first, second := f.awaitFirst("a host reboots", func(host int) bool { return f.counts(host).Reboots == 2 })
	f.awaitWait(second, maintenancev1.WaitLimitReached, "maxUnavailable")
	assert.Equal(t, oneStop, f.counts(second))

	old := f.node(first).UID
	require.NoError(t, f.hosts[first].Reregister(t.Context()))
	f.await("the other host takes the slot", func() bool { return f.counts(second).Reboots == 2 })
	assert.NotEqual(t, old, f.node(first).UID)
	assert.False(t, f.node(first).Spec.Unschedulable)
	assert.NotContains(t, f.node(first).Annotations, maintenancev1.UndoAnnotation)

	for _, host := range f.hosts {
		host.ReleaseReboot()
	}
	f.converge()
	for host := range f.hosts {
		f.expect(host, counts{Drains: 2, Flashes: 2, Reboots: 2})
		f.expectImage(host, 1)
	}
}

func TestDrainWithoutANodeWaitsAndSaysHowToLink(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1)
	f.nodes[0].Name += "-unlinked"
	f.apply()

	f.awaitCondition(f.setConditions, provisioningv1.DPUSetCondReady, "Blocked", "name the DPUNode after the host's Node")
	assert.Contains(t, f.pitcrew("status"), f.nodes[0].Name)
	f.never("the card is flashed", func() bool { return f.record(0).FlashesBegun > 0 })
}
