// Package registry is an image registry on loopback.
package registry

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Repositories whose path begins with PrivatePrefix need this login.
const (
	PrivatePrefix = "private/"
	User          = "lab"
	Password      = "lab-registry-password"
)

// Server is a running registry.
type Server struct {
	// Host is its address, as it appears in an image's name.
	Host string

	store  http.Handler
	server *http.Server
	away   atomic.Bool
}

// Start starts an empty registry.
func Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the registry: %w", err)
	}
	s := &Server{Host: listener.Addr().String(), store: registry.New(registry.Logger(log.New(io.Discard, "", 0)))}
	s.server = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.server.Serve(listener) }() // It ends with Close.
	return s, nil
}

// Close stops the registry.
func (s *Server) Close() { _ = s.server.Close() }

// SetAway has the registry answer every request with 503, or ends that.
func (s *Server) SetAway(away bool) { s.away.Store(away) }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	// Clients learn how to log in from the answer to /v2/.
	guarded := r.URL.Path == "/v2/" || strings.HasPrefix(r.URL.Path, "/v2/"+PrivatePrefix)
	switch {
	case s.away.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case guarded && (user != User || password != Password):
		w.Header().Set("WWW-Authenticate", `Basic realm="lab"`)
		w.WriteHeader(http.StatusUnauthorized)
	default:
		s.store.ServeHTTP(w, r)
	}
}

// Push stores an empty image under each tag of a repository, such as "mellanox/doca-driver".
func (s *Server) Push(ctx context.Context, repository string, tags ...string) error {
	for _, tag := range tags {
		reference, err := name.NewTag(s.Host + "/" + repository + ":" + tag)
		if err == nil {
			err = remote.Write(reference, empty.Image, remote.WithContext(ctx), remote.WithAuth(&authn.Basic{Username: User, Password: Password}))
		}
		if err != nil {
			return fmt.Errorf("pushing %s:%s: %w", repository, tag, err)
		}
	}
	return nil
}

// Has reports whether an image is stored, without a request.
func (s *Server) Has(repository, tag string) bool {
	answer := httptest.NewRecorder()
	s.store.ServeHTTP(answer, httptest.NewRequest(http.MethodHead, "/v2/"+repository+"/manifests/"+tag, http.NoBody))
	return answer.Code == http.StatusOK
}

// DockerConfig returns the content of a pull secret with a password for this registry.
func (s *Server) DockerConfig(password string) []byte {
	return fmt.Appendf(nil, `{"auths": {%q: {"username": %q, "password": %q}}}`, s.Host, User, password)
}
