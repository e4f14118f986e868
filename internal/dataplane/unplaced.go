package dataplane

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
)

// placingTime is how long a runner may take to start before its pod is looked at.
const placingTime = 5 * time.Second

// unplaced returns a wait if a batch's runner fits on no Node. That would hold its hosts down without a word.
func (p *pass) unplaced(ctx context.Context, task rollout.Task) error {
	if task.Batch == 0 {
		return nil
	}
	j, err := p.findJob(ctx, task)
	if err != nil || j == nil || j.Status.Active == 0 || ptr.Deref(j.Status.Ready, 0) > 0 {
		return err
	}
	// No watch tells what the scheduler makes of the pod.
	if left := j.CreationTimestamp.Add(placingTime).Sub(p.now); left > 0 {
		p.comeBackIn(left)
		return nil
	}
	p.requeue()
	pods, err := p.livePods(ctx, p.d.Namespace)
	if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return metav1.IsControlledBy(&pod, j) && unschedulable(&pod) }) {
		return waitFor("no Node can take the runner of Job %s: it needs one that is schedulable, fits ansibleJobNodeSelector, and is not in its batch", j.Name)
	}
	return err
}

func unschedulable(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}
