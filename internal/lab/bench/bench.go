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
	"time"

	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/lab"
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
	// Progress gets a line now and then.
	Progress io.Writer
}

// Provision starts a lab, and measures it from the apply of dpu.yaml to
// convergence. It fails unless the ledger shows one stop for each host.
func Provision(ctx context.Context, options Options) (Result, error) {
	if options.IdleWindow <= 0 {
		return Result{}, fmt.Errorf("the idle window must be positive, not %s", options.IdleWindow)
	}
	l, err := lab.Start(ctx, options.Lab)
	if err != nil {
		return Result{}, err
	}
	defer l.Stop()
	hosts, manifests := len(l.Hosts()), l.Manifests()

	began := time.Now()
	if err := l.Apply(ctx, manifests); err != nil {
		return Result{}, err
	}
	// The server has filled in the defaults.
	limits := manifests.Config.Spec.ProvisioningController
	if limits.MaxUnavailableDPUNodes == nil {
		return Result{}, errors.New("maxUnavailableDPUNodes has no default")
	}
	limit := timeLimit(hosts, int(*limits.MaxUnavailableDPUNodes), options.Lab.HardwareTime)
	if err := converge(ctx, l, 3*limit+2*time.Minute, progressLines(options.Progress, began)); err != nil {
		return Result{}, errors.Join(err, l.ManagerCrash())
	}
	wall := time.Since(began)

	fmt.Fprintf(options.Progress, "Converged after %.1f s. Watching for idle writes for %s.\n", wall.Seconds(), options.IdleWindow)
	settled := time.Now().Add(settleTime)
	ended := settled.Add(options.IdleWindow)
	select {
	case <-ctx.Done():
		return Result{}, context.Cause(ctx)
	case <-time.After(time.Until(ended)):
	}
	if err := errors.Join(l.Err(), l.ManagerCrash(), l.Ledger().CheckOneStop()); err != nil {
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
	return Result{
		Scenario: "provision", Hosts: hosts, Work: work, Idle: idle,
		WallSeconds:         round(wall.Seconds()),
		LimitSeconds:        round(limit.Seconds()),
		WritesPerHost:       round(float64(work.Writes) / float64(hosts)),
		ReadsPerHost:        round(float64(work.Reads) / float64(hosts)),
		IdleWritesPerMinute: round(float64(idle.Writes) / options.IdleWindow.Minutes()),
		ManagerCPUSeconds:   round(usage.CPU.Seconds()),
		ManagerRSSMiB:       round(float64(usage.PeakRSS) / (1 << 20)),
	}, nil
}

// timeLimit is what a control plane that took no time would need.
func timeLimit(hosts, atOnce int, hardware time.Duration) time.Duration {
	waves := (hosts + atOnce - 1) / atOnce
	return gatherTime + time.Duration(waves)*hardware
}

func converge(ctx context.Context, l *lab.Lab, timeout time.Duration, onChange func(fleet.Snapshot)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	return fleet.Wait(ctx, l.Config(), onChange)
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
