package kube

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"
)

// WriteGate lets a few writes through to the API server at a time, those for
// the host that has been down longest first. Without it a busy server shares
// itself out evenly, and stopped hosts wait behind the bookkeeping of hosts in service.
type WriteGate struct {
	mu      sync.Mutex
	free    int
	waiting []*waiter
	// ordinary counts the writes under way that no host waits for.
	ordinary int
	// lastUrgent is when a write that a host waits for last came.
	lastUrgent time.Time
}

const (
	// slowWrite is how long a write keeps its place. One that takes longer waits on something, such as a webhook.
	slowWrite = 100 * time.Millisecond
	// lull is how long after an urgent write the others still go singly. A stop is a
	// chain of writes, and each link would otherwise find the server busy.
	lull = 500 * time.Millisecond
)

type waiter struct {
	urgency
	turn chan struct{}
}

// NewWriteGate returns a gate for this many writes at once.
func NewWriteGate(width int) *WriteGate { return &WriteGate{free: width} }

type ungatedKey struct{}

// Ungated lets the writes made with the context pass the gate. It is for those in which the API server mostly waits.
func Ungated(ctx context.Context) context.Context { return context.WithValue(ctx, ungatedKey{}, true) }

// Wrap puts the gate in front of a transport, as a rest.Config's Wrap expects.
func (g *WriteGate) Wrap(next http.RoundTripper) http.RoundTripper { return gated{g, next} }

type gated struct {
	*WriteGate
	next http.RoundTripper
}

func (g gated) RoundTrip(request *http.Request) (*http.Response, error) {
	if ctx := request.Context(); request.Method != http.MethodGet && ctx.Value(ungatedKey{}) == nil {
		leave, err := g.enter(ctx)
		if err != nil {
			return nil, err
		}
		defer time.AfterFunc(slowWrite, leave).Stop()
		defer leave()
	}
	return g.next.RoundTrip(request)
}

// enter waits for a place. It returns the function that gives it up, which may be called again.
func (g *WriteGate) enter(ctx context.Context) (func(), error) {
	w := &waiter{turn: make(chan struct{})}
	w.urgency, _ = ctx.Value(urgencyKey{}).(urgency)
	leave := sync.OnceFunc(func() { g.leave(w) })

	g.mu.Lock()
	place := len(g.waiting)
	if w.urgent() {
		g.lastUrgent = time.Now()
		if before := slices.IndexFunc(g.waiting, func(other *waiter) bool { return w.compare(other.urgency) < 0 }); before >= 0 {
			place = before
		}
	}
	g.waiting = slices.Insert(g.waiting, place, w)
	g.admit()
	g.mu.Unlock()

	select {
	case <-w.turn:
		return leave, nil
	case <-ctx.Done():
		go func() {
			<-w.turn
			leave()
		}()
		return nil, ctx.Err()
	}
}

func (g *WriteGate) leave(w *waiter) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.free++; !w.urgent() {
		g.ordinary--
	}
	g.admit()
}

// admit needs the lock. Whoever it leaves waiting is behind a write under way, whose end calls it again.
func (g *WriteGate) admit() {
	for g.free > 0 && len(g.waiting) > 0 {
		next := g.waiting[0]
		if !next.urgent() {
			if g.ordinary > 0 && time.Since(g.lastUrgent) < lull {
				return
			}
			g.ordinary++
		}
		g.free, g.waiting = g.free-1, g.waiting[1:]
		close(next.turn)
	}
}
