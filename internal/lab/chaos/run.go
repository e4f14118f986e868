package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

const (
	// DefaultHosts is enough for a limit to matter, and for an edit to find hosts before, in and after their stops.
	DefaultHosts = 4
	// MaxHosts leaves room for two cards in each.
	MaxHosts = lab.MaxDPUs / 2

	hardwareTime = 1500 * time.Millisecond
	// patience is how long a run may go without any event. It allows for a busy machine, and for watches that are backing off.
	patience = 3 * time.Minute
	// afterglow is how long a fleet that has converged is watched for more work.
	afterglow = 2 * time.Second
	// poll is the pace of every wait and retry.
	poll = 200 * time.Millisecond
)

var errStalled = fmt.Errorf("nothing has happened to any host for %s", patience)

// Options say where a plan is run.
type Options struct {
	// Dir gets the lab's files, and ManagerBinary is the path of pitcrew.
	Dir, ManagerBinary string
	// Progress gets the plan, and a line for each strike as it lands.
	Progress io.Writer
}

// Result is one run. Scripts rely on its JSON.
type Result struct {
	Plan
	Passed     bool        `json:"passed"`
	Violations []Violation `json:"violations"`
	// Error is what kept the run from its end, if anything did.
	Error string `json:"error,omitempty"`
	// Landed counts the strikes whose moment came.
	Landed      int     `json:"landed"`
	WallSeconds float64 `json:"wallSeconds"`
	// Ledger is that of the upgrade alone.
	Ledger lab.Ledger `json:"ledger"`
	// Dir is the lab's directory, if it was kept.
	Dir string `json:"dir,omitempty"`
}

// run is a plan in its lab.
type run struct {
	Plan
	Options
	lab    *lab.Lab
	client client.Client
	began  time.Time
	// fail ends the run.
	fail context.CancelCauseFunc
	// editing counts the edits that have yet to reach the hosts. No reboot ends meanwhile.
	editing atomic.Int32
	// killing gives each kill a manager of its own.
	killing sync.Mutex
	tasks   sync.WaitGroup

	mu sync.Mutex
	// reached counts the stages, and evicting has the hosts whose drain has been counted.
	reached  map[Stage]int
	evicting map[string]bool
	blows    []*Blow
	// busy counts the strikes that are not over.
	busy      int
	lastEvent time.Time
	ended     bool
}

// Run starts a lab, carries the plan out in it, and stops it.
func Run(ctx context.Context, plan Plan, options Options) Result {
	r := &run{Plan: plan, Options: options, began: time.Now(), reached: map[Stage]int{}, evicting: map[string]bool{}}
	fmt.Fprintf(r.Progress, "Seed %d: %s.\n", plan.Seed, plan)
	for _, strike := range plan.Strikes {
		fmt.Fprintf(r.Progress, "  at %-22s %s\n", strike.At, strike)
	}
	result := Result{Plan: plan, Violations: []Violation{}}
	if err := r.carryOut(ctx, &result); err != nil {
		result.Error = err.Error()
	}
	result.Passed = result.Error == "" && len(result.Violations) == 0
	result.WallSeconds = math.Round(time.Since(r.began).Seconds()*10) / 10
	return result
}

func (r *run) say(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	fmt.Fprintf(r.Progress, "%5.1f s  %s\n", time.Since(r.began).Seconds(), fmt.Sprintf(format, args...))
}

func (r *run) carryOut(ctx context.Context, result *Result) (err error) {
	r.lab, err = lab.Start(ctx, lab.Options{
		Dir: r.Dir, ManagerBinary: r.ManagerBinary, Progress: r.Progress, HardwareTime: hardwareTime,
		Hosts: r.Hosts, DPUsPerHost: r.DPUsPerHost, HostTrusted: r.HostTrusted, MaxUnavailable: r.Hosts,
	})
	if err != nil {
		return err
	}
	defer r.lab.Stop()
	if r.client, err = client.New(r.lab.Config(), client.Options{Scheme: kube.NewScheme()}); err != nil {
		return err
	}
	r.say("installing the old versions")
	if err := r.setUp(ctx); err != nil {
		return fmt.Errorf("setting up the fleet: %w", err)
	}

	r.lab.ResetPeaks()
	before, earlier := r.lab.Ledger(), len(r.lab.Journal())
	err = r.upgrade(ctx)
	evidence := r.evidence()
	evidence.Journal = r.lab.Journal()[earlier:]
	result.Violations = append(result.Violations, Judge(evidence)...)
	result.Landed, result.Ledger = len(evidence.Blows), r.lab.Ledger().Since(before)
	return errors.Join(err, r.saveEvidence(ctx, evidence), r.managerPanic())
}

// upgrade returns once the fleet has converged and every strike is over, or the rollout has stalled.
func (r *run) upgrade(ctx context.Context) error {
	ctx, r.fail = context.WithCancelCause(ctx)
	defer func() {
		r.mu.Lock()
		r.ended = true
		r.mu.Unlock()
		r.fail(nil)
		r.tasks.Wait()
	}()
	r.say("applying the upgrade")
	r.lastEvent = time.Now()
	r.lab.OnEvent(func(event lab.Event) { r.hear(ctx, event) })
	r.tasks.Go(func() { r.watchOver(ctx) })
	for _, part := range parts {
		if err := r.setVersion(ctx, part, versionsOf[part].upgraded); err != nil {
			return err
		}
	}
	r.reach(ctx, Applied, r.lab.Hosts()[0], 0)

	for {
		if err := until(ctx, r.looksDone); err != nil {
			return err
		}
		events := len(r.lab.Journal())
		// This fails if an outage has begun since, and then there is another round.
		err := fleet.Wait(ctx, r.lab.Config(), nil)
		if !kube.Sleep(ctx, afterglow, nil) {
			return errors.Join(context.Cause(ctx), err)
		}
		if err == nil && r.looksDone() && len(r.lab.Journal()) == events {
			return nil
		}
	}
}

func (r *run) looksDone() bool {
	r.mu.Lock()
	busy := r.busy
	r.mu.Unlock()
	return busy == 0 && len(r.evidence().judgeEnd()) == 0
}

// watchOver ends a run that has stalled, that goes round in circles, or whose lab has failed.
func (r *run) watchOver(ctx context.Context) {
	// No plan asks for half of this.
	most := len(r.lab.Journal()) + 100*r.Hosts*r.DPUsPerHost
	for kube.Sleep(ctx, time.Second, nil) {
		r.mu.Lock()
		quiet := time.Since(r.lastEvent)
		r.mu.Unlock()
		switch {
		case r.lab.Err() != nil:
			r.fail(r.lab.Err())
		case quiet > patience:
			r.fail(errStalled)
		case len(r.lab.Journal()) > most:
			r.fail(errors.New("the rollout does not come to an end"))
		default:
			r.skipTimeouts(ctx)
		}
	}
}

// evidence returns all but the journal.
func (r *run) evidence() Evidence {
	e := Evidence{Limit: r.Limit}
	r.mu.Lock()
	for _, blow := range r.blows {
		e.Blows = append(e.Blows, *blow)
	}
	r.mu.Unlock()
	for _, record := range r.lab.Ledger().Hosts {
		state := HostState{
			Name: record.Name, Drained: record.Drained, Unreachable: record.Unreachable,
			NICDriver: record.NICDriver, GPUDriver: r.lab.KMM().Host(record.Name).Version(),
		}
		for _, card := range r.lab.Host(record.Name).Cards {
			state.DOCA = append(state.DOCA, card.Arm.Versions().DOCA)
		}
		e.Hosts = append(e.Hosts, state)
	}
	return e
}

var panicLine = regexp.MustCompile(`(?m)^(panic: |fatal error: |.*Observed a panic).*`)

// managerPanic reads the log, since a manager that ends is not always at fault: it must when it cannot renew its lease.
func (r *run) managerPanic() error {
	log, err := os.ReadFile(r.lab.Path(lab.LogDir, "manager.log"))
	if line := panicLine.Find(log); line != nil {
		return fmt.Errorf("the manager's log has %s", strconv.Quote(string(line[:min(len(line), 300)])))
	}
	return err
}

// until returns once done does, or with the cause of the context's end.
func until(ctx context.Context, done func() bool) error {
	if wait.PollUntilContextCancel(ctx, poll, true, func(context.Context) (bool, error) { return done(), nil }) != nil {
		return context.Cause(ctx)
	}
	return nil
}
