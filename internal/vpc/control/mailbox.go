package control

import (
	"context"
	"sync/atomic"
	"time"
)

// mailbox hands a worker its latest order. Earlier ones that it has not begun are dropped.
type mailbox[T any] struct {
	latest atomic.Pointer[T]
	// rung has a value when there may be something to do.
	rung chan struct{}
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{rung: make(chan struct{}, 1)} }

func (m *mailbox[T]) put(order *T) {
	m.latest.Store(order)
	m.ring()
}

func (m *mailbox[T]) ring() {
	select {
	case m.rung <- struct{}{}:
	default:
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
