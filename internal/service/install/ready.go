package install

import (
	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const hasFailed = "has failed: "

// whyNotReady completes a sentence that begins with the object's name, or returns "".
// It gives no counts, which would cost a status write for every pod of a rollout.
func whyNotReady(live *object) string {
	if live.GetDeletionTimestamp() != nil {
		return "is being deleted"
	}
	switch live.GroupVersionKind() {
	case appsv1.SchemeGroupVersion.WithKind("DaemonSet"):
		return whyDaemonSetNotReady(as[appsv1.DaemonSet](live))
	case batchv1.SchemeGroupVersion.WithKind("Job"):
		return whyJobNotReady(as[batchv1.Job](live))
	}
	switch result, err := status.Compute(live); {
	case err != nil:
		return "has a status that cannot be read"
	case result.Status == status.FailedStatus:
		return hasFailed + result.Message
	case result.Status != status.CurrentStatus:
		return "is not ready"
	}
	return ""
}

// as converts an object that the server has returned, and that therefore fits its type.
func as[T any](live *object) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, typed)
	return typed
}

// A DaemonSet that no node is meant for is ready, as a new revision is before any node has moved to it.
func whyDaemonSetNotReady(set *appsv1.DaemonSet) string {
	rolls := set.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
	if s := set.Status; s.ObservedGeneration < set.Generation || s.NumberAvailable < s.DesiredNumberScheduled || rolls && s.UpdatedNumberScheduled < s.DesiredNumberScheduled {
		return "does not have a current, ready pod on each of its nodes"
	}
	return ""
}

func whyJobNotReady(job *batchv1.Job) string {
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return ""
		case c.Type == batchv1.JobFailed:
			return hasFailed + c.Reason
		}
	}
	return "has not finished"
}

func nodePortsOf(live *object) map[string]int32 {
	ports := map[string]int32{}
	for _, port := range as[corev1.Service](live).Spec.Ports {
		if port.NodePort != 0 {
			ports[port.Name] = port.NodePort
		}
	}
	return ports
}
