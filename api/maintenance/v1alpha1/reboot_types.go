package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
)

// RebootPod describes the privileged pod that restarts a Node from within. It can do only a
// SystemReboot.
type RebootPod struct {
	// Namespace is where its Job is created. It must allow privileged pods.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// Image must have the program /nsenter. The rest comes from the host.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image"`

	// ImagePullPolicy says when the image is pulled.
	// +kubebuilder:validation:Enum=Always;IfNotPresent;Never
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// ImagePullSecret names a Secret in that namespace.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ImagePullSecret string `json:"imagePullSecret,omitempty"`

	// ServiceAccountName is who the pod runs as. It gets no token.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`
}
