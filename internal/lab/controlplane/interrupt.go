package controlplane

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// logTime is how long etcd gets to write what it has acknowledged.
const logTime = 200 * time.Millisecond

// Interrupt kills the API server, calls whileDown, and waits until the next one is ready.
func (c *Cluster) Interrupt(ctx context.Context, whileDown func()) error {
	c.plane.takeDown(c.server)
	whileDown()
	if err := c.plane.bringUp(c.server); err != nil {
		return err
	}
	return c.awaitReady(ctx)
}

// InterruptEtcd kills etcd, calls whileDown, and waits until every API server is ready again.
func (p *ControlPlane) InterruptEtcd(ctx context.Context, whileDown func()) error {
	// Before 3.4.21 and 3.5.5 a lone etcd may acknowledge a write just before it logs
	// it. Losing one is no fault that Kubernetes survives, so its clients stand still first.
	clusters := p.signalServers(syscall.SIGSTOP)
	time.Sleep(logTime)
	p.takeDown(p.etcd)
	p.signalServers(syscall.SIGCONT)
	whileDown()
	// An older etcd does not remove the sockets that a killed one has left.
	for _, socket := range []string{etcdSocket, etcdPeerSocket} {
		if err := os.RemoveAll(filepath.Join(p.dir, socket)); err != nil {
			return err
		}
	}
	if err := p.bringUp(p.etcd); err != nil {
		return err
	}
	for _, cluster := range clusters {
		if err := cluster.awaitReady(ctx); err != nil {
			return err
		}
	}
	return nil
}

// signalServers signals the API server of each cluster, and returns the clusters.
func (p *ControlPlane) signalServers(signal syscall.Signal) []*Cluster {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, cluster := range p.clusters {
		cluster.server.process.Signal(signal)
	}
	return slices.Clone(p.clusters)
}

func (p *ControlPlane) takeDown(program *program) {
	p.mu.Lock()
	defer p.mu.Unlock()
	program.interrupted = true
	program.process.Kill()
}

func (p *ControlPlane) bringUp(program *program) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	program.interrupted = false
	return p.launch(program)
}
