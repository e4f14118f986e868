package maintenance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestANewLeaderWaitsOnlyUntilItsCacheHasTheStopsThatWereOpen(t *testing.T) {
	c, err := client.New(labtest.Cluster(t), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	var stale, current []*maintenancev1.HostMaintenance
	for _, name := range []string{"busy", "deleted"} {
		host := &maintenancev1.HostMaintenance{}
		host.Name = name
		require.NoError(t, c.Create(t.Context(), host))
		stale = append(stale, host.DeepCopy())
		host.Status.Stop = &maintenancev1.Stop{Started: kube.Seconds(epoch)}
		require.NoError(t, c.Status().Update(t.Context(), host))
		current = append(current, host)
	}
	a := &admitter{Env: kube.Env{Direct: c}}
	caughtUp := func(cached ...*maintenancev1.HostMaintenance) bool {
		require.NoError(t, a.catchUp(t.Context(), cached))
		return a.caughtUp
	}
	assert.False(t, caughtUp(stale...))

	busy := current[0].DeepCopy()
	busy.Status.Reboots++
	require.NoError(t, c.Status().Update(t.Context(), busy))
	assert.False(t, caughtUp(current[0]), "the other host exists, and is not in the cache")
	require.NoError(t, c.Delete(t.Context(), current[1]))
	assert.True(t, caughtUp(current[0]), "what was written since does not count")
	require.NoError(t, c.Delete(t.Context(), busy))
}
