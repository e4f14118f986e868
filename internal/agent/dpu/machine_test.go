package dpu

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLocalFilesAreReplacedWhole(t *testing.T) {
	var m LocalMachine
	path := filepath.Join(t.TempDir(), "new", "token")
	require.NoError(t, m.WriteFile(path, []byte("a long first text"), 0o644))
	require.NoError(t, m.WriteFile(path, []byte("short"), 0o600))

	data, err := m.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "short", string(data))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
	names, err := m.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Equal(t, []string{"token"}, names)
}

func TestLocalCommandsGetNoShellAndExplainFailure(t *testing.T) {
	var m LocalMachine
	out, err := m.Run(t.Context(), "echo", "$(id); *")
	require.NoError(t, err)
	assert.Equal(t, "$(id); *\n", string(out))

	out, err = m.Run(t.Context(), "sh", "-c", "echo said; echo because >&2; exit 3")
	assert.Equal(t, "said\n", string(out))
	assert.EqualError(t, err, "exit status 3: because")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = m.Run(ctx, "sleep", "600")
	assert.ErrorIs(t, err, context.Canceled)
}
