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

func TestSeedsPass(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	for _, seed := range []uint64{1, 4, 5} {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			result := chaos.Run(t.Context(), chaos.NewPlan(seed, chaos.DefaultHosts), chaos.Options{Dir: dir, ManagerBinary: self, Progress: t.Output()})
			if !assert.True(t, result.Passed, "%v %s", result.Violations, result.Error) {
				journal, _ := os.ReadFile(filepath.Join(dir, lab.LogDir, "journal.log")) // A lab that did not start has none.
				t.Logf("%s", journal)
			}
			assert.Greater(t, result.Landed, len(result.Strikes)/2)
		})
	}
}
