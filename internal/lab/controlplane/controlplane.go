// Package controlplane runs real Kubernetes control planes on loopback, without
// root: one etcd, and on it any number of API servers, each with or without a
// controller manager and a scheduler.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// etcd listens on Unix sockets, which need no port and which other users cannot
// reach. Their paths are relative to the directory that every program runs in,
// since a socket's path is limited to about 100 bytes. etcd wants them to look
// like a host and a port.
const (
	etcdSocket     = "localhost:2379"
	etcdPeerSocket = "localhost:2380"
)

// startTimeout allows for a slow and busy machine.
const startTimeout = 3 * time.Minute

// Options say where a control plane keeps its files.
type Options struct {
	// Dir holds data and keys. It must not hold another control plane's.
	Dir string
	// LogDir gets a log for each program. The default is Dir.
	LogDir string
	// Progress is told about the build of Kubernetes, if one is needed.
	Progress io.Writer
	// Roomy gives each API server the memory for tens of thousands of objects.
	Roomy bool
}

// ControlPlane is an etcd and the clusters that are stored in it.
type ControlPlane struct {
	assets, dir, logDir string
	roomy               bool
	// failed is cancelled, with the cause, once a program has ended for good.
	failed context.Context
	fail   context.CancelCauseFunc

	etcd *program

	mu       sync.Mutex
	programs []*program
	clusters []*Cluster
	ports    []*Port
}

// Start starts etcd. The context bounds only the start.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	if options.LogDir == "" {
		options.LogDir = options.Dir
	}
	assets, err := Assets(ctx, options.Progress)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.MkdirAll(options.LogDir, 0o700)); err != nil {
		return nil, err
	}
	p := &ControlPlane{assets: assets, dir: dir, logDir: options.LogDir, roomy: options.Roomy}
	p.failed, p.fail = context.WithCancelCause(context.Background())

	p.etcd, err = p.run("etcd", "etcd",
		"--name=lab", "--data-dir=etcd", "--unsafe-no-fsync", "--enable-grpc-gateway=false",
		"--quota-backend-bytes=8589934592", "--logger=zap", "--log-level=warn",
		"--listen-client-urls=unix://"+etcdSocket, "--advertise-client-urls=unix://"+etcdSocket,
		"--listen-peer-urls=unix://"+etcdPeerSocket, "--initial-advertise-peer-urls=unix://"+etcdPeerSocket,
		"--initial-cluster=lab=unix://"+etcdPeerSocket,
		// A single member has nobody to wait for.
		"--heartbeat-interval=50", "--election-timeout=250",
	)
	if err == nil {
		err = p.await(ctx, "etcd", func(context.Context) error {
			info, err := os.Stat(filepath.Join(dir, etcdSocket))
			if err == nil && info.Mode()&fs.ModeSocket == 0 {
				return fmt.Errorf("%s is not a socket", info.Name())
			}
			return err
		})
	}
	if err != nil {
		p.Stop()
		return nil, err
	}
	return p, nil
}

// Kubectl returns the path of a kubectl that matches the API servers.
func (p *ControlPlane) Kubectl() string { return filepath.Join(p.assets, "kubectl") }

// Done is closed once one of the programs has ended for good.
func (p *ControlPlane) Done() <-chan struct{} { return p.failed.Done() }

// Err says why Done was closed.
func (p *ControlPlane) Err() error { return context.Cause(p.failed) }

// Stop kills every program, and returns once they have ended. Their data is of
// no further use, so there is nothing to shut down gently.
func (p *ControlPlane) Stop() {
	p.fail(errors.New("the control plane was stopped"))
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, program := range slices.Backward(p.programs) {
		program.process.Kill()
	}
	for _, port := range p.ports {
		port.Release()
	}
	p.programs, p.clusters, p.ports = nil, nil, nil
}

// await repeats check until it passes, a program ends or time runs out.
func (p *ControlPlane) await(parent context.Context, name string, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(parent, startTimeout)
	defer cancel()
	defer context.AfterFunc(p.failed, cancel)()
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			if failure := p.Err(); failure != nil {
				return failure
			}
			if parent.Err() != nil {
				return context.Cause(parent)
			}
			return fmt.Errorf("waiting for %s (see %s): %w: %w", name, filepath.Join(p.logDir, name+".log"), ctx.Err(), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}
