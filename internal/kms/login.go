package kms

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	vault "github.com/hashicorp/vault/api"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
)

const (
	// idleTimeout closes the connections of a client that has been replaced.
	idleTimeout = 90 * time.Second
	// refusalPause keeps a wrong password under Vault's five failures in a quarter of an hour.
	refusalPause = 5 * time.Minute
)

// login keeps a client that is logged in. Credentials and the CA are read from
// their files for each new login, so they can be replaced without a restart.
type login struct {
	options Options

	mu     sync.Mutex
	client *vault.Client
	// refusal is the answer to the last login that was refused, which is not repeated for a while.
	refusal struct {
		credentials [2]string
		until       time.Time
		err         error
	}
}

// current returns the client, after logging in if there is none or it is the one that failed.
func (l *login) current(ctx context.Context, failed *vault.Client) (*vault.Client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client == nil || l.client == failed {
		client, err := l.logIn(ctx)
		if err != nil {
			return nil, fmt.Errorf("logging in by %s: %w", l.options.Method, describe(err))
		}
		l.client = client
	}
	return l.client, nil
}

// check renews the token, and logs in again if it would not last for two more checks.
func (l *login) check(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, l.options.LoginTimeout)
	defer cancel()
	client, err := l.current(ctx, nil)
	if err != nil {
		return err
	}
	if left, err := renew(ctx, client); err == nil && (left == 0 || left > 2*l.options.CheckInterval) {
		return nil
	}
	_, err = l.current(ctx, client)
	return err
}

// renew returns how long the token lasts, which is zero for ever.
func renew(ctx context.Context, client *vault.Client) (time.Duration, error) {
	token, err := client.Auth().Token().LookupSelfWithContext(ctx)
	if err != nil {
		return 0, err
	}
	if renewable, _ := token.TokenIsRenewable(); renewable {
		if token, err = client.Auth().Token().RenewSelfWithContext(ctx, 0); err != nil {
			return 0, err
		}
	}
	return token.TokenTTL()
}

func (l *login) logIn(ctx context.Context) (*vault.Client, error) {
	o := l.options
	client, err := newClient(o)
	if err != nil {
		return nil, err
	}
	secret, err := readText(o.SecretFile)
	if err != nil {
		return nil, err
	}
	var id string
	if o.IDFile != "" {
		if id, err = readText(o.IDFile); err != nil {
			return nil, err
		}
	}
	path, body := o.loginPath(), map[string]any{"role": o.Role, "jwt": secret}
	switch o.Method {
	case operatorv1.VaultKMSAuthMethodToken:
		client.SetToken(secret)
		return client, nil
	case operatorv1.VaultKMSAuthMethodAppRole:
		body = map[string]any{"role_id": id, "secret_id": secret}
	case operatorv1.VaultKMSAuthMethodUserpass:
		if strings.Contains(id, "/") {
			return nil, fmt.Errorf("the name in %s has a slash", o.IDFile)
		}
		path, body = path+"/"+id, map[string]any{"password": secret}
	}
	credentials := [2]string{id, secret}
	if l.refusal.credentials == credentials && time.Now().Before(l.refusal.until) {
		return nil, l.refusal.err
	}
	answer, err := client.Logical().WriteWithContext(ctx, path, body)
	// Vault locks out only those who log in with an ID.
	if refusal, ok := errors.AsType[*vault.ResponseError](err); ok && id != "" && refusal.StatusCode < http.StatusTooManyRequests {
		l.refusal.credentials, l.refusal.until, l.refusal.err = credentials, time.Now().Add(refusalPause), err
	}
	if err != nil {
		return nil, err
	}
	if answer == nil || answer.Auth == nil || answer.Auth.ClientToken == "" {
		return nil, errors.New("the answer has no token")
	}
	client.SetToken(answer.Auth.ClientToken)
	return client, nil
}

func newClient(o Options) (*vault.Client, error) {
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CAFile != "" {
		authorities, err := readText(o.CAFile)
		if err != nil {
			return nil, err
		}
		if trust.RootCAs = x509.NewCertPool(); !trust.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
			return nil, fmt.Errorf("%s has no certificate in PEM", o.CAFile)
		}
	}
	client, err := vault.NewClient(&vault.Config{Address: o.Address, HttpClient: &http.Client{
		Transport: &http.Transport{TLSClientConfig: trust, Proxy: http.ProxyFromEnvironment, IdleConnTimeout: idleTimeout},
		// The client follows a standby's redirect itself, and never to plain HTTP.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	if err != nil {
		return nil, err
	}
	client.ClearToken()
	if client.ClearNamespace(); o.Namespace != "" {
		client.SetNamespace(o.Namespace)
	}
	return client, nil
}

// describe leaves out the request's URL, which may have a user's name.
func describe(err error) error {
	if refusal, ok := errors.AsType[*vault.ResponseError](err); ok {
		return fmt.Errorf("the server answered %d: %s", refusal.StatusCode, strings.Join(strings.Fields(strings.Join(refusal.Errors, "; ")), " "))
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
