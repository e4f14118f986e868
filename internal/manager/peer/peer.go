// Package peer makes the manager's replicas one image server. A standby passes
// requests on to the leader, and keeps a copy of the leader's files for when it
// takes over. That covers the agent of an earlier release too, which a DPU that
// was flashed before an upgrade asks for after it.
package peer

import (
	"context"
	"crypto/hmac"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
)

const (
	// forwardedHeader keeps a request from going round between replicas that disagree about the leader.
	forwardedHeader = "Pitcrew-Forwarded"
	// holdFor is how long a request waits for a leader. A BMC that is turned away gives its install up.
	holdFor     = time.Minute
	holdRetry   = 250 * time.Millisecond
	dialTimeout = 2 * time.Second
)

// Options describe a replica.
type Options struct {
	// Dir is the manager's data directory.
	Dir string
	// Agent is the path of the agent that this replica serves. It need not exist.
	Agent string
	// Token is what replicas show each other.
	Token string
	// Leading is closed once this replica leads.
	Leading <-chan struct{}
	// Leader returns the host:port of the leader's image server, or "" if there is no other leader.
	Leader func() string
	Log    logr.Logger
}

// Peer is one replica's part.
type Peer struct {
	options   Options
	transport *http.Transport
	interval  time.Duration
	ownAgent  func() file
	warm      atomic.Bool
	ready     atomic.Bool
	// unwanted says since when the leader has lacked a file that is here.
	unwanted map[string]time.Time
}

// New returns a Peer, which copies nothing until it is started.
func New(options Options) *Peer {
	return &Peer{
		options: options,
		// The environment's proxy is for the outside world.
		transport: &http.Transport{DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, DisableKeepAlives: true, DisableCompression: true},
		interval:  syncInterval,
		ownAgent:  sync.OnceValue(func() file { return describeAgent(options.Agent) }),
	}
}

func (p *Peer) leads() bool {
	select {
	case <-p.options.Leading:
		return true
	default:
		return false
	}
}

// Front returns what stands in front of the image server.
func (p *Peer) Front(server http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /peer/files", p.forPeers(func(w http.ResponseWriter, _ *http.Request) {
		files, err := p.files()
		if err != nil {
			http.Error(w, "the files cannot be listed", http.StatusInternalServerError)
			return
		}
		_ = json.NewEncoder(w).Encode(files) // The standby asks again.
	}))
	mux.HandleFunc("GET /peer/files/{name...}", p.forPeers(func(w http.ResponseWriter, r *http.Request) {
		if !p.serveFile(w, r, r.PathValue("name")) {
			http.NotFound(w, r)
		}
	}))
	mux.HandleFunc("GET /agent/{digest}/pitcrew", func(w http.ResponseWriter, r *http.Request) {
		if !p.serveFile(w, r, agentDir+"/"+r.PathValue("digest")) {
			p.route(w, r, server)
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { p.route(w, r, server) })
	return mux
}

func (p *Peer) forPeers(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !hmac.Equal([]byte(r.Header.Get("Authorization")), []byte("Bearer "+p.options.Token)) {
			http.NotFound(w, r)
			return
		}
		next(w, r)
	}
}

// serveFile reports whether it has the file.
func (p *Peer) serveFile(w http.ResponseWriter, r *http.Request, name string) bool {
	if digestOf(name) == "" {
		return false
	}
	path := filepath.Join(p.options.Dir, name)
	if name == p.ownAgent().Name {
		path = p.options.Agent
	}
	content, err := os.Open(path)
	if err != nil {
		return false
	}
	defer content.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	http.ServeContent(w, r, "", time.Time{}, content)
	return true
}

// route has the leader answer, since only it follows the transfers. It waits for one if need be.
func (p *Peer) route(w http.ResponseWriter, r *http.Request, server http.Handler) {
	patience, cancel := context.WithTimeout(r.Context(), holdFor)
	defer cancel()
	for !p.leads() {
		if r.Header.Get(forwardedHeader) != "" {
			http.Error(w, "this replica does not lead", http.StatusMisdirectedRequest)
			return
		}
		if leader := p.options.Leader(); leader != "" {
			if p.forward(w, r, leader) {
				return
			}
			if r.ContentLength != 0 {
				cancel() // The body is spent.
			}
		}
		select {
		case <-patience.Done():
			http.Error(w, "no manager leads; try again", http.StatusServiceUnavailable)
			return
		case <-p.options.Leading:
		case <-time.After(holdRetry):
		}
	}
	server.ServeHTTP(w, r)
}

// forward reports whether the leader answered. If not, nothing has been written.
func (p *Peer) forward(w http.ResponseWriter, r *http.Request, leader string) bool {
	answered := true
	proxy := httputil.ReverseProxy{
		Transport: p.transport,
		Rewrite: func(request *httputil.ProxyRequest) {
			request.Out.URL.Scheme, request.Out.URL.Host = "http", leader
			request.Out.Header.Set(forwardedHeader, "true")
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode == http.StatusMisdirectedRequest {
				return errors.New("not the leader")
			}
			return nil
		},
		// The error is not logged, since an install URL is a secret.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { answered = false },
	}
	proxy.ServeHTTP(w, r)
	return answered
}
