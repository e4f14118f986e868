package lab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/pitcrew/pitcrew/internal/kube"
)

const indexByNode = "node"

func nodeOfPod(item any) ([]string, error) {
	pod, ok := item.(*corev1.Pod)
	if !ok {
		return nil, fmt.Errorf("%T is not a pod", item)
	}
	return []string{pod.Spec.NodeName}, nil
}

// kubelet stands in for the kubelet of every Node in the management cluster.
type kubelet struct {
	lab        *Lab
	pods       cache.Indexer
	queue      workqueue.TypedInterface[string]
	behaviours []behaviour

	mu sync.Mutex
	// programs has an entry for each pod that was started.
	programs map[types.UID]program
}

// program is the state of what a pod runs.
type program struct {
	ended   bool
	failure error
}

func newKubelet(l *Lab, pods cache.Indexer) *kubelet {
	k := &kubelet{lab: l, pods: pods, behaviours: l.behaviours(), programs: map[types.UID]program{}}
	k.queue = newQueue(l.tasks, l.log.WithName("kubelet"), 4, k.sync)
	return k
}

func (k *kubelet) observe(pod *corev1.Pod, gone bool) {
	if b := k.behaviourOf(pod); b.stopped != nil && (gone || pod.DeletionTimestamp != nil) {
		b.stopped(pod)
	}
	if gone {
		k.lab.recorder.setRunning(pod, false)
		k.mu.Lock()
		defer k.mu.Unlock()
		delete(k.programs, pod.UID)
	} else if pod.Spec.NodeName != "" {
		k.queue.Add(cache.MetaObjectToName(pod).String())
	}
}

// wake catches up with the pods of a host that was down.
func (k *kubelet) wake(node string) {
	keys, _ := k.pods.IndexKeys(indexByNode, node) // It fails only for an unknown index.
	for _, key := range keys {
		k.queue.Add(key)
	}
}

func (k *kubelet) running() int {
	count := 0
	for _, item := range k.pods.List() {
		if pod, ok := item.(*corev1.Pod); ok && pod.Status.Phase == corev1.PodRunning {
			count++
		}
	}
	return count
}

func (k *kubelet) sync(ctx context.Context, key string) error {
	item, _, err := k.pods.GetByKey(key)
	pod, ok := item.(*corev1.Pod)
	if err != nil || !ok || pod.Spec.NodeName == "" {
		return err
	}
	if host := k.lab.Host(pod.Spec.NodeName); host != nil && !host.Reachable() {
		return nil
	}

	pods := k.lab.core.CoreV1().Pods(pod.Namespace)
	ended := kube.PodEnded(pod)
	deleted := pod.DeletionTimestamp != nil
	k.lab.recorder.setRunning(pod, !deleted && !ended)
	switch {
	case deleted && !ended && len(pod.Finalizers) > 0:
		// The pod will linger, and whoever holds it waits to hear how it ended.
		_, err = pods.UpdateStatus(ctx, withStatus(pod, program{ended: true, failure: errors.New("the pod was deleted")}), metav1.UpdateOptions{})
	case deleted:
		if grace := pod.DeletionGracePeriodSeconds; grace == nil || *grace > 0 {
			err = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID}})
		}
	case !ended:
		if pod, err = k.report(ctx, key, pod); err == nil && pod != nil {
			_, err = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		}
	}
	// A newer version of the pod is then on its way.
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// run starts the pod's program, once, and returns its state.
func (k *kubelet) run(key string, pod *corev1.Pod, main func(context.Context, *corev1.Pod) error) program {
	k.mu.Lock()
	defer k.mu.Unlock()
	if state, started := k.programs[pod.UID]; started {
		return state
	}
	k.programs[pod.UID] = program{}
	if main != nil {
		k.lab.tasks.run(func(ctx context.Context) {
			err := main(ctx, pod)
			k.mu.Lock()
			defer k.mu.Unlock()
			if _, exists := k.programs[pod.UID]; exists {
				k.programs[pod.UID] = program{ended: true, failure: err}
				k.queue.Add(key)
			}
		})
	}
	return program{}
}

// report returns the pod with the status that it should now have, or nil if it has that.
func (k *kubelet) report(ctx context.Context, key string, pod *corev1.Pod) (*corev1.Pod, error) {
	b := k.behaviourOf(pod)
	if b.report != nil {
		return b.report(ctx, pod)
	}
	if state := k.run(key, pod, b.main); state.ended || pod.Status.Phase != corev1.PodRunning {
		return withStatus(pod, state), nil
	}
	return nil, nil
}

func (k *kubelet) behaviourOf(pod *corev1.Pod) behaviour {
	if i := slices.IndexFunc(k.behaviours, func(b behaviour) bool { return b.matches(pod) }); i >= 0 {
		return k.behaviours[i]
	}
	return behaviour{}
}

// withStatus returns a copy of the pod as a kubelet would report it.
func withStatus(pod *corev1.Pod, state program) *corev1.Pod {
	pod = pod.DeepCopy()
	status, now := &pod.Status, metav1.Now()
	if status.StartTime == nil {
		status.StartTime = &now
	}
	status.Phase = corev1.PodRunning
	ready := corev1.ConditionTrue
	container := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}}
	if state.ended {
		end := &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: *status.StartTime, FinishedAt: now}
		status.Phase, ready, container = corev1.PodSucceeded, corev1.ConditionFalse, corev1.ContainerState{Terminated: end}
		if state.failure != nil {
			status.Phase, end.ExitCode, end.Reason, end.Message = corev1.PodFailed, 1, "Error", state.failure.Error()
		}
	}

	for _, condition := range []corev1.PodCondition{
		{Type: corev1.PodInitialized, Status: corev1.ConditionTrue, LastTransitionTime: *status.StartTime},
		{Type: corev1.ContainersReady, Status: ready, LastTransitionTime: now},
		{Type: corev1.PodReady, Status: ready, LastTransitionTime: now},
	} {
		status.Conditions = append(slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type }), condition)
	}
	status.ContainerStatuses = nil
	for _, c := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, State: container, Ready: !state.ended, Started: new(!state.ended),
		})
	}
	return pod
}
