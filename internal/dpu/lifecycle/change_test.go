package lifecycle

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

func TestEachPhaseIsReportedToTheCoordinator(t *testing.T) {
	type change = maintenancev1.Change
	const assumed = maintenancev1.RebootSystemLevelReset
	pending, confirmed := change{State: "Pending", Reboot: assumed}, change{State: "Confirmed", Reboot: assumed}
	preparing, cycle := change{State: "Preparing", Message: "why", Reboot: assumed}, change{State: "Staged", Reboot: "PowerCycle", ObservedReboots: 2}

	covered := map[provisioningv1.DPUPhase]bool{}
	for _, tc := range []struct {
		phase, previous provisioningv1.DPUPhase
		method          provisioningv1.RebootMethodType
		beforeFlash     bool
		want            change
	}{
		{phase: "Initializing", want: preparing},
		{phase: "Pending", want: preparing},
		{phase: "Node Effect", want: pending},
		{phase: "Initialize Interface", want: pending},
		{phase: "Config FW Parameters", want: pending},
		{phase: "Perform ARM Force Restart", want: pending},
		{phase: "Update Firmware", want: pending},
		{phase: "Rebooting", method: "PowerCycle", beforeFlash: true, want: cycle},
		{phase: "Rebooting", method: "HostlessDPUReboot", beforeFlash: true, want: pending},
		{phase: "Prepare BFB", want: pending},
		{phase: "OS Installing", want: pending},
		{phase: "DPU Config", want: pending},
		{phase: "Rebooting", method: "PowerCycle", want: cycle},
		{phase: "Rebooting", method: "SystemReboot", want: change{State: "Staged", Reboot: "SystemReboot", ObservedReboots: 2}},
		{phase: "Rebooting", method: "HostlessDPUReboot", want: change{State: "Staged"}},
		{phase: "DPU Config", method: "PowerCycle", want: cycle},
		{phase: "DPU Cluster Config", method: "PowerCycle", want: cycle},
		{phase: "DPU Cluster Config", want: change{State: "Staged"}},
		{phase: "Host OS Init Release", method: "PowerCycle", want: cycle},
		{phase: "Node Effect Removal", want: confirmed},
		{phase: "Ready", want: confirmed},
		{phase: "Error", previous: "OS Installing", want: change{State: "Failed", Message: "why", Reboot: assumed}},
		{phase: "Error", previous: "Node Effect Removal", want: confirmed},
	} {
		dpu := &provisioningv1.DPU{Status: provisioningv1.DPUStatus{
			Phase: tc.phase, PreviousPhase: tc.previous, Progress: &provisioningv1.DPUProgress{ObservedReboots: 2},
			Conditions: []metav1.Condition{{Type: "Ready", Message: "why"}},
		}}
		if tc.method != "" {
			dpu.Status.RebootStatus = &provisioningv1.RebootStatus{Method: tc.method}
		}
		if tc.beforeFlash {
			dpu.Status.Progress.Card = &provisioningv1.CardChange{Kind: provisioningv1.CardChangeFirmware}
		}
		got := pending
		Report(dpu, &got)
		assert.Equal(t, tc.want, got, "%s %s%s", tc.phase, tc.previous, tc.method)
		covered[tc.phase] = true
	}
	for name := range phases {
		assert.Contains(t, covered, name)
	}
}

func TestTheRevisionFollowsOnlyWhatIsOnTheCard(t *testing.T) {
	base := provisioningv1.DPUSpec{BFB: "image", DPUFlavor: "flavor"}
	// A manager that hashed differently would take the turn from every install under way.
	const golden = "904c5e30"
	assert.Equal(t, golden, Revision(&base))

	elsewhere := base
	elsewhere.DPUNodeName, elsewhere.Cluster.Name, elsewhere.NodeEffect.Drain = "host", "cluster", ptr.To(true)
	assert.Equal(t, golden, Revision(&elsewhere))

	for _, other := range []provisioningv1.DPUSpec{
		{BFB: "other", DPUFlavor: "flavor"},
		{BFB: "image", DPUFlavor: "other"},
		{BFB: "image", DPUFlavor: "flavor", SecureBoot: ptr.To(false)},
		{BFB: "image", DPUFlavor: "flavor", BlueFieldSoftware: "bundle"},
	} {
		assert.NotEqual(t, golden, Revision(&other))
	}
}

func TestAChangesNameLeadsBackToItsDevice(t *testing.T) {
	device := client.ObjectKey{Namespace: "dpf", Name: "mt1"}
	got, ok := DeviceOf(ChangeName(device))
	assert.True(t, ok)
	assert.Equal(t, device, got)
	for _, foreign := range []string{"nic/dpf/mt1", "dpu/mt1", ""} {
		_, ok := DeviceOf(foreign)
		assert.False(t, ok, foreign)
	}
}
