package cardscenarios

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/pldm"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
)

const doca, nextDOCA = "3.3.0", "3.4.0"

func TestAMixedFleetWithSecureBootConvergesInOneDrainForEachHost(t *testing.T) {
	inParallel(t)
	onlyThree, onlyFour, both := attach(t, threeHost, three)[0], attach(t, fourHost, four)[0], attach(t, mixedHost, four, three)
	create(t, withSecureBoot(true, setFor("mixed-4", software(t, "mixed", doca, newer), onlyFour, both[0])))
	create(t, withSecureBoot(true, setFor("mixed-3", "", onlyThree, both[1])))

	for _, c := range []*card{onlyThree, both[1]} {
		c.converge(world.lab.Images()[0].Versions.DOCA)
	}
	for _, c := range []*card{onlyFour, both[0]} {
		c.converge(doca)
		c.expectFirmware(newer, 1)
		c.await("the DPU shows its firmware", func() bool { return c.dpu().Status.Firmware.NIC == newer.NIC })
	}
	for _, c := range append(both, onlyThree, onlyFour) {
		assert.True(t, c.BMC.SecureBoot(), c.device)
		assert.False(t, c.BMC.NICMode(), c.device)
		assert.Positive(t, c.BMC.Stats().CertificateLogins)
		assert.Equal(t, new(true), c.dpu().Status.SecureBoot.Enabled)
	}
	assert.Equal(t, counts{Drains: 1, Flashes: 1, Reboots: 1}, onlyThree.counts())
	assert.Equal(t, counts{Drains: 1, Flashes: 1, Reboots: 2}, onlyFour.counts())
	assert.Equal(t, counts{Drains: 1, Flashes: 2, Reboots: 2}, both[0].counts(), "one card's firmware and the other's mode share a power cycle")
}

func TestAHostlessCardIsChangedAndInstalledThroughItsBMCAlone(t *testing.T) {
	inParallel(t)
	c := hostless(t, hostlessHost)
	create(t, withSecureBoot(false, setFor("hostless", software(t, "hostless", doca, newer), c)))
	c.converge(doca)
	c.expectFirmware(newer, 1)
	assert.False(t, c.BMC.NICMode() || c.BMC.SecureBoot())
	assert.True(t, c.dpu().Status.Hostless)
	assert.Equal(t, counts{Flashes: 1}, c.counts())
}

func TestOlderFirmwareIsRefusedBeforeTheDrainUntilItIsForced(t *testing.T) {
	inParallel(t)
	c, older := attach(t, downgradeHost, four)[0], bmc.FactoryBundle
	older.NIC = "82.46.3000"
	create(t, setFor("downgrade", software(t, "downgrade", doca, older), c))
	c.awaitCondition(provisioningv1.DPUCondError, "FirmwareDowngrade", older.NIC, bmc.FactoryBundle.NIC, "forceFwUpdate")
	assert.Equal(t, counts{}, c.counts())

	patch(t, &provisioningv1.BlueFieldSoftware{}, "downgrade", `{"spec":{"forceFwUpdate":true}}`)
	c.converge(doca)
	c.expectFirmware(older, 1)
}

func TestFirmwareThatDoesNotTakeParksTheHostAndNamesBothVersions(t *testing.T) {
	t.Parallel()
	c := attach(t, stuckHost, four)[0]
	require.NoError(t, c.BMC.Inject(bmc.StuckFirmware))
	create(t, setFor("stuck", software(t, "stuck", doca, newer), c))
	c.awaitCondition(provisioningv1.DPUCondReady, "FirmwareUnchanged")

	world.settings.Lock()
	defer world.settings.Unlock()
	const timeout = `{"spec":{"provisioningController":{"firmwareUpdateTimeout":%s}}}`
	defer patch(t, &operatorv1.DPFOperatorConfig{}, operatorv1.ConfigName, timeout, "null")
	patch(t, &operatorv1.DPFOperatorConfig{}, operatorv1.ConfigName, timeout, `"1s"`)
	c.awaitCondition(provisioningv1.DPUCondError, "Timeout", "NIC is "+bmc.FactoryBundle.NIC+", not "+newer.NIC)
	c.await("the host has failed", func() bool { return c.stop().Status.Phase == maintenancev1.PhaseFailed })
	c.expectFirmware(bmc.FactoryBundle, 1)
	assert.Equal(t, counts{Drains: 1, Reboots: 1}, c.counts())
}

func TestABMCThatRestartsDuringTheUploadAndTheTransferCostsNoSecondFlash(t *testing.T) {
	inParallel(t)
	c := attach(t, restartHost, four)[0]
	require.NoError(t, c.BMC.Inject(bmc.RestartMidTask))
	c.host.HoldReboot()
	create(t, setFor("restart", software(t, "restart", doca, newer), c))
	c.await("the firmware awaits its power cycle", func() bool { return c.dpu().Status.Phase == provisioningv1.DPURebooting })
	require.NoError(t, c.BMC.Inject(bmc.RestartMidTask))
	c.host.ReleaseReboot()
	c.converge(doca)
	c.expectFirmware(newer, 2)
	assert.Positive(t, c.dpu().Status.Progress.Install.Failures)
	assert.Equal(t, counts{Drains: 1, Flashes: 1, Reboots: 2}, c.counts())
}

func TestADeletedDPUKeepsItsHostFromRebootingWhileFirmwareIsWritten(t *testing.T) {
	inParallel(t)
	c := attach(t, deletionHost, four)[0]
	set := setFor("deletion", software(t, "deletion", doca, newer), c)
	create(t, set)
	c.await("the BMC has the bundle", func() bool { return c.BMC.Stats().FirmwareUploads > 0 })
	require.NoError(t, world.api.Delete(t.Context(), set))
	c.awaitCondition(provisioningv1.DPUCondDeleting, "deletion waits", "writing firmware")
	assert.Zero(t, c.counts().Reboots)
	c.BMC.Restart() // This card's update would take an hour.
	c.await("the DPU is gone and the host is back", func() bool { return c.dpu().Name == "" && c.stop().Settled() && !c.record().Drained })
	assert.Zero(t, c.counts().Flashes)
}

func TestAHostThatWaitsForItsDPUIsUpgradedThroughBothReboots(t *testing.T) {
	inParallel(t)
	c := attach(t, heldHost, four)[0]
	flavor := world.lab.Manifests().Flavor
	flavor.Name = "holding"
	flavor.Spec.NVConfig[0].Parameters = append(flavor.Spec.NVConfig[0].Parameters, "DELAY_HOST_OS_INIT=0x3")
	create(t, flavor)
	set := setFor("held", software(t, "held", doca, bmc.FactoryBundle), c)
	set.Spec.DPUTemplate.Spec.DPUFlavor = flavor.Name
	create(t, set)
	c.converge(doca)
	c.expectFirmware(bmc.FactoryBundle, 0)
	assert.NotNil(t, c.dpu().Status.AgentStatus.HostOSInit.Succeeded)
	assert.Equal(t, counts{Drains: 1, Flashes: 1, Reboots: 1}, c.counts(), "firmware that is there already costs no power cycle")

	patch(t, set, set.Name, `{"spec":{"dpuTemplate":{"spec":{"blueFieldSoftware":{"name":%q}}}}}`, software(t, "held-next", nextDOCA, newer))
	c.converge(nextDOCA)
	c.expectFirmware(newer, 1)
	assert.Equal(t, counts{Drains: 2, Flashes: 2, Reboots: 3}, c.counts())
}

func TestEastWestNICsGetTheFirmwareInThePlatformsPackage(t *testing.T) {
	inParallel(t)
	const version = "82.49.2000"
	c, name := attach(t, eastWestHost, four)[0], software(t, "east-west", doca, bmc.FactoryBundle)
	platform := pldm.Build(4, "platform", pldm.Versions{SBIOS: "11.11.1111", NIC: version}.Images()...)
	patch(t, &provisioningv1.BlueFieldSoftware{}, name, `{"spec":{"platformPldmFwBundle":%q}}`, world.lab.Origin().Publish("platform.fwpkg", platform))
	c.await("the package is there", func() bool {
		return find[provisioningv1.BlueFieldSoftware](lab.Namespace, name).File(provisioningv1.PartPlatformPLDMFwBundle) != nil
	})
	set := setFor("east-west", name, c)
	set.Spec.DPUTemplate.Spec.AstraEnabled = new(true)
	create(t, set)
	c.converge(doca)
	require.Len(t, c.Arm.EastWestNICs(), 8)
	for _, nic := range c.Arm.EastWestNICs() {
		assert.Equal(t, version, nic.Firmware)
	}
}

func TestManagerDyingAfterEveryWriteRepeatsNoChangeToACard(t *testing.T) {
	hosted, alone := attach(t, killedHost, four)[0], hostless(t, killedHostlessHost)
	cardsOf(t, hostCount-1, three) // The last to be discovered.
	labels := find[corev1.Node]("", hosted.node).Labels
	// A transfer dies with the manager that feeds it, and the manager writes during
	// every transfer. So each card's first attempt is killed, and the next is spared.
	lethal := func() bool {
		for _, c := range []*card{hosted, alone} {
			if status := c.dpu().Status; status.Progress != nil && status.Progress.Install != nil && status.Progress.Install.Number > 1 &&
				!status.Progress.Install.Over && !meta.IsStatusConditionTrue(status.Conditions, provisioningv1.DPUCondConfigTransferred) {
				return false
			}
		}
		return true
	}
	create(t, withSecureBoot(true, setFor("killed", software(t, "killed", doca, newer), hosted, alone)))
	// Up to the drain, the path is that of any DPU.
	hosted.await("a stop has begun", func() bool { return hosted.stop().Status.Stop != nil || alone.stop().Status.Stop != nil })
	world.lethal.Store(&lethal)
	defer world.lethal.Store(nil)

	for _, c := range []*card{hosted, alone} {
		c.converge(doca)
		c.expectFirmware(newer, 1)
		assert.True(t, c.BMC.SecureBoot() && !c.BMC.NICMode())
		assert.Empty(t, c.stop().Status.Changes, "no slot is left")
	}
	assert.Equal(t, counts{Drains: 1, Flashes: 1, Reboots: 3}, hosted.counts(), "for the mode, the firmware and the flash")
	assert.Equal(t, counts{Flashes: 1}, alone.counts())
	assert.Equal(t, labels, find[corev1.Node]("", hosted.node).Labels)
	var signals provisioningv1.DPUNodeMaintenanceList
	require.NoError(t, world.api.List(t.Context(), &signals, client.InNamespace(lab.Namespace)))
	assert.Empty(t, signals.Items)
	t.Log("The manager died", world.kills.Load(), "times")
	assert.Greater(t, world.kills.Load(), int32(15), "the two cards take far more writes than this")
}
