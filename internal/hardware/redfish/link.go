package redfish

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"
)

// link is the one connection to a BMC, and what is known about its other end.
// It holds an http.ClientConn because an http.Transport would redial and resend
// unseen, and so could carry a password to whatever has taken over the address.
type link struct {
	addr                                           netip.AddrPort
	timeout, dialTimeout, uploadTimeout, keepAlive time.Duration
	// certificate is the client's, if it has one.
	certificate *tls.Certificate

	// turn is a lock that a context can give up on. It guards the rest.
	turn chan struct{}
	conn *http.ClientConn
	// peer is nil until the other end has named itself a BlueField.
	peer *peer
	idle *time.Timer
}

type peer struct {
	product Product
	chain   []*x509.Certificate
	names   names
	// card is nil until it has been read from this peer.
	card *Card
}

func newLink(addr netip.AddrPort) *link {
	return &link{
		addr: addr, turn: make(chan struct{}, 1),
		timeout: DefaultTimeout, dialTimeout: defaultDialTimeout, uploadTimeout: defaultUploadTimeout, keepAlive: defaultKeepAlive,
	}
}

func (l *link) acquire(ctx context.Context) error {
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return &UnreachableError{Addr: l.addr, Connected: true, Err: ctx.Err()}
	}
	if l.idle != nil {
		l.idle.Stop()
	}
	if l.conn != nil && l.conn.Err() != nil {
		l.drop()
	}
	return nil
}

func (l *link) release() {
	if l.peer == nil {
		l.drop()
	} else {
		l.idle = time.AfterFunc(l.keepAlive, l.expire)
	}
	<-l.turn
}

func (l *link) expire() {
	select {
	case l.turn <- struct{}{}:
		l.drop()
		<-l.turn
	default: // In use again.
	}
}

// drop closes the connection and forgets who was on it.
func (l *link) drop() {
	l.hangUp()
	l.peer = nil
}

func (l *link) hangUp() {
	if l.conn != nil {
		_ = l.conn.Close() // Nothing is in flight.
		l.conn = nil
	}
}

var errOtherCertificate = errors.New("its certificate changed")

// dial connects, and returns the server's certificates.
func (l *link) dial(ctx context.Context) (chain []*x509.Certificate, err error) {
	ctx, cancel := context.WithTimeout(ctx, l.dialTimeout+l.timeout)
	defer cancel()
	raw, err := (&net.Dialer{Timeout: l.dialTimeout}).DialContext(ctx, "tcp", l.addr.String())
	if err != nil {
		return nil, &UnreachableError{Addr: l.addr, Err: err}
	}
	secured := tls.Client(raw, &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // A BMC ships with a self-signed certificate. Each client checks for itself: see Trusting.
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return cmp.Or(l.certificate, &tls.Certificate{}), nil
		},
		MinVersion: tls.VersionTLS12,
		// No BMC offers the post-quantum exchange, whose key share is the costliest part of a hello.
		CurvePreferences: []tls.CurveID{tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521},
	})
	if err = secured.HandshakeContext(ctx); err == nil {
		chain = secured.ConnectionState().PeerCertificates
		if l.peer != nil && !l.peer.chain[0].Equal(chain[0]) {
			err = errOtherCertificate
		}
	}
	if err == nil {
		transport := &http.Transport{
			DialTLSContext:         func(context.Context, string, string) (net.Conn, error) { return secured, nil },
			DisableCompression:     true,
			MaxResponseHeaderBytes: 64 << 10,
		}
		l.conn, err = transport.NewClientConn(ctx, "https", l.addr.String())
	}
	if err != nil {
		_ = raw.Close()
		return nil, &UnreachableError{Addr: l.addr, Connected: true, Err: err}
	}
	return chain, nil
}

// exchange sends one request, with credentials unless password is empty. The
// status code is returned even if the body could not be read.
func (l *link) exchange(ctx context.Context, r request, password string) (code int, body []byte, err error) {
	defer func() {
		if err != nil {
			l.drop()
		}
	}()
	if l.conn == nil {
		// The peer announced that it would close the last connection. Its certificate vouches for the next.
		if _, err := l.dial(ctx); err != nil {
			return 0, nil, err
		}
	}

	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.timeout, l.timeout))
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, r.method, "https://"+l.addr.String()+r.path, r.body)
	if err != nil {
		return 0, nil, err
	}
	req.ContentLength = r.length
	req.Header.Set("Accept", "application/json")
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	if password != "" {
		req.SetBasicAuth(l.peer.product.Generation.User(), password)
	}

	resp, err := l.conn.RoundTrip(req)
	if err != nil {
		return 0, nil, &UnreachableError{Addr: l.addr, Connected: true, LoginSent: password != "", Err: cmp.Or(ctx.Err(), err)}
	}
	defer func() { _ = resp.Body.Close() }()
	body, err = io.ReadAll(io.LimitReader(resp.Body, maxResponse+1))
	switch {
	case err != nil:
		return resp.StatusCode, nil, &UnreachableError{Addr: l.addr, Connected: true, Err: cmp.Or(ctx.Err(), err)}
	case len(body) > maxResponse:
		return resp.StatusCode, nil, fmt.Errorf("%s answered %s %s: %w", l.addr, r.method, r.path, errTooLarge)
	case resp.Close:
		l.hangUp()
	}
	return resp.StatusCode, body, nil
}
