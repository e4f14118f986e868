package kube

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The reasons of the conditions of the service kinds.
const (
	reasonSuccess          = "Success"
	reasonPending          = "Pending"
	reasonError            = "Error"
	reasonFailure          = "Failure"
	reasonAwaitingDeletion = "AwaitingDeletion"

	conditionReady = "Ready"
)

// Stages edits the conditions of a service kind, whose Ready sums up the others.
// Set each stage that was reached, and then call Summarize.
type Stages struct {
	Conditions
	// Types are the conditions besides Ready, in the order in which they come true.
	Types []string
}

// Success marks a stage as done.
func (s Stages) Success(stage string) { s.Set(stage, true, reasonSuccess, "") }

// Pending marks a stage as waiting for what the message names.
func (s Stages) Pending(stage, message string) { s.False(stage, reasonPending, message) }

// Error marks a stage as held up by a fault that may pass.
func (s Stages) Error(stage, message string) { s.False(stage, reasonError, message) }

// Failure marks a stage as held up until a person acts.
func (s Stages) Failure(stage, message string) { s.False(stage, reasonFailure, message) }

// AwaitingDeletion marks a stage as waiting for its objects to go.
func (s Stages) AwaitingDeletion(stage, message string) {
	s.False(stage, reasonAwaitingDeletion, message)
}

// Unknown marks stages as not reached.
func (s Stages) Unknown(stages ...string) {
	for _, stage := range stages {
		meta.SetStatusCondition(s.List, metav1.Condition{
			Type: stage, Status: metav1.ConditionUnknown, Reason: reasonPending,
			ObservedGeneration: s.Generation, LastTransitionTime: Seconds(s.Now),
		})
	}
}

// Summarize makes Unknown each stage that was not set at this generation, and sets
// Ready. Its reason is the worst one present, and its message names the unmet
// stages and quotes the first of the worst.
func (s Stages) Summarize() {
	severity := []string{reasonPending, reasonError, reasonFailure, reasonAwaitingDeletion}
	rank := func(c metav1.Condition) int {
		if c.Message == "" {
			return -1
		}
		return max(0, slices.Index(severity, c.Reason))
	}
	var unmet []string
	worst := metav1.Condition{Reason: reasonPending}
	for _, stage := range s.Types {
		if c := meta.FindStatusCondition(*s.List, stage); c == nil || c.ObservedGeneration != s.Generation {
			s.Unknown(stage)
		}
		if c := meta.FindStatusCondition(*s.List, stage); c.Status != metav1.ConditionTrue {
			if unmet = append(unmet, stage); rank(*c) > rank(worst) {
				worst = *c
			}
		}
	}
	if len(unmet) == 0 {
		s.Success(conditionReady)
		return
	}
	message := "not met: " + strings.Join(unmet, ", ")
	if worst.Message != "" {
		message = worst.Message + unmetMark + strings.Join(unmet, ", ") + ")"
	}
	if worst.Reason != reasonFailure && worst.Reason != reasonAwaitingDeletion {
		worst.Reason = reasonPending
	}
	s.False(conditionReady, worst.Reason, message)
}

const unmetMark = " (not met: "

// Unmet returns why an object's condition is not True at its generation, or "" if it is.
// Of a Ready that Summarize set, it gives the cause without the list of stages.
func Unmet(conditions []metav1.Condition, generation int64, conditionType string) string {
	c := meta.FindStatusCondition(conditions, conditionType)
	switch {
	case c == nil || c.ObservedGeneration != generation:
		return "not reconciled yet"
	case c.Status == metav1.ConditionTrue:
		return ""
	case c.Message == "":
		return conditionType + " is " + string(c.Status)
	}
	cause, _, _ := strings.Cut(c.Message, unmetMark)
	return cause
}
