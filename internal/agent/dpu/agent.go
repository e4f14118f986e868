// Package dpu is the agent that runs on a DPU's Arm cores. It reports in,
// applies the flavor's firmware settings, says which reboot they need, and
// joins the DPU cluster.
//
// The work is a list of steps, run in order on every start. Each is safe to
// repeat, and one that fails is retried until it succeeds. Progress is kept on
// the DPU's own disk, which a flash wipes, and copied to status.agentStatus.
package dpu

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

// The conditions in status.agentStatus. Each is False, with the cause, while its step fails.
const (
	ConditionAuthenticated      = "Authenticated"
	ConditionNVConfigApplied    = "NVConfigApplied"
	ConditionRebootMethodChosen = "RebootMethodChosen"
	ConditionRebootHandled      = "RebootHandled"
	ConditionJoined             = "Joined"
	ConditionHostOSInitHandled  = "HostOSInitHandled"
)

// step is one piece of the agent's work.
type step struct {
	condition string
	// when is nil for a step that always runs.
	when func(*state) bool
	// run returns a remark for its condition, if it has one.
	run func(*agent, context.Context) (string, error)
	// reportFirst sends the status before a step that may not return. Otherwise it goes out
	// when a step fails and when all are done: each report is a write, on every DPU.
	reportFirst bool
}

var steps = []step{
	{condition: ConditionAuthenticated, run: (*agent).authenticate},
	// What has to be in place before the reboot goes here.
	{condition: ConditionNVConfigApplied, when: (*state).undecided, run: (*agent).applyNVConfig},
	{condition: ConditionRebootMethodChosen, when: (*state).undecided, run: (*agent).chooseReboot},
	{condition: ConditionRebootHandled, when: (*state).rebootsItself, run: (*agent).reboot, reportFirst: true},
	// What needs the new firmware settings goes here.
	{condition: ConditionJoined, when: (*state).configured, run: (*agent).join},
	{condition: ConditionHostOSInitHandled, when: (*state).configured, run: (*agent).releaseHost},
}

// Options are the agent's surroundings, other than the machine. The zero value works.
type Options struct {
	Log logr.Logger
	// Clock defaults to the real one.
	Clock clock.Clock
	// Dial connects to the API server.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

type agent struct {
	machine Machine
	config  config.Agent
	log     logr.Logger
	clock   clock.Clock
	api     *apiClient

	state state
	// dpu is the latest copy of the agent's own DPU.
	dpu *provisioningv1.DPU
	// reported is what the API server is known to have. It is nil until then.
	reported *provisioningv1.AgentStatus
	// failedJoin is the resource version of the Secret that the last join failed with.
	failedJoin string
	// keepToken starts renewing the token, once.
	keepToken func()
}

// errReplaced ends the agent's work: whatever has its DPU's name now is someone else's.
var errReplaced = errors.New("the DPU that this OS was installed for has been replaced")

// Run does the agent's work, and then keeps its token fresh until ctx ends. It
// fails only if the machine lacks what the agent needs to start.
func Run(ctx context.Context, machine Machine, opts Options) error {
	a, err := newAgent(machine, opts)
	if err != nil {
		return err
	}
	defer a.api.hangUp()

	var renewal sync.WaitGroup
	defer renewal.Wait()
	working, stop := context.WithCancel(ctx)
	defer stop()
	a.keepToken = sync.OnceFunc(func() { renewal.Go(func() { a.renewForever(working) }) })

	if err := a.runSteps(working); errors.Is(err, errReplaced) {
		// Exiting would only make systemd start the agent again.
		a.log.Error(err, "Nothing more to do", "uid", a.config.UID)
		stop()
	}
	a.api.hangUp()
	<-ctx.Done()
	return nil
}

func newAgent(machine Machine, opts Options) (*agent, error) {
	data, err := machine.ReadFile(config.Path)
	if err != nil {
		return nil, fmt.Errorf("reading the agent's configuration, which cloud-init writes on a DPU: %w", err)
	}
	a := &agent{machine: machine, log: opts.Log, clock: opts.Clock}
	if a.clock == nil {
		a.clock = clock.RealClock{}
	}
	if a.config, err = config.Parse(data); err != nil {
		return nil, fmt.Errorf("%s: %w", config.Path, err)
	}
	bootID, err := machine.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return nil, fmt.Errorf("reading the boot ID: %w", err)
	}
	if err := a.load(statePath, &a.state); err != nil {
		return nil, err
	}
	a.state.beginBoot(strings.TrimSpace(string(bootID)), a.clock.Now())
	a.api, err = newAPIClient(a.config, opts.Dial)
	return a, err
}

// runSteps fails only when ctx ends or the DPU is replaced.
func (a *agent) runSteps(ctx context.Context) error {
	report := func() error { return a.retry(ctx, "Report", func() error { return a.report(ctx) }, a.pause) }
	for _, s := range steps {
		if s.when != nil && !s.when(&a.state) {
			continue
		}
		if s.reportFirst {
			if err := report(); err != nil {
				return err
			}
		}
		if err := a.retry(ctx, s.condition, func() error { return a.attempt(ctx, s) }, a.pauseOrNewSecret); err != nil {
			return err
		}
	}
	if err := report(); err != nil {
		return err
	}
	a.log.Info("Settled", "rebootMethod", a.state.Status.RebootMethod)
	return nil
}

// attempt runs a step once, and records the outcome in its condition.
func (a *agent) attempt(ctx context.Context, s step) error {
	remark, err := s.run(a, ctx)
	switch {
	case err == nil:
		a.state.setCondition(s.condition, true, s.condition, remark, a.clock.Now())
		return nil
	case ctx.Err() != nil || errors.Is(err, errReplaced):
		return err
	}
	a.state.setCondition(s.condition, false, provisioningv1.ReasonFailedToExecute, err.Error(), a.clock.Now())
	if a.dpu == nil {
		return err // The API server has not answered once, so there is nobody to tell.
	}
	return errors.Join(err, a.report(ctx))
}

// The pause between attempts doubles from the first to the longest.
const (
	firstPause   = time.Second
	longestPause = 30 * time.Second
)

func (a *agent) retry(ctx context.Context, what string, try func() error, pause func(context.Context, time.Duration)) error {
	for d := firstPause; ; d = min(2*d, longestPause) {
		err := try()
		if err == nil || errors.Is(err, errReplaced) {
			return err
		}
		if ctx.Err() == nil {
			a.log.Error(err, "Will try again", "step", what)
			// Up to a fifth less, so that a fleet that lost the API server together does not come back together.
			pause(ctx, wait.Jitter(d*4/5, 0.25))
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func (a *agent) pause(ctx context.Context, d time.Duration) {
	timer := a.clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C():
	case <-ctx.Done():
	}
}
