package dataplane

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// parallelRequests is how many changes are written at once.
const parallelRequests = 8

// observe reads what the coordinator says of the run's hosts.
func (p *pass) observe(ctx context.Context) (*rollout.Rollout, error) {
	r := &rollout.Rollout{Deployment: p.d, Machines: map[string]rollout.Machine{}, RebootPod: p.rebootPod(), Now: p.now}
	for _, run := range p.d.Status.Progress.Runs {
		for _, host := range run.Hosts {
			maintenance, err := kube.Find[maintenancev1.HostMaintenance](ctx, p.Client, "", host.Machine)
			if err != nil {
				return nil, err
			}
			if maintenance == nil {
				continue
			}
			machine := rollout.Machine{HostMaintenance: maintenance}
			if stop := maintenance.Status.Stop; stop != nil && stop.Reboot != nil {
				node, err := kube.Find[corev1.Node](ctx, p.Cache, "", host.Machine)
				if err != nil {
					return nil, err
				}
				if node != nil {
					machine.BootID = node.Status.NodeInfo.BootID
				}
			}
			r.Machines[host.Machine] = machine
		}
	}
	return r, nil
}

// tellCoordinator registers, reports on and withdraws the run's changes. One host's error holds up no other.
func (p *pass) tellCoordinator(ctx context.Context, r *rollout.Rollout) error {
	requests := r.Requests()
	problems := make([]error, len(requests))
	var group errgroup.Group
	group.SetLimit(parallelRequests)
	for i, request := range requests {
		group.Go(func() error {
			if request.Change == nil {
				problems[i] = kube.WithdrawChange(ctx, p.Client, request.Machine, request.Name)
			} else {
				problems[i] = kube.ApplyChange(ctx, p.Client, request.Machine, *request.Change)
			}
			return nil
		})
	}
	// The first in order, so that the message stays the same.
	return cmp.Or(append(problems, group.Wait())...)
}

// announce registers a coordinated run as Preparing while it waits for something that is on its way, such as
// certificates, so that changes which were applied with it keep their hosts for it. Otherwise it takes that back.
func (p *pass) announce(ctx context.Context, soon bool) error {
	var wanted map[string]maintenancev1.Change
	if soon && !slices.ContainsFunc(p.input.NodeSets, func(set nodeSet) bool {
		return p.d.Has(set.Name) && set.Status.Conditions.Get(dataplanev1.ConditionSetupReady).Reason == dataplanev1.ReasonError
	}) {
		var lookups error
		p.input.Machine = p.machines(ctx, &lookups)
		if wanted, _ = rollout.Stops(p.input, p.rebootPod()); lookups != nil { // Without a plan there are no hosts.
			return lookups
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		change := wanted[name]
		change.State, change.Message = maintenancev1.ChangePreparing, "its inventory and certificates are being made"
		host, err := kube.Find[maintenancev1.HostMaintenance](ctx, p.Client, "", name)
		// Another Deployment's change stays until this one has the NodeSet.
		if err == nil && (host == nil || host.Change(change.Name) == nil) {
			err = kube.ApplyChange(ctx, p.Client, name, change)
		}
		if err != nil {
			return err
		}
	}
	hosts, err := p.hostsOf(ctx, client.ObjectKeyFromObject(p.d))
	for i := range hosts {
		if _, keep := wanted[hosts[i].Name]; !keep && err == nil {
			err = p.withdraw(ctx, hosts[i].Name, func(_ *maintenancev1.HostMaintenance, change maintenancev1.Change) bool {
				return change.Revision == rollout.Revision(p.d)
			})
		}
	}
	return err
}

// hostsOf returns, for reading only, the hosts that have a change of a Deployment of that name.
func (p *pass) hostsOf(ctx context.Context, key client.ObjectKey) ([]maintenancev1.HostMaintenance, error) {
	var hosts maintenancev1.HostMaintenanceList
	err := p.Cache.List(ctx, &hosts, client.MatchingFields{indexByRequestor: key.String()}, client.UnsafeDisableDeepCopy)
	return hosts.Items, err
}

// withdrawLeftovers takes a deleted Deployment's changes off their hosts, once none of its pods can be at work there.
// It also takes those that were announced for hosts which the plan then left out.
func (p *pass) withdrawLeftovers(ctx context.Context, key client.ObjectKey) error {
	hosts, err := p.hostsOf(ctx, key)
	if err != nil {
		return err
	}
	var planned sets.Set[[2]string]
	if p.d != nil && p.d.Status.Progress != nil {
		planned = sets.New[[2]string]()
		for _, run := range p.d.Status.Progress.Runs {
			for _, host := range run.Hosts {
				planned.Insert([2]string{host.Machine, rollout.ChangeName(key.Namespace, run.NodeSet)})
			}
		}
	}
	requestor := maintenancev1.Requestor{Kind: dataplanev1.KindDeployment, Namespace: key.Namespace, Name: key.Name}
	leftover := func(host string, change maintenancev1.Change) bool {
		return change.Requestor == requestor &&
			(p.d == nil || change.Revision != rollout.Revision(p.d) || (planned != nil && !planned.Has([2]string{host, change.Name})))
	}
	hosts = slices.DeleteFunc(hosts, func(host maintenancev1.HostMaintenance) bool {
		return !slices.ContainsFunc(host.Spec.Changes, func(change maintenancev1.Change) bool { return leftover(host.Name, change) })
	})
	if len(hosts) == 0 {
		return nil
	}
	busy, err := p.atWork(ctx, key)
	if err != nil {
		return err
	}
	for i := range hosts {
		err := p.withdraw(ctx, hosts[i].Name, func(host *maintenancev1.HostMaintenance, change maintenancev1.Change) bool {
			if leftover(host.Name, change) && busy && host.InStop(change.Name) {
				p.comeBackIn(pollInterval)
				return false
			}
			return leftover(host.Name, change)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// releaseMended frees the hosts that an earlier run left failed, and on which this uncoordinated one has now succeeded.
func (p *pass) releaseMended(ctx context.Context) error {
	if p.d.Coordinated() {
		return nil // It has taken their changes over.
	}
	var earlier dataplanev1.OpenStackDataPlaneDeploymentList
	if err := p.Cache.List(ctx, &earlier, client.InNamespace(p.d.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	for i := range earlier.Items {
		d := &earlier.Items[i]
		if !d.Failed() || d.Status.Progress == nil {
			continue
		}
		for _, run := range d.Status.Progress.Runs {
			set := p.source.NodeSets[run.NodeSet]
			if set == nil || !p.d.Has(set.Name) {
				continue
			}
			reached, _ := rollout.Inventory(set).Select(p.d.Spec.AnsibleLimit) // A limit that cannot be read frees none.
			for _, host := range run.Hosts {
				if !slices.Contains(reached, host.Name) {
					continue
				}
				err := p.withdraw(ctx, host.Machine, func(_ *maintenancev1.HostMaintenance, change maintenancev1.Change) bool {
					return change.Revision == rollout.Revision(d) && change.State == maintenancev1.ChangeFailed
				})
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// withdraw takes the chosen changes off a host, as it is after this process's own writes.
func (p *pass) withdraw(ctx context.Context, name string, chosen func(*maintenancev1.HostMaintenance, maintenancev1.Change) bool) error {
	host, err := kube.Find[maintenancev1.HostMaintenance](ctx, p.Client, "", name)
	if err != nil || host == nil {
		return err
	}
	for _, change := range host.Spec.Changes {
		if chosen(host, change) {
			if err := kube.WithdrawChange(ctx, p.Client, name, change.Name); err != nil {
				return err
			}
		}
	}
	return nil
}
