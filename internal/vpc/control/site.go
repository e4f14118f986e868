package control

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	vpcv1 "github.com/pitcrew/pitcrew/api/vpc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nvipam"
	"github.com/pitcrew/pitcrew/internal/vpc/plan"
)

// site is one DPU cluster, for as long as its link lasts. This file reads it.
type site struct {
	link      *remote.Cluster
	namespace string
	wake      func()
	stop      context.CancelFunc

	nodes, chassis, single, grouped, ipPools, cidrPools watched

	orders *mailbox[order]
	// creating counts the chassis that may exist without being in the cache.
	creating atomic.Int32
	// refusal is why the cluster turned down a write of the latest order.
	refusal atomic.Pointer[string]
}

// watched is one kind in the cluster's shared cache.
type watched struct{ filled atomic.Bool }

func (r *reconciler) startSite(link *remote.Cluster) *site {
	s := &site{link: link, namespace: r.Namespace, wake: r.wake, orders: newMailbox[order]()}
	var ctx context.Context
	ctx, s.stop = r.lifetime("dpuCluster", link.Key)
	go follow(ctx, s, &s.nodes, &corev1.Node{}, func(old, updated *corev1.Node) bool {
		return old == updated || !maps.Equal(old.Labels, updated.Labels)
	})
	go follow(ctx, s, &s.chassis, &vpcv1.OVNChassis{}, func(_, _ *vpcv1.OVNChassis) bool { return true })
	go follow(ctx, s, &s.single, &svcv1.ServiceInterface{}, func(_, i *svcv1.ServiceInterface) bool { return i.Spec.VirtualNetworkName() != "" })
	go follow(ctx, s, &s.grouped, &svcv1.NodeServiceInterfaces{}, func(_, group *svcv1.NodeServiceInterfaces) bool { return plan.Serves(group) })
	go follow(ctx, s, &s.ipPools, &nvipam.IPPool{}, func(_, pool *nvipam.IPPool) bool { return pool.Namespace == s.namespace })
	go follow(ctx, s, &s.cidrPools, &nvipam.CIDRPool{}, func(_, pool *nvipam.CIDRPool) bool { return pool.Namespace == s.namespace })
	go s.work(ctx)
	return s
}

// follow wakes the reconciler for the events of a kind that matter. A creation or a deletion passes its object twice.
func follow[T client.Object](ctx context.Context, s *site, w *watched, kind T, matters func(old, updated T) bool) {
	informer := s.link.AwaitInformer(ctx, kind)
	if informer == nil {
		return
	}
	tell := func(old, updated any) {
		before, _ := old.(T)
		// A deletion that was missed comes in a wrapper.
		if after, typed := updated.(T); !typed || matters(before, after) {
			s.wake()
		}
	}
	either := func(object any) { tell(object, object) }
	handle, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: either, UpdateFunc: tell, DeleteFunc: either})
	if err != nil {
		log.FromContext(ctx).V(1).Info("The link ended before a watch began", "error", err)
		return
	}
	defer informer.RemoveEventHandler(handle) //nolint:errcheck // It fails only for a handle of another informer.
	if toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		w.filled.Store(true)
		s.wake()
	}
	<-ctx.Done()
}

var errNotFilled = errors.New("the cache is not filled")

// read returns what the caches hold, without waiting. It fails until all of them are filled.
func (s *site) read(ctx context.Context) (plan.Cluster, bool) {
	list := func(w *watched, into client.ObjectList, options ...client.ListOption) error {
		if !w.filled.Load() {
			return errNotFilled
		}
		return s.link.Cache.List(ctx, into, append(options, client.UnsafeDisableDeepCopy)...)
	}
	// A cluster may lack nv-ipam. If it has it, pools that are merely not read yet must not pass for none: every node would lose its tunnel.
	pools := func(w *watched, resource string, into client.ObjectList) error {
		if apierrors.IsNotFound(s.link.Cache.Get(ctx, client.ObjectKey{Name: resource + "." + nvipam.GroupVersion.Group}, kube.PartialCRD())) {
			return nil
		}
		return list(w, into, client.InNamespace(s.namespace))
	}
	var (
		nodes     corev1.NodeList
		chassis   vpcv1.OVNChassisList
		single    svcv1.ServiceInterfaceList
		grouped   svcv1.NodeServiceInterfacesList
		ipPools   nvipam.IPPoolList
		cidrPools nvipam.CIDRPoolList
	)
	// This comes before the list, which then has each chassis that it no longer counts.
	cluster := plan.Cluster{Key: s.link.Key.String(), Arriving: s.creating.Load() > 0}
	err := errors.Join(
		list(&s.nodes, &nodes), list(&s.chassis, &chassis), list(&s.single, &single), list(&s.grouped, &grouped),
		pools(&s.ipPools, "ippools", &ipPools), pools(&s.cidrPools, "cidrpools", &cidrPools),
	)
	cluster.Nodes, cluster.Chassis, cluster.IPPools, cluster.CIDRPools = nodes.Items, chassis.Items, ipPools.Items, cidrPools.Items
	cluster.Single = slices.DeleteFunc(single.Items, func(i svcv1.ServiceInterface) bool { return i.Spec.VirtualNetworkName() == "" })
	cluster.Grouped = slices.DeleteFunc(grouped.Items, func(group svcv1.NodeServiceInterfaces) bool { return !plan.Serves(&group) })
	if refusal := s.refusal.Load(); refusal != nil {
		cluster.Refusal = *refusal
	}
	return cluster, err == nil
}
