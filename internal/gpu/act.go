package gpu

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/driver"
	"github.com/pitcrew/pitcrew/internal/gpu/upgrade"
	"github.com/pitcrew/pitcrew/internal/gpu/vfio"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;create;delete

const (
	// hostsAtOnce is how many hosts are written to at a time.
	hostsAtOnce = 16
	// errandTime is how long a pass goes on to further hosts that are in service. The rest are
	// left to the next pass, since a host that is down may be waiting for that.
	errandTime = time.Second
)

// act carries the plans out. One host's failure holds up no other.
func (p *pass) act(ctx context.Context, plans []nodePlan) error {
	var first, withdrawn, stopped, errands []*nodePlan
	orphans := maps.Clone(p.maintenances)
	for i := range plans {
		plan := &plans[i]
		delete(orphans, plan.node.Name)
		switch host := p.maintenances[plan.node.Name]; {
		case p.idle(plan):
		case plan.First:
			first = append(first, plan)
		case host != nil && host.Status.Stop != nil:
			stopped = append(stopped, plan)
		case plan.Change == nil && p.registered(plan.node.Name) != nil:
			withdrawn = append(withdrawn, plan) // Left for later, it could be given a stop.
		default:
			errands = append(errands, plan)
		}
	}
	least := len(withdrawn) + len(stopped) + hostsAtOnce
	if p.deleting() {
		least = len(plans) // There may be no next pass.
	}
	errs := []error{p.actOnEach(ctx, first, len(first))}
	errs = append(errs, p.actOnEach(ctx, slices.Concat(withdrawn, stopped, errands), least))
	// Their Nodes have been deleted.
	for name := range orphans {
		if p.registered(name) != nil {
			errs = append(errs, kube.WithdrawChange(ctx, p.Client, name, upgrade.ChangeName(p.config)), p.awaitCache(ctx, name))
		}
	}
	return errors.Join(errs...)
}

// actOnEach acts on so many of the plans at least, and on more while errandTime lasts. After a
// failure it acts on all, or hosts that keep failing could use up the time of every pass.
func (p *pass) actOnEach(ctx context.Context, plans []*nodePlan, least int) error {
	var (
		group errgroup.Group
		mu    sync.Mutex
		errs  []error
	)
	group.SetLimit(hostsAtOnce)
	began := p.Clock.Now()
	for i, plan := range plans {
		if i >= least && p.Clock.Since(began) >= errandTime {
			if group.Wait() == nil {
				p.comeBackIn(batch)
				break
			}
			least = len(plans)
		}
		group.Go(func() error {
			name := plan.node.Name
			err := errors.Join(p.actOn(kube.For(ctx, p.maintenances[name]), plan), p.awaitCache(ctx, name))
			mu.Lock()
			defer mu.Unlock()
			if errs = append(errs, err); apierrors.IsConflict(err) {
				return nil // It will not recur.
			}
			return err
		})
	}
	_ = group.Wait() // It has only the first of errs.
	return errors.Join(errs...)
}

func (p *pass) awaitCache(ctx context.Context, host string) error {
	return errors.Join(kube.AwaitCache[maintenancev1.HostMaintenance](ctx, p.Client, "", host), kube.AwaitCache[corev1.Node](ctx, p.Client, "", host))
}

func (p *pass) idle(plan *nodePlan) bool {
	return plan.edited == nil && plan.binding.Action == "" && p.worker(plan.node) == nil && upgrade.Same(plan.Change, p.registered(plan.node.Name))
}

func (p *pass) actOn(ctx context.Context, plan *nodePlan) error {
	name := plan.node.Name
	// The retry is raised before its label is taken off, so that a crash loses no request.
	if plan.Retry {
		host := p.maintenances[name].DeepCopy()
		host.Spec.Retry++
		if err := kube.Patch(ctx, p.Client, p.maintenances[name], host); err != nil {
			return err
		}
	}
	if plan.edited != nil {
		if err := kube.Patch(ctx, p.Client, plan.node, plan.edited); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	if plan.Change == nil {
		return errors.Join(kube.WithdrawChange(ctx, p.Client, name, upgrade.ChangeName(p.config)), p.syncWorker(ctx, plan))
	}
	return errors.Join(kube.ApplyChange(ctx, p.Client, name, *plan.Change), p.syncWorker(ctx, plan))
}

// syncWorker leaves the Node with the VFIO worker that its plan needs, or with none.
func (p *pass) syncWorker(ctx context.Context, plan *nodePlan) error {
	worker := p.worker(plan.node)
	switch {
	case worker != nil && !vfio.Does(worker, plan.binding):
		return kube.Delete(ctx, p.Direct, worker)
	case worker != nil || plan.binding.Action == "":
		return nil
	}
	worker = vfio.Worker(p.config, plan.node.Name, plan.binding, driver.Tolerations(&p.config.Spec.Driver, nil))
	worker.Labels[workload.StackLabel] = stack
	workload.Mirror(p.Images, worker)
	// A deletion in the foreground would take the worker that it waits for.
	if !p.deleting() {
		worker.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(p.config, gpuv1.GroupVersion.WithKind(gpuv1.Kind))}
	}
	err := p.Direct.Create(ctx, worker)
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || (apierrors.IsForbidden(err) && p.deleting()) {
		return p.abandonBinding(ctx, plan.node.Name)
	}
	return client.IgnoreAlreadyExists(err)
}

// abandonBinding leaves the GPUs bound until the next reboot. Nothing can unbind
// them once the namespace or the ServiceAccount is going, and the deletion must end.
func (p *pass) abandonBinding(ctx context.Context, name string) error {
	node, err := kube.Find[corev1.Node](ctx, p.Client, "", name)
	if node == nil {
		return err
	}
	before := node.DeepCopy()
	delete(node.Annotations, p.config.VFIOReadyLabel())
	p.Events.Eventf(node, nil, corev1.EventTypeWarning, "StillBound", "Unbind", "The GPUs stay bound to VFIO until the next reboot: DeviceConfig %s can start no pod", p.key)
	return kube.Patch(ctx, p.Client, before, node)
}
