// Package snapsim simulates SNAP at its JSON-RPC socket. It refuses a call that
// is out of order, lacks an argument or has one that it does not know.
package snapsim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"

	"github.com/pitcrew/pitcrew/internal/hardware/socket"
)

// Device is what the host can see: an NVMe namespace, which has a UUID, or a VirtioFS share, which has a tag.
type Device struct {
	Address, UUID, Tag string
	// Path is the file or the directory with its bytes.
	Path string
}

// Server is one DPU's SNAP.
type Server struct {
	// Changed is told all that the host can see, whenever that changes. It must not call the server.
	Changed func([]Device)
	// Done is told each call that has changed something, before it is answered. It may be nil.
	Done func(method string)

	mu        sync.Mutex
	functions []*function
	made      int
	software
	visible []Device
}

// software is what a restart forgets. Functions are the card's, and stay.
type software struct {
	// files has the path of each block or filesystem device.
	files       map[string]string
	namespaces  map[int64]*namespace
	controllers map[string]*controller
	virtio      virtio
}

type function struct {
	vuid, address string
	// parent is set on a virtual function.
	parent *function
	// A hot-plugged function is prepared for its removal, by the host letting it go.
	virtioFS, hotplugged, prepared bool
}

// New returns a SNAP with two physical NVMe functions. The first carries these virtual ones.
func New(virtual []string) *Server {
	first := &function{vuid: "PF0", address: FirstPF}
	s := &Server{functions: []*function{first, {vuid: "PF1", address: "3b:00.3"}}}
	for i, address := range virtual {
		s.functions = append(s.functions, &function{vuid: fmt.Sprintf("VF%d", i), address: address, parent: first})
	}
	s.Restart()
	return s
}

// Restart forgets all but the functions, and runs the start-up configuration.
func (s *Server) Restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.software = software{
		files: map[string]string{}, namespaces: map[int64]*namespace{}, virtio: virtio{devices: map[string]*share{}},
		controllers: map[string]*controller{adminController: {function: s.functions[0], admin: true}},
	}
	s.publish()
}

// Leftovers names all that has been made since the start.
func (s *Server) Leftovers() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := slices.Concat(slices.Collect(maps.Keys(s.files)), slices.Collect(maps.Keys(s.controllers)), slices.Collect(maps.Keys(s.virtio.devices)))
	for id := range s.namespaces {
		names = append(names, fmt.Sprintf("namespace %d", id))
	}
	for _, f := range s.functions {
		if f.hotplugged {
			names = append(names, f.vuid)
		}
	}
	if s.virtio.transport {
		names = append(names, "transport")
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == adminController })
}

// Serve answers on a socket until ctx ends.
func (s *Server) Serve(ctx context.Context, path string) error {
	listener, err := socket.Listen(path)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	for {
		connection, err := listener.Accept()
		if err != nil {
			return nil //nolint:nilerr // It has been closed.
		}
		go s.talk(connection)
	}
}

func (s *Server) talk(connection net.Conn) {
	defer connection.Close()
	for decoder := json.NewDecoder(connection); ; {
		var request struct {
			Version string          `json:"jsonrpc"`
			ID      json.RawMessage `json:"id"`
			Method  string          `json:"method"`
			Params  json.RawMessage `json:"params"`
		}
		if decoder.Decode(&request) != nil || request.Version != "2.0" {
			return
		}
		answer := object{"jsonrpc": "2.0", "id": request.ID}
		if result, err := s.call(request.Method, request.Params); err != nil {
			answer["error"] = object{"code": -32602, "message": err.Error()}
		} else {
			answer["result"] = result
		}
		if json.NewEncoder(connection).Encode(answer) != nil {
			return
		}
	}
}

// object is part of an answer.
type object = map[string]any

// method is a call. Only one that changes something has no list to return.
type method struct {
	run     func(*Server, json.RawMessage) (any, error)
	changes bool
}

func query(run func(*Server) any) method {
	return method{run: func(s *Server, _ json.RawMessage) (any, error) { return run(s), nil }}
}

func making[P any](run func(*Server, P) (any, error)) method {
	return method{changes: true, run: func(s *Server, raw json.RawMessage) (any, error) {
		var params P
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&params); err != nil {
			return nil, fmt.Errorf("invalid parameters: %w", err)
		}
		return run(s, params)
	}}
}

func action[P any](run func(*Server, P) error) method {
	return making(func(s *Server, params P) (any, error) { return true, run(s, params) })
}

func (s *Server) call(name string, params json.RawMessage) (any, error) {
	for _, methods := range []map[string]method{fileMethods, nvmeMethods, virtioMethods} {
		if m, known := methods[name]; known {
			s.mu.Lock()
			result, err := m.run(s, params)
			s.publish()
			s.mu.Unlock()
			if err == nil && m.changes && s.Done != nil {
				s.Done(name)
			}
			return result, err
		}
	}
	return nil, errors.New("method not found")
}

func (s *Server) publish() {
	if visible := append(s.visibleNamespaces(), s.visibleShares()...); !slices.Equal(visible, s.visible) {
		if s.visible = visible; s.Changed != nil {
			s.Changed(visible)
		}
	}
}

func (s *Server) plug(virtioFS bool) *function {
	s.made++
	f := &function{vuid: fmt.Sprintf("HP%d", s.made), address: unassigned, hotplugged: true, virtioFS: virtioFS}
	s.functions = append(s.functions, f)
	return f
}

// enumerate has the host give a hot-plugged function the first free bus.
func (s *Server) enumerate(f *function) {
	for bus := 0x80; f.address == unassigned; bus++ {
		if address := fmt.Sprintf("%02x:00.0", bus); !slices.ContainsFunc(s.functions, func(other *function) bool { return other.address == address }) {
			f.address = address
		}
	}
}

func (s *Server) function(vuid string, virtioFS bool) *function {
	for _, f := range s.functions {
		if f.vuid == vuid && f.virtioFS == virtioFS {
			return f
		}
	}
	return nil
}

func (s *Server) unplug(f *function) {
	s.functions = slices.DeleteFunc(s.functions, func(other *function) bool { return other == f })
}
