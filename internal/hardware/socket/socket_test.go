package socket

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyADeadSocketIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	socket := filepath.Join("run", "kms.sock")
	first, err := Listen(socket)
	require.NoError(t, err)
	_, err = Listen(socket)
	require.ErrorContains(t, err, "another process is serving")

	first.(*net.UnixListener).SetUnlinkOnClose(false)
	require.NoError(t, first.Close())
	second, err := Listen(socket)
	require.NoError(t, err)
	info, err := os.Stat(socket)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode().Perm())
	require.NoError(t, second.Close())

	require.NoError(t, os.WriteFile(socket, []byte("notes"), 0o600))
	_, err = Listen(socket)
	require.Error(t, err)
	assert.FileExists(t, socket)
}
