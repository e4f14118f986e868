package kube

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// BelongsToNode reports whether a pod is a DaemonSet's or a static one, which no drain evicts.
func BelongsToNode(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return (owner != nil && owner.Kind == "DaemonSet") || metav1.HasAnnotation(pod.ObjectMeta, corev1.MirrorPodAnnotationKey)
}
