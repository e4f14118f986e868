package workload

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
)

// Overridden returns a container with the image and resources that a DPFOperatorConfig gives it.
// The overrides may be nil, and older is the component's deprecated image field.
func Overridden(container corev1.Container, overrides *operatorv1.DefaultOverridesConfiguration, older operatorv1.Image) corev1.Container {
	overrides = cmp.Or(overrides, &operatorv1.DefaultOverridesConfiguration{})
	container.Image = cmp.Or(string(overrides.Image), string(older), container.Image)
	if given := overrides.Resources; given != nil {
		// Ours go altogether: a default request could be above the given limit.
		container.Resources = corev1.ResourceRequirements{Requests: resourceList(given.Requests), Limits: resourceList(given.Limits)}
	}
	return container
}

func resourceList(amounts *operatorv1.Resources) corev1.ResourceList {
	if amounts == nil {
		return nil
	}
	list := corev1.ResourceList{}
	if amounts.CPU != nil {
		list[corev1.ResourceCPU] = *amounts.CPU
	}
	if amounts.Memory != nil {
		list[corev1.ResourceMemory] = *amounts.Memory
	}
	return list
}

// Unprivileged is the security context of a container that needs nothing of its node.
func Unprivileged() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		RunAsNonRoot: new(true), RunAsUser: new(int64(65534)), AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
		Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// Scratch mounts an empty directory that lasts as long as the pod.
func Scratch(name, dir string) Mount {
	return Mount{corev1.VolumeMount{Name: name, MountPath: dir}, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
}

// Paused reports whether a DPFOperatorConfig, which may be nil, asks for its components to be left as they are.
func Paused(config *operatorv1.DPFOperatorConfig) bool {
	return config != nil && config.Spec.Overrides != nil && config.Spec.Overrides.Paused != nil && *config.Spec.Overrides.Paused
}
