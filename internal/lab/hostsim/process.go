package hostsim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/pitcrew/pitcrew/internal/agent/host"
)

var (
	errKilled  = errors.New("the process has been killed")
	errRefused = errors.New("connection refused")
)

// Process is the host as one privileged process has it. Once killed, it can touch nothing.
type Process struct {
	// OnEffect, if set before the first call, is told after each call that changed the host.
	OnEffect func(what string)

	host   *Host
	alive  context.Context //nolint:containedctx // It is the process's life.
	cancel context.CancelFunc

	mu sync.Mutex
	// open is closed when the process dies.
	open map[io.Closer]bool
}

var _ host.Machine = (*Process)(nil)

// Start returns a new process once the host is up. It is killed when ctx ends.
func (h *Host) Start(ctx context.Context) (*Process, error) {
	for {
		h.mu.Lock()
		if booted := h.booted; h.bootID == "" {
			h.mu.Unlock()
			select {
			case <-booted:
				continue
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		p := &Process{host: h, open: map[io.Closer]bool{}}
		p.alive, p.cancel = context.WithCancel(ctx)
		context.AfterFunc(p.alive, p.Kill)
		h.processes = append(slices.DeleteFunc(h.processes, func(p *Process) bool { return p.alive.Err() != nil }), p)
		h.mu.Unlock()
		return p, nil
	}
}

// Context ends when the process is killed.
func (p *Process) Context() context.Context { return p.alive }

// Kill ends the process, and closes its files and sockets as the kernel would.
func (p *Process) Kill() {
	p.cancel()
	p.mu.Lock()
	open := p.open
	p.open = nil
	p.mu.Unlock()
	for closer := range open {
		_ = closer.Close()
	}
}

// hold has something closed when the process dies, which may be now.
func (p *Process) hold(closer io.Closer) {
	p.mu.Lock()
	dead := p.open == nil
	if !dead {
		p.open[closer] = true
	}
	p.mu.Unlock()
	if dead {
		_ = closer.Close()
	}
}

func (p *Process) drop(closer io.Closer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, closer)
}

// locked runs fn under the host's lock, if the process is alive.
func (p *Process) locked(fn func(*Host) error) error {
	p.host.mu.Lock()
	defer p.host.mu.Unlock()
	if p.alive.Err() != nil || p.host.bootID == "" {
		return errKilled
	}
	return fn(p.host)
}

func (p *Process) did(what string, err error) error {
	if err == nil && p.OnEffect != nil {
		p.OnEffect(what)
	}
	return err
}

func pathError(path string, err error) error { return &fs.PathError{Op: "open", Path: path, Err: err} }

// tree returns every file of the host.
func (p *Process) tree() (files map[string][]byte, err error) {
	running := p.host.running()
	err = p.locked(func(h *Host) error {
		files = h.kernelFiles(running)
		maps.Copy(files, h.files)
		return nil
	})
	return files, err
}

// ReadFile implements host.Machine.
func (p *Process) ReadFile(path string) ([]byte, error) {
	files, err := p.tree()
	data, found := files[path]
	if err == nil && !found {
		err = pathError(path, fs.ErrNotExist)
	}
	return bytes.Clone(data), err
}

// ReadDir implements host.Machine.
func (p *Process) ReadDir(path string) ([]string, error) {
	files, err := p.tree()
	var names []string
	found := false
	for name := range files {
		if rest, inside := strings.CutPrefix(name, path+"/"); inside {
			found = true
			if first, _, _ := strings.Cut(rest, "/"); first != "" {
				names = append(names, first)
			}
		}
	}
	if err == nil && !found {
		err = pathError(path, fs.ErrNotExist)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func onDisk(path string) bool {
	return strings.HasPrefix(path, "/var/lib/") || strings.HasPrefix(path, "/etc/")
}

// WriteFile implements host.Machine.
func (p *Process) WriteFile(path string, data []byte, _ fs.FileMode) error {
	return p.did("write "+path, p.locked(func(h *Host) error {
		if !onDisk(path) {
			return pathError(path, fs.ErrPermission)
		}
		h.files[path] = bytes.Clone(data)
		return nil
	}))
}

// Remove implements host.Machine.
func (p *Process) Remove(path string) error {
	return p.did("remove "+path, p.locked(func(h *Host) error {
		if _, found := h.files[path]; !found {
			return pathError(path, fs.ErrNotExist)
		}
		delete(h.files, path)
		return nil
	}))
}

type spool struct{ bytes.Buffer }

func (s *spool) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(s.Bytes()).ReadAt(p, offset)
}

func (*spool) Close() error { return nil }

// Spool implements host.Machine.
func (p *Process) Spool(dir string) (host.Spool, error) {
	if !onDisk(dir) {
		return nil, pathError(dir, fs.ErrPermission)
	}
	return &spool{}, nil
}

// Dial implements host.Machine. It reaches loopback only, and resolves no names.
func (p *Process) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	if target, err := netip.ParseAddrPort(address); err != nil || !target.Addr().IsLoopback() {
		return nil, fmt.Errorf("a simulated host reaches only loopback addresses, and %s is not one", address)
	}
	if p.alive.Err() != nil {
		return nil, errKilled
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return p.own(conn), nil
}

// socket is a connection that dies with its process.
type socket struct {
	net.Conn
	process *Process
}

func (p *Process) own(conn net.Conn) net.Conn {
	s := &socket{conn, p}
	p.hold(s)
	return s
}

func (s *socket) Close() error {
	s.process.drop(s)
	return s.Conn.Close()
}

// Listen implements host.Machine. It takes only the address that a link to a card has been given.
func (p *Process) Listen(_ context.Context, address string) (net.Listener, error) {
	local, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	l := &listener{process: p, address: local, arrivals: make(chan net.Conn), closed: make(chan struct{})}
	if err := p.locked(func(h *Host) error {
		for _, link := range h.links {
			if strconv.Itoa(link.Index) != local.Addr().Zone() || !link.Up || link.Address != local.Addr().WithZone("").String()+"/64" {
				continue
			}
			if h.listeners[address] != nil {
				return syscall.EADDRINUSE
			}
			h.listeners[address] = l
			return nil
		}
		return syscall.EADDRNOTAVAIL
	}); err != nil {
		return nil, fmt.Errorf("listen %s: %w", address, err)
	}
	p.hold(l)
	return l, nil
}

type listener struct {
	process  *Process
	address  netip.AddrPort
	arrivals chan net.Conn
	closed   chan struct{}
	once     sync.Once
}

func (l *listener) connect(ctx context.Context) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.arrivals <- far:
		return near, nil
	case <-l.closed:
		return nil, errRefused
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return l.process.own(conn), nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Addr() net.Addr { return net.TCPAddrFromAddrPort(l.address) }

func (l *listener) Close() error {
	l.once.Do(func() {
		h := l.process.host
		h.mu.Lock()
		maps.DeleteFunc(h.listeners, func(_ string, other *listener) bool { return other == l })
		h.mu.Unlock()
		close(l.closed)
		l.process.drop(l)
	})
	return nil
}
