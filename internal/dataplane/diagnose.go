package dataplane

import (
	"context"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	"github.com/pitcrew/pitcrew/internal/dataplane/ansible"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	diagnosisTimeout = 20 * time.Second
	// A kubelet copies no more than this from the log into a pod's status.
	messageLines, messageBytes = 80, 2048
	// This much of the log is read when that is not all of it.
	logLines, logBytes = 10000, 16 << 20
	// shownTasks bounds the failures that a status lists.
	shownTasks = 5
)

// diagnose finds out where a failed Job's playbook stopped. A log comes from a Node, so it is read in the background.
func (p *pass) diagnose(j *batchv1.Job) (dataplanev1.Failure, bool) {
	r := p.deploymentReconciler
	failures, known := r.diagnoses.Run(client.ObjectKeyFromObject(p.d), string(j.UID), func(ctx context.Context) []ansible.Failure {
		ctx, cancel := context.WithTimeout(ctx, diagnosisTimeout)
		defer cancel()
		output, err := r.lastOutput(ctx, j)
		if err != nil {
			log.FromContext(ctx).Error(err, "Cannot read the output of a failed Job", "job", client.ObjectKeyFromObject(j))
		}
		return ansible.Failures(output)
	})
	failure := dataplanev1.Failure{Job: j.Name, Hosts: len(failures)}
	for _, f := range failures[:min(len(failures), shownTasks)] {
		failure.Tasks = append(failure.Tasks, dataplanev1.FailedTask{Host: kube.Truncate(f.Host), Task: kube.Truncate(f.Task), Unreachable: f.Unreachable})
	}
	return failure, known
}

// lastOutput returns the end of what a Job's last pod printed. With an error, it is as much as could be had.
func (r *deploymentReconciler) lastOutput(ctx context.Context, j *batchv1.Job) (string, error) {
	pods := r.core.Pods(j.Namespace)
	list, err := pods.List(ctx, metav1.ListOptions{LabelSelector: batchv1.ControllerUidLabel + "=" + string(j.UID)})
	if err != nil || len(list.Items) == 0 {
		return "", err
	}
	last := slices.MaxFunc(list.Items, func(a, b corev1.Pod) int { return kube.ByAge(&a, &b) })
	name, message := j.Spec.Template.Spec.Containers[0].Name, ""
	for _, container := range last.Status.ContainerStatuses {
		if container.Name == name && container.State.Terminated != nil {
			message = container.State.Terminated.Message
		}
	}
	// Trimming may have taken a little off a message that was cut.
	if message != "" && len(message) < messageBytes*9/10 && strings.Count(message, "\n") < messageLines*9/10 {
		return message, nil
	}
	text, err := pods.GetLogs(last.Name, &corev1.PodLogOptions{Container: name, TailLines: new(int64(logLines)), LimitBytes: new(int64(logBytes))}).DoRaw(ctx)
	if err != nil {
		return message, err
	}
	return string(text), nil
}
