// Package kms is a KMS v2 plugin: it has a key in the transit engine of Vault or
// OpenBao wrap the keys with which an API server encrypts its data.
package kms

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
)

// maxFileBytes is what a Secret can hold.
const maxFileBytes = 1 << 20

// Options configure the plugin. The command's help describes each.
type Options struct {
	Socket string

	Address, Namespace, CAFile string
	TransitMount, Key          string

	Method    operatorv1.VaultKMSAuthMethod
	AuthMount string
	Role      string
	// IDFile has the role ID or the user's name.
	IDFile string
	// SecretFile has the token, the secret ID, the password or the JWT.
	SecretFile string

	CheckInterval, LoginTimeout time.Duration
}

func (o Options) validate() error {
	var needsID, needsRole bool
	switch o.Method {
	case operatorv1.VaultKMSAuthMethodToken:
	case operatorv1.VaultKMSAuthMethodAppRole, operatorv1.VaultKMSAuthMethodUserpass:
		needsID = true
	case operatorv1.VaultKMSAuthMethodKubernetes, operatorv1.VaultKMSAuthMethodJWT:
		needsRole = true
	default:
		return fmt.Errorf("--auth is %q; use token, approle, userpass, kubernetes or jwt", o.Method)
	}
	address, err := url.Parse(o.Address)
	switch {
	case err != nil || address.Scheme != "https" || address.Host == "" || address.User != nil:
		return errors.New("--address must be an https:// URL without a user or a password")
	case o.Key == "" || strings.Contains(o.Key, "/"):
		return errors.New("--key must name a transit key")
	case o.SecretFile == "":
		return fmt.Errorf("--auth %s needs --secret-file", o.Method)
	case needsID && o.IDFile == "":
		return fmt.Errorf("--auth %s needs --id-file", o.Method)
	case needsRole && o.Role == "":
		return fmt.Errorf("--auth %s needs --role", o.Method)
	case o.CheckInterval <= 0 || o.LoginTimeout <= 0:
		return errors.New("--check-interval and --login-timeout must be above zero")
	}
	return nil
}

func (o Options) transitPath(operation string) string {
	return strings.Trim(o.TransitMount, "/") + "/" + operation + "/" + o.Key
}

func (o Options) loginPath() string {
	mount := strings.TrimPrefix(strings.Trim(o.AuthMount, "/"), "auth/")
	return "auth/" + cmp.Or(mount, string(o.Method)) + "/login"
}

// readText returns a file's text, without the byte order mark and the line end that an editor adds.
func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	text := strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	switch {
	case err != nil:
		return "", err
	case len(data) > maxFileBytes:
		return "", fmt.Errorf("%s is larger than 1 MiB", path)
	case text == "":
		return "", fmt.Errorf("%s is empty", path)
	}
	return text, nil
}
