// Package bench measures the manager in a lab: how long it takes, what it asks
// of the API servers, and what it uses.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
)

const (
	// gatherTime is how long admission waits for further changes.
	gatherTime = 5 * time.Second
	// settleTime follows convergence. Its requests, such as late events, count as work and not as idling.
	settleTime      = 2 * time.Second
	briefIdleWindow = 5 * time.Second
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
	// Each of these is for the scenario that measures it.
	AtRest    *AtRest    `json:"atRest,omitempty"`
	Image     *Image     `json:"image,omitempty"`
	Discovery *Discovery `json:"discovery,omitempty"`
	Pods      *Pods      `json:"pods,omitempty"`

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
	// ImageMiB is the size of the image in the scenario image, and Pods the number of unrelated pods in theirs.
	ImageMiB, Pods int
	// TogetherOnly leaves out the second lab of the scenario one-stop.
	TogetherOnly bool
	// ProfileDir gets profiles of the manager and of the lab, if set.
	ProfileDir string
	// Progress gets a line now and then.
	Progress io.Writer
}

// Run starts a lab, and measures a scenario in it from the apply to convergence.
// If a stage after that fails, the result has its Scenario set, and what was measured until then.
func (s *Scenario) Run(ctx context.Context, options Options) (Result, error) {
	switch {
	case options.IdleWindow <= 0:
		return Result{}, fmt.Errorf("the idle window must be positive, not %s", options.IdleWindow)
	case options.ImageMiB < 0 || options.ImageMiB > maxImageMiB:
		return Result{}, fmt.Errorf("the image has 1 to %d MiB, not %d", maxImageMiB, options.ImageMiB)
	case options.Pods < 0 || options.Pods > maxPods:
		return Result{}, fmt.Errorf("there are 1 to %d unrelated pods, not %d", maxPods, options.Pods)
	}
	options.ImageMiB, options.Pods = cmp.Or(options.ImageMiB, DefaultImageMiB), cmp.Or(options.Pods, DefaultPods)
	if os.Getenv("GOGC") == "" {
		// The simulators share their cores with what is measured, so they trade memory for CPU time.
		defer debug.SetGCPercent(debug.SetGCPercent(300))
	}
	if s.configure != nil {
		s.configure(&options.Lab)
	}
	port, err := controlplane.ReservePort()
	if err != nil {
		return Result{}, err
	}
	defer port.Release()
	metrics, err := controlplane.ReservePort()
	if err != nil {
		return Result{}, err
	}
	defer metrics.Release()
	profiled := options.Lab
	profiled.ManagerArgs = slices.Concat(profiled.ManagerArgs, []string{"--profile-address", port.String(), "--metrics-address", metrics.String()})
	l, err := lab.Start(ctx, profiled)
	if err != nil {
		return Result{}, err
	}
	r := &run{Options: options, lab: l, hosts: len(l.Hosts()), profiler: profiler{address: port.AddrPort, metrics: metrics.AddrPort, dir: options.ProfileDir}}
	if s.extraTime != nil {
		r.extraTime = s.extraTime(r)
	}
	if s.tidy != nil {
		defer s.tidy(r)
	}
	defer l.Stop()

	result, err := s.measure(ctx, r)
	if err == nil && s.extend != nil {
		err = s.extend(ctx, r, &result)
	}
	if err = errors.Join(err, l.ManagerCrash()); err != nil || s.compare == nil {
		return result, err
	}
	l.Stop()
	err = s.compare(ctx, r, &result)
	return result, err
}

// measure gives the figures that every scenario has.
func (s *Scenario) measure(ctx context.Context, r *run) (Result, error) {
	if err := r.connect(); err != nil {
		return Result{}, err
	}
	if err := s.setUp(ctx, r); err != nil {
		return Result{}, err
	}
	result := Result{Scenario: s.Name, Hosts: r.hosts}
	var began time.Time
	err := r.profiled(ctx, "work", func() error {
		before := sampleAll(r.lab)
		began = time.Now()
		limit, err := s.apply(ctx, r)
		if err != nil {
			return err
		}
		wait := s.converge
		if wait == nil {
			wait = awaitFleet
		}
		err = within(ctx, 3*limit+r.patience(), r, wait)
		result.WallSeconds, result.LimitSeconds = round(time.Since(began).Seconds()), round(limit.Seconds())
		result.CPUSecondsByProcess = cpuSince(r.lab, before)
		return err
	})
	if err != nil {
		return Result{}, err
	}

	window := r.IdleWindow
	if s.briefIdle {
		window = min(window, briefIdleWindow)
	}
	fmt.Fprintf(r.Progress, "Converged after %.1f s. Watching for idle writes for %s.\n", result.WallSeconds, window)
	settled := time.Now().Add(settleTime)
	ended := settled.Add(window)
	if err := pause(ctx, time.Until(ended)); err != nil {
		return Result{}, err
	}
	usage, err := r.sampleManager()
	if err = errors.Join(err, r.lab.Err(), s.check(ctx, r)); err != nil {
		return Result{}, err
	}
	requests, err := managerRequests(r.lab)
	if err != nil {
		return Result{}, err
	}
	work, idle := tally(requests, began, settled), tally(requests, settled, ended)
	if work.Writes == 0 {
		return Result{}, errors.New("the audit logs show no write by the manager")
	}
	result.MaxHostsDown, result.Work, result.Idle = r.lab.Ledger().MaxHostsDown, work, idle
	result.WritesPerHost, result.ReadsPerHost = round(float64(work.Writes)/float64(r.hosts)), round(float64(work.Reads)/float64(r.hosts))
	result.IdleWritesPerMinute = round(float64(idle.Writes) / window.Minutes())
	result.ManagerCPUSeconds, result.ManagerRSSMiB = round(usage.CPU.Seconds()), mebibytes(usage.PeakRSS)
	if s.extend == nil && runtime.GOOS == "darwin" {
		// It tells a process's peak only once that has ended.
		last, err := r.lab.MeasureManager()
		result.ManagerRSSMiB = mebibytes(last.PeakRSS)
		return result, err
	}
	return result, nil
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
	if err := within(ctx, r.patience(), r, s.prepare); err != nil {
		return fmt.Errorf("preparing the lab: %w", err)
	}
	if !s.sameManager {
		r.lab.KillManager()
		if err := r.lab.WaitForManager(ctx); err != nil {
			return err
		}
	}
	if s.calm {
		return pause(ctx, calmTime)
	}
	return pause(ctx, settleTime)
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

// requestsSince counts the manager's requests from then until now.
func (r *run) requestsSince(began time.Time) (Tally, error) {
	ended := time.Now()
	requests, err := managerRequests(r.lab)
	return tally(requests, began, ended), err
}

func mebibytes(bytes int64) float64 { return round(float64(bytes) / (1 << 20)) }

func round(x float64) float64 { return math.Round(x*100) / 100 }
