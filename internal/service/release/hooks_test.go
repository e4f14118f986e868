package release_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// hook is a template for a Job that only the test can finish.
func hook(when string) string {
	return `apiVersion: batch/v1
kind: Job
metadata:
  name: hook
  annotations: {helm.sh/hook: ` + when + `}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: hook, image: registry.invalid/hook}]
`
}

func TestAHookThatNeverEndsGivesWayToTheNextEdit(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "hooked")
	withFiles(t, service, "1.0.0", nil)
	deploy(t, service)
	host.edit(t, service, func() { withFiles(t, service, "2.0.0", map[string]string{"templates/hook.yaml": hook("pre-upgrade")}) })
	job := &batchv1.Job{ObjectMeta: named(service.Namespace, "hook")}
	east.await(t, job, nil)
	require.NotContains(t, job.Spec.Template.Labels, svcv1.ServiceLabel)
	awaitCondition(t, service, reconciled, svcv1.ReasonPending, "installing")

	host.edit(t, service, func() { service.Spec.HelmChart.Source.Version = "1.0.0" })
	awaitCondition(t, service, reconciled, success)
	host.remove(t, service)
	require.Error(t, east.read(job), "the hook's Job goes with the release")
}

// withJobs stands in for the Job controller until done is true, and ends each run of the hook as it is told.
func withJobs(t *testing.T, namespace string, succeed bool, done func(t *assert.CollectT)) {
	t.Helper()
	eventually(t, func(collect *assert.CollectT) {
		job := &batchv1.Job{ObjectMeta: named(namespace, "hook")}
		if east.read(job) == nil && job.Status.StartTime == nil {
			now, ends := metav1.Now(), []batchv1.JobConditionType{batchv1.JobFailureTarget, batchv1.JobFailed}
			if job.Status.StartTime = &now; succeed {
				job.Status.CompletionTime, ends = &now, []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete}
			}
			for _, end := range ends {
				job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: end, Status: corev1.ConditionTrue})
			}
			require.NoError(collect, east.Status().Update(t.Context(), job))
		}
		done(collect)
	})
}

func TestAFailingHookShowsAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "hooked")
	withFiles(t, service, "1.0.0", nil)
	deploy(t, service)
	says := func(text string) func(*assert.CollectT) {
		return func(t *assert.CollectT) {
			require.NoError(t, host.read(service))
			why := kube.Unmet(service.Status.Conditions, service.Generation, reconciled)
			assert.True(t, strings.Contains(why, text) && (why == "") == (text == ""), why)
		}
	}
	host.edit(t, service, func() {
		withFiles(t, service, "2.0.0", map[string]string{"templates/hook.yaml": hook(`"pre-upgrade,pre-delete"`)})
	})
	set := east.daemonSet(service)
	withJobs(t, service.Namespace, false, says("pre-upgrade hooks failed"))
	require.NoError(t, east.read(set))
	require.Equal(t, "1.0.0", set.Spec.Template.Labels["app.kubernetes.io/version"])
	withJobs(t, service.Namespace, true, says(""))
	require.NoError(t, east.read(set))
	require.Equal(t, "2.0.0", set.Spec.Template.Labels["app.kubernetes.io/version"])

	require.NoError(t, host.Delete(t.Context(), service))
	withJobs(t, service.Namespace, false, says("pre-delete hook failed"))
	require.NoError(t, east.read(set))
	withJobs(t, service.Namespace, true, func(t *assert.CollectT) { assert.True(t, apierrors.IsNotFound(host.read(service))) })
	require.Error(t, east.read(set))
}

func TestWhatAnUnfinishedUpgradeDroppedIsNotBroughtBack(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "dropper")
	withFiles(t, service, "1.0.0", map[string]string{"templates/own.yaml": configMap("dropped", "")})
	deploy(t, service)
	host.edit(t, service, func() { withFiles(t, service, "2.0.0", map[string]string{"templates/hook.yaml": hook("post-upgrade")}) })
	withJobs(t, service.Namespace, false, func(t *assert.CollectT) {
		require.NoError(t, host.read(service))
		assert.Contains(t, kube.Unmet(service.Status.Conditions, service.Generation, svcv1.ConditionApplicationsReady), "ConfigMap dropped is missing")
	})
	require.Error(t, east.read(&corev1.ConfigMap{ObjectMeta: named(service.Namespace, "dropped")}))
	host.remove(t, service)
}

func TestAJobThatFailedStaysFailedOnceItIsClearedAway(t *testing.T) {
	t.Parallel()
	service := newService(begin(t), "migrator")
	job := strings.Replace(hook(""), "  annotations: {helm.sh/hook: }\nspec:\n", "spec:\n  ttlSecondsAfterFinished: 0\n", 1)
	withFiles(t, service, "1.0.0", map[string]string{"templates/job.yaml": job})
	deploy(t, service)
	withJobs(t, service.Namespace, false, func(t *assert.CollectT) {
		require.NoError(t, host.read(service))
		assert.Contains(t, kube.Unmet(service.Status.Conditions, service.Generation, ready), "Job hook has failed")
	})
	require.NoError(t, east.Delete(t.Context(), &batchv1.Job{ObjectMeta: named(service.Namespace, "hook")}, client.PropagationPolicy(metav1.DeletePropagationBackground)))
	east.run(t, service, 2)
	awaitCondition(t, service, svcv1.ConditionApplicationsReady, svcv1.ReasonPending, "east: Job hook has failed")
}
