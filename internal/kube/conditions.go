package kube

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Conditions edits the conditions of one object. A condition's transition time
// moves only when its status does.
type Conditions struct {
	List *[]metav1.Condition
	// Generation is stamped on each condition that is set.
	Generation int64
	Now        time.Time
}

// Set sets a condition.
func (c Conditions) Set(conditionType string, ok bool, reason, message string) {
	status := metav1.ConditionFalse
	if ok {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(c.List, metav1.Condition{
		Type:               conditionType,
		Status:             status,
		Reason:             reason,
		Message:            Truncate(message),
		ObservedGeneration: c.Generation,
		LastTransitionTime: Seconds(c.Now),
	})
}

// True sets a condition to True, with its type as the reason.
func (c Conditions) True(conditionType string) {
	c.Set(conditionType, true, conditionType, "")
}

// False sets a condition to False.
func (c Conditions) False(conditionType, reason, message string) {
	c.Set(conditionType, false, reason, message)
}

// Remove drops a condition.
func (c Conditions) Remove(conditionType string) {
	// RemoveStatusCondition copies the list in any case.
	if meta.FindStatusCondition(*c.List, conditionType) != nil {
		meta.RemoveStatusCondition(c.List, conditionType)
	}
}

// Seconds returns a time as the API server will store it, so that a value that
// was just written compares equal to the one that is read back.
func Seconds(t time.Time) metav1.Time {
	return metav1.NewTime(t.Truncate(time.Second))
}
