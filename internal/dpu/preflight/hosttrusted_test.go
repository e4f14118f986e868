package preflight

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

func TestATrustedHostMustHaveItsAgentAndTheRightCard(t *testing.T) {
	external := &provisioningv1.NodeRebootMethod{External: &provisioningv1.External{}}
	for name, tc := range map[string]struct {
		change  func(Inputs)
		reason  string
		refusal bool
	}{
		"all is well":        {change: func(Inputs) {}},
		"the slot, in full":  {change: func(in Inputs) { in.spec.PCIAddress = "0000-2B-00" }},
		"the slot, in short": {change: func(in Inputs) { in.spec.PCIAddress = "2b-00" }},
		"another slot":       {func(in Inputs) { in.spec.PCIAddress = "03-00" }, "PCIAddressMismatch", true},
		"another card":       {func(in Inputs) { in.spec.SerialNumber = "MT2" }, "CardNotFound", false},
		"a dead agent":       {func(in Inputs) { in.Node.Status.Conditions[0].Status = metav1.ConditionFalse }, "HostAgentNotRunning", false},
		"a renamed bridge":   {func(in Inputs) { in.Settings.Host.Bridge = "br0" }, "OOBBridgeNotConfigured", false},
		"no rshim":           {func(in Inputs) { in.Node.Status.HostAgent.Cards[0].RshimProblem = "gone" }, "RshimNotAvailable", false},
		"no firmware tools":  {func(in Inputs) { in.Node.Status.HostAgent.ResetProblem = "no MFT" }, "HostCannotReboot", false},
		"which nobody needs": {change: func(in Inputs) {
			in.Node.Status.HostAgent.ResetProblem, in.Node.Spec.NodeRebootMethod = "no MFT", external
		}},
		"secure boot, unknown": {func(in Inputs) { in.spec.SecureBoot = new(false) }, "SecureBootMismatch", true},
		"secure boot, as wanted": {change: func(in Inputs) {
			in.spec.SecureBoot, in.Device.Status.SecureBoot = new(true), &provisioningv1.SecureBootStatus{Enabled: new(true)}
		}},
	} {
		in := Inputs{
			Settings: kube.Settings{Host: &kube.HostSettings{Bridge: "br-dpu"}},
			spec:     &provisioningv1.DPUSpec{SerialNumber: "mt1"},
			Device:   &provisioningv1.DPUDevice{Status: provisioningv1.DPUDeviceStatus{PCIAddress: "0000-2b-00"}},
			Node: &provisioningv1.DPUNode{Status: provisioningv1.DPUNodeStatus{
				DPUInstallInterface: provisioningv1.InstallViaHostAgent,
				Conditions:          []metav1.Condition{{Type: provisioningv1.DPUNodeCondHostAgentRunning, Status: metav1.ConditionTrue}},
				HostAgent:           &provisioningv1.HostAgentStatus{Bridge: "br-dpu", Cards: []provisioningv1.HostCard{{SerialNumber: "MT1", PCIAddress: "0000-2b-00"}}},
			}},
		}
		tc.change(in)
		var got Problem
		if problem := in.trustedHost(); problem != nil {
			got = *problem
		}
		assert.Equal(t, tc.reason, got.Reason, name)
		assert.Equal(t, tc.refusal, got.Refusal, name)
	}
}
