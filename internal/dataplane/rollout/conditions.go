package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// Condition is short for the type.
type Condition = dataplanev1.Condition

// Messages that tools look for.
const (
	NotStarted    = "Deployment not started"
	InProgress    = "Deployment in progress"
	Completed     = "Deployment completed"
	ErrorOccurred = "Deployment error occurred "
	InputComplete = "Input data complete"
	SetupComplete = "Setup complete"
)

// Met returns a True condition.
func Met(conditionType, message string) Condition {
	return Condition{Type: conditionType, Status: corev1.ConditionTrue, Reason: dataplanev1.ReasonReady, Message: message}
}

// Unknown returns the condition of something that has not been reached.
func Unknown(conditionType, message string) Condition {
	return Condition{Type: conditionType, Status: corev1.ConditionUnknown, Reason: dataplanev1.ReasonInit, Message: message}
}

// Unmet returns a False condition, with the severity that goes with the reason.
func Unmet(conditionType, reason, message string) Condition {
	c := Condition{Type: conditionType, Status: corev1.ConditionFalse, Reason: reason, Severity: dataplanev1.SeverityInfo, Message: message}
	switch reason {
	case dataplanev1.ReasonError:
		c.Severity = dataplanev1.SeverityWarning
	case dataplanev1.ReasonBackoffLimitExceeded:
		c.Severity = dataplanev1.SeverityError
	}
	return c
}

// Mirror returns the first of the worst conditions under another type, or a True one with the message.
func Mirror(conditionType, message string, conditions ...Condition) Condition {
	rank := func(c Condition) int {
		if c.Status == corev1.ConditionTrue {
			return 0
		}
		return 2 + slices.Index([]dataplanev1.Severity{dataplanev1.SeverityInfo, dataplanev1.SeverityWarning, dataplanev1.SeverityError}, c.Severity)
	}
	worst := Met(conditionType, message)
	for _, c := range conditions {
		if rank(c) > rank(worst) {
			worst = c
		}
	}
	worst.Type = conditionType
	return worst
}

// Stamp puts conditions in order, and moves a transition time only with its status.
func Stamp(old dataplanev1.Conditions, now time.Time, conditions ...Condition) dataplanev1.Conditions {
	stamped := slices.Clone(conditions)
	for i := range stamped {
		c := &stamped[i]
		c.Message, c.LastTransitionTime = kube.Truncate(c.Message), kube.Seconds(now)
		if was := old.Get(c.Type); was.Status == c.Status {
			c.LastTransitionTime = was.LastTransitionTime
		}
	}
	key := func(c Condition) string {
		if c.Type == dataplanev1.ConditionReady {
			return ""
		}
		return c.Type
	}
	slices.SortStableFunc(stamped, func(a, b Condition) int { return cmp.Compare(key(a), key(b)) })
	return stamped
}

// ServiceCondition returns the type of a service's condition.
func ServiceCondition(service string) string {
	var name strings.Builder
	for part := range strings.FieldsFuncSeq(service, func(r rune) bool { return r == '-' || r == '.' }) {
		name.WriteString(strings.ToUpper(part[:1]) + part[1:])
	}
	return "Service" + name.String() + "DeploymentReady"
}

// Explain names a failed Job, and the hosts and tasks as far as they are known.
func Explain(failure dataplanev1.Failure) string {
	parts := make([]string, 0, len(failure.Tasks)+1)
	for _, task := range failure.Tasks {
		text := "host " + task.Host + " failed"
		if task.Unreachable {
			text = "host " + task.Host + " was unreachable"
		}
		if task.Task != "" {
			text += fmt.Sprintf(" in task %q", task.Task)
		}
		parts = append(parts, text)
	}
	if more := failure.Hosts - len(failure.Tasks); more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	text := "Job " + failure.Job + " has run out of retries"
	if len(parts) == 0 {
		return text + "; its log has the cause"
	}
	return text + ": " + strings.Join(parts, "; ")
}

// Trouble is why a task has no Job that runs.
type Trouble struct {
	NodeSet, Service string
	Message          string
	// Waiting is true if nothing is wrong.
	Waiting bool
}

// Waiting sets the conditions of a Deployment that has not started. One of the two says why not.
func Waiting(d *Deployment, now time.Time, input, deployment Condition) {
	ready := Mirror(dataplanev1.ConditionReady, SetupComplete, deployment, input)
	d.Status.Conditions = Stamp(d.Status.Conditions, now, ready, deployment, input)
}

// Report derives all conditions from the progress.
func (r *Rollout) Report(troubles []Trouble) {
	byNodeSet := map[string]dataplanev1.Conditions{}
	var summaries []Condition
	for i := range r.progress().Runs {
		run := &r.progress().Runs[i]
		conditions := r.serviceConditions(run, troubles)
		summary := Mirror(dataplanev1.ConditionNodeSetDeploymentReady, Completed, conditions...)
		// Two services' names may differ only in what a condition's type leaves out. The later one is the news.
		slices.Reverse(conditions)
		conditions = Stamp(r.Status.NodeSetConditions[run.NodeSet], r.Now, append(conditions, summary)...)
		byNodeSet[run.NodeSet] = slices.CompactFunc(conditions, func(a, b Condition) bool { return a.Type == b.Type })
		summary.Message = ErrorOccurred + "nodeSet: " + run.NodeSet + " error: " + summary.Message
		summaries = append(summaries, summary)
	}
	r.Status.NodeSetConditions = byNodeSet

	deployment := Mirror(dataplanev1.ConditionDeploymentReady, Completed, summaries...)
	if deployment.Reason == dataplanev1.ReasonRequested || (deployment.Status == corev1.ConditionTrue && !r.Status.Deployed) {
		deployment = Unmet(dataplanev1.ConditionDeploymentReady, dataplanev1.ReasonRequested, InProgress)
		if done, all := r.Counts(); all > 0 {
			deployment.Message += fmt.Sprintf(": %d of %d hosts are done", done, all)
			// Hosts may be down meanwhile, so the summary says what a coordinated run waits for.
			if len(troubles) > 0 {
				deployment.Message += "; " + troubles[0].Message
			}
		}
	}
	Waiting(r.Deployment, r.Now, Met(dataplanev1.ConditionInputReady, InputComplete), deployment)
}

// serviceConditions has one for each step that has been reached, in the order of the steps.
func (r *Rollout) serviceConditions(run *run, troubles []Trouble) []Condition {
	reached, inBatch := run.Done, false
	for _, host := range run.Hosts {
		if host.Batch != 0 {
			reached, inBatch = max(reached, host.Done), true
		}
		reached = max(reached, host.Done-1)
	}
	var conditions []Condition
	for i, step := range run.Steps[:min(reached+1, len(run.Steps))] {
		name, kind := step.Service, ServiceCondition(step.Service)
		broken := "Deployment error occurred in " + name + " service error "
		c := Unmet(kind, dataplanev1.ReasonRequested, "Deployment not yet ready for "+name+" service")
		failed := slices.IndexFunc(run.Failures, func(f dataplanev1.Failure) bool { return f.Service == name })
		troubled := slices.IndexFunc(troubles, func(t Trouble) bool { return t.NodeSet == run.NodeSet && t.Service == name })
		switch {
		case i < run.Done:
			c = Met(kind, "Deployment ready for "+name+" service")
		case failed >= 0:
			c = Unmet(kind, dataplanev1.ReasonBackoffLimitExceeded, broken+Explain(run.Failures[failed]))
		case troubled >= 0 && troubles[troubled].Waiting:
			c.Message += ": " + troubles[troubled].Message
		case troubled >= 0:
			c = Unmet(kind, dataplanev1.ReasonError, broken+troubles[troubled].Message)
		case r.Coordinated() && r.hasFailure():
			c.Message += ": no further host is stopped, since one has failed"
		case r.Coordinated() && !inBatch:
			c.Message += ": waiting for the maintenance coordinator"
		}
		conditions = append(conditions, c)
	}
	return conditions
}
