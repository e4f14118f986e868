package fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

func TestATrustedFleetHasNotConvergedUntilItsAgentsHaveFoundTheirCards(t *testing.T) {
	for mode, want := range map[operatorv1.DeploymentMode][]string{operatorv1.DeploymentModeHostTrusted: {"a"}, operatorv1.DeploymentModeZeroTrust: nil} {
		var hosts []string
		for _, blocker := range Summarize(Objects{
			Configs:    []*operatorv1.DPFOperatorConfig{{Spec: operatorv1.DPFOperatorConfigSpec{DeploymentMode: mode}}},
			NodeStates: map[string]*corev1.Node{"a": {ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{provisioningv1.DPUEnabledLabel: "true"}}}, "b": {}},
		}).Blockers {
			if blocker.Kind == KindDPUNode {
				hosts = append(hosts, blocker.Host)
			}
		}
		assert.Equal(t, want, hosts, mode)
	}
}
