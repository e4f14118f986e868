package v1alpha1

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Completion names pods that are left to finish.
type Completion struct {
	// PodSelector is a label selector in kubectl's syntax.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	PodSelector string `json:"podSelector"`

	// TimeoutSeconds ends the wait, and the stop goes on. Zero waits for ever.
	// +kubebuilder:validation:Minimum=0
	// +optional
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
}

// DeviceUsers describes the pods that use a device. A pod is one if any field but the last says so.
type DeviceUsers struct {
	// Resources are extended resources that such a pod asks for.
	// +kubebuilder:validation:MaxItems=512
	// +listType=atomic
	// +optional
	Resources []corev1.ResourceName `json:"resources,omitempty"`

	// ResourcePatterns are regular expressions, one of which is found in the name of a resource that such a pod asks for.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=512
	// +listType=atomic
	// +optional
	ResourcePatterns []string `json:"resourcePatterns,omitempty"`

	// HostPaths are paths of the host that such a pod mounts, or mounts something below.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	HostPaths []string `json:"hostPaths,omitempty"`

	// Label is a label that such a pod has, with the value "true".
	// +kubebuilder:validation:MaxLength=317
	// +optional
	Label string `json:"label,omitempty"`

	// ExemptLabel lets a pod stay that has it with the value "true".
	// +kubebuilder:validation:MaxLength=317
	// +optional
	ExemptLabel string `json:"exemptLabel,omitempty"`
}

// Use says how a pod uses the device, or returns "" if it does not.
func (d *DeviceUsers) Use(pod *corev1.Pod) string {
	if pod.Labels[d.ExemptLabel] == "true" {
		return ""
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, name := range d.Resources {
			// An extended resource cannot be requested without a limit.
			if amount := container.Resources.Limits[name]; !amount.IsZero() {
				return "requests " + string(name)
			}
		}
		if name := d.matching(container.Resources); name != "" {
			return "requests " + string(name)
		}
	}
	for _, volume := range pod.Spec.Volumes {
		for _, dir := range d.HostPaths {
			if volume.HostPath != nil && strings.HasPrefix(path.Clean(volume.HostPath.Path)+"/", path.Clean(dir)+"/") {
				return "mounts " + volume.HostPath.Path
			}
		}
	}
	if pod.Labels[d.Label] == "true" {
		return "has the label " + d.Label
	}
	return ""
}

// matching returns a resource that one of the patterns takes, or "". A pattern that does not compile takes none.
func (d *DeviceUsers) matching(resources corev1.ResourceRequirements) corev1.ResourceName {
	for _, text := range d.ResourcePatterns {
		pattern, err := regexp.Compile(text)
		if err != nil {
			continue
		}
		for _, list := range []corev1.ResourceList{resources.Requests, resources.Limits} {
			for _, name := range slices.Sorted(maps.Keys(list)) {
				if pattern.MatchString(string(name)) {
					return name
				}
			}
		}
	}
	return ""
}
