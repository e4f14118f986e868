// Package ovntest runs OVN's databases for tests, on loopback and without root. Nothing else of OVN runs.
package ovntest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/ovn"
	"github.com/pitcrew/pitcrew/internal/lab/child"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// Database is one of OVN's two, by the short name that its schema and its tool have.
type Database string

// The databases.
const (
	North Database = "nb"
	South Database = "sb"
)

// Server is an ovsdb-server that ends with its test.
type Server struct {
	t        testing.TB
	database Database
	dir      string
	port     string
	log      string
	tls      *ovn.Credentials
	process  *child.Process
}

// Start serves an empty database, with TLS if it is given credentials.
func Start(t testing.TB, database Database, tls *ovn.Credentials) *Server {
	t.Helper()
	labtest.Tool(t, "ovn-"+string(database)+"ctl")
	s := &Server{t: t, database: database, dir: t.TempDir(), port: "0", tls: tls}
	s.Resume()
	return s
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

var listening = regexp.MustCompile(`listening on port (\d+)`)

// Resume starts a server that was stopped, on the port that it had.
func (s *Server) Resume() {
	s.t.Helper()
	if _, err := os.Stat(s.path("db")); err != nil {
		labtest.Output(s.t, exec.Command(labtest.Tool(s.t, "ovsdb-tool"), "create", s.path("db"), "/usr/share/ovn/ovn-"+string(s.database)+".ovsschema"))
	}
	args := []string{s.path("db"), "--unixctl=" + s.path("ctl"), "--remote=punix:" + s.path("sock")}
	if s.tls == nil {
		args = append(args, "--remote=ptcp:"+s.port+":127.0.0.1")
	} else {
		args = append(args, "--remote=pssl:"+s.port+":127.0.0.1")
		for flag, data := range map[string][]byte{"ca-cert": s.tls.CA, "certificate": s.tls.Certificate, "private-key": s.tls.Key} {
			require.NoError(s.t, os.WriteFile(s.path(flag), data, 0o600))
			args = append(args, "--"+flag+"="+s.path(flag))
		}
	}
	s.process, s.log = labtest.Daemon(s.t, "ovn-"+string(s.database), exec.Command(labtest.Tool(s.t, "ovsdb-server"), args...))
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		if s.port == "0" {
			text, _ := os.ReadFile(s.log) // It has no match until it can be read.
			match := listening.FindSubmatch(text)
			require.NotNil(t, match)
			s.port = string(match[1])
		}
		require.NoError(t, s.command("--timeout=1", "show").Run())
	}, time.Minute, 10*time.Millisecond)
}

// ListenPlainly opens a further port, without TLS, until the server is stopped.
func (s *Server) ListenPlainly() (endpoint ovn.Endpoint) {
	s.t.Helper()
	labtest.Output(s.t, exec.Command(labtest.Tool(s.t, "ovs-appctl"), "--target="+s.path("ctl"), "ovsdb-server/add-remote", "ptcp:0:127.0.0.1"))
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		text, _ := os.ReadFile(s.log) // It has no match until it can be read.
		for _, match := range listening.FindAllStringSubmatch(string(text), -1) {
			if match[1] != s.port {
				endpoint.Address = net.JoinHostPort("127.0.0.1", match[1])
			}
		}
		require.NotEmpty(t, endpoint.Address)
	}, time.Minute, 10*time.Millisecond)
	return endpoint
}

// Trust has the server take the clients of these CAs and no others, from its next start.
func (s *Server) Trust(cas ...[]byte) {
	s.tls = &ovn.Credentials{CA: slices.Concat(cas...), Certificate: s.tls.Certificate, Key: s.tls.Key}
}

// Stop kills the server.
func (s *Server) Stop() { s.process.Kill() }

// Lose kills the server and deletes its database.
func (s *Server) Lose() {
	s.Stop()
	require.NoError(s.t, os.Remove(s.path("db")))
}

// Endpoint is where it listens.
func (s *Server) Endpoint() ovn.Endpoint {
	return ovn.Endpoint{TLS: s.tls != nil, Address: net.JoinHostPort("127.0.0.1", s.port)}
}

func (s *Server) command(args ...string) *exec.Cmd {
	return exec.Command("ovn-"+string(s.database)+"ctl", append([]string{"--db=unix:" + s.path("sock")}, args...)...)
}

// Ctl runs ovn-nbctl or ovn-sbctl, and returns the words that it printed.
func (s *Server) Ctl(args ...string) []string {
	s.t.Helper()
	return strings.Fields(labtest.Output(s.t, s.command(args...)))
}

// Column returns the words of one column of all of a table's rows.
func (s *Server) Column(table ovn.Table, column string) []string {
	s.t.Helper()
	return s.Ctl("--bare", "--columns="+column, "list", string(table))
}

// Rows returns the UUIDs of all rows of the northbound tables that can have ours.
func (s *Server) Rows() []string {
	s.t.Helper()
	args := []string{"--bare"}
	for _, table := range []ovn.Table{ovn.Switch, ovn.SwitchPort, ovn.ACL, ovn.DHCPOptions, ovn.Router, ovn.RouterPort, ovn.Route, ovn.Policy, ovn.NAT} {
		args = append(args, "--", "--columns=_uuid", "list", string(table))
	}
	return s.Ctl(args...)
}

// Size is that of the database's file, which grows with each transaction that changes something.
func (s *Server) Size() int64 {
	info, err := os.Stat(s.path("db"))
	require.NoError(s.t, err)
	return info.Size()
}

// Certificates returns those of a server at 127.0.0.1, which also has the name ovn.test, and of a client, from a new CA.
func Certificates(t testing.TB) (server, client *ovn.Credentials) {
	var (
		ca    *x509.Certificate
		caKey *ecdsa.PrivateKey
		caPEM []byte
	)
	issue := func(serial int64, template *x509.Certificate) *ovn.Credentials {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
		template.SerialNumber, template.NotBefore, template.NotAfter = big.NewInt(serial), time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
		if template.IsCA {
			ca, caKey = template, key
		}
		der, err := x509.CreateCertificate(rand.Reader, template, ca, key.Public(), caKey)
		require.NoError(t, err)
		keyDER, err := x509.MarshalPKCS8PrivateKey(key)
		require.NoError(t, err)
		return &ovn.Credentials{CA: caPEM, Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), Key: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})}
	}
	caPEM = issue(1, &x509.Certificate{Subject: pkix.Name{CommonName: "ca " + rand.Text()}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}).Certificate
	return issue(2, &x509.Certificate{Subject: pkix.Name{CommonName: "server"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"ovn.test"}}),
		issue(3, &x509.Certificate{Subject: pkix.Name{CommonName: "client"}})
}
