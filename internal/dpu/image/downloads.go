package image

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// downloads runs each BFB's attempts in the background and spaces them out. It
// keeps the latest outcome, so that a status write that fails loses nothing. A
// restarted manager simply tries again at once.
type downloads struct {
	fetcher *fetcher
	calls   kube.Background[outcome]

	mu      sync.Mutex
	records map[client.ObjectKey]*record
}

func newDownloads(f *fetcher) *downloads {
	return &downloads{fetcher: f, records: map[client.ObjectKey]*record{}}
}

// record is the history of one BFB's attempts.
type record struct {
	// id changes with the object's UID and its URL.
	id   string
	last *outcome
	// next is when the next attempt is due.
	next    time.Time
	backoff time.Duration
	// rejected is order.rejected for the next attempt.
	rejected string
	// steady is true while the running attempt is receiving data.
	steady atomic.Bool
}

// progress is what is known about a BFB's download.
type progress struct {
	// last is the outcome of the latest attempt that ended, if any has.
	last *outcome
	// steady is true if a later attempt is well under way.
	steady bool
	// retryIn is the time until the next attempt, if one is being waited for.
	retryIn time.Duration
}

// advance collects an attempt that has ended, or starts one that is due. Call
// it only while the BFB's image is not in the store.
func (d *downloads) advance(key client.ObjectKey, o order, now time.Time) progress {
	id := string(o.owner) + " " + o.url
	r := d.record(key, id)
	o.onSteady = func() {
		r.steady.Store(true)
		d.calls.Wake(key)
	}
	for r.dropIfLost(d.fetcher.store); !r.over() && !now.Before(r.next); r.dropIfLost(d.fetcher.store) {
		o := o
		o.rejected = r.rejected
		result, done := d.calls.Run(key, id, func(ctx context.Context) outcome { return d.fetcher.fetch(ctx, o) })
		if !done {
			break
		}
		r.note(result, now, d.fetcher.limits)
	}
	return progress{last: r.last, steady: r.steady.Load(), retryIn: max(r.next.Sub(now), 0)}
}

// dropIfLost forgets a success whose image has gone since.
func (r *record) dropIfLost(store *Store) {
	if r.last != nil && r.last.failure == nil && !store.intact(r.last.digest, r.last.info.Size) {
		r.last = nil
	}
}

// over reports whether no further attempt is needed.
func (r *record) over() bool {
	return r.last != nil && (r.last.failure == nil || r.last.failure.reason.final())
}

// note records an outcome and sets the time of the next attempt.
func (r *record) note(result outcome, now time.Time, l limits) {
	r.last = &result
	r.steady.Store(false)
	if r.over() {
		return
	}
	if result.advanced {
		r.backoff = 0
	}
	wait := l.slowRetry
	switch cause := result.failure.reason; {
	case cause.passing():
		r.backoff = min(max(2*r.backoff, l.firstRetry), l.lastRetry)
		wait = r.backoff
	case cause == reasonContentChanged:
		if r.rejected = result.validator; r.rejected == "" {
			wait = l.blindRetry
		}
	}
	r.next = now.Add(wait)
}

func (d *downloads) record(key client.ObjectKey, id string) *record {
	d.mu.Lock()
	defer d.mu.Unlock()
	if r := d.records[key]; r == nil || r.id != id {
		d.calls.Forget(key)
		d.records[key] = &record{id: id}
	}
	return d.records[key]
}

// forget ends a BFB's download and drops its history.
func (d *downloads) forget(key client.ObjectKey) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls.Forget(key)
	delete(d.records, key)
}
