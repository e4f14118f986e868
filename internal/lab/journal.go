package lab

import (
	"slices"
	"time"
)

// EventKind is a kind of thing that the ledger counts.
type EventKind string

// The kinds of Event.
const (
	// Drained and Released begin and end an episode in which the Node is cordoned or tainted.
	Drained  EventKind = "drained"
	Released EventKind = "released"
	// Evicted is a granted eviction. The pod has yet to go.
	Evicted EventKind = "evicted"
	// Unreachable and Reachable follow the host's network.
	Unreachable EventKind = "unreachable"
	Reachable   EventKind = "reachable"
	// RebootBegun finds the host and its cards switched off.
	RebootBegun EventKind = "reboot-begun"
	// FlashBegun wipes a card. If the image arrives whole, InstallBegun follows, and then Flashed.
	FlashBegun   EventKind = "flash-begun"
	InstallBegun EventKind = "install-begun"
	Flashed      EventKind = "flashed"
	// FlashCut is a reset of the card, or another flash, that spoils an installation.
	FlashCut EventKind = "flash-cut"
	// NICLoaded and GPULoaded are a driver's loading, which also follows each reboot.
	NICLoaded EventKind = "nic-loaded"
	GPULoaded EventKind = "gpu-loaded"
	// ManagerEnded has no host. It is recorded whether or not the lab killed the manager.
	ManagerEnded EventKind = "manager-ended"
	// HistoryLost has no host. The API server no longer had what a watch had missed, so a drain may be missing.
	HistoryLost EventKind = "history-lost"
)

// Event is one entry of the journal, which has in order what the Ledger has in sums.
type Event struct {
	At   time.Time
	Kind EventKind
	Host string
	// Card counts from zero.
	Card int
	// Version is that of DOCA for Flashed, or of the driver that was loaded.
	Version string
	// Occupied is whether the host's workload was running.
	Occupied bool
}

// Journal returns every event so far, oldest first.
func (l *Lab) Journal() []Event {
	l.recorder.mu.Lock()
	defer l.recorder.mu.Unlock()
	return slices.Clone(l.recorder.journal)
}

// OnEvent has listen called after each later event, from any goroutine. The
// eviction, flash or reboot goes on only when it returns. It must not wait in
// any other kind of event.
func (l *Lab) OnEvent(listen func(Event)) {
	l.recorder.mu.Lock()
	defer l.recorder.mu.Unlock()
	l.recorder.listen = listen
}

// note records an event that is no host's.
func (r *recorder) note(kind EventKind) {
	r.publish(func() []Event { return []Event{{Kind: kind}} })
}

// publish runs happen under the lock, and then tells the listener of the events that it returns.
func (r *recorder) publish(happen func() []Event) {
	r.mu.Lock()
	events, listen := happen(), r.listen
	for i := range events {
		events[i].At = r.now()
	}
	r.journal = append(r.journal, events...)
	r.mu.Unlock()
	if listen != nil {
		for _, event := range events {
			listen(event)
		}
	}
}
