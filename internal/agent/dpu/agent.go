// Package dpu is the agent that runs on a DPU's Arm cores. It reports in,
// applies the flavor to the OS and the firmware, says which reboot that needs,
// joins the DPU cluster, and lets the host boot.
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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

// Options are the agent's surroundings, other than the machine. The zero value works.
type Options struct {
	Log logr.Logger
	// Clock defaults to the real one.
	Clock clock.Clock
	// Dial connects to the API server, and to SPIRE's socket.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

type agent struct {
	machine Machine
	config  config.Agent
	log     logr.Logger
	clock   clock.Clock
	api     *apiClient
	// svids is nil for an agent with a ServiceAccount.
	svids *svids

	state state
	// flavor is nil until it has been read.
	flavor *provisioningv1.DPUFlavor
	// dpu is the latest copy of the agent's own DPU.
	dpu *provisioningv1.DPU
	// reported is what the API server is known to have. It is nil until then.
	reported *provisioningv1.AgentStatus
	// failedJoin is the resource version of the Secret that the last join failed with.
	failedJoin string
	// keepIdentity starts renewing the token, or the heartbeat, once.
	keepIdentity func()
	// denials counts the attempts in a row that the API server has turned away.
	denials int
}

// errReplaced ends the agent's work: whatever has its DPU's name now is someone else's.
var errReplaced = errors.New("the DPU that this OS was installed for has been replaced")

// errDeleted is for a DPU that is gone while the agent still has the right to see that.
var errDeleted = errors.New("the DPU has been deleted")

// Run does the agent's work, and then keeps its identity and its Node's labels fresh
// until ctx ends. It fails only if the machine lacks what the agent needs to start.
func Run(ctx context.Context, machine Machine, opts Options) error {
	a, err := newAgent(machine, opts)
	if err != nil {
		return err
	}
	defer a.api.hangUp()

	var beside sync.WaitGroup
	defer beside.Wait()
	working, stop := context.WithCancel(ctx)
	defer stop()
	keep := a.renewForever
	if a.svids != nil {
		keep = a.beatForever
	}
	a.keepIdentity = sync.OnceFunc(func() { beside.Go(func() { keep(working) }) })

	err = a.runSteps(working)
	replaced := errors.Is(err, errReplaced)
	if replaced {
		stop()
		a.abandonHost(ctx)
		a.log.Error(err, "Nothing more to do for this DPU", "uid", a.config.UID)
	}
	if inService := err == nil && a.state.configured(); inService || replaced {
		if inService {
			beside.Go(func() { a.followLabels(working) })
		}
		next := a.awaitSuccessor(ctx)
		stop()
		if awaitsPreInstall(next) {
			_ = a.retry(ctx, "PreInstall", func() error { return a.preInstall(ctx) }, a.pause) // It fails only when ctx ends.
		}
	}
	// Exiting would only make systemd start the agent again.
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
	if err := errors.Join(a.load(statePath, &a.state), a.load(flavorPath, &a.flavor)); err != nil {
		return nil, err
	}
	a.state.beginBoot(strings.TrimSpace(string(bootID)), a.clock.Now())
	dial := opts.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: requestTimeout}).DialContext
	}
	if a.api, err = newAPIClient(a.config, dial); err != nil {
		return nil, err
	}
	if identity := a.config.SPIFFE; identity != nil {
		a.svids = &svids{SPIFFE: *identity, dial: dial, clock: a.clock}
		a.api.credential = a.svids.token
	} else if stored := a.storedToken(); stored.Token != "" {
		a.api.token.Store(&stored.Token)
	}
	return a, nil
}

// runSteps fails only when ctx ends or the DPU is replaced.
func (a *agent) runSteps(ctx context.Context) error {
	report := func() error { return a.retry(ctx, "Report", func() error { return a.report(ctx) }, a.pause) }
	for _, s := range steps {
		if !a.due(s) {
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

// orphanedAfter is how many denials in a row show that the agent's DPU is gone, and its rights with it.
const orphanedAfter = 3

// attempt runs a step once, and records the outcome in its condition.
func (a *agent) attempt(ctx context.Context, s step) error {
	remark, err := s.run(a, ctx)
	holds := a.flavor != nil && config.HoldsHost(&a.flavor.Spec)
	answer := err
	if holds && err != nil && s.condition != ConditionAuthenticated && !errors.Is(err, errScript) {
		// A step that keeps failing on the card never asks the API server, and would hold the host past its DPU's end.
		if _, answer = a.authenticate(ctx); errors.Is(answer, errReplaced) {
			return answer
		}
	}
	if a.denials++; !apierrors.IsUnauthorized(answer) && !apierrors.IsForbidden(answer) && !errors.Is(answer, errDeleted) {
		a.denials = 0
	} else if a.denials >= orphanedAfter && (a.isUnknown() || holds) {
		a.abandonHost(ctx)
	}
	switch {
	case err == nil:
		return a.succeeded(s, remark)
	case ctx.Err() != nil || errors.Is(err, errReplaced):
		return err
	case errors.Is(err, errScript):
		a.state.setCondition(s.condition, false, ReasonScriptFailed, err.Error(), a.clock.Now())
		return nil
	}
	a.state.setCondition(s.condition, false, provisioningv1.ReasonFailedToExecute, err.Error(), a.clock.Now())
	if a.isUnknown() && s.condition == ConditionAuthenticated {
		return err // The API server has not answered once, so there is nobody to tell.
	}
	return errors.Join(err, a.report(ctx))
}

func (a *agent) succeeded(s step, remark string) error {
	if s.quiet && remark == "" {
		meta.RemoveStatusCondition(&a.state.Status.Conditions, s.condition)
	} else {
		a.state.setCondition(s.condition, true, s.condition, remark, a.clock.Now())
	}
	if s.once == everyStart {
		return nil
	}
	if a.state.Done == nil {
		a.state.Done = map[string]string{}
	}
	a.state.Done[s.condition] = a.state.Status.BootID
	return a.save(statePath, a.state)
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
