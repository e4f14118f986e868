package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Condition is one observation of an object.
type Condition struct {
	// Type says what is observed.
	Type string `json:"type"`

	// Status is True, False or Unknown.
	Status corev1.ConditionStatus `json:"status"`

	// Severity is Info, Warning or Error while the status is False.
	// +optional
	Severity Severity `json:"severity,omitempty"`

	// LastTransitionTime is when the status last changed.
	LastTransitionTime metav1.Time `json:"lastTransitionTime"`

	// Reason is the cause in one word.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message is the cause for people.
	// +optional
	Message string `json:"message,omitempty"`
}

// Conditions has Ready first, and the rest in alphabetical order.
type Conditions []Condition

// Severity says how much a False condition matters.
type Severity string

const (
	// SeverityInfo is work under way.
	SeverityInfo Severity = "Info"
	// SeverityWarning is an error that is tried again.
	SeverityWarning Severity = "Warning"
	// SeverityError lasts until someone acts.
	SeverityError Severity = "Error"
)

// Types of condition.
const (
	ConditionReady                  = "Ready"
	ConditionInputReady             = "InputReady"
	ConditionDeploymentReady        = "DeploymentReady"
	ConditionNodeSetDeploymentReady = "NodeSetDeploymentReady"
	ConditionSetupReady             = "SetupReady"
	ConditionServiceAccountReady    = "ServiceAccountReady"
	ConditionIPReservationReady     = "NodeSetIPReservationReady"
	ConditionDNSDataReady           = "NodeSetDNSDataReady"
	ConditionBaremetalReady         = "NodeSetBaremetalProvisionReady"
)

// Reasons of conditions.
const (
	ReasonInit                 = "Init"
	ReasonRequested            = "Requested"
	ReasonReady                = "Ready"
	ReasonError                = "Error"
	ReasonBackoffLimitExceeded = "BackoffLimitExceeded"
	// ReasonQueued is on a Deployment that waits for another to leave one of its NodeSets.
	ReasonQueued = "Queued"
)

// Get returns the condition of that type, or the zero Condition.
func (c Conditions) Get(conditionType string) Condition {
	for _, condition := range c {
		if condition.Type == conditionType {
			return condition
		}
	}
	return Condition{}
}

// IsTrue reports whether the condition of that type is there and True.
func (c Conditions) IsTrue(conditionType string) bool {
	return c.Get(conditionType).Status == corev1.ConditionTrue
}
