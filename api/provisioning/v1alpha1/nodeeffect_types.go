package v1alpha1

import corev1 "k8s.io/api/core/v1"

// NodeEffect is how a host is prepared before its DPU is disturbed. It has
// exactly one action.
type NodeEffect struct {
	Action        `json:",inline"`
	UpgradePolicy `json:",inline"`
}

// Action is what is done to a host. Choose one of the first six fields.
// +kubebuilder:validation:XValidation:rule="(has(self.taint) ? 1 : 0) + (has(self.noEffect) && self.noEffect ? 1 : 0) + (has(self.customLabel) && self.customLabel.size() > 0 ? 1 : 0) + (has(self.drain) && self.drain ? 1 : 0) + (has(self.customAction) && self.customAction.size() > 0 ? 1 : 0) + (has(self.hold) && self.hold ? 1 : 0) == 1",message="exactly one of taint, noEffect, customLabel, drain, customAction and hold must be set"
type Action struct {
	// Taint is put on the host's Node while the work lasts.
	Taint *corev1.Taint `json:"taint,omitempty"`

	// NoEffect leaves the host's workloads alone.
	NoEffect *bool `json:"noEffect,omitempty"`

	// CustomLabel holds labels that are put on the host's Node while the work lasts.
	CustomLabel map[string]string `json:"customLabel,omitempty"`

	// Drain cordons the host's Node and evicts its pods.
	Drain *bool `json:"drain,omitempty"`

	// CustomAction names a ConfigMap with a Pod manifest. The work begins once
	// that pod has succeeded. Its containers find the host in DPUNODE_NAME.
	CustomAction *string `json:"customAction,omitempty"`

	// Hold waits for someone else to prepare the host, and to say so by removing
	// the DPUNodeMaintenance's wait-for-external-nodeeffect annotation or setting it to "false".
	Hold *bool `json:"hold,omitempty"`

	// Force starts at once, past the limit on unavailable hosts and without
	// waiting for the host's other DPUs.
	// +kubebuilder:default=false
	Force *bool `json:"force,omitempty"`
}

// UpgradePolicy says when an action is taken and who may prolong it.
type UpgradePolicy struct {
	// ApplyOnLabelChange also takes the action when only a ready DPU's node labels change.
	// +kubebuilder:default=false
	ApplyOnLabelChange *bool `json:"applyOnLabelChange,omitempty"`

	// NodeMaintenanceAdditionalRequestors join the DPUNodeMaintenance. The action
	// is undone only after each has removed itself.
	NodeMaintenanceAdditionalRequestors []string `json:"nodeMaintenanceAdditionalRequestors,omitempty"`
}

// IsTaint reports whether the action is to taint the Node.
func (a Action) IsTaint() bool { return a.Taint != nil }

// IsNoEffect reports whether the action is to do nothing.
func (a Action) IsNoEffect() bool { return isTrue(a.NoEffect) }

// IsCustomLabel reports whether the action is to label the Node.
func (a Action) IsCustomLabel() bool { return len(a.CustomLabel) > 0 }

// IsDrain reports whether the action is to drain the Node.
func (a Action) IsDrain() bool { return isTrue(a.Drain) }

// IsCustomAction reports whether the action is to run a pod.
func (a Action) IsCustomAction() bool { return a.CustomAction != nil && *a.CustomAction != "" }

// IsHold reports whether the action is to wait for someone else.
func (a Action) IsHold() bool { return isTrue(a.Hold) }

// IsForce reports whether the action skips the queue.
func (a Action) IsForce() bool { return isTrue(a.Force) }

func isTrue(b *bool) bool { return b != nil && *b }
