package doctor

import (
	"context"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimeadmission "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/config"
	"github.com/pitcrew/pitcrew/internal/admission"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) { os.Exit(labtest.Main(m)) }

// await runs the checks until each named one has a result, a colon and a message that match its pattern.
func await(t *testing.T, cluster *rest.Config, want map[string]string) Report {
	t.Helper()
	var report Report
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		report, err = Run(t.Context(), cluster, "")
		require.NoError(c, err)
		got := map[string]string{}
		for _, check := range report.Checks {
			got[check.Name] = string(check.Result) + ": " + check.Message
		}
		for name, pattern := range want {
			assert.Regexp(c, "^"+pattern, got[name], name)
		}
	}, 2*time.Minute, 200*time.Millisecond)
	return report
}

func deployment(namespace, name, image string, args ...string) *appsv1.Deployment {
	labels := map[string]string{"app": name}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "c", Image: image, Args: args}}}},
	}}
}

func TestEachFaultOfAnInstallationIsNamed(t *testing.T) {
	const namespace = "elsewhere"
	cluster, ctx := labtest.Cluster(t), t.Context()
	c, err := client.New(cluster, client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	create := func(objects ...client.Object) {
		for _, object := range objects {
			require.NoError(t, c.Create(ctx, object))
		}
	}
	patch := func(object client.Object, body string) {
		require.NoError(t, c.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(body))))
	}

	report := await(t, cluster, map[string]string{"manager": "failed: no manager leads, and there is no Deployment", "permissions": "failed: .* may not ", "webhooks": "failed: none is registered", "crds": "ok"})
	assert.False(t, report.Healthy)

	objects, err := config.Objects(namespace)
	require.NoError(t, err)
	for _, object := range objects {
		create(object)
	}
	var down atomic.Bool
	webhook := httptest.NewTLSServer(allowAllUnless(&down))
	defer webhook.Close()
	manager := deployment(namespace, fleet.DeploymentName, "pitcrew", "--ignore-operator=default/lookalike")
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fleet.LeaseName}, Spec: coordinationv1.LeaseSpec{
		HolderIdentity: new("pod-1"), RenewTime: new(metav1.NewMicroTime(time.Now().Add(time.Hour))),
	}}
	create(manager, lease, deployment("default", "lookalike", "network-operator"), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: admission.ConfigurationName},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "flavors.pitcrew.dev", SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			ClientConfig: admissionv1.WebhookClientConfig{URL: &webhook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{provisioningv1.GroupVersion.Group}, APIVersions: []string{"*"}, Resources: []string{"dpuflavors"}},
			}},
		}},
	})
	report = await(t, cluster, map[string]string{
		"api-server": "ok: Kubernetes v1", "manager": "warning: pod-1 leads; 0 of 1 replicas", "permissions": "ok", "webhooks": "ok: the API server reaches them",
		"other-operators": "ok", "configuration": "skipped", "leftovers": "ok", "disruption-budgets": "ok", "rollout": "ok",
	})
	assert.True(t, report.Healthy, "%+v", report)
	assert.Equal(t, namespace, report.Namespace)
	var flavors provisioningv1.DPUFlavorList
	require.NoError(t, c.List(ctx, &flavors))
	assert.Empty(t, flavors.Items, "the probe stores nothing")

	down.Store(true)
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "strict"}}
	device := &provisioningv1.DPUDevice{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "card"}, Spec: provisioningv1.DPUDeviceSpec{SerialNumber: "MT2600000X01"}}
	host := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: "held"}}
	create(budget, device, host, deployment("default", "vendor", "rocm/gpu-operator"),
		&provisioningv1.DPUNode{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "alone"}},
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "marked", Annotations: map[string]string{maintenancev1.UndoAnnotation: "{}"}}})
	budget.Status.ExpectedPods, budget.Status.DesiredHealthy = 2, 2
	kube.Conditions{List: &device.Status.Conditions, Now: time.Now()}.False("Ready", "BMCPasswordWrong", "")
	host.Status.Stop, host.Status.Wait = &maintenancev1.Stop{Started: metav1.Now()}, &maintenancev1.Wait{Reason: maintenancev1.WaitHold, Message: "held\x1b", Since: metav1.Now()}
	require.NoError(t, errors.Join(c.Status().Update(ctx, budget), c.Status().Update(ctx, device), c.Status().Update(ctx, host),
		c.Delete(ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: familyRolePrefix + "gpu"}})))
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "deviceconfigs.amd.com"}}
	require.NoError(t, c.Patch(ctx, crd, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"/spec/versions/0/schema/openAPIV3Schema/properties/status/properties/conditions"}]`))))
	await(t, cluster, map[string]string{
		"webhooks": "failed: .*failed calling webhook", "permissions": "failed: .* may not ", "other-operators": "failed: Deployment default/vendor runs",
		"crds": `failed: fields are missing: DeviceConfig .status.conditions$`, "bmcs": `warning: 1 of 1 .*card \(BMCPasswordWrong\)`, "links": "warning: .*elsewhere/alone",
		"leftovers": "warning: .*: marked", "disruption-budgets": "warning: .*default/strict", "rollout": "warning: Host held: Waiting: held\ufffd",
	})

	require.NoError(t, c.Delete(ctx, crd))
	patch(lease, `{"spec":{"renewTime":"2020-01-01T00:00:00.000000Z"}}`)
	await(t, cluster, map[string]string{"crds": "failed: not served: deviceconfigs.amd.com", "manager": "failed: no manager leads; 0 of 1", "links": "warning"})

	patch(manager, `{"metadata":{"annotations":{"`+fleet.FamiliesAnnotation+`":"dpu,nic"}}}`)
	await(t, cluster, map[string]string{"crds": "ok: .*families: dpu, nic$", "permissions": "ok", "other-operators": "ok"})

	// This is how Kubernetes 1.30 stores it.
	chains := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "servicechains.svc.dpu.nvidia.com"}}
	require.NoError(t, c.Patch(ctx, chains, client.RawPatch(types.JSONPatchType, []byte(`[{"op":"remove","path":"/spec/versions/0/selectableFields"}]`))))
	await(t, cluster, map[string]string{"crds": `warning: .* by field: ServiceChain \(family dpu\)$`})
}

func TestWhatTheUserMayNotSeeIsSkippedAndAnAbsentClusterFails(t *testing.T) {
	cluster := labtest.Cluster(t)
	cluster.Impersonate.UserName = "nobody"
	await(t, cluster, map[string]string{"api-server": "ok", "manager": "skipped: .*forbidden", "permissions": "skipped", "rollout": "skipped"})

	cluster.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
	report := await(t, cluster, map[string]string{"api-server": "failed: .*no route"})
	assert.False(t, report.Healthy)
	assert.Len(t, report.Checks, 1)
}

func allowAllUnless(down *atomic.Bool) http.Handler {
	allow := &runtimeadmission.Webhook{Handler: runtimeadmission.HandlerFunc(func(context.Context, runtimeadmission.Request) runtimeadmission.Response {
		return runtimeadmission.Allowed("")
	})}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		allow.ServeHTTP(w, r)
	})
}
