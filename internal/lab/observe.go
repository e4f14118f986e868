package lab

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

// startObservers watches Nodes and pods, for the ledger and the kubelet.
func (l *Lab) startObservers(ctx context.Context) error {
	pods := coreinformers.NewPodInformer(l.core, metav1.NamespaceAll, 0, cache.Indexers{indexByNode: nodeOfPod})
	l.kubelet = newKubelet(l, pods.GetIndexer())
	return errors.Join(
		l.followNodes(ctx, func(node *corev1.Node, gone bool) {
			l.recorder.setDrained(node.Name, !gone && isDrained(node))
			if node.Labels[nicv1.PoolLabel] != "" {
				l.kubelet.wake(node.Name) // A driver's init container watches its Node.
			}
		}),
		watch(ctx, l.tasks, pods, func(pod *corev1.Pod, gone bool) {
			if isEvicted(pod) {
				l.recorder.evicted(pod.Spec.NodeName, pod.UID)
			}
			l.kubelet.observe(pod, gone)
		}),
	)
}

// watch runs an informer until the lab stops, and calls seen for every version of every object.
func watch[T any](ctx context.Context, t *tasks, informer cache.SharedInformer, seen func(object *T, gone bool)) error {
	handle := func(item any, gone bool) {
		if last, ok := item.(cache.DeletedFinalStateUnknown); ok {
			item = last.Obj
		}
		if object, ok := item.(*T); ok {
			seen(object, gone)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { handle(item, false) },
		UpdateFunc: func(_, item any) { handle(item, false) },
		DeleteFunc: func(item any) { handle(item, true) },
	})
	if err != nil {
		return err
	}
	t.run(informer.RunWithContext)
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return ctx.Err()
	}
	return nil
}

func isDrained(node *corev1.Node) bool {
	return node.Spec.Unschedulable || slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Effect == corev1.TaintEffectNoSchedule || taint.Effect == corev1.TaintEffectNoExecute
	})
}

// isEvicted looks for the mark that the API server puts on a pod as it grants an eviction.
func isEvicted(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Reason == "EvictionByEvictionAPI"
	})
}
