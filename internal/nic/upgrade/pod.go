package upgrade

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// maxRestarts is how often a new driver may restart before its upgrade has failed.
const maxRestarts = 10

// NodeOf returns the node that a DaemonSet's pod is for, even before it is scheduled.
func NodeOf(pod *corev1.Pod) string {
	if affinity := pod.Spec.Affinity; pod.Spec.NodeName == "" && affinity != nil && affinity.NodeAffinity != nil &&
		affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			for _, match := range term.MatchFields {
				if match.Key == metav1.ObjectNameField && len(match.Values) == 1 {
					return match.Values[0]
				}
			}
		}
	}
	return pod.Spec.NodeName
}

// PodOf returns the one of a node's driver pods that is of the pool and here to stay, or nil.
func PodOf(pods []*corev1.Pod, pool string) *corev1.Pod {
	i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp == nil && pod.Labels[workload.AppLabel] == pool
	})
	if i < 0 {
		return nil
	}
	return pods[i]
}

// Outdated reports whether a node's driver pod is to be replaced.
func Outdated(node *corev1.Node, pod *corev1.Pod, revision string) bool {
	return pod.Annotations[nicv1.RevisionAnnotation] != revision || node.Annotations[nicv1.ReplaceAnnotation] == string(pod.UID)
}

// driverStatus returns that of the pod's first container. Statuses are sorted by name, and a webhook may have added a sidecar.
func driverStatus(pod *corev1.Pod) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == pod.Spec.Containers[0].Name {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// Loaded reports whether there is a pod, and its driver is loaded.
func Loaded(pod *corev1.Pod) bool { return pod != nil && driverStatus(pod).Ready }

// neverRan reports whether a pod has loaded nothing, so that deleting it disturbs nothing.
func neverRan(pod *corev1.Pod) bool {
	status := driverStatus(pod)
	return pod.Status.Phase == corev1.PodPending && status.RestartCount == 0 && status.LastTerminationState.Terminated == nil &&
		(pod.Spec.NodeName == "" || status.State.Waiting != nil)
}

func containerStatuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

func givenUp(pod *corev1.Pod) bool {
	return slices.ContainsFunc(containerStatuses(pod), func(s corev1.ContainerStatus) bool { return !s.Ready && s.RestartCount > maxRestarts })
}

// Trouble says what is wrong with a driver pod that is more than slow. The text does not change with each attempt.
func Trouble(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return fmt.Sprintf("pod %s cannot be scheduled", pod.Name)
		}
	}
	for _, status := range containerStatuses(pod) {
		reason := ""
		if status.State.Waiting != nil {
			reason = status.State.Waiting.Reason
		}
		switch {
		case status.Ready:
		case reason == "ErrImagePull" || reason == "ImagePullBackOff" || reason == "InvalidImageName":
			return fmt.Sprintf("pod %s cannot pull %s", pod.Name, status.Image)
		case reason == "CreateContainerConfigError":
			return fmt.Sprintf("pod %s cannot start: %s", pod.Name, status.State.Waiting.Message)
		case reason == "CrashLoopBackOff" || status.RestartCount > maxRestarts:
			return fmt.Sprintf("container %s of pod %s keeps restarting", status.Name, pod.Name)
		}
	}
	return ""
}
