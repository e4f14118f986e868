package release_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

const applicationCRD = `
metadata: {name: applications.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: Application, plural: applications}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

func TestAServiceThatArgoCDInstalledIsTakenOverWithoutARestart(t *testing.T) {
	namespace := begin(t)
	t.Parallel()
	crd := &apiextensionsv1.CustomResourceDefinition{}
	require.NoError(t, yaml.Unmarshal([]byte(applicationCRD), crd))
	host.add(t, crd)

	// Argo CD renders the same chart with the same values, so a release of ours shows what it would have applied.
	model := newService(namespace, "argos")
	model.Spec.ServiceID = "argos"
	rendered := east.daemonSet(deploy(t, model.DeepCopy()))
	require.NoError(t, east.read(rendered))
	host.remove(t, model.DeepCopy())
	host.awaitGone(t, model.DeepCopy())
	east.awaitGone(t, east.daemonSet(model))

	name := east.releaseOf(model)
	set := &appsv1.DaemonSet{ObjectMeta: named(namespace, name), Spec: rendered.Spec}
	set.Annotations = map[string]string{"argocd.argoproj.io/tracking-id": name + ":apps/DaemonSet:" + namespace + "/" + name}
	require.NoError(t, east.Create(t.Context(), set, client.FieldOwner("argocd-controller")))
	application := custom("argoproj.io/v1alpha1", "Application", system, name)
	eventually(t, func(c *assert.CollectT) { assert.NoError(c, host.Create(t.Context(), application)) })

	host.add(t, model)
	awaitCondition(t, model, reconciled, svcv1.ReasonPending, "Application "+system+"/"+name)
	host.remove(t, application)
	awaitCondition(t, model, reconciled, success)

	adopted := east.daemonSet(model)
	require.NoError(t, east.read(adopted))
	assert.Equal(t, set.UID, adopted.UID)
	assert.Equal(t, set.Spec, adopted.Spec, "another template would restart the pods")
	assert.NotContains(t, adopted.Annotations, "argocd.argoproj.io/tracking-id")
	assert.Len(t, east.helmList(t, namespace), 1)
}

func TestADisabledServiceControllerChangesNoRelease(t *testing.T) {
	service := deploy(t, newService(begin(t), "held"))
	config := &operatorv1.DPFOperatorConfig{ObjectMeta: named(system, operatorv1.ConfigName)}
	disable := func(off bool) {
		host.edit(t, config, func() {
			config.Spec.DPUServiceController = &operatorv1.DPUServiceControllerConfiguration{BaseComponentConfig: operatorv1.BaseComponentConfig{Disable: &off}}
		})
	}
	disable(true)
	defer disable(false)
	awaitCondition(t, service, reconciled, svcv1.ReasonPending, "dpuServiceController.disable")
	host.edit(t, service, func() { service.Spec.HelmChart.Values = raw(`{"message":"later"}`) })
	awaitCondition(t, service, reconciled, svcv1.ReasonPending, "dpuServiceController.disable")
	set := east.daemonSet(service)
	require.NoError(t, east.read(set))
	assert.NotEqual(t, "later", message(set))

	disable(false)
	east.await(t, set, func(c *assert.CollectT) {
		assert.Equal(c, []corev1.EnvVar{{Name: "MESSAGE", Value: "later"}}, set.Spec.Template.Spec.Containers[0].Env)
	})
}
