package release_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func podOf(namespace, serviceID string, privileged bool) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: named(namespace, "pod"), Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "c", Image: "registry.invalid/c", SecurityContext: &corev1.SecurityContext{Privileged: &privileged},
	}}}}
	if serviceID != "" {
		pod.Labels = map[string]string{svcv1.ServiceLabel: serviceID}
	}
	return pod
}

func (c *cluster) awaitAdmitted(t *testing.T, object client.Object) {
	t.Helper()
	eventually(t, func(collect *assert.CollectT) {
		assert.NoError(collect, c.Create(t.Context(), object.DeepCopyObject().(client.Object), client.DryRunAll))
	})
}

func (c *cluster) awaitDenied(t *testing.T, object client.Object) {
	t.Helper()
	eventually(t, func(collect *assert.CollectT) {
		assert.ErrorContains(collect, c.Create(t.Context(), object.DeepCopyObject().(client.Object), client.DryRunAll), "may not run privileged containers")
	})
}

func TestTheAPIServerDeniesPrivilegeToAServiceThatHasNotAskedForIt(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	id := deploy(t, newService(namespace, "plain")).Status.ServiceID
	pod := podOf(namespace, id, true)
	east.awaitDenied(t, pod)
	east.awaitAdmitted(t, podOf(namespace, id, false))
	east.awaitAdmitted(t, podOf(namespace, "", true))
	east.awaitAdmitted(t, podOf("default", id, true))

	withInit := podOf(namespace, id, false)
	withInit.Spec.InitContainers = pod.DeepCopy().Spec.Containers
	withInit.Spec.InitContainers[0].Name = "init"
	east.awaitDenied(t, withInit)
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}
	east.awaitDenied(t, &appsv1.Deployment{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: template}})
	template.Spec.RestartPolicy = corev1.RestartPolicyNever
	east.awaitDenied(t, &batchv1.CronJob{ObjectMeta: pod.ObjectMeta, Spec: batchv1.CronJobSpec{
		Schedule: "@daily", JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: template}},
	}})

	running := podOf(namespace, id, false)
	east.add(t, running)
	running.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon(withInit.Spec.InitContainers[0])}}
	require.ErrorContains(t, east.SubResource("ephemeralcontainers").Update(t.Context(), running), "may not run privileged containers")

	allowlist := &corev1.ConfigMap{ObjectMeta: named(system, svcv1.PrivilegedAllowlistName)}
	east.edit(t, allowlist, func() { allowlist.Data = kube.Merged(allowlist.Data, map[string]string{id: "by hand"}) })
	east.await(t, allowlist, func(t *assert.CollectT) { assert.NotContains(t, allowlist.Data, id) })
}

func TestTwoRevisionsShareAnEntryInTheAllowlist(t *testing.T) {
	t.Parallel()
	namespace := begin(t)
	id := "dpudeployment_" + namespace
	revision := func(name string, allowed bool) *svcv1.DPUService {
		service := newService(namespace, name)
		service.Spec.ServiceID, service.Spec.Security.Privileged, service.Spec.HelmChart.Values = id, &allowed, raw(`{"privileged": true}`)
		return service
	}
	first, second, third := deploy(t, revision("first", true)), deploy(t, revision("second", true)), revision("third", false)
	host.add(t, third)
	awaitCondition(t, third, reconciled, svcv1.ReasonFailure, "DaemonSet east-third has a privileged container")

	host.remove(t, first)
	allowlist := &corev1.ConfigMap{ObjectMeta: named(system, svcv1.PrivilegedAllowlistName)}
	require.NoError(t, east.read(allowlist))
	require.Contains(t, allowlist.Data, id)
	survivor := podOf(namespace, id, true)
	survivor.Name = "survivor"
	east.add(t, survivor)

	host.remove(t, second)
	east.awaitDenied(t, podOf(namespace, id, true))
	east.edit(t, survivor, func() { survivor.Annotations = map[string]string{"still": "editable"} })
}

func TestWithEnforcementOffPrivilegeIsOnlyAudited(t *testing.T) {
	service := newService(begin(t), "audited")
	service.Spec.HelmChart.Values = raw(`{"privileged": true}`)
	host.add(t, service)
	awaitCondition(t, service, reconciled, svcv1.ReasonFailure, "security.privileged")
	pod := podOf(service.Namespace, service.Status.ServiceID, true)
	east.awaitDenied(t, pod)

	config := &operatorv1.DPFOperatorConfig{ObjectMeta: named(system, operatorv1.ConfigName)}
	enforce := func(on bool) {
		host.edit(t, config, func() { config.Spec.Security = &operatorv1.SecurityConfiguration{PrivilegedPodEnforcement: &on} })
	}
	enforce(false)
	defer enforce(true)
	awaitCondition(t, service, reconciled, success)
	east.awaitAdmitted(t, pod)
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named("", svcv1.PrivilegedPolicyName)}
	require.NoError(t, east.read(binding))
	require.Equal(t, []admissionv1.ValidationAction{admissionv1.Audit}, binding.Spec.ValidationActions)

	allowlist := &corev1.ConfigMap{ObjectMeta: named(system, svcv1.PrivilegedAllowlistName)}
	for _, allowed := range []bool{true, false} {
		host.edit(t, service, func() { service.Spec.Security.Privileged = &allowed })
		east.await(t, allowlist, func(t *assert.CollectT) { assert.Equal(t, allowed, allowlist.Data[service.Status.ServiceID] != "") })
	}

	enforce(true)
	east.awaitDenied(t, pod)
	awaitCondition(t, service, reconciled, svcv1.ReasonFailure, "security.privileged")
	host.remove(t, service)
}
