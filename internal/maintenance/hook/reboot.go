package hook

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
)

// rebootOnce runs on the host, and is given the boot to end. The reboot kills its own
// pod, which may then be run again, any number of times: it does nothing in a later boot.
const rebootOnce = `read -r boot < /proc/sys/kernel/random/boot_id || exit 1; [ "$boot" != "$1" ] || exec reboot`

// RebootFromWithin returns the Job that restarts a Node, if it is still in the given boot.
func RebootFromWithin(pod *maintenancev1.RebootPod, node, bootID string) batchv1.JobSpec {
	spec := corev1.PodSpec{
		NodeName: node, HostPID: true, HostNetwork: true, RestartPolicy: corev1.RestartPolicyNever,
		Tolerations:        []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		ServiceAccountName: pod.ServiceAccountName, AutomountServiceAccountToken: new(false),
		Containers: []corev1.Container{{
			Name: "reboot", Image: pod.Image, ImagePullPolicy: pod.ImagePullPolicy,
			Command: []string{"/nsenter", "--all", "--target=1", "--", "sh", "-c", rebootOnce, "reboot"}, Args: []string{bootID},
			SecurityContext:          &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
	if pod.ImagePullSecret != "" {
		spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: pod.ImagePullSecret}}
	}
	return batchv1.JobSpec{
		BackoffLimit: new(int32(rebootScriptRetries)),
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{
				Labels: map[string]string{maintenancev1.ManagedLabel: "true"}, Annotations: map[string]string{maintenancev1.HostAnnotation: node},
			},
			Spec: spec,
		},
	}
}
