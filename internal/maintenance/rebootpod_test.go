package maintenance

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/maintenance/drain"
)

// inNamespace stands in for the cache's index by host.
type inNamespace struct {
	client.Client
	namespace string
}

func (n inNamespace) List(ctx context.Context, list client.ObjectList, _ ...client.ListOption) error {
	return n.Client.List(ctx, list, client.InNamespace(n.namespace))
}

func bootedNode() *corev1.Node {
	return &corev1.Node{Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{BootID: "first"}}}
}

// withoutDPUNode returns a host whose change was withdrawn after its turn, and whose reboot is recorded.
func withoutDPUNode(t *testing.T) (v *visit, jobs func() []batchv1.Job) {
	c := newClient(t)
	change := newChange("a", maintenancev1.StageGPU, maintenancev1.RebootSystem)
	change.RebootPod = &maintenancev1.RebootPod{Namespace: labtest.Namespace(t, c), Image: "utils"}
	v = stopFor(change)
	v.hostReconciler = &hostReconciler{drainer: drain.New(nil, nil)}
	c = inNamespace{c, change.RebootPod.Namespace}
	v.Client, v.Cache, v.machine, v.host.Name = c, c, machine{node: bootedNode()}, "host"
	step(v)
	v.host.Spec.Changes = nil
	step(v)
	require.True(t, v.host.Status.Stop.Reboot.ByPod)
	return v, func() []batchv1.Job {
		var list batchv1.JobList
		require.NoError(t, v.Cache.List(t.Context(), &list))
		return list.Items
	}
}

func TestOnlyANewBootEndsARebootFromWithin(t *testing.T) {
	v, jobs := withoutDPUNode(t)
	recorded := v.host.DeepCopy()
	assert.False(t, drive(t, v))
	first := jobs()
	require.Len(t, first, 1)
	assert.Equal(t, []string{"first"}, first[0].Spec.Template.Spec.Containers[0].Args)

	// The manager died before it saved the status, and a DPUNode has turned up since.
	v.host, v.dpuNode = recorded, &provisioningv1.DPUNode{}
	assert.False(t, drive(t, v))
	assert.Equal(t, first, jobs())
	assert.Equal(t, maintenancev1.WaitRebootPod, v.host.Status.Wait.Reason)

	v.node.Status.NodeInfo.BootID = "second"
	for range 2 {
		assert.True(t, drive(t, v))
		assert.Empty(t, jobs())
	}
}

func TestARebootFromWithinIsCalledOffWhenItsNodeIsDeleted(t *testing.T) {
	v, jobs := withoutDPUNode(t)
	assert.False(t, drive(t, v))
	v.node = nil
	assert.False(t, drive(t, v))
	assert.Empty(t, jobs())
	assert.Nil(t, v.host.Status.Stop)
}

func TestAWithdrawnChangeWhoseNamespaceIsGoneKeepsNoHostDown(t *testing.T) {
	v, _ := withoutDPUNode(t)
	recorder := events.NewFakeRecorder(1)
	v.Events, v.host.Status.Stop.RebootPod.Namespace = recorder, "deleted"
	v.node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	assert.False(t, drive(t, v))
	require.Nil(t, v.host.Status.Stop)
	assert.Contains(t, <-recorder.Events, "NotRebooted")
}

func TestAPodStandsInOnlyForAMissingDPUNodeAndASystemReboot(t *testing.T) {
	never := &provisioningv1.DPUNode{}
	pod := &maintenancev1.RebootPod{Namespace: "gpus", Image: "utils"}
	obstacle := func(m machine, method maintenancev1.RebootMethod, pod *maintenancev1.RebootPod) string {
		change := newChange("a", maintenancev1.StageGPU, method)
		change.RebootPod = pod
		return m.obstacle(&maintenancev1.HostMaintenance{Spec: maintenancev1.HostMaintenanceSpec{Changes: []maintenancev1.Change{change}}})
	}
	assert.Empty(t, obstacle(machine{node: bootedNode()}, maintenancev1.RebootSystem, pod))
	assert.Contains(t, obstacle(machine{node: bootedNode()}, maintenancev1.RebootSystem, nil), "rebootPod")
	assert.Contains(t, obstacle(machine{node: bootedNode()}, maintenancev1.RebootPowerCycle, pod), "needs a DPUNode")
	assert.Contains(t, obstacle(machine{node: &corev1.Node{}}, maintenancev1.RebootSystem, pod), "needs a DPUNode")
	assert.Contains(t, obstacle(machine{node: bootedNode(), dpuNode: never}, maintenancev1.RebootSystem, pod), "nodeRebootMethod")
}

func TestLongHostsGetRebootJobsWithValidNamesOfTheirOwn(t *testing.T) {
	stem := strings.Repeat("a.", 100)
	a, b := rebootPodJobName(stem+"x"), rebootPodJobName(stem+"y")
	assert.NotEqual(t, a, b)
	assert.Empty(t, validation.IsValidLabelValue(a))
	assert.Empty(t, validation.IsDNS1123Subdomain(a))
}
