package scenarios

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

// killer stands between the manager and the API server. It can have the
// manager die after a write has been stored and before the manager hears so.
type killer struct {
	// lethal, if set, says whether the next write is to be the manager's last.
	lethal atomic.Pointer[func() bool]
	kills  atomic.Int32
	writes atomic.Int32
	mu     sync.Mutex
}

func (k *killer) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || strings.Contains(r.URL.Path, "/leases") {
			next.ServeHTTP(w, r)
			return
		}
		k.writes.Add(1)
		if lethal := k.lethal.Load(); lethal == nil || !(*lethal)() {
			next.ServeHTTP(w, r)
			return
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		scenariotest.DieAfter(next, w, r, func() bool {
			k.kills.Add(1)
			world.lab.KillManager()
			return true
		})
	})
}

func TestManagerDyingAfterEveryWriteRepeatsNothingAndLeavesNothing(t *testing.T) {
	f := newFleet(t, 1)
	f.await("the card has been discovered", func() bool { return len(f.device(0).Status.Conditions) > 0 })
	f.useTemplate(vfsTemplate)
	f.setValues(0, `{"vfs": 4}`)
	awaitQuiet(t)
	labels := f.node(0).Labels
	var delivered atomic.Int32
	// A transfer dies with the manager that feeds it, and the manager writes during
	// every transfer. So the first attempt at each is killed, and the next is spared.
	lethal := func() bool {
		progress := f.dpu(0).Status.Progress
		return progress == nil || progress.Install == nil || progress.Install.Number == 1 || progress.Install.Over ||
			f.hosts[0].Cards[0].BMC.Stats().InstallsCompleted > int(delivered.Load())
	}
	world.killer.lethal.Store(&lethal)
	defer world.killer.lethal.Store(nil)

	check := func(stops int) {
		f.converge()
		f.await("the host is in service", func() bool { return !f.record(0).Drained })
		delivered.Add(1)
		got := f.counts(0)
		assert.Equal(t, counts{Drains: stops, Flashes: stops, Reboots: stops, CutFlashes: got.CutFlashes}, got)
		assert.Equal(t, labels, f.node(0).Labels)
		assert.Empty(t, f.node(0).Spec.Taints)
		assert.Empty(t, f.stop(0).Status.Changes, "no slot is left")
		assert.Equal(t, maintenancev1.PhaseDone, f.stop(0).Status.Phase)
		var signals provisioningv1.DPUNodeMaintenanceList
		require.NoError(t, world.api.List(t.Context(), &signals, client.InNamespace(lab.Namespace)))
		assert.Empty(t, signals.Items)
	}
	f.apply()
	check(1)
	// The drain is held up, so that both edits are in before the host's turn.
	budget, _ := f.protect(0)
	f.useImage(1)
	f.setValues(0, `{"vfs": 8}`)
	f.await("the new flavor exists", func() bool { return len(f.generatedFlavors(0)) == 2 })
	require.NoError(t, world.api.Delete(t.Context(), budget))
	check(2)
	assert.Equal(t, "8", f.hosts[0].Cards[0].Arm.NVConfig(0)["NUM_OF_VFS"])
	assert.True(t, meta.IsStatusConditionTrue(f.dpuConditions(), provisioningv1.DPUCondPreInstall))
	f.await("the old flavor is gone", func() bool { return len(f.generatedFlavors(0)) == 1 })
	f.expectImage(0, 1)
	assert.Greater(t, world.killer.kills.Load(), int32(60), "a provisioning and an upgrade take at least this many writes")
}

func TestRestartedManagerWritesNothingForAFleetAtRest(t *testing.T) {
	f := newFleet(t, 1).apply().converge()
	awaitQuiet(t)
	writes := world.killer.writes.Load()
	world.lab.KillManager()
	require.NoError(t, world.lab.WaitForManager(t.Context()))
	f.never("the manager writes", func() bool { return world.killer.writes.Load() != writes })
	f.expect(0, oneStop)
}

// awaitQuiet returns once the manager has made no write for a while.
func awaitQuiet(t *testing.T) {
	t.Helper()
	last := int32(-1)
	require.Eventually(t, func() bool {
		previous := last
		last = world.killer.writes.Load()
		return last == previous
	}, patience, stillness/2)
}
