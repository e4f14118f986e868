// Package replica recognises the manager's own pods.
package replica

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Selector selects the pods of the chart's Deployment.
func Selector() labels.Selector { return selector }

var selector = labels.SelectorFromValidatedSet(labels.Set{"app.kubernetes.io/name": "pitcrew", "app.kubernetes.io/component": "manager"})

// Is reports whether the pod is a manager. Its emptyDir holds only copies, which any drain may discard.
func Is(pod *corev1.Pod) bool { return selector.Matches(labels.Set(pod.Labels)) }
