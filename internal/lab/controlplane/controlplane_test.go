package controlplane

import (
	"context"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fill(t *testing.T, dir string, names ...string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(dir, 0o700))
	for _, name := range names {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o700))
	}
}

func TestAssetsComeFromTheEnvironmentThenTheCacheThenABuild(t *testing.T) {
	given := t.TempDir()
	t.Setenv("KUBEBUILDER_ASSETS", given)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PATH", "")

	fill(t, given, "etcd", "kube-apiserver", "kubectl")
	var progress strings.Builder
	_, err := Assets(t.Context(), &progress)
	require.ErrorContains(t, err, "install Go, or set KUBEBUILDER_ASSETS")
	assert.Contains(t, progress.String(), "lacks kube-controller-manager, kube-scheduler")

	_, cached, err := cachedModule()
	require.NoError(t, err)
	fill(t, cached, programs...)
	dir, err := Assets(t.Context(), io.Discard)
	require.NoError(t, err)
	assert.Equal(t, cached, dir)

	fill(t, given, programs...)
	dir, err = Assets(t.Context(), io.Discard)
	require.NoError(t, err)
	assert.Equal(t, given, dir)
}

func TestTheStampedVersionIsTheOneThatIsBuilt(t *testing.T) {
	goMod, err := module.ReadFile("module/go.mod.txt")
	require.NoError(t, err)
	assert.Contains(t, string(goMod), "k8s.io/kubernetes "+kubernetesVersion+"\n")
	assert.True(t, strings.HasPrefix(kubernetesVersion, "v"+kubernetesMajor+"."+kubernetesMinor+"."))
}

func TestAWaitForAnotherBuildCanBeGivenUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	unlock, err := lock(t.Context(), path, io.Discard)
	require.NoError(t, err)
	defer unlock()
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = lock(ctx, path, io.Discard)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestReservedPortsAreDistinctAndFreeToListenOn(t *testing.T) {
	// Among 400 ports drawn at random, some would all but surely be equal.
	seen := map[uint16]bool{}
	for range 400 {
		port, err := ReservePort()
		require.NoError(t, err)
		t.Cleanup(port.Release)
		require.False(t, seen[port.Port()])
		seen[port.Port()] = true
		listener, err := net.Listen("tcp", port.String())
		require.NoError(t, err)
		require.NoError(t, listener.Close())
	}
}
