package kms

import (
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
