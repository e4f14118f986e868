package hook

import (
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// HealthCheck returns the Job that runs a health gate's Pod once, on the Node that it checks.
func HealthCheck(source *corev1.ConfigMap, node string, timeout time.Duration) (batchv1.JobSpec, error) {
	template, err := parseOnly(source)
	if err != nil {
		return batchv1.JobSpec{}, err
	}
	template.Labels = kube.Merged(template.Labels, map[string]string{maintenancev1.ManagedLabel: "true"})
	template.Annotations = kube.Merged(template.Annotations, map[string]string{maintenancev1.HostAnnotation: node})
	spec := &template.Spec
	spec.NodeName, spec.RestartPolicy = node, corev1.RestartPolicyNever
	spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists})
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			if c := &containers[i]; !slices.ContainsFunc(c.Env, func(e corev1.EnvVar) bool { return e.Name == "NODE_NAME" }) {
				c.Env = slices.Insert(c.Env, 0, corev1.EnvVar{Name: "NODE_NAME", Value: node})
			}
		}
	}
	return batchv1.JobSpec{Template: template, BackoffLimit: new(int32(0)), ActiveDeadlineSeconds: new(max(1, int64(timeout/time.Second)))}, nil
}
