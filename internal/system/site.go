package system

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/system/component"
	"github.com/pitcrew/pitcrew/internal/system/report"
)

const (
	// passTimeout bounds one look at a cluster.
	passTimeout = time.Minute
	// recheck is for a component that someone else runs, whose going no watch of ours shows.
	recheck = time.Minute
	// passInterval is the least time between two looks under one order. A growing cluster has news all the time.
	passInterval = time.Second
)

// order is what every DPU cluster should have. It is not modified.
type order struct {
	version string
	// secrets are the pull secrets' copies.
	secrets []client.Object
	// objects has those of each component that is built in. Others are removed, but for those that are held.
	objects map[string][]client.Object
	held    []string
	// namespaces are those that the objects are in. The first owns them all, since the config is in another cluster.
	namespaces []string
}

// site carries out the current order in one DPU cluster, in a worker of its own.
type site struct {
	cluster *remote.Cluster
	applier *workload.Applier
	order   *atomic.Pointer[order]
	waker   kube.Waker
	slot    report.Slot

	// passed and at are the last order that was looked at, and when.
	passed *order
	at     time.Time
}

// Reconcile visits every component, whatever becomes of the others.
func (s *site) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	o := s.order.Load()
	if o == nil {
		return reconcile.Result{}, nil
	}
	if early := passInterval - time.Since(s.at); early > 0 && o == s.passed {
		return reconcile.Result{RequeueAfter: early}, nil
	}
	s.passed, s.at = o, time.Now()
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	p := &pass{site: s, order: o}
	if err := p.run(ctx); err != nil {
		p.fail("", err)
	}
	s.slot.Post(o.version, p.outcome)
	if p.err != nil || len(p.outcome.Notes) == 0 {
		return reconcile.Result{}, p.err
	}
	return reconcile.Result{RequeueAfter: recheck}, nil
}

// pass is one look at one cluster.
type pass struct {
	*site
	order *order
	owner client.Object
	// foreign has the cluster's other DaemonSets, once they have been needed.
	foreign *appsv1.DaemonSetList

	outcome report.Outcome
	err     error
}

func (p *pass) fail(prefix string, err error) {
	p.err = errors.Join(p.err, err)
	var status apierrors.APIStatus
	switch {
	case meta.IsNoMatchError(err):
		p.outcome.Unready = append(p.outcome.Unready, prefix+"its CRDs are not served yet")
	case errors.As(err, &status) || !unreachable(err):
		p.outcome.Problems = append(p.outcome.Problems, prefix+err.Error())
	default:
		// The words of a network error differ from try to try.
		p.outcome.Problems = append(p.outcome.Problems, "the API server does not answer")
	}
}

func unreachable(err error) bool {
	var network interface{ Timeout() bool }
	return errors.As(err, &network)
}

func (p *pass) run(ctx context.Context) error {
	if err := p.findOwner(ctx); err != nil || p.owner == nil {
		return err
	}
	if _, err := p.applier.Sync(ctx, workload.Set{Owner: p.owner, Name: "pull-secrets", Objects: p.order.secrets}); err != nil {
		return err
	}
	for _, c := range append(slices.Clone(component.All), component.VPC) {
		if !slices.Contains(p.order.held, c.Name) {
			if err := p.visit(ctx, &c); err != nil {
				p.fail(c.Name+": ", err)
			}
		}
	}
	return nil
}

// findOwner leaves a cluster untouched that has never had a component, and is to have none.
func (p *pass) findOwner(ctx context.Context) error {
	if len(p.order.objects) == 0 {
		namespace, err := kube.Find[corev1.Namespace](ctx, p.applier, "", p.order.namespaces[0])
		if namespace != nil {
			p.owner = namespace
		}
		return err
	}
	for _, name := range slices.Backward(p.order.namespaces) {
		var err error
		if p.owner, err = p.applier.Apply(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) visit(ctx context.Context, c *component.Component) error {
	objects := p.order.objects[c.Name]
	if c.Name == component.VPC.Name {
		var chassis vpcv1.OVNChassisList
		if err := p.cluster.Cache.List(ctx, &chassis, client.Limit(1), client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		if len(chassis.Items) == 0 {
			objects = nil
		}
	}
	if len(objects) > 0 {
		other, err := p.runByOthers(ctx, c)
		if err != nil {
			return err
		}
		if other != "" {
			objects, p.outcome.Notes = nil, append(p.outcome.Notes, fmt.Sprintf("%s is left to DaemonSet %s", c.Name, other))
		}
		if err := p.applier.EnsureCRDs(ctx, p.cluster.Cache, c.CRDGroups); err != nil {
			return err
		}
	}
	outcome, err := p.applier.Sync(ctx, workload.Set{Owner: p.owner, Name: c.Name, Objects: objects})
	if err != nil {
		return err
	}
	if len(outcome.Leaving) > 0 {
		p.outcome.Unready = append(p.outcome.Unready, "deleting "+c.Name)
	}
	if lagging := workload.Lagging(outcome.Live); len(lagging) > 0 && p.hasNodes(ctx) {
		p.outcome.Unready = append(p.outcome.Unready, lagging...)
	}
	if c.Name == component.NVIPAM && len(p.order.objects[c.Name]) > 0 {
		return p.ensureNetwork(ctx, component.AddressNetwork(p.owner.GetName()))
	}
	return nil
}

// hasNodes is false before the first DPU has joined, when nothing can run and nothing is missed.
func (p *pass) hasNodes(ctx context.Context) bool {
	var nodes corev1.NodeList
	return p.cluster.Cache.List(ctx, &nodes, client.Limit(1), client.UnsafeDisableDeepCopy) != nil || len(nodes.Items) > 0
}

// runByOthers names a DaemonSet that ran the component's program before we came to.
func (p *pass) runByOthers(ctx context.Context, c *component.Component) (string, error) {
	var ours appsv1.DaemonSetList
	if err := p.applier.List(ctx, &ours, client.MatchingLabels{workload.SetLabel: c.Name}); err != nil || len(ours.Items) > 0 || c.Program == "" {
		return "", err
	}
	if p.foreign == nil {
		list := &appsv1.DaemonSetList{}
		if err := p.cluster.Direct.List(ctx, list, workload.Unclaimed()); err != nil {
			return "", err
		}
		p.foreign = list
	}
	for i := range p.foreign.Items {
		set := &p.foreign.Items[i]
		if slices.ContainsFunc(set.Spec.Template.Spec.Containers, func(container corev1.Container) bool {
			name, _, _ := strings.Cut(strings.ReplaceAll(path.Base(container.Image), "@", ":"), ":")
			return name == c.Program
		}) {
			return set.Namespace + "/" + set.Name, nil
		}
	}
	return "", nil
}

// ensureNetwork creates a network that is missing. Pods name it, so it is neither changed nor removed.
func (p *pass) ensureNetwork(ctx context.Context, network *multus.NetworkAttachmentDefinition) error {
	existing, err := kube.Find[multus.NetworkAttachmentDefinition](ctx, p.cluster.Client, network.Namespace, network.Name)
	if err != nil || existing != nil {
		return err
	}
	return client.IgnoreAlreadyExists(p.cluster.Client.Create(ctx, network))
}
