package kube

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// urgency is the place of a write that a stopped host waits for. The zero value comes after all such.
type urgency struct {
	stopped time.Time
	host    string
}

type urgencyKey struct{}

// For marks the writes made with the context as ones that a host waits for, if
// it is out of service. The host may be nil.
func For(ctx context.Context, host *maintenancev1.HostMaintenance) context.Context {
	if host == nil || host.Status.Stop == nil {
		return ctx
	}
	return context.WithValue(ctx, urgencyKey{}, urgency{host.Status.Stop.Started.Time, host.Name})
}

func (u urgency) compare(other urgency) int {
	if u.host == "" || other.host == "" {
		return cmp.Compare(other.host, u.host)
	}
	return cmp.Or(u.stopped.Compare(other.stopped), cmp.Compare(u.host, other.host))
}

// WriteGate lets a few writes through to the API server at a time, those for
// the host that has been down longest first. Without it a busy server shares
// itself out evenly, and stopped hosts wait behind the bookkeeping of hosts in service.
type WriteGate struct {
	mu      sync.Mutex
	free    int
	waiting []*waiter
}

const slowWrite = 100 * time.Millisecond

type waiter struct {
	urgency
	turn chan struct{}
}

// NewWriteGate returns a gate for this many writes at once.
func NewWriteGate(width int) *WriteGate { return &WriteGate{free: width} }

// Wrap puts the gate in front of a transport, as a rest.Config's Wrap expects.
func (g *WriteGate) Wrap(next http.RoundTripper) http.RoundTripper { return gated{g, next} }

type gated struct {
	*WriteGate
	next http.RoundTripper
}

func (g gated) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		if err := g.enter(request.Context()); err != nil {
			return nil, err
		}
		// A write that waits on something, such as a webhook, gives up its place.
		leave := sync.OnceFunc(g.leave)
		defer time.AfterFunc(slowWrite, leave).Stop()
		defer leave()
	}
	return g.next.RoundTrip(request)
}

func (g *WriteGate) enter(ctx context.Context) error {
	g.mu.Lock()
	if g.free > 0 {
		g.free--
		g.mu.Unlock()
		return nil
	}
	w := &waiter{turn: make(chan struct{})}
	w.urgency, _ = ctx.Value(urgencyKey{}).(urgency)
	place := slices.IndexFunc(g.waiting, func(other *waiter) bool { return w.compare(other.urgency) < 0 })
	if place < 0 {
		place = len(g.waiting)
	}
	g.waiting = slices.Insert(g.waiting, place, w)
	g.mu.Unlock()

	select {
	case <-w.turn:
		return nil
	case <-ctx.Done():
		go func() {
			<-w.turn
			g.leave()
		}()
		return ctx.Err()
	}
}

func (g *WriteGate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waiting) == 0 {
		g.free++
		return
	}
	close(g.waiting[0].turn)
	g.waiting = g.waiting[1:]
}
