package hostscenarios

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/hostsim"
)

func TestTwoCardsShareAStopAndGetTheirNetworkInEveryBoot(t *testing.T) {
	t.Parallel()
	r := newRig(t).bothCards().flavor(func(spec *provisioningv1.DPUFlavorSpec) {
		spec.HostNetworkInterfaceConfigs = []provisioningv1.NetworkInterfaceConfig{
			{PortNumber: 0, MTU: new(int32(9000)), DHCP: new(true)}, {PortNumber: 1, MTU: new(int32(4000))},
		}
	})
	device := r.device()
	assert.Equal(t, []string{r.Cards[0].Serial, "0000-2b-00", hostsim.OPN, hostsim.PSID, "ens1f0np0", "32Gi"},
		[]string{device.Spec.SerialNumber, device.Status.PCIAddress, device.Status.OPN, device.Status.PSID, device.Status.PF0Name, device.Status.Capacity.Memory().String()})
	for _, condition := range []string{provisioningv1.DPUNodeCondOOBBridgeConfigured, provisioningv1.DPUNodeCondRshimAvailable} {
		assert.True(t, meta.IsStatusConditionTrue(r.dpuNode().Status.Conditions, condition), condition)
	}

	r.apply().converge().expectStops(1)
	status := r.dpu(1).Status
	assert.Equal(t, provisioningv1.InstallViaHostAgent, status.DPUInstallInterface)
	assert.Equal(t, "0000-2c-00", status.PCIDevice)
	assert.True(t, meta.IsStatusConditionTrue(status.Conditions, provisioningv1.DPUCondHostNetworkReady))
	assert.Zero(t, r.Cards[0].BMC.Stats().InstallsStarted)
	connected := func() bool {
		for card := range 2 {
			first, vfs := r.OS.Port(card, 0)
			second, _ := r.OS.Port(card, 1)
			if !r.OS.Bridged(card) || vfs != 46 || first.MTU != 9000 || !first.DHCP || second.MTU != 4000 || second.DHCP {
				return false
			}
		}
		return true
	}
	r.await("both cards have their network", connected)

	r.upgrade().converge().expectStops(2)
	require.NoError(t, r.Reboot(t.Context(), false))
	r.await("they have it again after a reboot that nobody asked for", connected)
}

func TestLabelsVanishingFromANodeDeleteNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t).apply().converge()
	dpu, pod, labels := r.dpu(0).UID, r.pod().UID, r.node().Labels
	edit(t, r.node(), func(node *corev1.Node) { node.Labels = map[string]string{"example.com/marker": "gone"} })
	r.await("the manager has seen the Node", func() bool { return r.dpuNode().Labels["example.com/marker"] == "gone" })
	r.never("the DPU or the agent goes", func() bool {
		return r.dpu(0).UID != dpu || r.dpu(0).DeletionTimestamp != nil || r.pod().UID != pod || r.pod().DeletionTimestamp != nil
	})
	assert.Subset(t, r.dpuNode().Labels, labels)
	edit(t, r.node(), func(node *corev1.Node) { node.Labels = labels })
	r.converge().expectStops(1)
}

func TestPowerCycleAnnotationsChooseTheReboot(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	edit(t, r.dpuNode(), func(node *provisioningv1.DPUNode) {
		node.Spec.NodeRebootMethod = &provisioningv1.NodeRebootMethod{GNOI: &provisioningv1.GNOI{}}
	})
	r.set.Spec.DPUTemplate.Annotations = map[string]string{provisioningv1.HostPowerCycleRequiredAnnotation: "true"}
	r.apply().converge()
	assert.Equal(t, counts{Drains: 1, Flashes: 1, Reboots: 1, ColdReboots: 1}, r.counts())
	r.await("the annotation is removed", func() bool {
		return !metav1.HasAnnotation(r.dpu(0).ObjectMeta, provisioningv1.HostPowerCycleRequiredAnnotation)
	})

	edit(t, r.node(), func(node *corev1.Node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, provisioningv1.PowerCycleCommandAnnotation, "reset")
	})
	r.upgrade().converge()
	assert.Equal(t, []string{"ipmitool chassis power cycle", "ipmitool chassis power reset"},
		slices.DeleteFunc(r.OS.Commands(), func(command string) bool { return !strings.HasPrefix(command, "ipmitool") }))
}

func TestARejectedImageIsWrittenAgainAndARefusedResetWaitsForARetry(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.OS.Inject(hostsim.ImageRejected)
	r.OS.Inject(hostsim.ResetRefused)
	r.apply()
	r.await("the stop has failed", func() bool {
		status := r.stop().Status
		return status.Phase == maintenancev1.PhaseFailed && status.Wait.Reason == maintenancev1.WaitHostAgentFailed &&
			strings.Contains(status.Wait.Message, "Reset level 4 is not supported")
	})
	r.OS.Clear()
	r.never("the agent tries again by itself", func() bool { return r.counts().Reboots > 0 })
	edit(t, r.stop(), func(host *maintenancev1.HostMaintenance) { host.Spec.Retry++ })
	r.converge()
	assert.Equal(t, counts{Drains: 1, Flashes: 1, Reboots: 1, CutFlashes: 1}, r.counts())
}

func TestAHostWithoutItsBridgeOrRshimIsNotDrainedUntilItHasThem(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.OS.Inject(hostsim.NoBridge)
	r.KillAgent() // It would look again only after half a minute.
	r.await("the DPUNode says so", func() bool {
		return says(r.dpuNode().Status.Conditions, provisioningv1.DPUNodeCondOOBBridgeConfigured, "the host has no bridge br-dpu")
	})
	r.OS.Inject(hostsim.NoRshim)
	r.KillAgent()
	r.await("it names rshim too", func() bool {
		return says(r.dpuNode().Status.Conditions, provisioningv1.DPUNodeCondRshimAvailable, "start the rshim service")
	})
	r.apply().awaitDPU(provisioningv1.DPUCondInitialized, "OOBBridgeNotConfigured", "br-dpu")
	r.never("the host is drained", func() bool { return r.counts().Drains > 0 })
	r.OS.Clear()
	r.converge().expectStops(1)
}

func TestWhatOnlyABMCCanDoIsRefusedBeforeAnyDrain(t *testing.T) {
	t.Parallel()
	for reason, setUp := range map[string]func(*testing.T) *rig{
		"BlueField4RequiresZeroTrustMode": func(t *testing.T) *rig { return rigOf(t, blueField4Host) },
		"NICMode":                         func(t *testing.T) *rig { return rigOf(t, nicModeHost) },
		"SecureBootMismatch": func(t *testing.T) *rig {
			r := newRig(t)
			r.set.Spec.DPUTemplate.Spec.SecureBoot = new(true)
			return r
		},
		provisioningv1.ReasonDPUFlavorRequiresZeroTrustMode: func(t *testing.T) *rig {
			return newRig(t).flavor(func(spec *provisioningv1.DPUFlavorSpec) {
				spec.NVConfig[0].Parameters = append(spec.NVConfig[0].Parameters, "DELAY_HOST_OS_INIT=0x3")
			})
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			r := setUp(t).apply()
			r.awaitDPU(provisioningv1.DPUCondError, reason)
			r.never("the host is touched", func() bool { return r.counts() != counts{} })
		})
	}
}
