package dpu_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/agent/dpu"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/dpu/install"
	"github.com/pitcrew/pitcrew/internal/dpu/preflight"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
)

func (r *rig) patchStatus(status string) {
	r.Helper()
	require.NoError(r, r.client.Status().Patch(r.Context(), r.dpu.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"status":`+status+`}`))))
}

func conditionJSON(list, conditionType string, status metav1.ConditionStatus) string {
	return fmt.Sprintf(`{%q:[{"type":%q,"status":%q,"reason":"Test","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}`, list, conditionType, status)
}

func (r *rig) operational(conditionType string, status metav1.ConditionStatus) {
	r.patchStatus(conditionJSON("operationalConditions", conditionType, status))
}

// holdHost brings a DPU as far as the wait for its services.
func (r *rig) holdHost() {
	r.Helper()
	require.Equal(r, provisioningv1.RebootMethodPowerCycle, r.firstBoot().RebootMethod)
	r.card.PowerOn(true)
	r.awaitCondition(dpu.ConditionHostOSInitHandled, dpu.ReasonWaitingForServices, "")
	require.True(r, r.card.HoldsHost())
}

func TestTheHostIsReleasedAtEachBootOnceItsGateOpens(t *testing.T) {
	r := newRigWith(t, arm.Config{}, parseFlavor(t, `spec: {nvconfig: [{parameters: [DELAY_HOST_OS_INIT=0x3]}], hostOSInit: {releaseAfter: {operationalReady: {}}}}`))
	r.operational("DPUServiceCriticalPodsReady", "True")
	r.holdHost()
	assert.Nil(t, r.status().HostOSInit)
	r.operational("OperationalReady", "True")
	assert.NotNil(t, r.settled(2).HostOSInit.Succeeded.ReleaseAfter.OperationalReady)
	assert.False(t, r.card.HoldsHost())

	r.operational("OperationalReady", "False")
	r.card.PowerOn(false)
	r.awaitCondition(dpu.ConditionHostOSInitHandled, dpu.ReasonWaitingForServices, "OperationalReady")
	assert.True(t, r.card.HoldsHost())
	r.operational("OperationalReady", "True")
	r.settled(3)
	assert.False(t, r.card.HoldsHost())
}

func TestAnAgentWithoutItsDPULetsTheHostGo(t *testing.T) {
	r := newRig(t, arm.Config{}, nv("*", "DELAY_HOST_OS_INIT=3"))
	r.holdHost()
	released := func() bool { return !r.card.HoldsHost() }
	require.NoError(t, r.client.Delete(t.Context(), r.dpu))
	require.Eventually(t, released, patience, tick)

	require.NoError(t, r.client.Delete(t.Context(), &corev1.ServiceAccount{ObjectMeta: r.named(provisioningv1.AgentServiceAccountName(r.dpu.Name))}))
	r.card.PowerOn(true)
	require.Eventually(t, released, patience, tick)
}

func TestAnAgentWhoseStepKeepsFailingLetsTheHostGoWithItsDPU(t *testing.T) {
	r := newRigWith(t, arm.Config{}, parseFlavor(t, `spec: {nvconfig: [{parameters: [DELAY_HOST_OS_INIT=0x3]}], systemdServices: [{name: nothing, operation: Start}]}`))
	r.firstBoot()
	r.card.PowerOn(true)
	r.awaitCondition(dpu.ConditionServicesStarted, failed, "nothing")
	require.True(t, r.card.HoldsHost())
	require.NoError(t, r.client.Delete(t.Context(), r.dpu))
	require.Eventually(t, func() bool { return !r.card.HoldsHost() }, patience, tick)
}

func TestAnAgentThatGivesUpLetsTheHostGo(t *testing.T) {
	r := newRig(t, arm.Config{Firmware: arm.Firmware{Stuck: []string{"NUM_OF_VFS"}}}, nv("*", "DELAY_HOST_OS_INIT=3", "NUM_OF_VFS=46"))
	r.firstBoot()
	assert.True(t, meta.IsStatusConditionTrue(r.rebootHost(true).Conditions, provisioningv1.AgentCondFailed))
	assert.False(t, r.card.HoldsHost())
}

func TestAHeldHostIsLetThroughToAFurtherReboot(t *testing.T) {
	r := newRig(t, arm.Config{Firmware: arm.Firmware{UpdateResets: 2}}, nv("*", "DELAY_HOST_OS_INIT=ENABLE_USER"))
	r.firstBoot()
	assert.Equal(t, provisioningv1.RebootMethodSystemLevelReset, r.rebootHost(true).RebootMethod)
	assert.False(t, r.card.HoldsHost())
}

func TestABlueField4GetsItsEastWestNICsAndItsDMAFunctionInOneReboot(t *testing.T) {
	r := newRigWith(t, arm.Config{BlueField4: true, Firmware: arm.Firmware{SocketDirect: true, EastWestNICs: 2}}, parseFlavor(t, `
spec:
  scalableFunctions: {dma: {enabled: true, macAddress: "02:40:51:7c:e3:0f"}}
  ewNicConfigurations: [{numVfs: 1, networkBay: {conf: conf3}, force: true, rawNvConfig: [{name: NUM_OF_VFS, value: "4"}]}]`))
	image := []byte("firmware 82.48.1200")
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(image) }))
	t.Cleanup(origin.Close)
	nics := config.EastWest{Count: 8, FirmwareURL: origin.URL, FirmwareSHA256: strings.Repeat("0", 64)}
	r.seeded, r.adjust = true, func(in *flavor.Input) { in.Agent.EastWest = &nics }

	r.flash()
	r.awaitCondition(dpu.ConditionEastWestNICsConfigured, failed, "found 2 east-west NICs, and the DPUDevice's nicDeviceCount is 8")
	nics.Count = 2
	r.flash()
	r.awaitCondition(dpu.ConditionEastWestNICsConfigured, failed, "does not have SHA-256")
	nics.FirmwareSHA256 = fmt.Sprintf("%x", sha256.Sum256(image))
	r.firstBoot()
	assert.True(t, meta.IsStatusConditionTrue(r.rebootHost(false).Conditions, dpu.ConditionJoined))
	assert.NotContains(t, strings.Join(r.card.Commands(), "\n"), "burn", "the firmware is written once")

	require.Len(t, r.card.EastWestNICs(), 2)
	for i, nic := range r.card.EastWestNICs() {
		assert.Equal(t, []string{"82.48.1200", fmt.Sprintf("conf3[%d]", i), "4"}, []string{nic.Firmware, nic.SystemConf, nic.NVConfig["NUM_OF_VFS"]})
	}
	assert.Equal(t, []arm.ScalableFunction{{Device: "0002:03:00.0", Number: 8000, MAC: "02:40:51:7c:e3:0f", Trust: "off"}}, r.card.ScalableFunctions())
}

func TestBehindATrustedHostTheAgentReportsOverTmfifoAndJoinsOverTheBridge(t *testing.T) {
	var targets sync.Map
	var bridged atomic.Bool
	r := newRig(t, arm.Config{HostBridge: bridged.Load, Tmfifo: func(ctx context.Context, port int) (net.Conn, error) {
		target, _ := targets.Load(port)
		return new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprint(target))
	}})
	r.patchStatus(`{"deploymentMode":"host-trusted"}`)
	r.exec("mlxprivhost", "-d", "03:00.0", "r")
	r.adjust = func(in *flavor.Input) {
		targets.Store(config.RelayAPIPort, r.proxy.Listener.Addr())
		targets.Store(config.RelayImagePort, strings.TrimPrefix(in.AgentURL, "http://"))
		in.Agent.Relay = net.JoinHostPort(config.RelayHost, fmt.Sprint(config.RelayAPIPort))
		in.AgentURL = (&url.URL{Scheme: "http", Host: net.JoinHostPort(config.RelayHost, fmt.Sprint(config.RelayImagePort))}).String()
	}
	r.firstBoot()
	assert.False(t, r.card.HostRestricted())
	r.card.PowerOn(false)
	r.awaitCondition(dpu.ConditionHostBridgeUp, dpu.ReasonWaitingForHost, "br-comm-ch")
	assert.Equal(t, provisioningv1.RebootMethodNoAction, r.status().RebootMethod)
	bridged.Store(true)
	assert.True(t, meta.IsStatusConditionTrue(r.settled(2).Conditions, dpu.ConditionJoined))
}

func TestTheOldOSStagesTheNextFlavorOnlyWhenAsked(t *testing.T) {
	r := newRig(t, arm.Config{})
	r.firstBoot()
	r.rebootHost(false)
	r.await(&r.requests, "GET dpus?", 1)
	commands := len(r.card.Commands())

	require.NoError(t, r.client.Delete(t.Context(), r.dpu))
	next := &provisioningv1.DPUFlavor{ObjectMeta: r.named("next"), Spec: provisioningv1.DPUFlavorSpec{NVConfig: []provisioningv1.NVConfig{nv("*", "NUM_OF_VFS=7")}}}
	r.dpu = &provisioningv1.DPU{ObjectMeta: r.named(r.dpu.Name), Spec: r.dpu.Spec}
	r.dpu.Spec.DPUFlavor, r.dpu.Annotations = next.Name, map[string]string{provisioningv1.PreInstallAnnotation: "true"}
	r.create(next, r.dpu)
	require.NoError(t, install.Grant(t.Context(), r.client, r.dpu, preflight.Inputs{Flavor: next}))
	assert.Len(t, r.card.Commands(), commands)

	r.patchStatus(conditionJSON("conditions", provisioningv1.DPUCondPreInstall, "False"))
	require.Eventually(t, func() bool { return r.status().PreInstall != nil }, patience, tick)
	status := r.status()
	assert.True(t, meta.IsStatusConditionTrue(status.PreInstall.Conditions, dpu.ConditionNVConfigApplied))
	assert.Equal(t, provisioningv1.AgentStatus{PreInstall: status.PreInstall}, status, "nothing may pass for the new OS's report")
	r.card.PowerOn(false)
	assert.Equal(t, "7", r.card.NVConfig(0)["NUM_OF_VFS"])

	settled := r.count(&r.log, `"Settled"`)
	r.flash()
	assert.Equal(t, status.PreInstall, r.settled(settled+1).PreInstall, "the new agent keeps that report")
}
