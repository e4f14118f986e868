package host_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/agent/host"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/lab/hostsim"
)

const (
	serial, key = "MT1", "mt1"
	bfcfg       = "# the configuration\n"
	secret      = "0123secret"
	patience    = 2 * time.Minute
	tick        = 5 * time.Millisecond
)

var image = bfb.Build(bfb.Versions{DOCA: "3.1.0", BSP: "4.12.0", UEFI: "4.12.0", ATF: "4.12.0"}, 64<<10)

// arm notes what its host does to it.
type arm struct {
	mu        sync.Mutex
	down      bool
	hangs     bool
	noVFs     bool
	halts     int
	installed []string
}

func (a *arm) with(fn func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	fn()
}

func (a *arm) Halt() { a.with(func() { a.down, a.halts = true, a.halts+1 }) }

func (a *arm) Install(_ bfb.Info, config []byte) {
	a.with(func() { a.down, a.installed = false, append(a.installed, string(config)) })
}

func (a *arm) PowerOff() { a.with(func() { a.down = true }) }

func (a *arm) OS() (running bool, _ string) {
	a.with(func() { running = !a.down })
	return running, ""
}

func (a *arm) NVConfig(int) map[string]string {
	if a.noVFs {
		return nil
	}
	return map[string]string{"SRIOV_EN": "True(1)", "NUM_OF_VFS": "8"}
}

func (a *arm) history() (halts int, installed []string) {
	a.with(func() { halts, installed = a.halts, slices.Clone(a.installed) })
	return halts, installed
}

// rig is a host with one card, a manager's image server, and an agent whose passes the test makes.
type rig struct {
	t *testing.T
	*hostsim.Host
	arm     *arm
	server  *httptest.Server
	serve   atomic.Pointer[http.HandlerFunc]
	reboots []bool

	orders  config.Orders
	request *provisioningv1.HostRebootRequest
	// status is what the API server would have.
	status  provisioningv1.HostAgentStatus
	process *hostsim.Process
	agent   host.Offline
}

func newRig(t *testing.T, card *arm) *rig {
	t.Helper()
	r := &rig{t: t, arm: card}
	settings := hostsim.Config{Reboot: func(cold bool) { r.reboots = append(r.reboots, cold) }}
	if card.hangs {
		settings.ShutdownTime = time.Hour
	}
	r.Host = hostsim.New(settings)
	r.Plug(hostsim.Card{Serial: serial, Generation: 3, Ports: 2, Cores: 16, MemoryGiB: 32, Arm: card})
	r.Boot("boot-1")
	r.serving(slices.Concat(image, []byte(bfcfg)))
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { (*r.serve.Load())(w, request) }))
	t.Cleanup(r.server.Close)
	r.orders = config.Orders{Bridge: hostsim.Bridge, MTU: 1500, Timeout: patience, Registry: r.server.Listener.Addr().String()}
	r.restart()
	t.Cleanup(r.kill)
	return r
}

func (r *rig) answering(handler http.HandlerFunc) { r.serve.Store(&handler) }

func (r *rig) serving(body []byte) {
	r.answering(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body)
	})
}

func (r *rig) kill() {
	if r.process != nil {
		r.process.Kill()
		r.agent.Wait()
	}
}

func (r *rig) restart() {
	r.t.Helper()
	r.kill()
	var err error
	r.process, err = r.Start(r.t.Context())
	require.NoError(r.t, err)
	r.agent, err = host.NewOffline(r.process, r.status, r.orders.Registry)
	require.NoError(r.t, err)
}

func (r *rig) reboot(bootID string) {
	r.t.Helper()
	r.Shutdown()
	r.arm.with(func() { r.arm.down = false })
	r.Boot(bootID)
	r.restart()
}

func (r *rig) dead() bool { return r.process.Context().Err() != nil }

// pass returns what the agent says of the card. A dead agent says nothing new.
func (r *rig) pass() provisioningv1.HostCard {
	if status := r.agent.Pass(r.process.Context(), r.orders, r.request); !r.dead() {
		r.status = status
	}
	if card := r.status.Card(serial); card != nil {
		return *card
	}
	return provisioningv1.HostCard{}
}

func (r *rig) orderInstall(id string) *config.InstallOrder {
	order := &config.InstallOrder{ID: id, URL: r.server.URL + "/" + secret, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(image))}
	r.orders.Cards = map[string]config.CardOrders{key: {Install: order}}
	return order
}

func (r *rig) orderNetwork(ports ...config.PortOrder) {
	r.orders.Cards = map[string]config.CardOrders{key: {Network: &config.NetworkOrder{ID: "dpu", Ports: ports}}}
}

// awaitInstall makes passes, restarting an agent that has died, until the attempt is in one of the states.
func (r *rig) awaitInstall(states ...provisioningv1.HostInstallState) provisioningv1.HostInstallReport {
	r.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(tick) {
		if r.dead() {
			r.restart()
		}
		if report := r.pass().Install; report != nil && report.ID == r.orders.Cards[key].Install.ID && slices.Contains(states, report.State) {
			return *report
		}
	}
	require.FailNow(r.t, "the attempt never came that far", "wanted %v, and the status is %+v", states, r.status.Cards[0].Install)
	return provisioningv1.HostInstallReport{}
}
