package maintenance

import (
	"context"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/maintenance/hook"
)

// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=get;list;watch;create;delete
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get

// jobSpec is a Job that runs once for one step of a stop.
type jobSpec struct {
	namespace, name, step, configMap string
	build                            func(*corev1.ConfigMap, hook.Host) (batchv1.JobSpec, error)
	// owner takes the Job with it when it is deleted. Without one, the DPUNode does.
	owner client.Object
}

type jobOutcome struct {
	succeeded, failed bool
	message           string
}

func (v *visit) actionJob(configMap string) jobSpec {
	effect := provisioningv1.NodeEffect{Action: provisioningv1.Action{CustomAction: &configMap}}
	return jobSpec{
		namespace: v.dpuNode.Namespace,
		name:      provisioningv1.DPUNodeMaintenanceName(v.dpuNode.Name, effect),
		step:      v.stepID(),
		configMap: configMap,
		build:     hook.CustomAction,
	}
}

func (v *visit) rebootJob() jobSpec {
	return jobSpec{
		namespace: v.dpuNode.Namespace,
		name:      provisioningv1.RebootJobName(v.dpuNode.Name),
		step:      v.rebootID(),
		configMap: v.dpuNode.Spec.NodeRebootMethod.Script.Name,
		build: func(source *corev1.ConfigMap, host hook.Host) (batchv1.JobSpec, error) {
			return hook.RebootScript(source, host, string(v.host.Status.Stop.Reboot.Method), v.methodsPerDPU())
		},
	}
}

func running(namespace, name string) string {
	return fmt.Sprintf("Job %s/%s has not finished", namespace, name)
}

// findJob returns the step's Job, or nil. It deletes one that an earlier step left.
func (v *visit) findJob(ctx context.Context, spec jobSpec) (*batchv1.Job, error) {
	job, err := kube.Find[batchv1.Job](ctx, v.Client, spec.namespace, spec.name)
	if err != nil || job == nil || job.Annotations[maintenancev1.StepAnnotation] == spec.step {
		return job, err
	}
	return nil, v.deleteJob(ctx, job)
}

// runJob starts the step's Job unless it exists, and says how it stands.
func (v *visit) runJob(ctx context.Context, spec jobSpec) (jobOutcome, error) {
	job, err := v.findJob(ctx, spec)
	if err != nil {
		return jobOutcome{}, err
	}
	return v.driveJob(ctx, spec, job)
}

// driveJob is runJob for a caller that has looked for the Job already.
func (v *visit) driveJob(ctx context.Context, spec jobSpec, job *batchv1.Job) (jobOutcome, error) {
	if job == nil {
		return v.createJob(ctx, spec)
	}
	return v.outcomeOf(job), nil
}

func (v *visit) outcomeOf(job *batchv1.Job) jobOutcome {
	if jobCondition(job, batchv1.JobComplete) != nil {
		return jobOutcome{succeeded: true}
	}
	if failure := jobCondition(job, batchv1.JobFailed); failure != nil {
		return jobOutcome{failed: true, message: fmt.Sprintf("Job %s/%s failed (%s); delete it, or run: pitcrew rollout retry %s",
			job.Namespace, job.Name, failure.Reason, v.host.Name)}
	}
	return jobOutcome{message: running(job.Namespace, job.Name)}
}

func (v *visit) createJob(ctx context.Context, spec jobSpec) (jobOutcome, error) {
	namespace := spec.namespace
	fixable := func(format string, args ...any) (jobOutcome, error) {
		v.comeBackIn(pollInterval)
		return jobOutcome{failed: true, message: fmt.Sprintf(format, args...)}, nil
	}
	source, err := kube.Find[corev1.ConfigMap](ctx, v.Direct, namespace, spec.configMap)
	if err != nil {
		return jobOutcome{}, err
	}
	if source == nil {
		return fixable("ConfigMap %s/%s does not exist", namespace, spec.configMap)
	}
	stopped, err := v.stoppedHosts(ctx)
	if err != nil {
		return jobOutcome{}, err
	}
	job := &batchv1.Job{ObjectMeta: v.jobMeta(spec)}
	if job.Spec, err = spec.build(source, hook.Host{DPUNode: v.dpuNode, Avoid: stopped}); err != nil {
		return fixable("ConfigMap %s/%s: %v", namespace, spec.configMap, err)
	}
	if spec.owner == nil {
		spec.owner = v.dpuNode
	}
	if err := controllerutil.SetOwnerReference(spec.owner, job, v.Client.Scheme()); err != nil {
		return jobOutcome{}, err
	}
	err = v.Client.Create(ctx, job)
	switch {
	case kube.Refused(err) || apierrors.IsNotFound(err):
		return fixable("the Job from ConfigMap %s/%s was refused: %v", namespace, spec.configMap, err)
	case apierrors.IsAlreadyExists(err):
		v.comeBackIn(pollInterval)
		return jobOutcome{message: fmt.Sprintf("another Job named %s/%s is in the way; delete it if it stays", namespace, spec.name)}, nil
	}
	return jobOutcome{message: running(namespace, spec.name)}, err
}

func (v *visit) managedMeta(name, step string) metav1.ObjectMeta {
	return v.jobMeta(jobSpec{namespace: v.dpuNode.Namespace, name: name, step: step})
}

func (v *visit) jobMeta(spec jobSpec) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:   spec.namespace,
		Name:        spec.name,
		Labels:      map[string]string{maintenancev1.ManagedLabel: "true"},
		Annotations: map[string]string{maintenancev1.HostAnnotation: v.host.Name, maintenancev1.StepAnnotation: spec.step},
	}
}

// stoppedHosts names this host and the others that are in a stop.
func (v *visit) stoppedHosts(ctx context.Context) ([]string, error) {
	var list maintenancev1.HostMaintenanceList
	if err := v.Cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	names := []string{v.host.Name}
	for i := range list.Items {
		if host := &list.Items[i]; host.Status.Stop != nil && host.Name != v.host.Name {
			names = append(names, host.Name)
		}
	}
	return names, nil
}

// deleteFailedJobs has them run again. That includes a reboot from within that has not
// led to a new boot, whatever its Job says: it cannot reboot the host a second time.
func (v *visit) deleteFailedJobs(ctx context.Context) error {
	reboot := v.host.Status.Stop.Reboot
	return v.deleteJobs(ctx, func(job *batchv1.Job) bool {
		return jobCondition(job, batchv1.JobFailed) != nil || (reboot != nil && reboot.ByPod && v.isRebootJob(job))
	})
}

// deleteActionJobs removes the custom actions and health checks. A reboot Job stays, as the record of the last reboot.
func (v *visit) deleteActionJobs(ctx context.Context) error {
	return v.deleteJobs(ctx, func(job *batchv1.Job) bool {
		return job.Annotations[maintenancev1.StepAnnotation] == v.stepID()
	})
}

func (v *visit) deleteJobs(ctx context.Context, doomed func(*batchv1.Job) bool) error {
	var jobs batchv1.JobList
	if err := v.Cache.List(ctx, &jobs, client.MatchingFields{indexByHost: v.host.Name}); err != nil {
		return err
	}
	for i := range jobs.Items {
		if job := &jobs.Items[i]; doomed(job) {
			if err := v.deleteJob(ctx, job); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v *visit) deleteJob(ctx context.Context, job *batchv1.Job) error {
	return client.IgnoreNotFound(v.Client.Delete(ctx, job,
		client.Preconditions{UID: &job.UID}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
}

func jobCondition(job *batchv1.Job, conditionType batchv1.JobConditionType) *batchv1.JobCondition {
	i := slices.IndexFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == conditionType && c.Status == corev1.ConditionTrue
	})
	if i < 0 {
		return nil
	}
	return &job.Status.Conditions[i]
}
