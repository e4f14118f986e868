package bench

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// scrapeSeconds is the usual interval of a Prometheus.
const scrapeSeconds = 30

// Quiet is the manager during an idle window.
type Quiet struct {
	Writes int `json:"writes"`
	Reads  int `json:"reads"`
	// CPUPercent is of one core.
	CPUPercent float64 `json:"cpuPercent"`
	// RSSMiB is the most resident memory seen, and HeapMiB the live heap at the end.
	RSSMiB  float64 `json:"rssMiB"`
	HeapMiB float64 `json:"heapMiB"`
}

func (q Quiet) String() string {
	return fmt.Sprintf("%d writes, %d reads, %.2f%% of a core, %.0f MiB with a heap of %.0f", q.Writes, q.Reads, q.CPUPercent, q.RSSMiB, q.HeapMiB)
}

// watchQuiet measures the manager for the idle window, while its metrics are scraped.
// Profiles come after it, since they cost what is measured.
func (r *run) watchQuiet(ctx context.Context, stage string) (Quiet, error) {
	began := time.Now()
	first, err := r.sampleManager()
	last, most := first, first.RSS
	for second := 0; err == nil && time.Since(began) < r.IdleWindow; second++ {
		if second%scrapeSeconds == 0 {
			err = r.profiler.scrape(ctx)
		}
		if err = errors.Join(err, pause(ctx, min(time.Second, r.IdleWindow))); err == nil {
			last, err = r.sampleManager()
			most = max(most, last.RSS)
		}
	}
	if err = errors.Join(err, r.lab.ManagerCrash()); err != nil {
		return Quiet{}, err
	}
	share := float64(last.CPU-first.CPU) / float64(time.Since(began))
	requests, requestsErr := r.requestsSince(began)
	heap, heapErr := LiveHeap(ctx, r.profiler.address)
	quiet := Quiet{Writes: requests.Writes, Reads: requests.Reads, CPUPercent: round(100 * share), RSSMiB: mebibytes(most), HeapMiB: mebibytes(heap)}
	fmt.Fprintf(r.Progress, "At rest: %s.\n", quiet)
	for _, kind := range requests.Kinds() {
		fmt.Fprintf(r.Progress, "%7d  %s\n", requests.ByKind[kind], kind)
	}
	return quiet, errors.Join(requestsErr, heapErr, r.profiler.snapshot(ctx, stage))
}
