// Package charts serves Helm charts on loopback, as an OCI registry and as an
// index repository, and has a sample chart that follows the contract of a DPU service.
package charts

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
	repo "helm.sh/helm/v4/pkg/repo/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

const (
	loopback = "127.0.0.1"
	// ociPath and indexPath are where the two repositories are on the one host.
	ociPath   = "/charts"
	indexPath = "/stable"
)

// Options configure a Server. The zero value serves everyone, on a free port.
type Options struct {
	// Address is the loopback host:port to listen on.
	Address string
	// Username and Password are demanded of every request if Password is set.
	Username, Password string
	// ClientCA is the PEM of the authority whose client certificates are demanded, if any.
	ClientCA []byte
}

// Server is a chart repository with a certificate of its own.
type Server struct {
	options  Options
	host     string
	ca       []byte
	http     *http.Server
	registry http.Handler

	requests, downloads atomic.Int64

	mu    sync.Mutex
	index *repo.IndexFile
	// files has the index and the archives by their path.
	files map[string][]byte
	// archives has the digest of each chart layer.
	archives map[string]bool
}

// Start serves an empty repository until Close.
func Start(options Options) (*Server, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey(loopback, nil, []string{"localhost"})
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}
	if options.ClientCA != nil {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		if !config.ClientCAs.AppendCertsFromPEM(options.ClientCA) {
			return nil, errors.New("the client CA holds no certificate")
		}
	}
	listener, err := tls.Listen("tcp", cmp.Or(options.Address, net.JoinHostPort(loopback, "0")), config)
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	s := &Server{
		options: options, host: listener.Addr().String(), ca: chain,
		registry: registry.New(registry.Logger(quiet)),
		index:    repo.NewIndexFile(), files: map[string][]byte{}, archives: map[string]bool{},
	}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute, ErrorLog: quiet}
	go s.http.Serve(listener) //nolint:errcheck // It returns when the server is closed.
	return s, nil
}

// Close stops the server.
func (s *Server) Close() error { return s.http.Close() }

// Host returns the server's host:port.
func (s *Server) Host() string { return s.host }

// OCIURL is the repoURL of the registry.
func (s *Server) OCIURL() string { return "oci://" + s.host + ociPath }

// HTTPSURL is the repoURL of the index repository.
func (s *Server) HTTPSURL() string { return "https://" + s.host + indexPath }

// CA returns the PEM that verifies the server.
func (s *Server) CA() []byte { return s.ca }

// Requests counts all requests so far, refused ones too.
func (s *Server) Requests() int { return int(s.requests.Load()) }

// Downloads counts the chart archives that were served.
func (s *Server) Downloads() int { return int(s.downloads.Load()) }

// Secret returns the Argo CD credential template by which a manager in the namespace
// uses both repositories. It has the password, and waives the certificate check.
func (s *Server) Secret(namespace string) *corev1.Secret {
	_, port, _ := net.SplitHostPort(s.host)
	secret := &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: "lab-charts-" + port,
			Labels: map[string]string{"argocd.argoproj.io/secret-type": "repo-creds"},
		},
		Data: map[string][]byte{"type": []byte("helm"), "url": []byte(s.host), "insecure": []byte("true")},
	}
	if s.options.Password != "" {
		secret.Data["username"], secret.Data["password"] = []byte(s.options.Username), []byte(s.options.Password)
	}
	return secret
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	if user, password, _ := r.BasicAuth(); s.options.Password != "" && (user != s.options.Username || password != s.options.Password) {
		w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
		http.Error(w, "unauthorized", http.StatusUnauthorized)
		return
	}
	_, digest, _ := strings.Cut(r.URL.Path, "/blobs/")
	s.mu.Lock()
	file, isFile := s.files[r.URL.Path]
	isArchive := s.archives[digest] || isFile && strings.HasSuffix(r.URL.Path, ".tgz")
	s.mu.Unlock()
	if isArchive && r.Method == http.MethodGet {
		s.downloads.Add(1)
	}
	switch {
	case strings.HasPrefix(r.URL.Path, "/v2/"):
		s.registry.ServeHTTP(w, r)
	case isFile:
		_, _ = w.Write(file)
	default:
		http.NotFound(w, r)
	}
}
