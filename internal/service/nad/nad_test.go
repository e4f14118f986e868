package nad

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
)

func TestChainedPluginsFollowTheOVSPlugin(t *testing.T) {
	attachment, err := render(&svcv1.DPUServiceNAD{ObjectMeta: metav1.ObjectMeta{Name: "sfc"}, Spec: svcv1.DPUServiceNADSpec{
		Bridge: `br-"x`, ServiceMTU: 9000, ChainedCNIs: []svcv1.CNIPlugin{
			{Type: "rdma", Config: &runtime.RawExtension{Raw: []byte(`{"type": "other", "id": 9007199254740993}`)}}, {Type: "rdma"},
		},
	}})
	require.NoError(t, err)
	assert.Equal(t, `{"cniVersion":"0.3.1","name":"sfc","plugins":[{"type":"ovs","bridge":"br-\"x","mtu":9000,"interface_type":"dpdk"},`+
		`{"id":9007199254740993,"type":"rdma"},{"type":"rdma"}]}`, attachment.Spec.Config)
}

func TestTheResourceFollowsTheTypeAndOnlyAnSFIsTrusted(t *testing.T) {
	for resourceType, want := range map[string]string{"sf": "nvidia.com/bf_sf_trusted", "vf": "nvidia.com/bf_vf", "veth": ""} {
		attachment, err := render(&svcv1.DPUServiceNAD{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{svcv1.UseTrustedSFsAnnotation: "", corev1.LastAppliedConfigAnnotation: "{}"}},
			Spec:       svcv1.DPUServiceNADSpec{ResourceType: resourceType},
		})
		require.NoError(t, err)
		assert.Equal(t, map[string]string{svcv1.UseTrustedSFsAnnotation: "", svcv1.ResourceNameAnnotation: want}, attachment.Annotations)
	}
}
