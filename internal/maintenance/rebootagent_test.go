package maintenance

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// trust hands a host whose reboot is recorded to its agent.
func trust(t *testing.T, v *visit) *visit {
	v.Direct = v.Client
	v.dpuNode.Spec.NodeRebootMethod = &provisioningv1.NodeRebootMethod{HostAgent: &provisioningv1.HostAgent{}}
	require.NoError(t, v.Client.Update(t.Context(), v.dpuNode))
	v.dpuNode.Status.DPUInstallInterface, v.dpuNode.Status.HostAgent = provisioningv1.InstallViaHostAgent, &provisioningv1.HostAgentStatus{}
	require.NoError(t, v.Client.Status().Update(t.Context(), v.dpuNode))
	return v
}

func TestOnlyABootThatTheAgentBeganIsItsPowerCycle(t *testing.T) {
	v := trust(t, aboutToReboot(t, maintenancev1.RebootPowerCycle))
	assert.False(t, drive(t, v))
	assert.Equal(t, "first", v.dpuNode.Status.RebootRequest.BootID)

	v.node.Status.NodeInfo.BootID = "warm"
	assert.False(t, drive(t, v))
	assert.False(t, drive(t, v))
	request := v.dpuNode.Status.RebootRequest
	assert.Equal(t, &provisioningv1.HostRebootRequest{ID: request.ID, BootID: "warm", Method: provisioningv1.RebootMethodPowerCycle, PowerCommand: "cycle"}, request)

	// The cache shows the new boot before it shows the agent's answer.
	answered := v.dpuNode.DeepCopy()
	answered.Status.HostAgent.Reboot = &provisioningv1.HostRebootReport{ID: request.ID}
	require.NoError(t, v.Client.Status().Update(t.Context(), answered))
	v.node.Status.NodeInfo.BootID = "cold"
	assert.True(t, drive(t, v))
	assert.Nil(t, v.dpuNode.Status.RebootRequest)
}

func TestARebootThatIsHandedToTheAgentIsNoLongerAskedOfAPerson(t *testing.T) {
	v := aboutToReboot(t, maintenancev1.RebootSystemLevelReset)
	assert.False(t, drive(t, v))
	require.Contains(t, v.dpuNode.Annotations, provisioningv1.ExternalRebootRequiredAnnotation)
	v.Client = inNamespace{v.Client, v.dpuNode.Namespace}
	assert.False(t, drive(t, trust(t, v)))
	assert.NotContains(t, v.dpuNode.Annotations, provisioningv1.ExternalRebootRequiredAnnotation)
	assert.NotNil(t, v.dpuNode.Status.RebootRequest)
}

func TestAHostWhoseAgentCouldNotRebootItSaysWhy(t *testing.T) {
	for says, spoil := range map[string]func(*machine){
		"only host-trusted mode has host agents": func(m *machine) { m.dpuNode.Status.DPUInstallInterface = provisioningv1.InstallViaRedfish },
		"has not reported":                       func(m *machine) { m.dpuNode.Status.HostAgent = nil },
		"shows its boot ID":                      func(m *machine) { m.node = nil },
		`must be cycle or reset, not "off"`: func(m *machine) {
			m.node.Annotations = map[string]string{provisioningv1.PowerCycleCommandAnnotation: "off"}
		},
	} {
		m := machine{node: bootedNode(), dpuNode: &provisioningv1.DPUNode{Status: provisioningv1.DPUNodeStatus{
			DPUInstallInterface: provisioningv1.InstallViaHostAgent, HostAgent: &provisioningv1.HostAgentStatus{},
		}}}
		require.Empty(t, m.cannotReboot("host"))
		spoil(&m)
		assert.Contains(t, m.cannotReboot("host"), says)
	}
}
