package manager

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// The heap may grow by these percentages between two collections.
	busyGrowth, restGrowth = 100, 15
	// restSeconds is how far back the manager looks to tell rest from work.
	restSeconds = 10
)

// TendMemory gives back the memory that a rollout or a start has used once the manager is at rest,
// and keeps little spare until there is work again. Left alone, Go would keep twice the live heap
// for good. It returns when ctx ends, or at once if the environment sets GOGC.
func TendMemory(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(busyGrowth))
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for past, resting := (activity{}), false; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(samples)
		was := resting
		switch resting = past.resting(samples[0].Value.Uint64(), samples[1].Value.Uint64()); {
		case resting && !was:
			debug.SetGCPercent(restGrowth)
			debug.FreeOSMemory()
		case was && !resting:
			debug.SetGCPercent(busyGrowth)
		}
	}
}

// activity is how much the process had allocated in each of the last seconds.
type activity struct {
	allocated [restSeconds]uint64
	seconds   int
	calm      bool
}

// resting takes in one more second. Work is allocating the heap's own size within restSeconds,
// and rest is less than a quarter of that. Between the two, the last answer stands.
func (a *activity) resting(allocated, live uint64) bool {
	oldest := &a.allocated[a.seconds%restSeconds]
	recent := allocated - *oldest
	*oldest = allocated
	a.seconds++
	a.calm = recent < live/4 || (a.calm && recent < live)
	return a.calm
}
