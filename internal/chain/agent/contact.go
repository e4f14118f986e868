package agent

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/chain/bridge"
	"github.com/pitcrew/pitcrew/internal/chain/settings"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// The bounds of the time between two probes, and of the time that one may take.
const (
	minProbeInterval = 250 * time.Millisecond
	maxProbeInterval = 30 * time.Second
	minProbeTime     = time.Second
)

// contact enforces secureFlowDeletionTimeout: a node that cannot learn that a chain has been
// deleted stops forwarding. A probe reads the settings, so refused credentials count as an outage too.
type contact struct {
	reader client.Reader
	bridge bridge.Bridge
	// changed is raised for a new timeout.
	changed kube.Signal

	mu sync.Mutex
	// last is when the API server last answered, or the process started.
	last    time.Time
	timeout time.Duration
	// known is set once the timeout has been read from the API server or the bridge.
	known bool
}

// heard takes in settings, which may be nil, that have just come from the API server.
func (c *contact) heard(ctx context.Context, found *corev1.ConfigMap) {
	timeout, err := settings.Timeout(found)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.last = time.Now(); err != nil {
		log.FromContext(ctx).Error(err, "Keeping the earlier timeout")
		return
	}
	if timeout != c.timeout {
		c.changed.Raise()
	}
	c.timeout, c.known = timeout, true
}

// state returns the timeout, and how much of it is left.
func (c *contact) state() (timeout, left time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.timeout, c.timeout - time.Since(c.last)
}

func (c *contact) expired() bool {
	timeout, left := c.state()
	return timeout > 0 && left <= 0
}

// probe asks the API server. In a hurry, it waits little longer than the timeout has left.
func (c *contact) probe(ctx context.Context, hurry bool) error {
	if timeout, left := c.state(); timeout > 0 && hurry {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, max(left, minProbeTime))
		defer cancel()
	}
	found, err := kube.Find[corev1.ConfigMap](ctx, c.reader, settings.Namespace, settings.Name)
	if err == nil {
		c.heard(ctx, found)
	}
	return err
}

// pause returns how long to wait after a probe that failed.
func (c *contact) pause() time.Duration {
	if timeout, left := c.state(); timeout > 0 && left > 0 {
		return min(retry, left)
	}
	return retry
}

// guard returns once a probe has failed and the timeout has passed. Without a timeout it makes no requests.
func (c *contact) guard(ctx context.Context) {
	for failed := false; ctx.Err() == nil; {
		timeout, _ := c.state()
		pause := min(max(timeout/4, minProbeInterval), maxProbeInterval)
		if failed {
			pause = c.pause()
		}
		if kube.Sleep(ctx, pause, c.changed); timeout == 0 {
			continue
		}
		if failed = c.probe(ctx, true) != nil; failed && c.expired() {
			return
		}
	}
}

// await returns true once the API server answers, and false when ctx ends. Meanwhile it withdraws the flows when that is due.
func (c *contact) await(ctx context.Context) bool {
	logger := log.FromContext(ctx)
	for complained, withdrawn := false, false; ctx.Err() == nil; kube.Sleep(ctx, c.pause(), nil) {
		c.recall(ctx)
		// Once the flows are gone there is no hurry, and a slow server gets the time that it needs.
		err := c.probe(ctx, !withdrawn)
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		if !complained {
			complained = true
			logger.Error(err, "Waiting for the API server")
		}
		if !c.expired() {
			continue
		}
		if err := c.bridge.Withdraw(ctx); err != nil {
			logger.Error(err, "Cannot delete the flows")
		} else if !withdrawn {
			withdrawn = true
			logger.Info("Deleted the flows, because the API server has been away for longer than secureFlowDeletionTimeout")
		}
	}
	return false
}

// recall falls back on the timeout that the bridge has, until the API server has given one.
func (c *contact) recall(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.known {
		timeout, err := c.bridge.StoredTimeout(ctx)
		c.timeout, c.known = timeout, err == nil
	}
}
