// Package bridge makes a node's Open vSwitch carry its chains. It keeps nothing in memory
// between calls: what is ours is marked in the switch, so a restart changes nothing there.
package bridge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/chain/flows"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev"
)

const (
	// timeoutKey is the bridge's external ID that holds Objects.Timeout while there are chains.
	timeoutKey = "pitcrew-flow-deletion-timeout"
	// maxSteps is twice what any change takes: a port is added and then has its MTU raised, or the reverse.
	maxSteps = 4
)

// Bridge is the bridge that carries a node's chains.
type Bridge struct {
	OVS   ovs.Client
	Sysfs switchdev.Sysfs
	// PortType is the type of new device ports. If it is empty, they are dpdk where the switch supports that.
	PortType string
	// UplinkMTU is the least that the MTU of a physical port is raised to. It may be zero.
	UplinkMTU int
}

// Objects are what the API server says about one node. Sync does not change them.
type Objects struct {
	Interfaces ports.Interfaces
	Chains     []svcv1.ServiceChain
	Pods       []corev1.Pod
	// Timeout is kept in the switch, for an agent that starts while the API server is away.
	Timeout time.Duration
}

// Sync makes the switch's ports and flows match the objects.
func (b Bridge) Sync(ctx context.Context, objects Objects) *Outcome {
	o := &Outcome{}
	o.Err = b.sync(ctx, objects, o)
	return o
}

func represented(i ports.Interface) bool {
	return (i.InterfaceType == svcv1.InterfaceTypePF || i.InterfaceType == svcv1.InterfaceTypeVF) && !i.Leaving && i.VirtualNetworkName() == ""
}

func (b Bridge) sync(ctx context.Context, objects Objects, o *Outcome) (err error) {
	var representors switchdev.Ports
	if slices.ContainsFunc(objects.Interfaces, represented) {
		if representors, err = b.Sysfs.Scan(); err != nil {
			return err
		}
	}
	state, installed, err := b.read(ctx)
	if err != nil {
		return err
	}
	p := newPlanner(b, objects, state, representors)
	wirings := p.wire()

	// Trouble with ports must not keep the flows from following a chain that was edited or deleted.
	var portsErr error
	for step := 0; portsErr == nil; step++ {
		t := p.transaction(len(wirings) > 0)
		if t.Empty() {
			break
		}
		if portsErr = errors.New("the ports keep changing: something else may be managing them"); step < maxSteps {
			for _, port := range p.foundDown() {
				// The device may have gone, and one that stays up is no reason to hold a deletion.
				_ = b.OVS.SetUp(ctx, port, false)
			}
			portsErr = b.OVS.Commit(ctx, t)
		}
		if state, err = b.OVS.Read(ctx); err != nil {
			return err
		}
		p = newPlanner(b, objects, state, representors)
		wirings = p.wire()
	}

	if b.bringUp(ctx, p) {
		p = newPlanner(b, objects, state, representors)
		wirings = p.wire()
	}

	o.links, o.installed, o.chains = p.links, installed, map[client.ObjectKey]*Wiring{}
	var programs []flows.Program
	for _, w := range wirings {
		o.chains[w.key], programs = w, append(programs, w.compile()...)
	}
	var chains []string
	for n := range objects.Chains {
		chains = append(chains, client.ObjectKeyFromObject(&objects.Chains[n]).String())
	}
	bundle := flows.Diff(installed, programs, chains)
	if err := b.OVS.Apply(ctx, ports.Bridge, bundle); err != nil {
		return err
	}
	o.Wired, o.Added, o.Deleted = true, len(bundle.Add), len(bundle.Delete)
	if bridge, exists := state.Bridges[ports.Bridge]; exists && !bridge.Secure {
		o.unsound = failure("bridge %s must have fail_mode secure, or it also forwards what no chain allows", ports.Bridge)
	}
	return portsErr
}

// read also finds out that the switch's daemon runs, without which a transaction would wait in vain.
func (b Bridge) read(ctx context.Context) (*ovs.State, []ovs.Installed, error) {
	var (
		dumping   sync.WaitGroup
		installed []ovs.Installed
		dumpErr   error
	)
	dumping.Go(func() { installed, dumpErr = b.OVS.Flows(ctx, ports.Bridge, ovs.Cookies{}) })
	state, err := b.OVS.Read(ctx)
	if dumping.Wait(); err != nil {
		return nil, nil, err
	}
	if _, exists := state.Bridges[ports.Bridge]; !exists {
		return state, nil, nil
	}
	return state, installed, dumpErr
}

// bringUp brings up the devices that are needed. It marks those that stay down as unusable, and reports whether there are any.
func (b Bridge) bringUp(ctx context.Context, p *planner) (failed bool) {
	for _, name := range slices.Sorted(maps.Keys(p.needs)) {
		if port := p.state.Ports[name]; port != nil && port.Down && port.Number > 0 {
			if err := b.OVS.SetUp(ctx, port, true); err != nil {
				port.Number, port.Error, failed = 0, fmt.Sprintf("%s cannot be brought up: %v", name, err), true
			}
		}
	}
	return failed
}

// Withdraw deletes the flows of every chain, and leaves the ports.
func (b Bridge) Withdraw(ctx context.Context) error {
	return b.OVS.Apply(ctx, ports.Bridge, ovs.Bundle{Delete: []ovs.Cookies{flows.Ours}})
}

// StoredTimeout returns the Timeout of the last Sync that had chains, or zero.
func (b Bridge) StoredTimeout(ctx context.Context) (time.Duration, error) {
	state, err := b.OVS.Read(ctx)
	if err != nil || state.Bridges[ports.Bridge].IDs[timeoutKey] == "" {
		return 0, err
	}
	return time.ParseDuration(state.Bridges[ports.Bridge].IDs[timeoutKey])
}
