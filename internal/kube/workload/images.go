package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
)

// PodOf returns the spec of a workload's pods, to be edited in place, or nil for an object of another kind.
func PodOf(object client.Object) *corev1.PodSpec {
	switch object := object.(type) {
	case *appsv1.DaemonSet:
		return &object.Spec.Template.Spec
	case *appsv1.Deployment:
		return &object.Spec.Template.Spec
	case *corev1.Pod:
		return &object.Spec
	}
	return nil
}

// Mirror points every image of the workloads among the objects at the mirror, if there is one.
func Mirror(images kube.Images, objects ...client.Object) {
	for _, object := range objects {
		pod := PodOf(object)
		if pod == nil {
			continue
		}
		for _, containers := range [][]corev1.Container{pod.InitContainers, pod.Containers} {
			for i := range containers {
				containers[i].Image = images.Mirrored(containers[i].Image)
			}
		}
	}
}
