// Package workload builds the DaemonSets and Deployments that the manager runs
// for others, as typed objects, and keeps them applied.
package workload

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// AppLabel has a workload's name, and selects its pods.
const AppLabel = "app"

// Builder is a workload in the making. Set what it has no method for on the template itself.
type Builder struct {
	Namespace, Name string
	// App is the value of AppLabel. It cannot change once the workload exists.
	App string
	Pod corev1.PodTemplateSpec
}

// New starts a workload whose pods pull their images with the secrets.
func New(namespace, name string, pullSecrets ...string) *Builder {
	b := &Builder{Namespace: namespace, Name: name, App: name}
	for _, secret := range pullSecrets {
		if reference := (corev1.LocalObjectReference{Name: secret}); !slices.Contains(b.Pod.Spec.ImagePullSecrets, reference) {
			b.Pod.Spec.ImagePullSecrets = append(b.Pod.Spec.ImagePullSecrets, reference)
		}
	}
	return b
}

// Container adds a container, with the volumes that it mounts.
func (b *Builder) Container(container corev1.Container, mounts ...Mount) *Builder {
	b.Pod.Spec.Containers = append(b.Pod.Spec.Containers, b.mount(container, mounts))
	return b
}

// InitContainer is Container for one that runs first.
func (b *Builder) InitContainer(container corev1.Container, mounts ...Mount) *Builder {
	b.Pod.Spec.InitContainers = append(b.Pod.Spec.InitContainers, b.mount(container, mounts))
	return b
}

// mount adds each volume once, however many mounts share its name.
func (b *Builder) mount(container corev1.Container, mounts []Mount) corev1.Container {
	for _, m := range mounts {
		container.VolumeMounts = append(container.VolumeMounts, m.at)
		if !slices.ContainsFunc(b.Pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == m.at.Name }) {
			b.Pod.Spec.Volumes = append(b.Pod.Spec.Volumes, corev1.Volume{Name: m.at.Name, VolumeSource: m.source})
		}
	}
	return container
}

// RestartOn has the pods replaced whenever a configuration that they read only at their start changes.
func (b *Builder) RestartOn(configuration []byte) *Builder {
	metav1.SetMetaDataAnnotation(&b.Pod.ObjectMeta, "pitcrew.dev/configuration", kube.ShortHash(configuration))
	return b
}

// DaemonSet returns the workload as a DaemonSet.
func (b *Builder) DaemonSet() *appsv1.DaemonSet {
	meta, selector, template := b.parts()
	return &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}
}

// Deployment returns the workload as a Deployment.
func (b *Builder) Deployment(replicas int32) *appsv1.Deployment {
	meta, selector, template := b.parts()
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Replicas: &replicas, Selector: selector, Template: template}}
}

func (b *Builder) parts() (metav1.ObjectMeta, *metav1.LabelSelector, corev1.PodTemplateSpec) {
	template := *b.Pod.DeepCopy()
	metav1.SetMetaDataLabel(&template.ObjectMeta, AppLabel, b.App)
	if template.Spec.ServiceAccountName == "" {
		template.Spec.AutomountServiceAccountToken = new(false)
	}
	meta := metav1.ObjectMeta{Namespace: b.Namespace, Name: b.Name, Labels: kube.Merged(template.Labels)}
	return meta, &metav1.LabelSelector{MatchLabels: map[string]string{AppLabel: b.App}}, template
}
