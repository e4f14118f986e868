package fleet

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// The reasons of a Blocker that no condition gives.
const (
	// ReasonNotSeen is for an object that the manager has not reported on at its generation.
	ReasonNotSeen = "NotSeen"
	// ReasonDeleting is for one that is on its way out.
	ReasonDeleting = "Deleting"
)

const (
	notSeen     = "the manager has not reported on it yet"
	editNotSeen = "the manager has not reported on its latest change yet"
)

// lag is why an object has not converged. A nil lag means that it has.
type lag struct {
	reason, message string
	since           time.Time
	failed          bool
}

func (l *lag) text() string {
	if l == nil {
		return ""
	}
	return Printable(l.message)
}

// unready returns nil if an object is here to stay and Ready at its generation.
func unready(object metav1.Object, conditions []metav1.Condition) *lag {
	ready := meta.FindStatusCondition(conditions, provisioningv1.ConditionReady)
	switch {
	case object.GetDeletionTimestamp() != nil:
		return deleting(object, conditions)
	case ready == nil:
		return &lag{reason: ReasonNotSeen, message: notSeen, since: object.GetCreationTimestamp().Time}
	case ready.ObservedGeneration != object.GetGeneration():
		return &lag{reason: ReasonNotSeen, message: editNotSeen}
	case ready.Status != metav1.ConditionTrue:
		return &lag{reason: ready.Reason, message: cmp.Or(ready.Message, ready.Reason), since: ready.LastTransitionTime.Time}
	default:
		return nil
	}
}

// deleting describes an object that is on its way out, and what holds it if it says.
func deleting(object metav1.Object, conditions []metav1.Condition) *lag {
	l := &lag{reason: ReasonDeleting, message: "being deleted", since: object.GetDeletionTimestamp().Time}
	for _, c := range conditions {
		aboutDeletion := c.Type == provisioningv1.BFBCondDeleted || c.Type == provisioningv1.DPUCondDeleting || c.Reason == provisioningv1.DPUCondDeleting
		if aboutDeletion && c.Message != "" {
			l.message = join(l.message, c.Message)
			break
		}
	}
	return l
}
