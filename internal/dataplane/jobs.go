package dataplane

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	dataplanev1 "github.com/pitcrew/pitcrew/api/dataplane/v1beta1"
	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dataplane/input"
	"github.com/pitcrew/pitcrew/internal/dataplane/job"
	"github.com/pitcrew/pitcrew/internal/dataplane/rollout"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func succeeded(j *batchv1.Job) bool { return j.Status.Succeeded > 0 }

func failed(j *batchv1.Job) bool {
	return (j.Spec.BackoffLimit != nil && j.Status.Failed > *j.Spec.BackoffLimit) ||
		slices.ContainsFunc(j.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == batchv1.JobFailed && c.Status == corev1.ConditionTrue
		})
}

// isFor reports whether a Job is this Deployment's for the task.
func (p *pass) isFor(j *batchv1.Job, task rollout.Task) bool {
	return j != nil && metav1.IsControlledBy(j, p.d) && labels.SelectorFromValidatedSet(job.Labels(p.d, task)).Matches(labels.Set(j.Labels))
}

func (p *pass) findJob(ctx context.Context, task rollout.Task) (*batchv1.Job, error) {
	for _, name := range job.Names(p.d, task) {
		if j, err := kube.Find[batchv1.Job](ctx, p.Client, p.d.Namespace, name); err != nil || p.isFor(j, task) {
			return j, err
		}
	}
	return nil, nil
}

// follow records the Jobs that have ended, and returns the tasks that then have none.
func (p *pass) follow(ctx context.Context, r *rollout.Rollout) (missing []rollout.Task, err error) {
	for moved := true; moved; {
		moved, missing = false, nil
		for _, task := range r.Tasks() {
			j, err := p.findJob(ctx, task)
			if err != nil {
				return nil, err
			}
			if j == nil {
				missing = append(missing, task)
				continue
			}
			if task.Run.Steps[task.Step].Job == "" {
				p.noteJob(task, j)
			}
			if succeeded(j) {
				r.Succeed(task)
				moved = true
			} else if failed(j) && j.DeletionTimestamp == nil {
				if failure, known := p.diagnose(j); known {
					r.Fail(task, failure)
				}
			}
		}
	}
	return missing, nil
}

// noteJob keeps one Job for each step in the status, which would otherwise grow with every batch.
func (p *pass) noteJob(task rollout.Task, j *batchv1.Job) {
	step, hashes := &task.Run.Steps[task.Step], &p.d.Status.AnsibleEEHashes
	delete(*hashes, step.Job)
	step.Job, *hashes = j.Name, kube.Merged(*hashes, map[string]string{j.Name: j.Annotations[dataplanev1.HashAnnotation]})
}

func (p *pass) build(ctx context.Context, name string, task rollout.Task) (*batchv1.Job, input.Hashes, error) {
	if err := p.loadVersion(ctx); err != nil {
		return nil, nil, err
	}
	built, hashes, err := p.source.Build(name, task)
	if err != nil {
		return nil, nil, err
	}
	for _, network := range p.source.NodeSets[task.Run.NodeSet].Spec.NetworkAttachments {
		if err := p.peers.need(ctx, attachments, "spec.networkAttachments of NodeSet "+task.Run.NodeSet+" needs Multus"); err != nil {
			return nil, nil, err
		}
		definition := attachments.object(p.d.Namespace, network)
		if err := p.Direct.Get(ctx, client.ObjectKeyFromObject(definition), definition); apierrors.IsNotFound(err) {
			return nil, nil, fmt.Errorf("%s %s does not exist", attachments.kind, network)
		} else if err != nil {
			return nil, nil, err
		}
	}
	return built, hashes, nil
}

// launch creates a task's Job, under the first of its names that is free.
func (p *pass) launch(ctx context.Context, task rollout.Task) error {
	names := job.Names(p.d, task)
	for _, name := range names {
		existing, err := kube.Find[batchv1.Job](ctx, p.Direct, p.d.Namespace, name)
		switch {
		case err != nil:
			return err
		case existing == nil:
			return p.create(ctx, name, task)
		case p.isFor(existing, task):
			// Another operator made it, without the label that puts it in the cache.
			before := existing.DeepCopy()
			existing.Labels[maintenancev1.ManagedLabel] = "true"
			return kube.Patch(ctx, p.Direct, before, existing)
		case p.isPredecessors(existing):
			// The garbage collector would get to it, but may take a while.
			p.comeBackIn(pollInterval)
			if existing.DeletionTimestamp == nil {
				err := p.Direct.Delete(ctx, existing, client.Preconditions{UID: &existing.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground))
				if client.IgnoreNotFound(err) != nil {
					return err
				}
			}
			return waitFor("Job %s of an earlier Deployment of this name is being deleted", name)
		}
	}
	return fmt.Errorf("the names %s and %s are taken by other Jobs", names[0], names[1])
}

// isPredecessors reports whether a Job belongs to a deleted Deployment that had this one's name.
func (p *pass) isPredecessors(j *batchv1.Job) bool {
	owner := metav1.GetControllerOf(j)
	return owner != nil && owner.Kind == dataplanev1.KindDeployment && owner.Name == p.d.Name && owner.UID != p.d.UID
}

func (p *pass) create(ctx context.Context, name string, task rollout.Task) error {
	built, hashes, err := p.build(ctx, name, task)
	if err == nil {
		err = p.awaitStrays(ctx, job.Reach(built))
	}
	if err == nil {
		err = p.Client.Create(ctx, built)
	}
	if err != nil {
		return err
	}
	hashes.Record(&p.d.Status.Applied)
	p.noteJob(task, built)
	return nil
}

// livePods returns the runner's pods that have not ended. They are few, and are not cached.
func (s *shared) livePods(ctx context.Context, namespace string) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := s.Direct.List(ctx, &pods, client.InNamespace(namespace), client.MatchingLabels{dataplanev1.AppLabel: dataplanev1.App},
		client.MatchingFieldsSelector{Selector: fields.ParseSelectorOrDie("status.phase!=Succeeded,status.phase!=Failed")})
	return pods.Items, err
}

// atWork reports whether a Deployment of that name has a pod that has not ended, or a Job that may yet start one.
func (s *shared) atWork(ctx context.Context, key client.ObjectKey) (bool, error) {
	var jobs batchv1.JobList
	err := s.Client.List(ctx, &jobs, client.InNamespace(key.Namespace), client.MatchingLabels{dataplanev1.DeploymentLabel: key.Name}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(jobs.Items, func(j batchv1.Job) bool { return j.DeletionTimestamp == nil && !succeeded(&j) && !failed(&j) }) {
		return true, nil
	}
	pods, err := s.livePods(ctx, key.Namespace)
	return slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Labels[dataplanev1.DeploymentLabel] == key.Name }), err
}

// awaitStrays waits for what may still be running on the NodeSets' hosts, though its Deployment or its Job has been deleted.
func (p *pass) awaitStrays(ctx context.Context, nodeSets []string) error {
	var jobs batchv1.JobList
	err := p.Client.List(ctx, &jobs, client.InNamespace(p.d.Namespace), client.MatchingLabels{dataplanev1.AppLabel: dataplanev1.App}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return err
	}
	pods, err := p.livePods(ctx, p.d.Namespace)
	if err != nil {
		return err
	}
	var strays []string
	reached, accounted := sets.New(nodeSets...), sets.New[types.UID]()
	for i := range jobs.Items {
		switch j := &jobs.Items[i]; {
		case succeeded(j) || failed(j) || (metav1.IsControlledBy(j, p.d) && j.DeletionTimestamp == nil):
			accounted.Insert(j.UID)
		case reached.HasAny(job.Reach(j)...):
			accounted.Insert(j.UID)
			strays = append(strays, "Job "+j.Name)
		}
	}
	for i := range pods {
		if owner := metav1.GetControllerOf(&pods[i]); (owner == nil || !accounted.Has(owner.UID)) && reached.HasAny(job.Reach(&pods[i])...) {
			strays = append(strays, "pod "+pods[i].Name)
		}
	}
	if len(strays) == 0 {
		return nil
	}
	p.comeBackIn(pollInterval)
	return waitFor("an earlier run has not ended on these hosts: %s", kube.Some(strays))
}
