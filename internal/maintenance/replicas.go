package maintenance

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/replica"
)

// +kubebuilder:rbac:groups="",namespace=dpf-operator-system,resources=pods,verbs=list;watch

// replicas knows where the manager's pods are. The zero value knows of none.
type replicas struct {
	pods     cache.Cache
	nodes    client.Reader
	ownNode  string
	stepDown func()
}

// newReplicas watches the manager's pods, if this process is in one and can step down.
func newReplicas(mgr manager.Manager, env kube.Env, ownNode string, stepDown func()) (replicas, error) {
	if ownNode == "" || stepDown == nil {
		return replicas{}, nil
	}
	pods, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
		DefaultNamespaces:    map[string]cache.Config{env.Namespace: {}},
		DefaultLabelSelector: replica.Selector(),
		DefaultTransform:     cache.TransformStripManagedFields(),
	})
	if err != nil {
		return replicas{}, fmt.Errorf("the cache of the manager's pods: %w", err)
	}
	return replicas{pods: pods, nodes: env.Cache, ownNode: ownNode, stepDown: stepDown}, mgr.Add(pods)
}

// source hands a controller the events of the manager's pods.
func (r replicas) source(events handler.EventHandler) source.Source {
	if r.pods == nil {
		return &kube.Waker{}
	}
	return source.Kind[client.Object](r.pods, &corev1.Pod{}, events)
}

func (r replicas) list(ctx context.Context) []corev1.Pod {
	var pods corev1.PodList
	if r.pods == nil || r.pods.List(ctx, &pods, client.UnsafeDisableDeepCopy) != nil {
		return nil // A cache that has started fails only when the process ends.
	}
	return pods.Items
}

// on reports whether a replica is on the Node. Transfers to BMCs pass through standbys too.
func (r replicas) on(ctx context.Context, node string) bool {
	return slices.ContainsFunc(r.list(ctx), func(pod corev1.Pod) bool {
		return pod.Spec.NodeName == node && !kube.PodEnded(&pod)
	})
}

// relieved reports whether a replica on another Node is fit to lead.
func (r replicas) relieved(ctx context.Context) bool {
	return slices.ContainsFunc(r.list(ctx), func(pod corev1.Pod) bool {
		ready := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
		if !ready || pod.DeletionTimestamp != nil || pod.Spec.NodeName == r.ownNode {
			return false
		}
		node, err := kube.Find[corev1.Node](ctx, r.nodes, "", pod.Spec.NodeName)
		return err == nil && node != nil && kube.NodeReady(node) && !node.Spec.Unschedulable
	})
}

// handOver is called before a host's stop is opened. It reports whether that is
// left to the next leader, because this one runs on the host and is stepping down.
func (r replicas) handOver(ctx context.Context, host string) bool {
	if host != r.ownNode || !r.relieved(ctx) {
		return false
	}
	r.stepDown()
	return true
}
