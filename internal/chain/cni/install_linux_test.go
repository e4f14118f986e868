package cni

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/containernetworking/cni/pkg/skel"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThePluginFindsTheSocketThatItWasInstalledWith(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	socket := func(config string) string {
		a, err := load(&skel.CmdArgs{StdinData: []byte(config)})
		require.NoError(t, err)
		return a.ovs.Socket
	}
	require.NoError(t, SetRunDir(filepath.Dir(self), "/run/elsewhere"))
	assert.Equal(t, "/run/elsewhere/db.sock", socket(`{}`))
	assert.Equal(t, "/own.sock", socket(`{"socket_file": "unix:/own.sock"}`))
	for range 2 {
		require.NoError(t, SetRunDir(filepath.Dir(self), ""))
		assert.Empty(t, socket(`{}`))
	}
}
