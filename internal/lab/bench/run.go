package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// run is a scenario's lab.
type run struct {
	Options
	lab   *lab.Lab
	hosts int
	// management and dpuCluster are an administrator's clients.
	management, dpuCluster client.Client
	profiler               profiler
	// extraTime is the scenario's.
	extraTime time.Duration
}

type step func(context.Context, *run) error

func (r *run) connect() error {
	var err, dpuErr error
	options := client.Options{Scheme: kube.NewScheme()}
	r.management, err = client.New(r.lab.Config(), options)
	r.dpuCluster, dpuErr = client.New(r.lab.DPUClusterConfig(), options)
	return errors.Join(err, dpuErr)
}

func (r *run) cards() (cards []*lab.Card) {
	for _, host := range r.lab.Hosts() {
		cards = append(cards, host.Cards...)
	}
	return cards
}

// patience is the time that a step gets on top of what its hardware needs.
func patience(hosts int) time.Duration { return 3*time.Minute + time.Duration(hosts)*2*time.Second }

func (r *run) patience() time.Duration { return patience(r.hosts) + r.extraTime }

// within also ends the step if the lab goes down.
func within(ctx context.Context, timeout time.Duration, r *run, do step) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	go func() {
		select {
		case <-ctx.Done():
		case <-r.lab.Done():
			abort(r.lab.Err())
		}
	}()
	return do(ctx, r)
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// retry repeats check until it passes or ctx ends.
func retry(ctx context.Context, interval time.Duration, check func() error) error {
	for {
		err := check()
		if err == nil {
			return nil
		}
		if ended := pause(ctx, interval); ended != nil {
			return fmt.Errorf("%w: %w", ended, err)
		}
	}
}

// awaitFleet waits as pitcrew status --wait does. A summary of a large fleet takes
// CPU time from what is measured, so it looks seldom while many hosts are still to come.
func awaitFleet(ctx context.Context, r *run) error {
	const fastestHost = 5 * time.Millisecond
	report := progressLines(r.Progress, time.Now())
	return fleet.Wait(ctx, r.lab.Config(), func(s fleet.Snapshot) {
		report(s)
		if left := s.Totals.Hosts - s.Totals.HostsReady; left > 100 {
			_ = pause(ctx, min(time.Duration(left-100)*fastestHost, 5*time.Second)) // Wait notices an end of ctx.
		}
	})
}

func progressLines(out io.Writer, began time.Time) func(fleet.Snapshot) {
	last := began
	return func(s fleet.Snapshot) {
		if time.Since(last) >= 5*time.Second {
			last = time.Now()
			fmt.Fprintf(out, "%4.0f s: %d of %d hosts ready\n", last.Sub(began).Seconds(), s.Totals.HostsReady, s.Totals.Hosts)
		}
	}
}
