package host_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/agent/host"
)

func TestTheLocalMachineKeepsToItsRootAndLeavesNoDownloadBehind(t *testing.T) {
	m := host.LocalMachine{Root: t.TempDir()}
	require.NoError(t, m.WriteFile("/var/state/a", []byte("old"), 0o600))
	require.NoError(t, m.Set("/var/state/a", "new"))
	data, err := os.ReadFile(filepath.Join(m.Root, "var/state/a"))
	require.NoError(t, err)
	assert.Equal(t, "new\n", string(data))
	require.ErrorIs(t, m.Set("/var/state/b", "1"), fs.ErrNotExist, "a device that has gone is not made a file")

	spool, err := m.Spool("/var/state")
	require.NoError(t, err)
	defer spool.Close()
	_, err = spool.Write([]byte("token"))
	require.NoError(t, err)
	_, err = spool.ReadAt(data, 1)
	require.NoError(t, err)
	assert.Equal(t, "oken", string(data))
	names, err := m.ReadDir("/var/state")
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, names)
}

func TestAProgramThatFailsGivesItsOutputAndItsCause(t *testing.T) {
	out, err := host.LocalMachine{}.Run(t.Context(), "sh", "-c", `echo "$1"; echo cause >&2; exit 3`, "sh", "a b; c")
	assert.Equal(t, "a b; c\n", string(out))
	require.EqualError(t, err, "exit status 3: cause")
}
