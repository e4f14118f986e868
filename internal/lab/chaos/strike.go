package chaos

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pitcrew/pitcrew/internal/lab"

	"github.com/pitcrew/pitcrew/internal/kube"
)

var servers = map[Action]lab.Server{RestartAPIServer: lab.APIServer, RestartDPUAPIServer: lab.DPUAPIServer, RestartEtcd: lab.Etcd}

// hear turns the ledger's events into stages. The hardware waits for it.
func (r *run) hear(ctx context.Context, event lab.Event) {
	host := r.lab.Host(event.Host)
	if host == nil {
		return
	}
	r.mu.Lock()
	r.lastEvent = event.At
	evicting := r.evicting[event.Host]
	r.evicting[event.Host] = event.Kind == lab.Evicted || (evicting && event.Kind != lab.Released)
	r.mu.Unlock()

	switch event.Kind {
	case lab.Evicted:
		if !evicting {
			r.reach(ctx, Draining, host, 0)()
		}
	case lab.FlashBegun:
		r.reach(ctx, Transferring, host, event.Card)()
	case lab.InstallBegun:
		r.reach(ctx, Installing, host, event.Card)()
	case lab.Flashed:
		r.reach(ctx, Starting, host, event.Card)()
	case lab.RebootBegun:
		r.reach(ctx, Rebooting, host, 0)()
		// An edit that never reaches the waiting hosts thus stalls the run, and is not excused by their having gone first.
		_ = until(ctx, func() bool { return r.editing.Load() == 0 }) // The run has ended, if it fails.
	case lab.Reachable:
		r.reach(ctx, Returning, host, 0)
	case lab.Released:
		r.reach(ctx, Released, host, 0)
	default:
	}
}

// start runs a task, unless the run has ended, and reports whether it did.
func (r *run) start(task func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.ended {
		r.tasks.Go(task)
	}
	return !r.ended
}

// reach sets off the strikes whose moment has come. The function that it returns waits until those without a delay have landed.
func (r *run) reach(ctx context.Context, stage Stage, host *lab.Host, card int) (await func()) {
	r.mu.Lock()
	r.reached[stage]++
	due := slices.DeleteFunc(slices.Clone(r.Strikes), func(s Strike) bool { return s.At.Stage != stage || s.At.Nth != r.reached[stage] })
	r.busy += len(due)
	r.mu.Unlock()

	var landing sync.WaitGroup
	for _, strike := range due {
		landed := func() {}
		if strike.At.DelayMillis == 0 {
			landing.Add(1)
			landed = sync.OnceFunc(landing.Done)
		}
		if !r.start(func() {
			defer landed()
			if kube.Sleep(ctx, millis(strike.At.DelayMillis), nil) {
				r.deal(ctx, &Blow{Strike: strike, Host: host.Name}, host.Cards[card], landed)
			}
		}) {
			landed()
		}
	}
	return landing.Wait
}

// deal carries out a strike to its end, and records it. It calls proceed once the hardware may go on.
func (r *run) deal(ctx context.Context, blow *Blow, card *lab.Card, proceed func()) {
	blow.Began = time.Now()
	landed := func() {
		r.mu.Lock()
		r.blows = append(r.blows, blow)
		r.mu.Unlock()
		r.say("%s, at %s on %s", blow.Strike, blow.At, blow.Host)
		proceed()
	}
	var err error
	if blow.Action == KillDPUAgent {
		// It is over once it is set, since an agent may have less left to do.
		killed := card.Arm.KillAgentAfter(blow.Acts)
		proceed()
		r.start(func() {
			select {
			case <-killed:
				landed()
			case <-ctx.Done():
			}
		})
	} else {
		err = r.land(ctx, blow, landed)
	}
	if err != nil {
		r.fail(fmt.Errorf("%s: %w", blow.Strike, err))
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.busy--
	r.lastEvent = time.Now()
	blow.Ended = r.lastEvent
}

// land returns once the strike is over.
func (r *run) land(ctx context.Context, blow *Blow, landed func()) error {
	last := func() {
		landed()
		kube.Sleep(ctx, millis(blow.Millis), nil)
	}
	if server, ok := servers[blow.Action]; ok {
		return r.lab.Restart(ctx, server, last)
	}
	switch {
	case blow.Action == KillManager:
		r.killing.Lock()
		defer r.killing.Unlock()
		// Killing one that has yet to start would prove little.
		if err := until(ctx, func() bool { return r.lab.WaitForManager(ctx) == nil }); err != nil {
			return err
		}
		r.lab.KillManager()
		landed()
		return nil
	case blow.Action == KillHostAgent:
		defer landed()
		return r.lab.Fault(string(blow.Action), blow.Host)
	case slices.Contains(bmcFaults, blow.Action):
		if err := r.lab.Fault(string(blow.Action), blow.Host); err != nil {
			return err
		}
		last()
		return r.lab.Fault("clear", blow.Host)
	}
	return r.edit(ctx, blow.Strike, last)
}
