package hostscenarios

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

func TestAnAgentReachesOnlyItsOwnHostsObjects(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t), t.Context()
	config := world.lab.Config()
	config.Impersonate.UserName = "system:serviceaccount:" + lab.Namespace + ":" + provisioningv1.HostAgentName(r.Name)
	agent, err := client.New(config, client.Options{Scheme: kube.NewScheme(), DryRun: new(true)})
	require.NoError(t, err)
	other := world.lab.Hosts()[0].Name
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: lab.Namespace, Name: name} }
	patch := func(node, text string) error {
		return agent.Patch(ctx, &provisioningv1.DPUNode{ObjectMeta: named(node)}, client.RawPatch(types.MergePatchType, []byte(text)))
	}
	report := func(node, text string) error {
		return agent.Status().Patch(ctx, &provisioningv1.DPUNode{ObjectMeta: named(node)}, client.RawPatch(types.MergePatchType, []byte(`{"status":`+text+`}`)))
	}
	create := func(change func(*provisioningv1.DPUDevice)) error {
		device := &provisioningv1.DPUDevice{ObjectMeta: named("mt1"), Spec: provisioningv1.DPUDeviceSpec{SerialNumber: "MT1"}}
		device.Annotations = map[string]string{provisioningv1.FoundByAnnotation: r.Name}
		change(device)
		return agent.Create(ctx, device)
	}
	first, second := r.device().Name, provisioningv1.DPUDeviceName(r.Cards[1].Serial)

	require.NoError(t, report(r.Name, `{"hostAgent":{"bridgeProblem":"down"}}`))
	require.NoError(t, patch(r.Name, fmt.Sprintf(`{"spec":{"dpus":[{"name":%q},{"name":%q},{"name":"mt1"}]}}`, first, second)))
	require.NoError(t, create(func(*provisioningv1.DPUDevice) {}))

	const byRBAC, onlyDevices, onlyList, onlyReport = "cannot", "may only create a DPUDevice", "may only add to spec.dpus", "may change only status.hostAgent"
	here := client.InNamespace(lab.Namespace)
	for name, refusal := range map[string]struct {
		err  error
		says string
	}{
		"list all DPUNodes":          {agent.List(ctx, &provisioningv1.DPUNodeList{}, here), byRBAC},
		"list DPUs":                  {agent.List(ctx, &provisioningv1.DPUList{}, here), byRBAC},
		"list Nodes":                 {agent.List(ctx, &corev1.NodeList{}), byRBAC},
		"read another host's orders": {agent.List(ctx, &corev1.SecretList{}, here, client.MatchingFields{"metadata.name": provisioningv1.HostAgentName(other)}), byRBAC},
		"report for another host":    {report(other, `{"hostAgent":{"bridgeProblem":"down"}}`), byRBAC},
		"edit another DPUNode":       {patch(other, `{"spec":{"dpus":[]}}`), byRBAC},
		"delete its device":          {agent.Delete(ctx, r.device()), byRBAC},
		"create another DPUNode":     {agent.Create(ctx, &provisioningv1.DPUNode{ObjectMeta: named("another")}), "only its own DPUNode"},
		"label its DPUNode":          {patch(r.Name, `{"metadata":{"labels":{"a":"b"}}}`), onlyList},
		"drop its finalizer":         {patch(r.Name, `{"metadata":{"finalizers":null}}`), onlyList},
		"choose a reboot script":     {patch(r.Name, `{"spec":{"nodeRebootMethod":{"hostAgent":null,"script":{"name":"a"}}}}`), onlyList},
		"take a card off the list":   {patch(r.Name, fmt.Sprintf(`{"spec":{"dpus":[{"name":%q}]}}`, first)), onlyList},
		"ask for its own reboot":     {report(r.Name, `{"rebootRequest":{"id":"a","bootID":"a","method":"PowerCycle"}}`), onlyReport},
		"drop its conditions":        {report(r.Name, `{"conditions":null}`), onlyReport},
		"name a BMC":                 {create(func(d *provisioningv1.DPUDevice) { d.Spec.BMCIP = "127.0.0.1" }), onlyDevices},
		"label a device":             {create(func(d *provisioningv1.DPUDevice) { d.Labels = map[string]string{"a": "b"} }), onlyDevices},
		"misname a device":           {create(func(d *provisioningv1.DPUDevice) { d.Name = "mt2" }), onlyDevices},
		"find a card for another":    {create(func(d *provisioningv1.DPUDevice) { d.Annotations[provisioningv1.FoundByAnnotation] = other }), onlyDevices},
	} {
		assert.True(t, apierrors.IsForbidden(refusal.err), "%s: %v", name, refusal.err)
		assert.ErrorContains(t, refusal.err, refusal.says, name)
	}
}
