package hostagent

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func hostUnder(spec operatorv1.DPFOperatorConfigSpec) *host {
	config := &operatorv1.DPFOperatorConfig{Spec: spec}
	env := kube.Env{Namespace: "ns", Images: kube.Images{Own: "example.com/pitcrew:1", Mirror: "mirror.example.com"}}
	return &host{reconciler: &reconciler{Env: env}, name: "a", config: config, settings: kube.SettingsOf(config), node: &corev1.Node{}}
}

func TestTheConfigReachesThePodAndTheOrders(t *testing.T) {
	spec := operatorv1.DPFOperatorConfigSpec{DeploymentMode: operatorv1.DeploymentModeHostTrusted}
	h := hostUnder(spec)
	pod := h.wantedPod()
	assert.Equal(t, "mirror.example.com/pitcrew:1", pod.Spec.Containers[0].Image)
	assert.Equal(t, corev1.DNSClusterFirstWithHostNet, pod.Spec.DNSPolicy)
	h.pod = pod
	assert.False(t, h.outdated())

	spec.Networking = &operatorv1.Networking{DPUNodeOOBBridgeName: "br0"}
	spec.ProvisioningController.DMSTimeout = new(int32(7))
	h = hostUnder(spec)
	h.pod = pod
	assert.False(t, h.outdated(), "orders restart no agent")
	orders, err := h.orders(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "br0", orders.Bridge)
	assert.Equal(t, 7*time.Second, orders.Timeout)

	spec.ProvisioningController.HostAgentDNSPolicy = corev1.DNSDefault
	h = hostUnder(spec)
	h.pod = pod
	assert.Equal(t, corev1.DNSDefault, h.wantedPod().Spec.DNSPolicy)
	assert.True(t, h.outdated())
}

func TestAnAgentStaysForItsDPUNodeAndForAFlash(t *testing.T) {
	h := hostUnder(operatorv1.DPFOperatorConfigSpec{DeploymentMode: operatorv1.DeploymentModeHostTrusted})
	assert.False(t, h.needsAgent())
	h.dpuNode = &provisioningv1.DPUNode{}
	assert.True(t, h.needsAgent())

	h = hostUnder(operatorv1.DPFOperatorConfigSpec{DeploymentMode: operatorv1.DeploymentModeZeroTrust})
	h.node.ObjectMeta, h.pod = metav1.ObjectMeta{Labels: map[string]string{enabled: "true"}}, &corev1.Pod{}
	attempt := &provisioningv1.InstallAttempt{}
	h.dpus = []provisioningv1.DPU{{Status: provisioningv1.DPUStatus{
		DeploymentMode: provisioningv1.DeploymentModeHostTrusted, Progress: &provisioningv1.DPUProgress{Install: attempt},
	}}}
	assert.True(t, h.needsAgent(), "a change of mode cuts no flash short")
	attempt.Over = true
	assert.False(t, h.needsAgent())
}
