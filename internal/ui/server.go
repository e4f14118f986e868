// Package ui serves a read-only page of the fleet on loopback.
//
// The page shows what the user's own kubeconfig can read, so the server lets nobody else have it. Other
// users of the machine lack the token, and other sites fail the check of the Host header, which DNS rebinding cannot forge.
package ui

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/why"
)

//go:embed page
var files embed.FS

const (
	// pace is the least time between two views.
	pace = time.Second
	// leaderInterval is the least time between two reads of the manager's Lease.
	leaderInterval = 10 * time.Second
	// longestPoll is how long a request waits for a new view.
	longestPoll = 25 * time.Second

	// contentPolicy allows only the page's own files, and no way to turn text into markup or script.
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)

// Options configure a Server.
type Options struct {
	// Address is a loopback IP address and a port, which may be 0.
	Address string
	// Cluster is what the page calls the cluster.
	Cluster string
	// RackLabel groups the hosts. If it is empty, one is guessed.
	RackLabel string
}

// Server is the page and its data.
type Server struct {
	options  Options
	listener net.Listener
	token    string

	mu    sync.Mutex
	world *why.World
	// current is the view as JSON, and version counts its changes.
	current []byte
	version int
	// changed is closed, and replaced, with each new version.
	changed chan struct{}
}

// Listen opens a Server's port. Run must follow.
func Listen(options Options) (*Server, error) {
	address, err := netip.ParseAddrPort(options.Address)
	if err != nil || !address.Addr().IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback address with a port, such as 127.0.0.1:8001; to see the page from elsewhere, forward the port with ssh", options.Address)
	}
	listener, err := net.Listen("tcp", address.String())
	if err != nil {
		return nil, err
	}
	return &Server{options: options, listener: listener, token: rand.Text(), changed: make(chan struct{})}, nil
}

// URL is the page's address. The token is in the fragment, which a browser sends to no one.
// A cookie would go to every port of the machine, and so to any other user's server.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/#token=" + s.token }

// Run serves a cluster until ctx ends. It calls ready once there is something to show.
func (s *Server) Run(ctx context.Context, source *fleet.Source, ready func()) error {
	defer s.serve()()
	ready = sync.OnceFunc(ready)
	var (
		leader *fleet.Leader
		asked  time.Time
	)
	return source.Observe(ctx, func(objects fleet.Objects, problem error) {
		if problem != nil || time.Since(asked) >= leaderInterval {
			// A Lease that cannot be read says nothing of the manager.
			leader, asked = nil, time.Now()
			if problem == nil {
				if found, err := source.Leader(ctx); err == nil {
					leader = &found
				}
			}
		}
		s.show(why.NewWorld(objects, leader, time.Now()), problem)
		ready()
		select {
		case <-ctx.Done():
		case <-time.After(pace):
		}
	})
}

// serve answers requests until the function that it returns is called.
func (s *Server) serve() (stop func()) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "index.html") })
	mux.HandleFunc("GET /{file}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, r.PathValue("file")) })
	mux.HandleFunc("GET /api/fleet", s.authorized(s.serveFleet))
	mux.HandleFunc("GET /api/host", s.authorized(s.serveHost))
	server := &http.Server{Handler: guarded(mux), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	var running sync.WaitGroup
	running.Go(func() { _ = server.Serve(s.listener) }) // It ends with ErrServerClosed.
	return func() {
		_ = server.Close() // Nothing is lost with a request that is cut short.
		running.Wait()
	}
}

func (s *Server) show(world *why.World, problem error) {
	v := newView(world, s.options.RackLabel)
	v.Cluster = s.options.Cluster
	if problem != nil {
		v.Problem, v.Converged = fleet.Printable(problem.Error()), false
	}
	data, _ := json.Marshal(v) // A view always encodes.
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.world = world; !bytes.Equal(data, s.current) {
		close(s.changed)
		s.current, s.version, s.changed = data, s.version+1, make(chan struct{})
	}
}

// guarded refuses requests that were meant for another name, and sets the headers of every answer.
func guarded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer",
			"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		// Any port will do, since it may be forwarded.
		name := (&url.URL{Host: r.Host}).Hostname()
		if address, err := netip.ParseAddr(name); name != "localhost" && (err != nil || !address.IsLoopback()) {
			http.Error(w, "This page is served only as localhost or a loopback address.", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) authorized(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
			http.Error(w, "Open the whole address that pitcrew ui printed, with its token.", http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := files.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// serveFleet answers once the view's version is not the one in the parameter "after", or else with no content.
func (s *Server) serveFleet(w http.ResponseWriter, r *http.Request) {
	timeout := time.After(longestPoll)
	for {
		s.mu.Lock()
		data, version, changed := s.current, strconv.Itoa(s.version), s.changed
		s.mu.Unlock()
		if data != nil && version != r.URL.Query().Get("after") {
			w.Header().Set("Pitcrew-Version", version)
			serveJSON(w, data)
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		case <-timeout:
			w.WriteHeader(http.StatusNoContent)
			return
		}
	}
}

func (s *Server) serveHost(w http.ResponseWriter, r *http.Request) {
	data, err := s.hostDetail(r.URL.Query().Get("name"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	serveJSON(w, data)
}

func (s *Server) hostDetail(name string) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.world == nil || !slices.Contains(s.world.Hosts(), name) {
		return nil, errors.New("there is no such host")
	}
	return json.Marshal(newDetail(s.world, name))
}

func serveJSON(w http.ResponseWriter, data []byte) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(data) // A browser that has gone away asks again.
}
