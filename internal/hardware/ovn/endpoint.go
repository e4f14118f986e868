// Package ovn keeps a set of rows in OVN's databases. It speaks their protocol, RFC 7047,
// since the image that it runs in has none of OVN's tools.
package ovn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

// maxEndpoints is more than any clustered database has.
const maxEndpoints = 16

// Endpoint is where one server of a database listens.
type Endpoint struct {
	TLS bool
	// Address is host:port.
	Address string
}

// String spells an endpoint as OVN does.
func (e Endpoint) String() string {
	if e.TLS {
		return "ssl:" + e.Address
	}
	return "tcp:" + e.Address
}

// Endpoints are the servers of one database. All have TLS, or none.
type Endpoints []Endpoint

// TLS reports whether they have TLS.
func (list Endpoints) TLS() bool { return len(list) > 0 && list[0].TLS }

// String spells the list as OVN does.
func (list Endpoints) String() string {
	words := make([]string, len(list))
	for i, e := range list {
		words[i] = e.String()
	}
	return strings.Join(words, ",")
}

var hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]{0,252}$`)

// ParseEndpoints reads tcp:host:port or ssl:host:port, or several with commas between them.
func ParseEndpoints(text string) (Endpoints, error) {
	if strings.Count(text, ",") >= maxEndpoints {
		return nil, fmt.Errorf("may list %d servers", maxEndpoints)
	}
	var list Endpoints
	for word := range strings.SplitSeq(text, ",") {
		scheme, address, _ := strings.Cut(strings.TrimSpace(word), ":")
		host, port, err := net.SplitHostPort(address)
		number, portErr := strconv.ParseUint(port, 10, 16)
		if scheme != "tcp" && scheme != "ssl" || err != nil || portErr != nil || number == 0 || net.ParseIP(host) == nil && !hostName.MatchString(host) {
			return nil, errors.New("must be tcp:HOST:PORT or ssl:HOST:PORT, or several with commas between them")
		}
		e := Endpoint{TLS: scheme == "ssl", Address: net.JoinHostPort(host, strconv.FormatUint(number, 10))}
		if len(list) > 0 && list.TLS() != e.TLS {
			return nil, errors.New("cannot mix tcp: and ssl: servers")
		}
		list = append(list, e)
	}
	return list, nil
}

// Credentials are a client's certificates, in PEM.
type Credentials struct{ CA, Certificate, Key []byte }

// Config returns a configuration that trusts only the CA. Without a name, the server's certificate must have the host that is dialled.
func (c Credentials) Config(serverName string) (*tls.Config, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(c.CA) {
		return nil, errors.New("the CA is not a certificate in PEM")
	}
	pair, err := tls.X509KeyPair(c.Certificate, c.Key)
	if err != nil {
		return nil, errors.New("the certificate and the key are not a pair in PEM")
	}
	return &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}, ServerName: serverName, MinVersion: tls.VersionTLS12}, nil
}
