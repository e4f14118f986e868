// Package origin is the web server that the lab's images are downloaded from.
// It listens on loopback, and can be made to fail as a real one does.
package origin

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

// Server serves published files, with ETags and ranges.
type Server struct {
	port *controlplane.Port

	// listenMu guards the listener's coming and going.
	listenMu sync.Mutex
	http     *http.Server
	listener net.Listener
	closed   bool

	mu           sync.Mutex
	files        map[string]file
	breaks       map[string]transferBreak
	stats        map[string]Stats
	failWith     int
	ignoreRanges bool
}

type file struct {
	data *io.SectionReader
	etag string
}

// Stats counts what was asked for under one name.
type Stats struct {
	// Requests counts them all, whatever the answer.
	Requests int
	// Resumed counts those that were answered with a range.
	Resumed int
	// Bytes counts the file's bytes that were sent.
	Bytes int64
}

// Start serves on a free loopback port.
func Start() (*Server, error) {
	port, err := controlplane.ReservePort()
	if err != nil {
		return nil, fmt.Errorf("starting the image server: %w", err)
	}
	s := &Server{
		port:   port,
		files:  map[string]file{},
		breaks: map[string]transferBreak{},
		stats:  map[string]Stats{},
	}
	if err := s.listen(); err != nil {
		port.Release()
		return nil, err
	}
	return s, nil
}

// URL returns the address of a name, whether or not it is published.
func (s *Server) URL(name string) string {
	return (&url.URL{Scheme: "http", Host: s.port.String(), Path: "/" + name}).String()
}

// Publish serves data, which must not change afterwards, and returns its URL.
func (s *Server) Publish(name string, data []byte) string {
	return s.PublishFrom(name, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), fmt.Sprintf("%x", sha256.Sum256(data)))
}

// PublishFrom is Publish for content that is not in memory. Other content needs another version.
func (s *Server) PublishFrom(name string, data *io.SectionReader, version string) string {
	published := file{data: data, etag: `"` + version + `"`}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files[name] = published
	return s.URL(name)
}

// Remove makes a name answer 404.
func (s *Server) Remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.files, name)
}

// CutAt drops the connection of the next transfer of a name that reaches this offset in the file.
func (s *Server) CutAt(name string, offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.breaks[name] = transferBreak{offset: offset}
}

// StallAt is CutAt, but the connection stays open and silent.
func (s *Server) StallAt(name string, offset int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.breaks[name] = transferBreak{offset: offset, stall: true}
}

// FailWith answers every request with an HTTP status code, until it is given 0.
func (s *Server) FailWith(code int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failWith = code
}

// IgnoreRanges makes the server send whole files, whatever is asked for.
func (s *Server) IgnoreRanges(ignore bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ignoreRanges = ignore
}

// Stats returns the counts for a name.
func (s *Server) Stats(name string) Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stats[name]
}

// SetAway drops all connections and refuses new ones, or comes back on the same
// port. It fails if another process has taken the port meanwhile.
func (s *Server) SetAway(away bool) error {
	s.listenMu.Lock()
	defer s.listenMu.Unlock()
	switch {
	case s.closed:
		return errors.New("the image server is closed")
	case away:
		s.hangUp()
	case s.http == nil:
		return s.listen()
	}
	return nil
}

// Close stops the server for good.
func (s *Server) Close() {
	s.listenMu.Lock()
	defer s.listenMu.Unlock()
	s.closed = true
	s.hangUp()
	s.port.Release()
}

func (s *Server) listen() error {
	listener, err := net.Listen("tcp", s.port.String())
	if err != nil {
		return fmt.Errorf("starting the image server: %w", err)
	}
	server := &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	s.http, s.listener = server, listener
	go func() { _ = server.Serve(listener) }() // It ends when hangUp closes it.
	return nil
}

func (s *Server) hangUp() {
	if s.http == nil {
		return
	}
	// Serve may not have taken the listener over yet.
	_ = s.listener.Close()
	_ = s.http.Close()
	s.http, s.listener = nil, nil
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	s.count(name, Stats{Requests: 1})
	s.mu.Lock()
	published, found := s.files[name]
	failWith, ignoreRanges := s.failWith, s.ignoreRanges
	s.mu.Unlock()

	switch {
	case failWith != 0:
		http.Error(w, http.StatusText(failWith), failWith)
	case !found:
		http.NotFound(w, r)
	default:
		if ignoreRanges {
			r.Header.Del("Range")
		}
		w.Header().Set("ETag", published.etag)
		w.Header().Set("Content-Type", "application/octet-stream")
		content := io.NewSectionReader(published.data, 0, published.data.Size())
		http.ServeContent(&transfer{ResponseWriter: w, server: s, request: r, name: name, content: content}, r, "", time.Time{}, content)
	}
}

func (s *Server) count(name string, more Stats) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats[name]
	stats.Requests += more.Requests
	stats.Resumed += more.Resumed
	stats.Bytes += more.Bytes
	s.stats[name] = stats
}
