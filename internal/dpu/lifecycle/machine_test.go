package lifecycle

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

func pathToReady(t *testing.T, from provisioningv1.DPUPhase) []provisioningv1.DPUPhase {
	t.Helper()
	var path []provisioningv1.DPUPhase
	for current := from; current != provisioningv1.DPUReady; current = phases[current].next {
		require.Contains(t, phases, current)
		require.NotContains(t, path, current, "the path from %s is a circle", from)
		path = append(path, current)
	}
	return path
}

func TestEveryPhaseLeadsToReadyAndHasAConditionOfItsOwn(t *testing.T) {
	conditions := map[string]bool{}
	for name, row := range phases {
		pathToReady(t, name)
		assert.Contains(t, phases, row.next)
		assert.NotNil(t, row.step, name)
		conditions[row.condition] = true
	}
	assert.Len(t, conditions, len(phases))
}

func TestThePhasesComeInDPFsOrder(t *testing.T) {
	assert.Equal(t, []provisioningv1.DPUPhase{
		"Initializing", "Pending", "Node Effect", "Initialize Interface", "Config FW Parameters", "Prepare BFB",
		"OS Installing", "DPU Config", "DPU Cluster Config", "Host OS Init Release", "Node Effect Removal",
	}, pathToReady(t, provisioningv1.DPUInitializing))
	assert.Equal(t, provisioningv1.DPUConfig, phases[provisioningv1.DPURebooting].next)
}
