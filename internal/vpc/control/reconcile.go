package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/vpc/plan"
)

const (
	// A pass is followed by a rest of several times its length, so a busy fleet of any size takes a fixed share of a core.
	restFactor   = 4
	shortestRest = 50 * time.Millisecond
	// connectGrace is how long a cluster that is Ready may go unread before status says so.
	connectGrace = 30 * time.Second
	// A write that failed is tried again after a delay that doubles between these.
	firstRetry, lastRetry = 100 * time.Millisecond, 5 * time.Second
)

func restAfter(pass time.Duration) time.Duration { return max(shortestRest, restFactor*pass) }

type reconciler struct {
	kube.Env
	clusters *remote.Clusters
	waker    kube.Waker

	// sites are by the key of their DPUCluster, and backends by the name of their class.
	sites    map[string]*site
	backends map[string]*backend
	// rested is when the next pass may begin, and settled when the grace for connecting ends.
	rested, settled time.Time
}

func (r *reconciler) wake() { r.waker.Wake(everything) }

// lifetime returns the context of a worker, which ends with the controller at the latest.
func (r *reconciler) lifetime(keysAndValues ...any) (context.Context, context.CancelFunc) {
	return context.WithCancel(log.IntoContext(r.waker.Context(), log.Log.WithName("vpc").WithValues(keysAndValues...)))
}

// Reconcile makes one pass over all VPCs.
func (r *reconciler) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	now := r.Clock.Now()
	if now.Before(r.rested) {
		return reconcile.Result{RequeueAfter: r.rested.Sub(now)}, nil
	}
	snapshot, err := r.readHome(ctx)
	if err == nil {
		err = r.readBackends(ctx, snapshot)
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	// What came before may have waited for the API server, which is no work to rest from.
	snapshot.Now = r.Clock.Now()
	if err := r.readClusters(ctx, snapshot); err != nil {
		return reconcile.Result{}, err
	}

	decision := plan.Decide(snapshot)
	certificates := r.instructBackends(decision.Topologies)
	for key, s := range r.sites {
		s.instruct(decision.Clusters[key], certificates)
	}
	r.rested = r.Clock.Now().Add(restAfter(r.Clock.Since(snapshot.Now)))

	var errs []error
	for _, edit := range decision.Edits {
		errs = append(errs, apply(ctx, r.Client, edit))
	}
	if err := errors.Join(errs...); err != nil || !snapshot.Settling {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: r.settled.Sub(snapshot.Now)}, nil
}

// readHome returns what the management cluster holds.
func (r *reconciler) readHome(ctx context.Context) (*plan.Snapshot, error) {
	var (
		classes    vpcv1.IsolationClassList
		vpcs       vpcv1.DPUVPCList
		networks   vpcv1.DPUVirtualNetworkList
		interfaces svcv1.DPUServiceInterfaceList
	)
	config, err := r.OperatorConfig(ctx)
	err = errors.Join(err,
		r.Client.List(ctx, &classes, client.UnsafeDisableDeepCopy),
		r.Client.List(ctx, &vpcs, client.UnsafeDisableDeepCopy),
		r.Client.List(ctx, &networks, client.UnsafeDisableDeepCopy),
		r.Cache.List(ctx, &interfaces, client.UnsafeDisableDeepCopy),
	)
	s := &plan.Snapshot{
		Namespace: r.Namespace, Backends: map[string]plan.Backend{},
		Classes: classes.Items, VPCs: vpcs.Items, Networks: networks.Items, Interfaces: interfaces.Items,
	}
	if config != nil {
		s.MTU = ptr.Deref(ptr.Deref(config.Spec.Networking, operatorv1.Networking{}).HighSpeedMTU, plan.DefaultMTU)
	}
	return s, err
}

// readClusters adds what the DPU clusters hold. It starts to watch them once they are of concern.
func (r *reconciler) readClusters(ctx context.Context, s *plan.Snapshot) error {
	targets, err := r.clusters.Select(ctx, r.Cache, nil)
	if err != nil {
		return err
	}
	for key, known := range r.sites {
		if r.clusters.Get(known.link.Key) != known.link {
			known.stop()
			delete(r.sites, key)
		}
	}
	if r.settled.IsZero() {
		r.settled = s.Now.Add(connectGrace)
	}
	concerned, awaited := plan.ConcernsClusters(s), false
	for _, target := range targets {
		key := target.Key().String()
		if r.sites[key] == nil && target.Cluster != nil && concerned {
			r.sites[key], r.settled = r.startSite(target.Cluster), s.Now.Add(connectGrace)
		}
		if r.sites[key] != nil && target.Cluster != nil {
			if cluster, ok := r.sites[key].read(ctx); ok {
				s.Clusters = append(s.Clusters, cluster)
				continue
			}
		}
		s.Unread = append(s.Unread, key)
		awaited = awaited || target.DPUCluster.Status.Phase == provisioningv1.ClusterReady
	}
	s.Settling = concerned && awaited && s.Now.Before(r.settled)
	return nil
}

// apply makes one edit. Losing a race is no error: the winner's write is on its way to the cache, and brings another pass.
func apply(ctx context.Context, c client.Client, edit plan.Edit) error {
	var err error
	subject := edit.Before
	if edit.After == nil {
		err = kube.Delete(ctx, c, edit.Before)
	} else {
		// The answer is decoded over it, and parts of it are the cache's.
		subject, _ = edit.After.DeepCopyObject().(client.Object)
		switch {
		case edit.Before == nil:
			err = c.Create(ctx, subject)
		case edit.Status:
			err = client.IgnoreNotFound(kube.UpdateStatus(ctx, c, edit.Before, subject))
		default:
			err = client.IgnoreNotFound(kube.Patch(ctx, c, edit.Before, subject))
		}
	}
	if err == nil || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return nil
	}
	return fmt.Errorf("writing %s: %w", subject.GetName(), err)
}
