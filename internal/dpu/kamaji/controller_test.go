package kamaji_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty"
	kamajiv1 "github.com/pitcrew/pitcrew/internal/kube/thirdparty/kamaji"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/monitoring"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestAHostedClusterGetsAControlPlaneAndAnAddress(t *testing.T) {
	r := newRig(t)
	c := hosted("dpus")
	c.Spec.ClusterEndpoint = &provisioningv1.ClusterEndpointSpec{Keepalived: &provisioningv1.KeepalivedSpec{
		VIP: "192.0.2.100", VirtualRouterID: 7, Interface: "eth0", NodeSelector: map[string]string{"edge": "true"},
	}}
	r.create(c)
	if crd, _ := kube.Find[apiextensionsv1.CustomResourceDefinition](t.Context(), r.api, "", kamajiv1.CRD); crd == nil {
		assert.Contains(t, r.awaitReason("dpus", "Ready", "KamajiMissing"), kamajiv1.CRD)
	}
	r.installKamaji()
	assert.Equal(t, "TenantControlPlane dpus is waiting for Kamaji", r.awaitReason("dpus", "Ready", "Creating"))
	assert.Equal(t, provisioningv1.ClusterCreating, find[provisioningv1.DPUCluster](r, "dpus").Status.Phase)

	plane, port := find[kamajiv1.TenantControlPlane](r, "dpus"), find[corev1.Service](r, "dpus").Spec.Ports[0].NodePort
	assert.Equal(t, kamajiv1.NetworkProfile{Address: "192.0.2.100", Port: port, PodCIDR: "10.244.0.0/14"}, plane.Spec.NetworkProfile)
	assert.Equal(t, "mirror.example", plane.Spec.ControlPlane.Deployment.RegistrySettings.Registry)
	pod := find[appsv1.DaemonSet](r, "dpus-keepalived").Spec.Template.Spec
	assert.Equal(t, map[string]string{"edge": "true", "node-role.kubernetes.io/control-plane": ""}, pod.NodeSelector)
	assert.Equal(t, "mirror.example/osixia/keepalived:2.0.20", pod.Containers[0].Image)
	assert.Contains(t, find[corev1.ConfigMap](r, "dpus-keepalived").Data["check.sh"], ":"+strconv.Itoa(int(port))+"/livez")

	crds, err := thirdparty.CRDs(monitoring.GroupVersion.Group)
	require.NoError(t, err)
	require.NoError(t, client.IgnoreAlreadyExists(r.api.Create(t.Context(), crds[0])))
	assert.Equal(t, "dpus-ca", find[monitoring.ServiceMonitor](r, "dpus-apiserver").Spec.Endpoints[0].TLSConfig.CA.Secret.Name)

	r.reportReady("dpus", plane.Spec.Kubernetes.Version)
	assert.Contains(t, r.awaitReason("dpus", "Ready", "KubeconfigMissing"), "dpus-admin-kubeconfig")
	r.patch(c, `{metadata: {annotations: {pitcrew.dev/kubernetes-version: latest}}}`)
	r.awaitReason("dpus", "ControlPlaneReconciled", "InvalidVersion")
	r.patch(c, `{metadata: {annotations: {pitcrew.dev/kubernetes-version: v1.36.0}}}`)
	assert.Contains(t, r.awaitReason("dpus", "Upgraded", "Upgrading"), "to v1.36.0")

	// The restarted manager's one write for this edit is the status: it applies nothing again.
	r.stop()
	r.patch(c, `{metadata: {annotations: null}}`)
	r.reportReady("dpus", "v1.36.0")
	r.writes.Store(0)
	r.restart()
	r.awaitReason("dpus", "Upgraded", "Upgraded")
	assert.LessOrEqual(t, r.writes.Load(), int32(1))

	require.NoError(t, r.api.Delete(t.Context(), plane))
	r.awaitReason("dpus", "ControlPlaneReconciled", "ControlPlaneLost")
}

func TestSomeoneElsesControlPlaneIsUsedAsItIs(t *testing.T) {
	r := newRig(t)
	r.installKamaji()
	theirs := &kamajiv1.TenantControlPlane{ObjectMeta: named("adopted"), Spec: kamajiv1.Spec{Kubernetes: kamajiv1.Kubernetes{Version: "v1.32.0"}}}
	theirs.Spec.ControlPlane.Service.ServiceType = corev1.ServiceTypeNodePort
	theirs.Spec.ControlPlane.Deployment.ExtraArgs.APIServer = []string{"--encryption-provider-config=/theirs"}
	r.create(theirs)
	r.reportReady("adopted", "v1.32.0")
	r.create(hosted("adopted"))

	assert.Contains(t, r.awaitReason("adopted", "Ready", "KubeconfigMissing"), "adopted-admin-kubeconfig")
	r.awaitReason("adopted", "ControlPlaneReconciled", "Adopted")
	assert.Equal(t, theirs.Generation, find[kamajiv1.TenantControlPlane](r, "adopted").Generation)
}

func TestSomeoneElsesServiceIsNotHandedToKamaji(t *testing.T) {
	r := newRig(t)
	r.installKamaji()
	r.create(&corev1.Service{ObjectMeta: named("web"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, Ports: []corev1.ServicePort{{Port: 80}}}})
	r.create(hosted("web"))
	assert.Contains(t, r.awaitReason("web", "Ready", "NameTaken"), "Service web")
}

func TestAnotherVendorsClusterIsJoinedAndNeverWritten(t *testing.T) {
	r := newRig(t)
	kubeconfig, err := controlplane.Kubeconfig(labtest.DPUCluster(t, "vendor"), "vendor", "")
	require.NoError(t, err)
	r.putSecret("vendor", map[string]string{"admin.conf": string(kubeconfig)})
	c := &provisioningv1.DPUCluster{ObjectMeta: named("vendor"), Spec: provisioningv1.DPUClusterSpec{Type: "example.com/hosted", Kubeconfig: "vendor"}}
	r.create(c)
	for _, phase := range []provisioningv1.ClusterPhase{provisioningv1.ClusterReady, provisioningv1.ClusterNotReady} {
		c.Status.Phase = phase
		require.NoError(t, r.api.Status().Update(t.Context(), c))
		r.eventually(func(t *assert.CollectT) {
			assert.Equal(t, phase == provisioningv1.ClusterReady, r.links.Get(client.ObjectKeyFromObject(c)) != nil)
		})
	}
	assert.Equal(t, c.ResourceVersion, find[provisioningv1.DPUCluster](r, "vendor").ResourceVersion)
}
