package workload

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Unready says why a DaemonSet is not rolled out, or returns "" if it is. One that no node runs is not.
func Unready(set *appsv1.DaemonSet) string {
	status := set.Status
	switch done := min(status.NumberAvailable, status.UpdatedNumberScheduled); {
	case status.ObservedGeneration < set.Generation:
		return fmt.Sprintf("DaemonSet %s has not been rolled out yet", set.Name)
	case status.DesiredNumberScheduled == 0 && len(set.Spec.Template.Spec.NodeSelector) > 0:
		return fmt.Sprintf("DaemonSet %s finds no node to run on with the labels %s", set.Name, labels.Set(set.Spec.Template.Spec.NodeSelector))
	case status.DesiredNumberScheduled == 0:
		return fmt.Sprintf("DaemonSet %s finds no node to run on", set.Name)
	case done < status.DesiredNumberScheduled:
		return fmt.Sprintf("DaemonSet %s has %d of %d pods current and available", set.Name, done, status.DesiredNumberScheduled)
	}
	return ""
}
