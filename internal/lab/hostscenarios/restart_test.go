package hostscenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab"
)

func TestManagerDyingAfterEveryWriteRepeatsNothingAndCutsNoFlash(t *testing.T) {
	r := newRig(t)
	r.apply().converge()
	r.awaitQuiet(world.manager.writes.Load)
	labels, agent := r.node().Labels, r.pod().UID

	// An upgrade has every step of a first installation, after the deletion of a DPU.
	world.manager.lethal.Store(true)
	defer world.manager.disarm()
	r.upgrade().converge().expectStops(2)
	world.manager.disarm()
	t.Logf("the manager died %d times", world.manager.kills.Load())
	assert.Greater(t, world.manager.kills.Load(), int32(30), "an upgrade takes at least this many writes")
	assert.Equal(t, labels, r.node().Labels)
	assert.Equal(t, agent, r.pod().UID, "no drain evicts the agent")
	var signals provisioningv1.DPUNodeMaintenanceList
	require.NoError(t, world.api.List(t.Context(), &signals, client.InNamespace(lab.Namespace)))
	assert.Empty(t, signals.Items)
	require.NoError(t, world.lab.WaitForManager(t.Context()))
}

func TestAgentDyingAfterEveryWriteRepeatsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	tap := tapOf(r.Host)
	tap.lethal.Store(true)

	// The agent finds its cards again, and dies at each step of that too.
	old := r.dpuNode()
	require.NoError(t, world.api.Delete(t.Context(), r.device()))
	require.NoError(t, world.api.Delete(t.Context(), old))
	r.await("the DPUNode is back", func() bool { node := r.dpuNode(); return node.UID != "" && node.UID != old.UID })
	r.apply().converge().expectStops(1)
	r.upgrade().converge().expectStops(2)
	t.Logf("the agent died %d times", tap.kills.Load())
	assert.GreaterOrEqual(t, tap.kills.Load(), int32(7), "the DPUNode, and for each stop a flash, a reboot and the network")
}

func TestSettledAgentWritesNothingAndReadsOnlyItsOwnTwoObjects(t *testing.T) {
	t.Parallel()
	r := newRig(t).apply().converge()
	tap := tapOf(r.Host)
	r.await("the agent has seen the card come up", func() bool { return r.dpuNode().Status.HostAgent.Cards[0].Network != nil })
	writes := r.awaitQuiet(tap.writes.Load)
	watches, commands := tap.watches.Load(), r.OS.Commands()
	r.KillAgent()
	r.await("the agent is back", func() bool { return tap.watches.Load() >= watches+2 })
	edit(t, r.node(), func(node *corev1.Node) { node.Labels["example.com/unrelated"] = "yes" })
	r.await("the label is mirrored", func() bool { return r.dpuNode().Labels["example.com/unrelated"] == "yes" })
	r.never("the agent writes", func() bool { return tap.writes.Load() != writes })
	assert.Equal(t, commands, r.OS.Commands(), "nor does it touch the host")

	var reads []string
	for read := range tap.reads.Range {
		reads = append(reads, read.(string))
	}
	assert.ElementsMatch(t, []string{
		"/apis/provisioning.dpu.nvidia.com/v1alpha1/namespaces/" + lab.Namespace + "/dpunodes?metadata.name=" + r.Name,
		"/api/v1/namespaces/" + lab.Namespace + "/secrets?metadata.name=host-agent-" + r.Name,
	}, reads)
}
