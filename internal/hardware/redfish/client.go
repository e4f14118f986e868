// Package redfish is a client for the BMC of a BlueField-3 or -4.
//
// A call is sent once and never repeated. Credentials travel only on a
// connection whose service root, read without them, named a BlueField; they
// follow no redirect and pass through no proxy.
package redfish

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"
)

// The account of a BlueField-3 BMC as it leaves the factory. That of a BlueField-4 has another name: see Generation.User.
const (
	User            = "root"
	FactoryPassword = "0penBmc"
)

// DefaultTimeout bounds one request. A BMC usually answers in a tenth of a
// second, and has been seen to take 23 s.
const DefaultTimeout = 30 * time.Second

const (
	defaultDialTimeout   = 3 * time.Second
	defaultUploadTimeout = 15 * time.Minute
	defaultKeepAlive     = 20 * time.Second

	// maxResponse is over a hundred times the largest resource that is read.
	maxResponse = 1 << 20
)

// Names in braces differ between generations, and are filled in by resolve.
const (
	rootPath    = "/redfish/v1"
	chassisPath = rootPath + "/Chassis/{chassis}"
	adapterPath = chassisPath + "/NetworkAdapters/{adapter}"
	systemPath  = rootPath + "/Systems/{system}"
	managerPath = rootPath + "/Managers/{manager}"
	updatePath  = rootPath + "/UpdateService"
	tasksPath   = rootPath + "/TaskService/Tasks"
)

// Client talks to one BMC over one connection. It is safe for concurrent use; calls take turns.
type Client struct {
	link     *link
	password string
	serial   string
	refused  atomic.Bool
	// verify is nil if any certificate will do.
	verify Verifier
}

// Verifier accepts or refuses the certificates that a BMC has presented, its own first.
type Verifier func(chain []*x509.Certificate) error

// Option configures a Client.
type Option func(*Client)

// WithPassword makes the client log in with this password.
func WithPassword(password string) Option {
	return func(c *Client) { c.password = password }
}

// WithCertificate makes the client log in with a TLS certificate. Give it no password.
func WithCertificate(certificate *tls.Certificate) Option {
	return func(c *Client) { c.link.certificate = certificate }
}

// WithTimeout bounds each request, and the TLS handshake.
func WithTimeout(d time.Duration) Option {
	return func(c *Client) { c.link.timeout = d }
}

// WithKeepAlive sets how long an unused connection stays open.
func WithKeepAlive(d time.Duration) Option {
	return func(c *Client) { c.link.keepAlive = d }
}

// New returns a client for the BMC at addr. It connects on first use.
func New(addr netip.AddrPort, opts ...Option) *Client {
	c := &Client{link: newLink(addr)}
	for _, opt := range opts {
		opt(c)
	}
	return c
}

// As returns a client on the same connection that logs in with password. Unless
// serial is empty, it checks on every new connection that the card has that
// serial number, and fails with a *WrongCardError before it does anything else.
func (c *Client) As(password, serial string) *Client {
	return &Client{link: c.link, password: password, serial: serial, verify: c.verify}
}

// Trusting returns a client on the same connection that sends nothing but the
// read of the service root to a BMC that verify refuses. It fails with an *UntrustedError.
func (c *Client) Trusting(verify Verifier) *Client {
	return &Client{link: c.link, password: c.password, serial: c.serial, verify: verify}
}

// Addr returns the BMC's address.
func (c *Client) Addr() netip.AddrPort { return c.link.addr }

// Refused reports whether the BMC has refused this client's password. From then
// on the client fails without sending it, so it costs at most one failed login.
func (c *Client) Refused() bool { return c.refused.Load() }

// Close closes the connection once no call is using it. A later call opens another.
func (c *Client) Close() {
	c.link.turn <- struct{}{}
	defer func() { <-c.link.turn }()
	c.link.drop()
}

// request is one HTTP exchange.
type request struct {
	method, path string
	contentType  string
	body         io.Reader
	length       int64
	// timeout replaces the client's, if set.
	timeout time.Duration
	// secret is text in the request that the BMC may quote and an error must not.
	secret string
}

func jsonRequest[T any](method, path string, body T) request {
	data, err := json.Marshal(body)
	if err != nil {
		panic(fmt.Sprintf("encoding a %T: %v", body, err))
	}
	return request{method: method, path: path, contentType: "application/json", body: bytes.NewReader(data), length: int64(len(data))}
}

func (c *Client) get(ctx context.Context, path string, into any) error {
	return c.do(ctx, request{method: http.MethodGet, path: path}, into)
}

// do sends a request with credentials, once the other end is known to be the right card.
func (c *Client) do(ctx context.Context, r request, into any) error {
	return observed(r.method, func() error {
		return c.withPeer(ctx, func(p *peer) error {
			if c.serial != "" {
				if _, err := c.card(ctx, p, false); err != nil {
					return err
				}
			}
			return c.send(ctx, r, into)
		})
	})
}

// withPeer runs fn in its turn, on a connection to a BlueField.
func (c *Client) withPeer(ctx context.Context, fn func(*peer) error) error {
	if err := c.link.acquire(ctx); err != nil {
		return err
	}
	defer c.link.release()
	if p := c.link.peer; p != nil && c.verify != nil && c.verify(p.chain) != nil {
		c.link.drop() // The connection may be from before a change of certificate.
	}
	fresh := c.link.peer == nil
	p, err := c.link.identify(ctx)
	if err != nil {
		return err
	}
	if fresh && c.verify != nil {
		if err := c.verify(p.chain); err != nil {
			c.link.drop()
			return &UntrustedError{Addr: c.Addr(), Fingerprint: Fingerprint(p.chain[0]), Err: err}
		}
	}
	return fn(p)
}

func (c *Client) send(ctx context.Context, r request, into any) (err error) {
	if r.path, err = c.resolve(ctx, r.path); err != nil {
		return err
	}
	if c.password == "" && c.link.certificate == nil {
		return fmt.Errorf("%s %s needs a password, and the client has none", r.method, r.path)
	}
	if c.Refused() {
		return &StatusError{Addr: c.Addr(), Method: r.method, Path: r.path, Code: http.StatusUnauthorized}
	}
	code, body, err := c.link.exchange(ctx, r, c.password)
	if code == http.StatusUnauthorized {
		c.refused.Store(true)
	} else if err != nil {
		return err
	}
	if code/100 != 2 {
		return newStatusError(c.Addr(), r, code, body, c.password)
	}
	if into == nil {
		return nil
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("the BMC at %s answered %s %s with unexpected content: %w", c.Addr(), r.method, r.path, err)
	}
	return nil
}

// clean drops the padding that older firmware adds, and the words that stand for "no value".
func clean(text string) string {
	text = strings.Trim(text, " \t\r\n\x00")
	switch strings.ToLower(text) {
	case "n/a", "unknown", "unavailable", "version not available":
		return ""
	}
	return text
}
