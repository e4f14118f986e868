package host_test

import (
	"bufio"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/lab/hostsim"
)

func TestAnAgentKilledAfterAnyStepStillSetsTheNetworkUp(t *testing.T) {
	for step, killed := 1, true; killed; step++ {
		r := newRig(t, &arm{})
		r.orderNetwork(config.PortOrder{Number: 0, DHCP: new(true), MTU: 9000}, config.PortOrder{Number: 1, MTU: 4000})
		steps := 0
		r.process.OnEffect = func(string) {
			if steps++; steps == step {
				r.process.Kill()
			}
		}
		r.pass()
		killed = r.dead()
		r.restart()
		assert.Equal(t, &provisioningv1.HostNetworkReport{ID: "dpu"}, r.pass().Network, "step %d", step)
		first, vfs := r.Port(0, 0)
		second, _ := r.Port(0, 1)
		assert.Equal(t, []int{8, 9000, 4000}, []int{vfs, first.MTU, second.MTU}, "step %d", step)
		assert.True(t, r.Bridged(0) && first.DHCP && !second.DHCP, "step %d", step)

		commands := r.Commands()
		r.pass()
		assert.Equal(t, commands, r.Commands(), "a host that is set up is left alone")
	}
}

func TestAFlavorWithoutDHCPTakesItAwayAndKeepsTheCardInTheBridge(t *testing.T) {
	r := newRig(t, &arm{})
	r.orderNetwork(config.PortOrder{DHCP: new(true)})
	r.pass()
	r.orderNetwork()
	assert.Empty(t, r.pass().Network.Problem)
	port, _ := r.Port(0, 0)
	assert.False(t, port.DHCP)
	assert.True(t, r.Bridged(0))
}

func TestANetworkThatCannotBeSetUpSaysWhy(t *testing.T) {
	r := newRig(t, &arm{noVFs: true})
	r.orderNetwork()
	assert.Contains(t, r.pass().Network.Problem, "SRIOV_EN=1")

	r = newRig(t, &arm{})
	r.orderNetwork(config.PortOrder{Number: 2, MTU: 9000})
	assert.Contains(t, r.pass().Network.Problem, "port 2, which the card does not have")
	r.orders.MTU = 9000
	r.pass()
	assert.Equal(t, "bridge br-dpu has an MTU of 1500, below the controlPlaneMTU of 9000", r.status.BridgeProblem)
	r.orders.Bridge = "eno1"
	r.pass()
	assert.Equal(t, "interface eno1 is not a Linux bridge", r.status.BridgeProblem)
}

func TestAFlashedCardIsLeftAloneUntilTheHostHasRebooted(t *testing.T) {
	r := newRig(t, &arm{})
	before := r.pass()
	r.orderInstall("a")
	r.awaitInstall(written)
	r.orderNetwork()
	r.restart()
	after := r.pass()
	assert.Nil(t, after.Network)
	after.Install = nil
	assert.Equal(t, before, after, "what its driver no longer tells keeps its value")
	r.reboot("boot-2")
	assert.Empty(t, r.pass().Network.Problem)
}

func TestEachRebootIsDoneOnceAndOnlyInTheBootThatItIsFor(t *testing.T) {
	const shutDown = "mlxfwreset -d 0000:2b:00.0 -l 1 -t 4 reset -y --sync 0"
	for method, want := range map[provisioningv1.RebootMethodType][]string{
		provisioningv1.RebootMethodSystemReboot:     {"systemctl reboot"},
		provisioningv1.RebootMethodSystemLevelReset: {shutDown, "mlxfwreset -d 0000:2b:00.0 -l 4 r -y"},
		provisioningv1.RebootMethodPowerCycle:       {shutDown, "sync", "ipmitool chassis power cycle"},
	} {
		r := newRig(t, &arm{})
		r.request = &provisioningv1.HostRebootRequest{ID: "r", BootID: "boot-1", Method: method}
		r.pass()
		r.pass()
		r.reboot("boot-2")
		r.pass()
		assert.Equal(t, &provisioningv1.HostRebootReport{ID: "r"}, r.status.Reboot)
		assert.Equal(t, []bool{method == provisioningv1.RebootMethodPowerCycle}, r.reboots)
		assert.Equal(t, want, slices.DeleteFunc(r.Commands(), func(command string) bool { return strings.HasPrefix(command, "ip ") }))
	}
}

func TestAnAgentKilledAfterShuttingACardDownFinishesTheReset(t *testing.T) {
	r := newRig(t, &arm{})
	r.pass()
	r.process.OnEffect = func(string) { r.process.Kill() }
	r.request = &provisioningv1.HostRebootRequest{ID: "r", BootID: "boot-1", Method: provisioningv1.RebootMethodSystemLevelReset}
	r.pass()
	require.Eventually(t, func() bool {
		process, err := r.Start(t.Context())
		if err != nil {
			return false
		}
		misc, _ := process.ReadFile("/dev/rshim0/misc")
		return strings.Contains(string(misc), "System Off")
	}, patience, tick)
	r.restart()
	r.pass()
	assert.Equal(t, []bool{false}, r.reboots)
}

func TestACardWithoutAnOSDoesNotStopAReset(t *testing.T) {
	r := newRig(t, &arm{down: true})
	r.request = &provisioningv1.HostRebootRequest{ID: "r", BootID: "boot-1", Method: provisioningv1.RebootMethodSystemLevelReset}
	r.pass()
	assert.Equal(t, []bool{false}, r.reboots)
}

func TestACardThatHangsStopsAResetButNotAPowerCycle(t *testing.T) {
	r := newRig(t, &arm{hangs: true})
	r.orders.Timeout = 10 * time.Millisecond
	r.request = &provisioningv1.HostRebootRequest{ID: "r", BootID: "boot-1", Method: provisioningv1.RebootMethodSystemLevelReset}
	r.pass()
	assert.Contains(t, r.status.Reboot.Failure, "did not log System Off")
	assert.Empty(t, r.reboots)

	r.Inject(hostsim.NoIPMI)
	r.request = &provisioningv1.HostRebootRequest{ID: "s", BootID: "boot-1", Method: provisioningv1.RebootMethodPowerCycle}
	r.pass()
	assert.Contains(t, r.status.Reboot.Failure, "/dev/ipmi0")
	r.Clear()
	r.pass()
	assert.Empty(t, r.reboots, "a failure waits for a new request")
	r.request.ID = "t"
	r.pass()
	assert.Equal(t, []bool{true}, r.reboots)
}

func TestACardReachesTwoServersThroughItsHostAndNoOtherPort(t *testing.T) {
	r := newRig(t, &arm{})
	r.serving([]byte("hello"))
	assert.Empty(t, r.pass().RshimProblem)
	for _, port := range []int{config.RelayAPIPort, config.RelayImagePort} {
		conn, err := r.DialFromCard(t.Context(), 0, port)
		require.NoError(t, err)
		_, err = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		require.NoError(t, err)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		assert.Equal(t, "hello", string(body))
		require.NoError(t, response.Body.Close())
	}
	_, err := r.DialFromCard(t.Context(), 0, 22)
	require.Error(t, err)
}
