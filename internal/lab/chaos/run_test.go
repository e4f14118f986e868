package chaos_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/chaos"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m, 3)) }

// Between them, these seeds have both modes, a revert, and a limit that is raised and one that is lowered.
func TestSeedsPass(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	for _, seed := range []uint64{1, 4, 5} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			result := chaos.Run(t.Context(), chaos.NewPlan(seed, chaos.DefaultHosts), chaos.Options{Dir: dir, ManagerBinary: self, Progress: t.Output()})
			journal, _ := os.ReadFile(filepath.Join(dir, lab.LogDir, "journal.log")) // A lab that did not start has none.
			require.True(t, result.Passed, "%v %s\n%s", result.Violations, result.Error, journal)

			// A judge that heard nothing, or a run that struck nothing, would pass too.
			assert.Greater(t, result.Landed, len(result.Strikes)/2)
			assert.Contains(t, string(journal), "drained (occupied)")
			for _, kind := range []lab.EventKind{lab.Drained, lab.GPULoaded, lab.NICLoaded, lab.FlashBegun, lab.Flashed, lab.RebootBegun, lab.Released, lab.ManagerEnded} {
				assert.Contains(t, string(journal), " "+string(kind))
			}
		})
	}
}
