package kube

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxMessage keeps a message from a device or a server within what an event may hold.
const maxMessage = 1000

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
	meta.RemoveStatusCondition(c.List, conditionType)
}

// Seconds returns a time as the API server will store it, so that a value that
// was just written compares equal to the one that is read back.
func Seconds(t time.Time) metav1.Time {
	return metav1.NewTime(t.Truncate(time.Second))
}

// Truncate shortens text to a size that fits a condition or an event.
func Truncate(text string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= maxMessage {
		return text
	}
	end := maxMessage
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}

// Some lists the first few items in sorted order, so that a message stays short and stable.
func Some(items []string) string {
	const shown = 3
	sorted := slices.Compact(slices.Sorted(slices.Values(items)))
	if len(sorted) <= shown {
		return strings.Join(sorted, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(sorted[:shown], "; "), len(sorted)-shown)
}

// NodeReady reports whether a Node's Ready condition is True.
func NodeReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
