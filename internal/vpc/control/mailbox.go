package control

import (
	"sync/atomic"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// mailbox hands a worker its latest order. Earlier ones that it has not begun are dropped.
type mailbox[T any] struct {
	latest atomic.Pointer[T]
	// rung has a value when there may be something to do.
	rung kube.Signal
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{rung: kube.NewSignal()} }

func (m *mailbox[T]) put(order *T) {
	m.latest.Store(order)
	m.rung.Raise()
}
