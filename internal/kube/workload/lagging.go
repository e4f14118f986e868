package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Lagging names the workloads among the objects that lack current and available pods. Unlike Unready it accepts
// a DaemonSet that no node runs, and gives no counts, so that the text stays the same while a fleet comes up.
func Lagging(objects []client.Object) []string {
	var lines []string
	for _, object := range objects {
		switch w := object.(type) {
		case *appsv1.DaemonSet:
			if s := w.Status; s.ObservedGeneration < w.Generation || min(s.NumberAvailable, s.UpdatedNumberScheduled) < s.DesiredNumberScheduled {
				lines = append(lines, "DaemonSet "+w.Name+" is not rolled out")
			}
		case *appsv1.Deployment:
			if s := w.Status; s.ObservedGeneration < w.Generation || min(s.AvailableReplicas, s.UpdatedReplicas) < ptr.Deref(w.Spec.Replicas, 1) {
				lines = append(lines, "Deployment "+w.Name+" is not rolled out")
			}
		}
	}
	return lines
}
