package fanout

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpuclusters,verbs=get;list;watch

// A cluster that has yet to report is usually about to, and status is not written meanwhile.
const (
	// changePatience bounds that wait after an edit.
	changePatience = 2 * time.Second
	// restartPatience bounds it while the status is of the current generation, as
	// after a restart, when every cluster must first be connected.
	restartPatience = time.Minute
	// claimPatience bounds the wait for a claim. That is read from a cache, so a cluster that hangs makes it too.
	claimPatience = 30 * time.Second
)

// parents reconciles one kind of parent. It never talks to a DPU cluster.
type parents[P client.Object] struct {
	kube.Env
	kind     Kind[P]
	clusters *remote.Clusters
	changed  kube.Waker

	// deciding is held from reading the reports to storing what follows from them.
	deciding sync.RWMutex
	// waitUntil, which deciding guards, is when each parent stops waiting for a report.
	waitUntil map[client.ObjectKey]time.Time

	mu      sync.Mutex
	copiers map[*remote.Cluster]*copier[P]
}

// Setup adds the controllers for one kind of parent.
func Setup[P client.Object](mgr manager.Manager, env kube.Env, clusters *remote.Clusters, kind Kind[P]) error {
	p := &parents[P]{
		Env: env, kind: kind, clusters: clusters,
		waitUntil: map[client.ObjectKey]time.Time{}, copiers: map[*remote.Cluster]*copier[P]{},
	}
	b := builder.ControllerManagedBy(mgr).Named(p.name()).
		For(kind.Parent).
		Watches(&provisioningv1.DPUCluster{}, kube.All(env.Cache, kind.List), builder.WithPredicates(kube.Changed(func(old, updated *provisioningv1.DPUCluster) bool {
			return old.Status.Phase != updated.Status.Phase || !maps.Equal(old.Labels, updated.Labels)
		}))).
		WatchesRawSource(&p.changed).
		WatchesRawSource(clusters.Connections(func(ctx context.Context, _ client.ObjectKey) []reconcile.Request {
			return kube.Requests(ctx, env.Cache, Clone(kind.List))
		}))
	if prerequisite := kind.Prerequisite; prerequisite != nil {
		b = b.Watches(prerequisite.Watch, prerequisite.Handler)
	}
	return errors.Join(b.Complete(kube.Quietly(p)), InEachCluster(mgr, clusters, p.copyTo))
}

func (p *parents[P]) name() string { return strings.ToLower(KindOf(p.kind.Parent)) }

// Reconcile keeps a parent's finalizer and status, and wakes the copiers that have work to do.
func (p *parents[P]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p.deciding.Lock()
	defer p.deciding.Unlock()
	key, parent := request.NamespacedName, Clone(p.kind.Parent)
	if err := p.Client.Get(ctx, key, parent); apierrors.IsNotFound(err) {
		p.forget(key)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	deleting := parent.GetDeletionTimestamp() != nil
	if before := Clone(parent); !deleting && controllerutil.AddFinalizer(parent, p.kind.Finalizer) {
		if err := kube.Patch(ctx, p.Client, before, parent); err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
	}
	targets, err := p.clusters.Select(ctx, p.Cache, nil)
	if err != nil {
		return reconcile.Result{}, err
	}

	before := Clone(parent)
	sites := p.observe(parent, targets)
	// A cluster that has not been heard yet may have a claim.
	unheard := p.kind.Shares != nil && slices.ContainsFunc(sites, func(s site) bool { return s.selected && s.reachable && !s.hasReport })
	var shortage error
	var wait time.Duration
	if unheard {
		wait = p.patience(parent, true, claimPatience)
	}
	if wait <= 0 {
		shortage = p.allot(parent, sites)
	}
	allotted := !equality.Semantic.DeepEqual(before, parent)
	for i := range sites {
		s := &sites[i]
		if s.goal = p.kind.intent(parent, targets[i].DPUCluster); s.wake != nil && (!s.reported() || s.goal.forfeited != nil) {
			s.wake(key)
		}
		if p.kind.Shares != nil && s.selected && !s.reachable {
			s.goal.fault = nil // It is dealt a share when it can be asked for its claim.
		}
	}
	sum := summarize(sites, deleting)
	if deleting && len(sum.unready) == 0 {
		controllerutil.RemoveFinalizer(parent, p.kind.Finalizer)
		return reconcile.Result{}, client.IgnoreNotFound(kube.Patch(ctx, p.Client, before, parent))
	}
	if !unheard {
		wait = p.patience(parent, sum.silent, changePatience)
	}
	if wait > 0 && !allotted {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	if shortage != nil {
		sum.failures = []string{shortage.Error()}
	}
	if err := p.setStatus(ctx, parent, sum); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, client.IgnoreNotFound(kube.UpdateStatus(ctx, p.Client, before, parent))
}

// forget has each cluster drop its report, and any copy that outlived its parent.
func (p *parents[P]) forget(key client.ObjectKey) {
	delete(p.waitUntil, key)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.copiers {
		c.wake.Wake(key)
	}
}

func (p *parents[P]) observe(parent P, targets []remote.Target) []site {
	p.mu.Lock()
	defer p.mu.Unlock()
	sites := make([]site, len(targets))
	for i, target := range targets {
		selected, invalid := p.kind.selects(parent, target.DPUCluster)
		status := target.DPUCluster.Status
		sites[i] = site{
			name:        target.Key().String(),
			selected:    selected,
			undecided:   invalid != nil,
			reachable:   status.Phase == provisioningv1.ClusterReady,
			everReached: meta.IsStatusConditionTrue(status.Conditions, provisioningv1.DPUClusterCondCreated),
		}
		if c := p.copiers[p.clusters.Get(target.Key())]; c != nil {
			sites[i].wake = c.wake.Wake
			sites[i].report, sites[i].hasReport = c.reports[client.ObjectKeyFromObject(parent)]
		}
	}
	return sites
}

func (p *parents[P]) allot(parent P, sites []site) error {
	if p.kind.Shares == nil || parent.GetDeletionTimestamp() != nil {
		return nil
	}
	demand := Demand{Claims: map[string]string{}, Unused: func(cluster string) bool {
		i := slices.IndexFunc(sites, func(s site) bool { return s.name == cluster })
		return i < 0 || sites[i].vacated()
	}}
	for _, s := range sites {
		if s.selected && s.reachable {
			demand.Selected, demand.Claims[s.name] = append(demand.Selected, s.name), s.report.claim
		}
	}
	return p.kind.Shares.Allot(parent, demand)
}

// patience returns how much longer a parent's status waits for a silent cluster.
func (p *parents[P]) patience(parent P, silent bool, limit time.Duration) time.Duration {
	key, now := client.ObjectKeyFromObject(parent), p.Clock.Now()
	if !silent {
		delete(p.waitUntil, key)
		return 0
	}
	if _, observed := p.kind.Status(parent); *observed == parent.GetGeneration() {
		limit = restartPatience
	}
	if until, waiting := p.waitUntil[key]; !waiting || until.After(now.Add(limit)) {
		p.waitUntil[key] = now.Add(limit)
	}
	return p.waitUntil[key].Sub(now)
}

func (p *parents[P]) setStatus(ctx context.Context, parent P, sum summary) error {
	conditions, observed := p.kind.Status(parent)
	*observed = parent.GetGeneration()
	stages := kube.Stages{Conditions: kube.Conditions{List: conditions, Generation: *observed, Now: p.Clock.Now()}}
	if prerequisite := p.kind.Prerequisite; prerequisite != nil {
		unmet, err := prerequisite.Unmet(ctx, parent)
		if err != nil {
			return err
		}
		stages.Types = append(stages.Types, prerequisite.Condition)
		if unmet == "" {
			stages.Success(prerequisite.Condition)
		} else {
			stages.Pending(prerequisite.Condition, unmet)
		}
	}
	stages.Types = append(stages.Types, p.kind.Reconciled, p.kind.Ready)
	sum.set(stages, p.kind.Reconciled, p.kind.Ready)
	stages.Summarize()
	return nil
}
