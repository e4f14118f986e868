package installer

import (
	"context"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	pollInterval = 500 * time.Millisecond
	// detectorAccount owns the detector's DaemonSet, which so goes with the release.
	detectorAccount = "pitcrew-detector"
)

// await asks what is being waited for until that is nothing, and says so whenever it changes.
func (i *Installer) await(ctx context.Context, timeout time.Duration, blocker func(context.Context) (string, error)) error {
	last := "the API server"
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		what, err := blocker(ctx)
		if err != nil {
			if what = last; ctx.Err() == nil {
				what = "the API server: " + err.Error()
			}
		}
		if what != "" && what != last {
			i.say("Waiting for %s", what)
			last = what
		}
		return what == "", nil
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("gave up after %s waiting for %s", timeout, last)
	}
	return err
}

func (i *Installer) podsOf(ctx context.Context, namespace, account string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := i.client.List(ctx, &pods, client.InNamespace(namespace), client.MatchingFields{"spec.serviceAccountName": account})
	return pods.Items, err
}

// rollout says what keeps the manager's Deployment from being complete.
func (i *Installer) rollout(ctx context.Context, namespace string) (string, error) {
	var d appsv1.Deployment
	if err := i.client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &d); err != nil {
		return "", err
	}
	pods, err := i.podsOf(ctx, namespace, config.ServiceAccount)
	return rolloutBlocker(&d, pods), err
}

func rolloutBlocker(d *appsv1.Deployment, pods []corev1.Pod) string {
	want, status := ptr.Deref(d.Spec.Replicas, 1), d.Status
	if status.ObservedGeneration >= d.Generation && status.UpdatedReplicas == want && status.Replicas == want && status.AvailableReplicas == want {
		return ""
	}
	var troubles []string
	for _, condition := range status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			troubles = append(troubles, condition.Message)
		}
	}
	for i := range pods {
		if trouble := troubleOf(&pods[i]); trouble != "" {
			troubles = append(troubles, "pod "+pods[i].Name+": "+trouble)
		}
	}
	if len(troubles) > 0 {
		return "the manager's pods: " + kube.Some(troubles)
	}
	return "the manager's pods"
}

func troubleOf(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Reason == corev1.PodReasonUnschedulable {
			return condition.Message
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		waiting, ended := container.State.Waiting, container.LastTerminationState.Terminated
		switch {
		case waiting == nil || waiting.Reason == "ContainerCreating":
		case ended != nil && ended.Message != "":
			log := strings.TrimSpace(ended.Message)
			return waiting.Reason + ": " + log[strings.LastIndex(log, "\n")+1:]
		default:
			return waiting.Reason + ": " + waiting.Message
		}
	}
	return ""
}

// leaving names the release's pods that have yet to go.
func (i *Installer) leaving(ctx context.Context, namespace string) (string, error) {
	var names []string
	for _, account := range []string{config.ServiceAccount, detectorAccount} {
		pods, err := i.podsOf(ctx, namespace, account)
		if err != nil {
			return "", err
		}
		if len(pods) > 0 {
			names = append(names, account)
		}
	}
	if len(names) == 0 {
		return "", nil
	}
	return "the pods of " + strings.Join(names, " and ") + " to end", nil
}
