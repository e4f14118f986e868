// Package host is the agent on a trusted host. It finds the host's cards, flashes them
// over rshim, gives them their network, and reboots the host when the coordinator says so.
//
// It watches two objects, its DPUNode and the Secret with its orders, and makes one pass
// over the machine whenever either changes, and at intervals. Every step of a pass is safe
// to repeat. What is not, a flash, is recorded on the host's disk before it is begun.
package host

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// How often the machine is looked at, which costs no request.
const (
	// busyInterval is for a card that is being installed, and the first try after an error.
	busyInterval = time.Second
	// troubleInterval is for a fault that someone may be mending.
	troubleInterval = 5 * time.Second
	idleInterval    = 30 * time.Second
)

// stateDir holds the record of each card's latest flash.
const stateDir = config.StateDir + "/host"

// Options say who the agent is.
type Options struct {
	// Node names the host's Node and DPUNode, and Namespace is the manager's.
	Node, Namespace string
	Log             logr.Logger
}

type agent struct {
	Options
	machine Machine
	api     *apiClient
	bootID  string
	// woken has a value when something has changed since the last pass began.
	woken   kube.Signal
	workers sync.WaitGroup

	// The rest belongs to the goroutine that makes the passes.
	orders config.Orders
	// status is what the agent has to say. It is nil before the first pass.
	status  *provisioningv1.HostAgentStatus
	cards   []*card
	flashes map[string]*flash
	relays  map[string]*relay
	// created has the devices that this process has created, and when.
	created map[string]time.Time
	// toolsChecked is when the reboot tools were last tried.
	toolsChecked   time.Time
	netplanFailure struct {
		err error
		at  time.Time
	}
	// rebooting is the request whose commands have been run.
	rebooting string
}

// Run does the agent's work until ctx ends, and then lets any write to a card finish.
// It fails only if it lacks what it needs to start.
func Run(ctx context.Context, machine Machine, cluster *rest.Config, options Options) error {
	a, err := newAgent(machine, options)
	if err != nil {
		return err
	}
	if a.api, err = newAPIClient(cluster, machine, options, a.woken.Raise); err != nil {
		return err
	}
	defer a.workers.Wait()
	a.api.watch(ctx, &a.workers)

	for backoff := busyInterval; ctx.Err() == nil; {
		pause, err := a.pass(ctx)
		switch {
		case err == nil:
			backoff = busyInterval
		case apierrors.IsConflict(err):
			pause = busyInterval // The watch usually brings the newer object sooner.
		case ctx.Err() == nil:
			a.Log.Error(err, "Will try again")
			pause, backoff = backoff, min(2*backoff, idleInterval)
		}
		// Hosts that lost the API server together do not come back together.
		timer := time.NewTimer(wait.Jitter(pause, 0.2))
		select {
		case <-a.woken:
		case <-timer.C:
		case <-ctx.Done():
		}
		timer.Stop()
	}
	return nil
}

func newAgent(machine Machine, options Options) (*agent, error) {
	bootID, err := machine.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return nil, fmt.Errorf("reading the host's boot ID: %w", err)
	}
	return &agent{
		Options: options, machine: machine, bootID: strings.TrimSpace(string(bootID)), woken: kube.NewSignal(),
		flashes: map[string]*flash{}, relays: map[string]*relay{}, created: map[string]time.Time{},
	}, nil
}

func (a *agent) tools() tools { return tools{a.machine, a.orders.Timeout} }

// pass brings the machine into line with the orders, reports, and returns when to look again.
func (a *agent) pass(ctx context.Context) (time.Duration, error) {
	orders, node, err := a.api.current()
	if orders == nil || err != nil {
		return idleInterval, err
	}
	a.orders = *orders
	if a.status == nil {
		a.status = &provisioningv1.HostAgentStatus{}
		if node != nil && node.Status.HostAgent != nil {
			a.status = node.Status.HostAgent.DeepCopy()
		}
	}
	request := a.rebootRequest(node)

	problems := []error{a.tend(ctx, request != nil)}
	node, err = a.enrol(ctx, node)
	if kube.Refused(err) {
		problems = append(problems, err)
	}
	a.status.DiscoveryProblem = sentence(errors.Join(problems...))
	if node == nil {
		return a.interval(), errors.Join(problems[0], err)
	}

	begin := a.acceptReboot(request)
	if err := a.api.report(ctx, node, a.status); err != nil {
		return 0, err
	}
	if begin {
		a.reboot(ctx, request)
	}
	return a.interval(), err
}

// tend is the machine's part of a pass. It returns why a card may be missing.
func (a *agent) tend(ctx context.Context, aboutToReboot bool) error {
	err := a.findCards()
	a.keepRelays(ctx)
	a.checkBridge()
	a.checkTools(ctx)
	a.status.Cards = nil
	for _, c := range a.cards {
		a.followInstall(ctx, c)
		if !aboutToReboot {
			a.keepNetwork(ctx, c)
		}
		a.status.Cards = append(a.status.Cards, c.report)
	}
	return err
}

func (a *agent) interval() time.Duration {
	interval := idleInterval
	if a.status.BridgeProblem != "" || a.status.DiscoveryProblem != "" || a.status.ResetProblem != "" {
		interval = troubleInterval
	}
	for _, c := range a.cards {
		switch {
		case a.orders.Cards[c.key].Install != nil:
			return busyInterval
		case c.report.RshimProblem != "" || (c.report.Network != nil && c.report.Network.Problem != ""):
			interval = troubleInterval
		}
	}
	return interval
}

// sentence returns an error's text as it may stand in a status, or nothing.
func sentence(err error) string {
	if err == nil {
		return ""
	}
	return kube.Truncate(strings.ReplaceAll(err.Error(), "\n", "; "))
}
