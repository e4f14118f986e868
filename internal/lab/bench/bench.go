// Package bench measures the manager in a lab: how long it takes, what it asks
// of the API servers, and what it uses.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

const (
	// gatherTime is how long admission waits for further changes.
	gatherTime = 5 * time.Second
	// settleTime follows convergence. Its requests, such as late events, count as work and not as idling.
	settleTime = 2 * time.Second
)

// Result is one run. Scripts rely on its JSON.
type Result struct {
	Scenario            string  `json:"scenario"`
	Hosts               int     `json:"hosts"`
	WallSeconds         float64 `json:"wallSeconds"`
	LimitSeconds        float64 `json:"limitSeconds"`
	WritesPerHost       float64 `json:"writesPerHost"`
	ReadsPerHost        float64 `json:"readsPerHost"`
	IdleWritesPerMinute float64 `json:"idleWritesPerMinute"`
	ManagerCPUSeconds   float64 `json:"managerCPUSeconds"`
	ManagerRSSMiB       float64 `json:"managerRSSMiB"`
	// CPUSecondsByProcess is for each of the lab's processes, from the apply to convergence.
	CPUSecondsByProcess map[string]float64 `json:"cpuSecondsByProcess"`

	// Together and OneByOne compare changes that share a stop with the same changes in turn.
	Together *Downtime `json:"together,omitempty"`
	OneByOne *Downtime `json:"oneByOne,omitempty"`

	// MaxHostsDown is the ledger's.
	MaxHostsDown int `json:"-"`
	// Work and Idle are the requests behind the figures.
	Work Tally `json:"-"`
	Idle Tally `json:"-"`
}

// Options describe a run.
type Options struct {
	// Lab needs its HardwareTime set.
	Lab lab.Options
	// IdleWindow is how long the converged fleet is watched for writes.
	IdleWindow time.Duration
	// ProfileDir gets profiles of the manager and of the lab, if set.
	ProfileDir string
	// Progress gets a line now and then.
	Progress io.Writer
}

// Run starts a lab, and measures a scenario in it from the apply to convergence.
func (s *Scenario) Run(ctx context.Context, options Options) (Result, error) {
	if options.IdleWindow <= 0 {
		return Result{}, fmt.Errorf("the idle window must be positive, not %s", options.IdleWindow)
	}
	if s.configure != nil {
		s.configure(&options.Lab)
	}
	port, err := controlplane.ReservePort()
	if err != nil {
		return Result{}, err
	}
	defer port.Release()
	profiled := options.Lab
	profiled.ManagerArgs = slices.Concat(profiled.ManagerArgs, []string{"--profile-address", port.String()})
	l, err := lab.Start(ctx, profiled)
	if err != nil {
		return Result{}, err
	}
	defer l.Stop()
	r := &run{Options: options, lab: l, hosts: len(l.Hosts()), profiler: profiler{address: port.AddrPort, dir: options.ProfileDir}}
	if err := s.setUp(ctx, r); err != nil {
		return Result{}, errors.Join(err, l.ManagerCrash())
	}

	stopProfiles, err := r.profiler.record(ctx, "work")
	if err != nil {
		return Result{}, err
	}
	began, before := time.Now(), sampleAll(l)
	limit, err := s.apply(ctx, r)
	if err != nil {
		return Result{}, err
	}
	wait := s.converge
	if wait == nil {
		wait = awaitFleet
	}
	if err := within(ctx, 3*limit+patience(r.hosts), r, wait); err != nil {
		return Result{}, errors.Join(err, l.ManagerCrash())
	}
	wall, cpu := time.Since(began), cpuSince(l, before)
	if err := stopProfiles(); err != nil {
		return Result{}, err
	}

	fmt.Fprintf(options.Progress, "Converged after %.1f s. Watching for idle writes for %s.\n", wall.Seconds(), options.IdleWindow)
	settled := time.Now().Add(settleTime)
	ended := settled.Add(options.IdleWindow)
	if err := pause(ctx, time.Until(ended)); err != nil {
		return Result{}, err
	}
	if err := errors.Join(l.Err(), l.ManagerCrash(), s.check(ctx, r)); err != nil {
		return Result{}, err
	}
	usage, err := l.MeasureManager()
	if err != nil {
		return Result{}, err
	}
	l.Stop()

	requests, err := managerRequests(l)
	if err != nil {
		return Result{}, err
	}
	work, idle := tally(requests, began, settled), tally(requests, settled, ended)
	if work.Writes == 0 {
		return Result{}, errors.New("the audit logs show no write by the manager")
	}
	result := Result{
		Scenario: s.Name, Hosts: r.hosts, MaxHostsDown: l.Ledger().MaxHostsDown, Work: work, Idle: idle,
		WallSeconds:         round(wall.Seconds()),
		LimitSeconds:        round(limit.Seconds()),
		WritesPerHost:       round(float64(work.Writes) / float64(r.hosts)),
		ReadsPerHost:        round(float64(work.Reads) / float64(r.hosts)),
		IdleWritesPerMinute: round(float64(idle.Writes) / options.IdleWindow.Minutes()),
		ManagerCPUSeconds:   round(usage.CPU.Seconds()),
		ManagerRSSMiB:       round(float64(usage.PeakRSS) / (1 << 20)),
		CPUSecondsByProcess: cpu,
	}
	if s.compare != nil {
		err = s.compare(ctx, r, &result)
	}
	return result, err
}

// timeLimit is what a control plane that took no time would need.
func timeLimit(hosts, atOnce int, hardware time.Duration) time.Duration {
	waves := (hosts + atOnce - 1) / atOnce
	return gatherTime + time.Duration(waves)*hardware
}

// setUp runs the part of a scenario that is not measured. It then replaces the
// manager, so that the CPU time and memory of that part do not count.
func (s *Scenario) setUp(ctx context.Context, r *run) error {
	if s.prepare == nil {
		return nil
	}
	if err := within(ctx, patience(r.hosts), r, s.prepare); err != nil {
		return fmt.Errorf("preparing the lab: %w", err)
	}
	r.lab.KillManager()
	if err := r.lab.WaitForManager(ctx); err != nil {
		return err
	}
	return pause(ctx, settleTime)
}

// patience is the time that a step gets on top of what its hardware needs.
func patience(hosts int) time.Duration { return 3*time.Minute + time.Duration(hosts)*2*time.Second }

func within(ctx context.Context, timeout time.Duration, r *run, do step) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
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

// awaitFleet waits as pitcrew status --wait does.
func awaitFleet(ctx context.Context, r *run) error {
	return fleet.Wait(ctx, r.lab.Config(), progressLines(r.Progress, time.Now()))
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

// managerRequests returns the manager's requests to both clusters.
func managerRequests(l *lab.Lab) ([]request, error) {
	var all []request
	for _, source := range []struct{ file, user, note string }{
		{lab.AuditLogFile, lab.ManagerUser, ""},
		{lab.DPUClusterAuditLogFile, lab.DPUClusterManagerUser, " (DPU cluster)"},
	} {
		file, err := os.Open(l.Path(source.file))
		if err != nil {
			return nil, err
		}
		requests, err := readAudit(file, source.user)
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, fmt.Errorf("reading %s: %w", file.Name(), err)
		}
		for _, r := range requests {
			r.what += source.note
			all = append(all, r)
		}
	}
	return all, nil
}

func round(x float64) float64 { return math.Round(x*100) / 100 }
