package arm

import (
	"context"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAKilledAgentChangesNothingMore(t *testing.T) {
	m := New(Config{})
	defer m.Close()
	process := &agentProcess{machine: m}
	process.killed, process.kill = context.WithCancel(t.Context())
	defer process.kill()
	view := agentView{m.system, process}

	killed := m.KillAgentAfter(2)
	_, err := view.Run(t.Context(), "sync")
	require.NoError(t, err)
	require.NoError(t, view.WriteFile("/etc/last", nil, 0o600))
	select {
	case <-killed:
	default:
		t.Fatal("the agent outlived its second act")
	}

	require.ErrorIs(t, view.WriteFile("/etc/too-late", nil, 0o600), errKilled)
	_, err = view.Run(t.Context(), "sync")
	require.ErrorIs(t, err, errKilled)
	_, _, err = m.File("/etc/last")
	require.NoError(t, err)
	_, _, err = m.File("/etc/too-late")
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.Equal(t, []string{"sync"}, m.Commands())
}
