package lab

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADirectoryWithSomeoneElsesFilesIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	theirs := filepath.Join(dir, KubeconfigFile)
	require.NoError(t, os.WriteFile(theirs, []byte("precious"), 0o600))
	for range 2 {
		_, err := claimDir(dir)
		require.ErrorContains(t, err, "already holds kubeconfig, which no lab made")
	}
	content, err := os.ReadFile(theirs)
	require.NoError(t, err)
	assert.Equal(t, "precious", string(content))
}

func TestADirectoryTakesOneLabAtATime(t *testing.T) {
	dir := t.TempDir()
	release, err := claimDir(dir)
	require.NoError(t, err)
	_, err = claimDir(dir)
	require.ErrorContains(t, err, "a lab is already running")

	stale, mine := filepath.Join(dir, AuditLogFile), filepath.Join(dir, ManifestDir, "mine.yaml")
	require.NoError(t, os.WriteFile(stale, nil, 0o600))
	require.NoError(t, os.WriteFile(mine, nil, 0o600))
	release()
	pid, err := Runner(dir)
	require.NoError(t, err)
	assert.Zero(t, pid)

	release, err = claimDir(dir)
	require.NoError(t, err)
	defer release()
	assert.NoFileExists(t, stale)
	assert.FileExists(t, mine)
}
