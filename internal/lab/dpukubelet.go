package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/multus"
)

// dpuKubelet shows the state of one card's kubelet on its Node in a DPU cluster.
type dpuKubelet struct {
	lab *Lab
	mu  sync.Mutex
	// last is closed once the latest report is written.
	last chan struct{}
}

// set returns at once, and keeps the reports in order.
func (k *dpuKubelet) set(node string, up bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	previous, done := k.last, make(chan struct{})
	k.last = done
	k.lab.tasks.run(func(ctx context.Context) {
		defer close(done)
		if previous != nil {
			<-previous
		}
		for _, cluster := range k.lab.dpuClusters {
			persist(ctx, k.lab.log.WithValues("node", node), func() error {
				return patchNode(ctx, cluster.core, node, hostState{reachable: up})
			})
		}
	})
}

// startPods stands in for the kubelets of a DPU cluster, for Multus, and for the
// controllers that tend the pods of a Node that is down or gone.
func (c *dpuCluster) startPods(ctx context.Context, l *Lab) error {
	nodes := coreinformers.NewNodeInformer(c.core, 0, nil)
	pods := coreinformers.NewPodInformer(c.core, metav1.NamespaceAll, 0, cache.Indexers{indexByNode: nodeOfPod})
	c.nodes, c.pods = nodes.GetStore(), pods.GetIndexer()
	queue := newQueue(l.tasks, l.log.WithName("dpu-kubelet"), 4, c.syncPod)
	return errors.Join(
		watch(ctx, l.tasks, nodes, func(node *corev1.Node, _ bool) {
			keys, _ := c.pods.IndexKeys(indexByNode, node.Name) // It fails only for an unknown index.
			for _, key := range keys {
				queue.Add(key)
			}
		}),
		watch(ctx, l.tasks, pods, func(pod *corev1.Pod, _ bool) { queue.Add(cache.MetaObjectToName(pod).String()) }),
	)
}

// isUp reports whether a Node is that of one of the lab's cards, and up.
func (c *dpuCluster) isUp(name string) bool {
	item, _, _ := c.nodes.GetByKey(name)
	node, ok := item.(*corev1.Node)
	return ok && node.Status.NodeInfo.SystemUUID != "" && kube.NodeReady(node)
}

func (c *dpuCluster) syncPod(ctx context.Context, key string) error {
	item, _, err := c.pods.GetByKey(key)
	pod, ok := item.(*corev1.Pod)
	if err != nil || !ok || pod.Spec.NodeName == "" {
		return err
	}
	pods, up := c.core.CoreV1().Pods(pod.Namespace), c.isUp(pod.Spec.NodeName)
	_, nodeExists, _ := c.nodes.GetByKey(pod.Spec.NodeName)
	if !nodeExists {
		// The watch on Nodes may be a step behind the scheduler's.
		if _, err = c.core.CoreV1().Nodes().Get(ctx, pod.Spec.NodeName, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
	}
	running := pod.Status.Phase == corev1.PodRunning
	crashes := strings.HasPrefix(pod.Spec.Containers[0].Image, FailImage)
	switch {
	case !nodeExists || (up && pod.DeletionTimestamp != nil):
		err = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
	case running && podIsReady(pod) != (up && !crashes):
		_, err = pods.UpdateStatus(ctx, runningPod(pod, up && !crashes, crashes), metav1.UpdateOptions{})
	case !running && up:
		var attached bool
		if attached, err = c.attach(ctx, pod); attached {
			_, err = pods.UpdateStatus(ctx, runningPod(pod, !crashes, crashes), metav1.UpdateOptions{})
		}
	}
	// A newer version of the pod is then on its way.
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// attach reports whether the pod's networks exist. It fails, to be tried again, for any but the placeholder, whose removal is an event.
func (c *dpuCluster) attach(ctx context.Context, pod *corev1.Pod) (bool, error) {
	text, asks := pod.Annotations[svcv1.NetworksAnnotation]
	if !asks {
		return true, nil
	}
	var networks []struct{ Name, Namespace string }
	if err := json.Unmarshal([]byte(text), &networks); err != nil {
		return false, fmt.Errorf("the pod's networks: %w", err)
	}
	for _, network := range networks {
		if network.Name == svcv1.PlaceholderNetworkName {
			return false, nil
		}
		key := client.ObjectKey{Namespace: pod.Namespace, Name: network.Name}
		if network.Namespace != "" {
			key.Namespace = network.Namespace
		}
		if found, err := kube.Find[multus.NetworkAttachmentDefinition](ctx, c.client, key.Namespace, key.Name); found == nil {
			return false, errors.Join(fmt.Errorf("network %s is not defined", key), err)
		}
	}
	return true, nil
}

func podIsReady(pod *corev1.Pod) bool {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}

// runningPod returns a copy of a started pod as a kubelet would report it.
func runningPod(pod *corev1.Pod, ready, crashes bool) *corev1.Pod {
	pod = withStatus(pod, program{})
	for i := range pod.Status.Conditions {
		if c := &pod.Status.Conditions[i]; !ready && (c.Type == corev1.PodReady || c.Type == corev1.ContainersReady) {
			c.Status = corev1.ConditionFalse
		}
	}
	if first := &pod.Status.ContainerStatuses[0]; crashes {
		first.Ready, first.RestartCount = false, 1
		first.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	}
	return pod
}
