package kms

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBadOptionsAreNamed(t *testing.T) {
	good := Options{Address: "https://vault.example", Key: "etcd", Method: "token", SecretFile: "token", CheckInterval: time.Second, LoginTimeout: time.Second}
	require.NoError(t, good.validate())
	for want, spoil := range map[string]func(*Options){
		"--auth is \"ldap\"":         func(o *Options) { o.Method = "ldap" },
		"must be an https:// URL":    func(o *Options) { o.Address = "http://vault.example" },
		"without a user":             func(o *Options) { o.Address = "https://me:hunter2@vault.example" },
		"--key must name":            func(o *Options) { o.Key = "../sys" },
		"token needs --secret-file":  func(o *Options) { o.SecretFile = "" },
		"approle needs --id-file":    func(o *Options) { o.Method = "approle" },
		"kubernetes needs --role":    func(o *Options) { o.Method = "kubernetes" },
		"--login-timeout must be ab": func(o *Options) { o.CheckInterval = 0 },
	} {
		options := good
		spoil(&options)
		require.ErrorContains(t, options.validate(), want)
		assert.NotContains(t, options.validate().Error(), "hunter2")
	}
}

func TestOnlyADeadSocketIsReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	socket := filepath.Join("run", "kms.sock")
	first, err := listen(socket)
	require.NoError(t, err)
	_, err = listen(socket)
	require.ErrorContains(t, err, "another plugin is serving")

	first.(*net.UnixListener).SetUnlinkOnClose(false)
	require.NoError(t, first.Close())
	second, err := listen(socket)
	require.NoError(t, err)
	info, err := os.Stat(socket)
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode().Perm())
	require.NoError(t, second.Close())

	require.NoError(t, os.WriteFile(socket, []byte("notes"), 0o600))
	_, err = listen(socket)
	require.Error(t, err)
	assert.FileExists(t, socket)
}
