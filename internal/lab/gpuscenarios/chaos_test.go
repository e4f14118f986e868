package gpuscenarios

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

const (
	// writesPerKill is how many writes a manager lives for, on average.
	writesPerKill = 25
	maxStaleness  = 60 * time.Millisecond
)

// chaos stands between the manager and the API server. While it is on, the manager
// hears of HostMaintenances late, and dies at random after a write and before its answer.
type chaos struct {
	on atomic.Bool
	// muted refuses every write, and fresh makes the next registration a manager's last.
	muted, fresh  atomic.Bool
	kills, writes atomic.Int32

	mu     sync.Mutex
	random *rand.Rand
}

func (c *chaos) draw(n int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.random == nil {
		c.random = rand.New(rand.NewPCG(6, 17))
	}
	return c.random.IntN(n)
}

func (c *chaos) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Query().Get("watch") == "true" && strings.HasSuffix(r.URL.Path, "/hostmaintenances"):
			next.ServeHTTP(late{w, c}, r)
		case r.Method == http.MethodGet || strings.Contains(r.URL.Path, "/leases"):
			next.ServeHTTP(w, r)
		case c.muted.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case c.lethal(r):
			next.ServeHTTP(httptest.NewRecorder(), r)
			c.kills.Add(1)
			world.lab.KillManager()
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// lethal counts a write, and reports whether the manager is to die of it.
func (c *chaos) lethal(r *http.Request) bool {
	c.writes.Add(1)
	if r.Method == http.MethodPatch && strings.Contains(r.URL.Path, "/hostmaintenances/") && c.fresh.Swap(false) {
		return true
	}
	return c.on.Load() && c.draw(writesPerKill) == 0 && !retryingAFlash()
}

// retryingAFlash spares a card's second attempt. A transfer dies with the manager that feeds it, and a card has only so many.
func retryingAFlash() bool {
	var dpus provisioningv1.DPUList
	return world.cached.List(context.Background(), &dpus) != nil || slices.ContainsFunc(dpus.Items, func(dpu provisioningv1.DPU) bool {
		progress := dpu.Status.Progress
		return progress != nil && progress.Install != nil && progress.Install.Number > 1 && dpu.Status.Phase == provisioningv1.DPUOSInstalling
	})
}

// late delays the events of a watch.
type late struct {
	http.ResponseWriter
	chaos *chaos
}

func (l late) Unwrap() http.ResponseWriter { return l.ResponseWriter }

func (l late) Write(data []byte) (int, error) {
	if l.chaos.on.Load() {
		time.Sleep(time.Duration(l.chaos.draw(int(maxStaleness))))
	}
	return l.ResponseWriter.Write(data)
}
