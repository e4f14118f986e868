//go:build root && linux

package host_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/agent/host"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// outerNetwork tells the test that it has been started again, and names the network namespace that it must have left.
const outerNetwork = "PITCREW_TEST_OUTER_NETWORK"

// realNetwork is a simulated host but for its interfaces, its sockets and ip, which are real.
type realNetwork struct {
	host.Machine
	local host.LocalMachine
}

func (m realNetwork) of(path string) host.Machine {
	if strings.HasPrefix(path, "/sys/class/net/") || strings.HasPrefix(path, "/proc/net/") {
		return m.local
	}
	return m.Machine
}

func (m realNetwork) ReadFile(path string) ([]byte, error)  { return m.of(path).ReadFile(path) }
func (m realNetwork) ReadDir(path string) ([]string, error) { return m.of(path).ReadDir(path) }

func (m realNetwork) Listen(ctx context.Context, address string) (net.Listener, error) {
	return m.local.Listen(ctx, address)
}

func (m realNetwork) Run(ctx context.Context, name string, args ...string) ([]byte, error) {
	if name == "ip" {
		return m.local.Run(ctx, name, args...)
	}
	return m.Machine.Run(ctx, name, args...)
}

func TestTheBridgeAndTheRelayWorkOnARealKernel(t *testing.T) {
	labtest.Tool(t, "ip")
	network, err := os.Readlink("/proc/self/ns/net")
	require.NoError(t, err)
	if outer := os.Getenv(outerNetwork); outer == "" || outer == network {
		again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), outerNetwork+"="+network)
		again.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
		out, err := again.CombinedOutput()
		require.NoError(t, err, "%s", out)
		require.Contains(t, string(out), "--- PASS")
		return
	}

	require.NoError(t, syscall.Mount("sysfs", "/sys", "sysfs", 0, ""))
	// A root that is not spelled "/" has programs run through chroot, as in the pod.
	local := host.LocalMachine{Root: "/proc/self/root"}
	ip := func(line string) string {
		out, err := local.Run(t.Context(), "ip", strings.Fields(line)...)
		require.NoError(t, err, line)
		return string(out)
	}
	cable := func(name, peer string) {
		ip("link add " + name + " type veth peer name " + peer)
		ip("link set " + peer + " up")
	}
	ip("link set lo up")
	for i, name := range []string{"eno1", "ens1f0np0", "ens1f0v0", "tmfifo_net0"} {
		cable(name, fmt.Sprint("peer", i))
	}

	r := newRig(t, &arm{})
	r.serving([]byte("hello"))
	r.agent, err = host.NewOffline(realNetwork{r.process, local}, provisioningv1.HostAgentStatus{}, r.orders.Registry)
	require.NoError(t, err)
	r.orderNetwork(config.PortOrder{MTU: 9000})
	for _, step := range [][2]string{
		{"the host has no bridge", "link add br-dpu type bridge"},
		{"is down", "link set br-dpu up"},
		{"has no interface that leads", "link set eno1 mtu 4000 master br-dpu"},
	} {
		r.pass()
		assert.Contains(t, r.status.BridgeProblem, step[0])
		ip(step[1])
	}
	ip("link set eno1 address fa:00:00:00:00:01")
	ip("link set ens1f0v0 address 02:00:00:00:00:01")
	card := r.pass()
	assert.Contains(t, ip("link show br-dpu"), "fa:00:00:00:00:01", "the host keeps its hardware address")
	assert.Empty(t, card.Network.Problem+card.RshimProblem)
	assert.Regexp(t, `,UP.* mtu 4000 .* master br-dpu`, ip("link show ens1f0v0"))
	assert.Contains(t, ip("link show br-dpu"), "mtu 4000", "the host's own traffic keeps its MTU")
	assert.Regexp(t, `,UP.* mtu 9000`, ip("link show ens1f0np0"))

	fetch := func() {
		link, err := net.InterfaceByName("tmfifo_net0")
		require.NoError(t, err)
		url := fmt.Sprintf("http://[fe80::1%%25%d]:%d/", link.Index, config.RelayImagePort)
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			response, err := (&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}).Get(url)
			require.NoError(c, err)
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			assert.Equal(c, "hello", string(body))
		}, patience, tick)
	}
	fetch()
	_, err = net.Dial("tcp", fmt.Sprintf("127.0.0.1:%d", config.RelayAPIPort))
	require.ErrorIs(t, err, syscall.ECONNREFUSED, "the relay listens on the card's link alone")

	// The rshim daemon makes the interface anew when it restarts.
	ip("link del tmfifo_net0")
	cable("tmfifo_net0", "peer3")
	assert.Empty(t, r.pass().RshimProblem)
	fetch()
}
