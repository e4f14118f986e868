package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/fleet"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(labtest.Main(m))
}

var noon = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)

func ago(d time.Duration) metav1.Time { return metav1.NewTime(noon.Add(-d)) }

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func scrape(registry *prometheus.Registry) string {
	answer := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

// create stores an object with its status.
func create(t *testing.T, c client.Client, object client.Object) {
	stored, _ := object.DeepCopyObject().(client.Object)
	require.NoError(t, c.Create(t.Context(), stored))
	object.SetResourceVersion(stored.GetResourceVersion())
	require.NoError(t, c.Status().Update(t.Context(), object))
}

func failing(conditionType, reason string) []metav1.Condition {
	return []metav1.Condition{{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason, LastTransitionTime: ago(0), ObservedGeneration: 1}}
}

func stoppedHost(name, limit string) *maintenancev1.HostMaintenance {
	host := &maintenancev1.HostMaintenance{ObjectMeta: metav1.ObjectMeta{Name: name}}
	host.Spec.Changes = []maintenancev1.Change{{
		Name: "c", Revision: "1", Requestor: maintenancev1.Requestor{Kind: "Test", Name: "t"}, Limits: []maintenancev1.Limit{{Pool: maintenancev1.Pool{Name: limit, Max: 4}}},
	}}
	host.Status = maintenancev1.HostMaintenanceStatus{
		Phase: maintenancev1.PhaseDraining, Stops: 1, Stop: &maintenancev1.Stop{Started: ago(10 * time.Minute), Limits: []maintenancev1.HeldLimit{{Name: limit}}},
		Wait: &maintenancev1.Wait{Reason: maintenancev1.WaitEviction, Since: ago(time.Minute)},
	}
	return host
}

func TestAManagerExportsAllThatTheRulesAndTheDashboardUseWithoutARequest(t *testing.T) {
	c, err := client.New(labtest.Cluster(t), client.Options{Scheme: kube.NewScheme()})
	require.NoError(t, err)
	first, second := stoppedHost("host-a", "parallel"), stoppedHost("host-b", "parallel")
	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "fleet"}}
	policy.Spec.Topology = []maintenancev1.TopologyBudget{{Key: "rack", MaxDomains: 2}}
	policy.Status = maintenancev1.MaintenancePolicyStatus{
		Window: &maintenancev1.WindowStatus{Open: true}, Conditions: failing(maintenancev1.ConditionAdmitting, string(maintenancev1.WaitHalted)),
		Budget: &maintenancev1.BudgetStatus{MaxUnavailable: new(int32(5)), Stopped: 2, NotReady: 3, Topology: []maintenancev1.TopologyStatus{{Key: "rack", Domains: []string{"north"}}}},
	}
	card := metav1.ObjectMeta{Namespace: "default", Name: "card"}
	device := &provisioningv1.DPUDevice{ObjectMeta: card, Spec: provisioningv1.DPUDeviceSpec{SerialNumber: "MT2600000X01"}}
	device.Status.Conditions = failing("Ready", "BMCPasswordWrong")
	dpu := &provisioningv1.DPU{ObjectMeta: card, Status: provisioningv1.DPUStatus{Phase: provisioningv1.DPUError}, Spec: provisioningv1.DPUSpec{
		DPUNodeName: "host-a", DPUDeviceName: "card", BFB: "image", DPUFlavor: "flavor", SerialNumber: "MT2600000X01",
		NodeEffect: provisioningv1.NodeEffect{Action: provisioningv1.Action{Drain: new(true)}},
	}}
	for _, object := range []client.Object{first, second, policy, device, dpu} {
		create(t, c, object)
	}

	var requests atomic.Int32
	config := labtest.Cluster(t)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if !r.URL.Query().Has("watch") {
				requests.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	mgr, err := manager.New(config, kube.ManagerOptions())
	require.NoError(t, err)
	registry := prometheus.NewPedanticRegistry()
	clock := clocktesting.NewFakeClock(noon)
	require.NoError(t, Setup(mgr, kube.Env{Cache: mgr.GetCache(), Clock: clock}, registry))
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, mgr.Start(t.Context())) })
	t.Cleanup(running.Wait)
	await := func(lines ...string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			exported := strings.Split(scrape(registry), "\n")
			for _, line := range lines {
				require.Contains(c, exported, "pitcrew_"+line)
			}
		}, 2*time.Minute, 50*time.Millisecond)
	}
	await(`leader 1`, `hosts{phase="Draining"} 2`, `hosts{phase="Failed"} 0`, `hosts_stopped 2`, `hosts_stalled 1`, `hosts_waiting{reason="Eviction"} 2`,
		`longest_wait_seconds{reason="Eviction"} 60`, `longest_stop_seconds 600`, `changes{stage="Playbook",state="Pending"} 2`,
		`limit_used{limit="parallel"} 2`, `limit_max{limit="parallel"} 4`, `budget_hosts_down{cause="NotReady",policy="fleet"} 3`, `budget_max_unavailable{policy="fleet"} 5`,
		`budget_domains_down{key="rack",policy="fleet"} 1`, `budget_max_domains{key="rack",policy="fleet"} 2`, `policy_holding{policy="fleet",reason="Halted"} 1`,
		`dpus{phase="Error"} 1`, `dpu_devices{state="BMCPasswordWrong"} 1`, `objects_unconverged{failed="true",kind="DPU"} 1`)

	before := requests.Load()
	exported := scrape(registry)
	assert.Equal(t, before, requests.Load())
	assert.NotContains(t, exported, "host-a")
	t.Run("monitoring", func(t *testing.T) { checkMonitoring(t, exported) })

	clock.Step(time.Second)
	await(`longest_stop_seconds 601`)
	clock.SetTime(noon)

	started := first.Status.Stop.Started
	first.Status = maintenancev1.HostMaintenanceStatus{Stops: 1, Reboots: 1, History: []maintenancev1.PastStop{{Started: started, Ended: ago(time.Minute), Outcome: maintenancev1.OutcomeSucceeded}}}
	require.NoError(t, c.Status().Update(t.Context(), first))
	require.NoError(t, c.Delete(t.Context(), second))
	await(`stops_total{outcome="Succeeded"} 1`, `stops_total{outcome="Abandoned"} 1`, `stop_duration_seconds_sum 1140`,
		`downtime_seconds_total{reason="Eviction"} 120`, `reboots_total 1`, `hosts_stopped 0`)
	// At rest the count is kept, but only until something changes.
	dpu.Status.Phase = provisioningv1.DPUReady
	require.NoError(t, c.Status().Update(t.Context(), dpu))
	await(`dpus{phase="Ready"} 1`)

	const password = "Right-password-1"
	server, err := bmc.Start(bmc.Config{Serial: "MT2600000X01", Password: password})
	require.NoError(t, err)
	t.Cleanup(server.Close)
	call := func(password string) error {
		session := redfish.New(server.Addr(), redfish.WithPassword(password))
		defer session.Close()
		_, err := session.LastReset(t.Context())
		return err
	}
	require.NoError(t, call(password))
	require.Error(t, call("Wrong-password-1"))
	require.NoError(t, server.Inject(bmc.Dead))
	require.Error(t, call(password))
	await(`bmc_requests_total{method="GET",result="ok"} 1`, `bmc_requests_total{method="GET",result="login_refused"} 1`,
		`bmc_requests_total{method="GET",result="unreachable"} 1`, `bmc_request_duration_seconds_count{method="GET"} 3`)
	assert.Equal(t, resultServerError, resultOf(fmt.Errorf("flashing: %w", &redfish.StatusError{Code: http.StatusGatewayTimeout})))
}

func TestAStandbySaysNothingOfTheFleet(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(&exporter{stops: newStops(clocktesting.NewFakeClock(noon)), bmcs: newBMCs()})
	assert.Contains(t, scrape(registry), "\npitcrew_leader 0\n")
	assert.NotContains(t, scrape(registry), "pitcrew_hosts")
}

func hostsWithALimitEach(n int) fleet.Objects {
	var o fleet.Objects
	for i := range n {
		o.Maintenances = append(o.Maintenances, stoppedHost(fmt.Sprint("host", i), fmt.Sprint("limit\x00\xff", i)))
	}
	return o
}

func TestSeriesAreBoundedWhateverTheClusterHolds(t *testing.T) {
	s := samples{}
	s.addFleet(hostsWithALimitEach(1000), noon)
	assert.Len(t, s[limitUsed], maxSeries)
	out := make(chan prometheus.Metric, 3*maxSeries)
	s.send(out)
	assert.Greater(t, len(out), 2*maxSeries)
}

func BenchmarkCounting1000Hosts(b *testing.B) {
	o := hostsWithALimitEach(1000)
	for b.Loop() {
		samples{}.addFleet(o, noon)
	}
}
