package kube

import (
	"context"
	"time"
)

// Signal wakes a loop that is no controller. It remembers that it was raised until somebody has seen it.
type Signal chan struct{}

// NewSignal returns one that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep ends early with ctx or the signal, which may be nil. It reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration, wake Signal) bool {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
