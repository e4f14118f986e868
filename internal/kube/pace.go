package kube

import (
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pacer spaces out something that is done for an object, such as a poll or a
// summary of many others. It forgets on a restart. The zero value is ready.
type Pacer struct {
	mu   sync.Mutex
	last map[client.ObjectKey]time.Time
}

// Early returns how much of the interval is left since the last Mark, or zero.
func (p *Pacer) Early(key client.ObjectKey, now time.Time, interval time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(0, p.last[key].Add(interval).Sub(now))
}

// Mark notes that the thing was done.
func (p *Pacer) Mark(key client.ObjectKey, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.last == nil {
		p.last = map[client.ObjectKey]time.Time{}
	}
	p.last[key] = now
}

// Forget makes the thing due at once.
func (p *Pacer) Forget(key client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.last, key)
}

// PerFleet returns the time between two summaries of so many objects: a second, and longer for more than
// two hundred. A summary's cost grows with their number, so its share of a core stays the same.
func PerFleet(objects int) time.Duration {
	return max(time.Second, time.Duration(objects)*5*time.Millisecond)
}

// Moment returns how long to gather events before a pass over so many objects that something
// waits for. It is shorter than PerFleet, and still many times what such a pass costs.
func Moment(objects int) time.Duration { return time.Duration(objects) * 300 * time.Microsecond }

// Sooner returns the shorter of two delays. One that is not positive stands for none.
func Sooner(a, b time.Duration) time.Duration {
	if b > 0 && (a <= 0 || b < a) {
		return b
	}
	return a
}
