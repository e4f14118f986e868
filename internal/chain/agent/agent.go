// Package agent is the reconciler that runs on each DPU. It watches only its own
// node's chains, interfaces and service pods, and keeps the node's bridge as they say.
package agent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/chain/bridge"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	fieldManager = "pitcrew-switch"
	// resync catches what no watch reports, such as a flow that was deleted from one of the later tables.
	resync = 30 * time.Second
	// retry is the pause after a failure, and between looks for a representor.
	retry = 2 * time.Second
)

// Options configure the agent.
type Options struct {
	Node   string
	Bridge bridge.Bridge
}

type agent struct {
	Options
	client  ports.API
	contact contact
	// changed asks for another pass.
	changed kube.Signal
}

// Run reconciles until ctx ends. It outlasts any absence of the API server or of
// Open vSwitch, and leaves the flows in place when it returns.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	api, err := ports.NewAPI(config, options.Node, fieldManager, restMapper())
	if err != nil {
		return err
	}
	if err := ovs.CheckTools(); err != nil {
		return err
	}
	a := &agent{Options: options, client: api, changed: kube.NewSignal()}
	a.contact = contact{reader: a.client, bridge: a.Bridge, last: time.Now(), changed: kube.NewSignal()}

	var background sync.WaitGroup
	defer background.Wait()
	background.Go(func() { a.Bridge.OVS.Watch(ctx, ports.Bridge, a.changed.Raise) })
	for a.contact.await(ctx) {
		if err := a.serve(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot watch the node's objects")
			kube.Sleep(ctx, retry, nil)
		}
	}
	return nil
}

// serve reconciles until contact has been lost for too long. Its cache ends with it,
// so that flows which were withdrawn never come back from what was true before the outage.
func (a *agent) serve(ctx context.Context) error {
	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() {
		defer stop()
		a.contact.guard(ctx)
	})
	objects, err := a.watch(ctx, &background)
	if err != nil {
		return err
	}
	// Status is written beside the loop, so that a slow API server never holds up the flows.
	reports := make(chan report, 1)
	background.Go(func() { a.publishAll(ctx, reports) })

	for lastErr := ""; ctx.Err() == nil; {
		seen, err := a.observe(ctx, objects)
		if err != nil {
			return err
		}
		outcome := a.Bridge.Sync(ctx, seen.Objects)
		if ctx.Err() != nil {
			break
		}
		select {
		case <-reports:
		default:
		}
		reports <- report{seen, outcome}

		if outcome.Added+outcome.Deleted > 0 {
			log.FromContext(ctx).Info("Changed the flows", "added", outcome.Added)
		}
		if outcome.Err != nil && fmt.Sprint(outcome.Err) != lastErr {
			log.FromContext(ctx).Error(outcome.Err, "Cannot program the switch")
		}
		lastErr = fmt.Sprint(outcome.Err)
		pause := resync
		if outcome.Err != nil || outcome.AwaitsDevice(seen.Interfaces) {
			pause = retry
		}
		kube.Sleep(ctx, pause, a.changed)
	}
	return nil
}
