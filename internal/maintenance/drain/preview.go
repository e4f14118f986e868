package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// Preview returns those of a Node's pods that a drain would remove, and a line for each that would keep it from beginning.
func Preview(node string, pods []*corev1.Pod, spec maintenancev1.Drain) (removed []*corev1.Pod, refusals []string) {
	selector, err := labels.Parse(spec.PodSelector)
	if err != nil {
		return nil, []string{"the pod selector cannot be read: " + err.Error()}
	}
	removed = slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return !selector.Matches(labels.Set(pod.Labels)) || spared(pod, node, spec)
	})
	return removed, describe(removed, func(pod *corev1.Pod) string { return refusal(pod, spec) })
}

// spared reports whether a drain leaves a pod that its selector takes.
func spared(pod *corev1.Pod, node string, spec maintenancev1.Drain) bool {
	return stays(pod, node) || (spec.Only != nil && spec.Only.Use(pod) == "")
}
