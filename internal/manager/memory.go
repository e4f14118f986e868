package manager

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap may grow by these percentages between two collections, or by one in between.
	busyGrowth, restGrowth = 100, 15
	// Allocating busyBytes within windowSeconds, as a large rollout does, is being fully busy.
	busyBytes, windowSeconds = 300 << 20, 15
	// The heap grows past roomyHeap only by leastBusyGrowth. Objects that stay get scattered over
	// all the room that they are given, and since Go moves none, much of it can never be given back.
	roomyHeap, leastBusyGrowth = 150 << 20, 20
)

// TendMemory keeps spare heap, which saves collections, only as far as there is work, and gives it
// back once the manager is at rest. Left alone, Go would keep twice the live heap for good.
// It returns when ctx ends, or at once if the environment sets GOGC.
func TendMemory(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(busyGrowth))
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for past, current := (activity{}), busyGrowth; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(samples)
		growth, release := past.next(samples[0].Value.Uint64(), samples[1].Value.Uint64())
		if growth != current {
			current = growth
			debug.SetGCPercent(growth)
		}
		if release {
			// A pool lets go of its contents on the second collection, and each one only halves an idle worker's stack.
			runtime.GC()
			runtime.GC()
			debug.FreeOSMemory()
		}
	}
}

// activity is how much the process had allocated in each of the last seconds.
type activity struct {
	allocated [windowSeconds]uint64
	seconds   int
	// spare is whether the heap has had room to grow since memory was last given back.
	spare bool
}

// next takes in one more second. It returns the growth to allow, and whether work has just ended.
func (a *activity) next(allocated, live uint64) (growth int, release bool) {
	oldest := &a.allocated[a.seconds%windowSeconds]
	growth = max(restGrowth, int(busyGrowth*min(allocated-*oldest, busyBytes)/busyBytes))
	*oldest = allocated
	if a.seconds++; a.seconds < windowSeconds {
		a.spare = true
		return busyGrowth, false // A start is work, and has to be quick.
	}
	release = a.spare && growth == restGrowth
	a.spare = growth > 2*restGrowth || (a.spare && !release)
	return min(growth, max(leastBusyGrowth, int(100*roomyHeap/max(live, 1))-100)), release
}
