package readiness

import (
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

const indexByNode = "readiness.node"

// view is what one DPU's cluster says about it. The objects are the cache's own.
type view struct {
	cluster *provisioningv1.DPUCluster
	// node is nil if the cluster does not have it.
	node       *corev1.Node
	pods       corev1.PodList
	chains     svcv1.ServiceChainList
	interfaces svcv1.ServiceInterfaceList
	entries    svcv1.NodeServiceInterfacesList
}

// viewer reads only caches that are already filled, so a cluster that hangs holds up no reconcile.
type viewer struct {
	clusters *remote.Clusters
	// filled holds each *remote.Cluster that is ready to be read.
	filled sync.Map
}

// fill prepares a cluster's caches, and calls done once they can be read.
func (w *viewer) fill(ctx context.Context, cluster *remote.Cluster, done func()) {
	err := errors.Join(
		kube.Index(ctx, cluster.Cache, indexByNode, func(p *corev1.Pod) []string { return []string{p.Spec.NodeName} }),
		kube.Index(ctx, cluster.Cache, indexByNode, func(c *svcv1.ServiceChain) []string { return []string{c.Spec.Node} }),
		kube.Index(ctx, cluster.Cache, indexByNode, func(i *svcv1.ServiceInterface) []string { return []string{i.Spec.Node} }),
		kube.Index(ctx, cluster.Cache, indexByNode, func(n *svcv1.NodeServiceInterfaces) []string { return []string{n.Spec.Node} }),
	)
	for _, kind := range []client.Object{&corev1.Pod{}, &svcv1.ServiceChain{}, &svcv1.ServiceInterface{}, &svcv1.NodeServiceInterfaces{}} {
		if err == nil {
			_, err = cluster.Cache.GetInformer(ctx, kind)
		}
	}
	if err != nil {
		if ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot follow the services on the cluster's DPUs")
		}
		return
	}
	w.filled.Store(cluster, true)
	context.AfterFunc(ctx, func() { w.filled.Delete(cluster) })
	done()
}

// read returns nil if the cluster cannot be read yet.
func (w *viewer) read(ctx context.Context, of *provisioningv1.DPUCluster, node string) (*view, error) {
	cluster := w.clusters.Get(client.ObjectKeyFromObject(of))
	if _, filled := w.filled.Load(cluster); !filled {
		return nil, nil
	}
	v := &view{cluster: of, node: cluster.Node(node)}
	for _, list := range []client.ObjectList{&v.pods, &v.chains, &v.interfaces, &v.entries} {
		if err := cluster.Cache.List(ctx, list, client.MatchingFields{indexByNode: node}, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
	}
	return v, nil
}
