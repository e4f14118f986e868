// Package work knows which Nodes are idle, and which share a multi-node job.
package work

import (
	"hash/maphash"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// Running is the field selector for the pods that an Index takes note of.
const Running = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"

// jobLabels tie together the pods of a job that has several controllers, or none.
var jobLabels = []string{
	"jobset.sigs.k8s.io/jobset-name", "leaderworkerset.sigs.k8s.io/group-key", "training.kubeflow.org/job-name", "volcano.sh/job-name",
	"ray.io/cluster", "kueue.x-k8s.io/pod-group-name", "scheduling.x-k8s.io/pod-group",
}

// JobOf names the job that a pod is part of, or returns "". Labels are tried before the built-in ones.
func JobOf(pod *corev1.Pod, labels []string) string {
	for _, list := range [][]string{labels, jobLabels} {
		for _, key := range list {
			if value := pod.Labels[key]; value != "" {
				return pod.Namespace + "/" + value
			}
		}
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "Job" {
		return pod.Namespace + "/" + owner.Name
	}
	return ""
}

type place struct{ node, job string }

// Index keeps two words for each pod, so that it can follow all of a large cluster's.
type Index struct {
	labels []string
	seed   maphash.Seed
	pods   map[uint64]unique.Handle[place]
	counts map[place]int
}

// NewIndex returns an empty Index. The labels are for JobOf.
func NewIndex(labels []string) *Index {
	return &Index{labels: labels, seed: maphash.MakeSeed(), pods: map[uint64]unique.Handle[place]{}, counts: map[place]int{}}
}

// Observe takes in a version of a pod, and reports whether Work may have changed.
func (x *Index) Observe(pod *corev1.Pod, gone bool) (changed bool) {
	key := maphash.String(x.seed, string(pod.UID))
	works := !gone && pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && !kube.PodEnded(pod) &&
		!kube.BelongsToNode(pod) && pod.Labels[maintenancev1.ManagedLabel] != "true"
	now := place{pod.Spec.NodeName, JobOf(pod, x.labels)}
	if was, known := x.pods[key]; known {
		if works && was.Value() == now {
			return false
		}
		delete(x.pods, key)
		if x.counts[was.Value()]--; x.counts[was.Value()] == 0 {
			delete(x.counts, was.Value())
			changed = true
		}
	}
	if !works {
		return changed
	}
	x.pods[key] = unique.Make(now)
	x.counts[now]++
	return changed || x.counts[now] == 1
}

// Work has an entry for each Node that is not idle, with its jobs that run on another Node too, in order.
func (x *Index) Work() map[string][]string {
	spread := map[string]int{}
	for p := range x.counts {
		spread[p.job]++
	}
	work := map[string][]string{}
	for p := range x.counts {
		jobs := work[p.node]
		if p.job != "" && spread[p.job] > 1 {
			jobs = append(jobs, p.job)
		}
		work[p.node] = jobs
	}
	for _, jobs := range work {
		slices.Sort(jobs)
	}
	return work
}
