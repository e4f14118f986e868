package dataplane

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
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

// withdrawLeftovers takes a deleted Deployment's changes off their hosts, once none of its pods can be at work there.
func (p *pass) withdrawLeftovers(ctx context.Context, key client.ObjectKey) error {
	var hosts maintenancev1.HostMaintenanceList
	if err := p.Cache.List(ctx, &hosts, client.MatchingFields{indexByRequestor: key.String()}, client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	requestor := maintenancev1.Requestor{Kind: dataplanev1.KindDeployment, Namespace: key.Namespace, Name: key.Name}
	leftover := func(change maintenancev1.Change) bool {
		return change.Requestor == requestor && (p.d == nil || change.Revision != rollout.Revision(p.d))
	}
	hosts.Items = slices.DeleteFunc(hosts.Items, func(host maintenancev1.HostMaintenance) bool {
		return !slices.ContainsFunc(host.Spec.Changes, leftover)
	})
	if len(hosts.Items) == 0 {
		return nil
	}
	pods, err := p.livePods(ctx, key.Namespace)
	if err != nil {
		return err
	}
	busy := slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Labels[dataplanev1.DeploymentLabel] == key.Name })
	for i := range hosts.Items {
		err := p.withdraw(ctx, hosts.Items[i].Name, func(host *maintenancev1.HostMaintenance, change maintenancev1.Change) bool {
			if leftover(change) && busy && host.InStop(change.Name) {
				p.comeBackIn(pollInterval)
				return false
			}
			return leftover(change)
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
