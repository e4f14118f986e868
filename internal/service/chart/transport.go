package chart

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	answerTimeout = 30 * time.Second
	maxRedirects  = 10
)

// transport speaks only TLS. It shows the client certificate, and waives the
// certificate check, to the repository's host alone.
type transport struct {
	host   string
	access access
}

func newClient(host string, access access) *http.Client {
	return &http.Client{
		Transport: transport{host: host, access: access},
		CheckRedirect: func(request *http.Request, via []*http.Request) error {
			if len(via) >= maxRedirects {
				return fmt.Errorf("more than %d redirects", maxRedirects)
			}
			// Go itself would keep the header for another port or a subdomain.
			if canonicalHost(request.URL.Host) != canonicalHost(via[0].URL.Host) {
				request.Header.Del("Authorization")
			}
			return nil
		},
	}
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" {
		return nil, fmt.Errorf("the repository refers to %s://%s, and only https is followed", request.URL.Scheme, request.URL.Host)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if pem := t.access.CAs[strings.ToLower(request.URL.Hostname())]; pem != "" {
		if config.RootCAs, _ = x509.SystemCertPool(); config.RootCAs == nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM([]byte(pem)) {
			return nil, fmt.Errorf("ConfigMap %s holds no certificate under %s", argoCertificates, request.URL.Hostname())
		}
	}
	if canonicalHost(request.URL.Host) == t.host {
		config.InsecureSkipVerify = t.access.Insecure
		if len(t.access.Cert) > 0 {
			pair, err := tls.X509KeyPair(t.access.Cert, t.access.Key)
			if err != nil {
				return nil, fmt.Errorf("tlsClientCertData and tlsClientCertKey of Secret %s are not a PEM certificate and its key", t.access.Origin)
			}
			config.Certificates = []tls.Certificate{pair}
		}
	}
	// A fetch is a handful of requests, once: no connection is worth keeping.
	return (&http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true,
		DialContext:         (&net.Dialer{Timeout: answerTimeout}).DialContext,
		TLSHandshakeTimeout: answerTimeout, ResponseHeaderTimeout: answerTimeout,
	}).RoundTrip(request)
}

// readUpTo reads all of a body that is no longer than limit.
func readUpTo(body io.Reader, what string, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge(what, limit)
	}
	return data, err
}

func tooLarge(what string, limit int64) error {
	return fmt.Errorf("%s is larger than the limit of %d MiB", what, limit>>20)
}

// plain drops from a network error what is secret or differs from try to try:
// the URL, which may be signed, and the local port.
func plain(err error) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		reason := "is not valid for this host name, or has expired"
		if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
			reason = "is signed by an unknown authority: add that to ConfigMap " + argoCertificates
		}
		return errors.New("the server's certificate " + reason)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the repository did not answer in time")
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return fmt.Errorf("the name %s cannot be resolved", lookup.Name)
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Err
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}
