package hostscenarios

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

const (
	// The first hosts have a first card that differs from the rest.
	blueField4Host = iota
	nicModeHost
	firstOrdinaryHost

	hostCount = 14
	quietTime = time.Second
)

// world is the lab that all tests share.
var world struct {
	once sync.Once
	err  error

	lab *lab.Lab
	// api goes to the API server, and cached is for polling.
	api     client.Client
	cached  client.Reader
	manager killer
	// agents has an *agentTap for each host's name.
	agents   sync.Map
	nextHost atomic.Int32
}

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	os.Exit(scenariotest.Main(m, 16))
}

// startWorld starts the lab with all of dpu.yaml but its DPUSet.
func startWorld() error {
	ctx, started, err := scenariotest.Start(lab.Options{
		HostTrusted: true, Hosts: hostCount, DPUsPerHost: 2, HardwareTime: time.Second,
		InterceptManager:   world.manager.wrap,
		InterceptHostAgent: func(h *lab.Host, next http.RoundTripper) http.RoundTripper { return tapOf(h).wrap(h, next) },
		Card: func(host, card int, c *bmc.Config) {
			if card == 0 && host == blueField4Host {
				c.Generation = redfish.BlueField4
			}
			c.NICMode = card == 0 && host == nicModeHost
		},
	})
	if err != nil {
		return err
	}
	world.lab = started
	options := client.Options{Scheme: kube.NewScheme()}
	if world.api, err = client.New(world.lab.Config(), options); err != nil {
		return err
	}
	informers, err := cache.New(world.lab.Config(), cache.Options{Scheme: options.Scheme})
	if err != nil {
		return err
	}
	go func() { _ = informers.Start(ctx) }() // It ends with the tests.
	informers.WaitForCacheSync(ctx)
	world.cached = informers

	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "tests"}}
	policy.Spec.Gather.Quiet = &metav1.Duration{Duration: quietTime}
	m := world.lab.Manifests()
	m.DPUSet = nil
	provisioning := &m.Config.Spec.ProvisioningController
	// The lab's own manifests have the newer name.
	provisioning.InstallInterface = &operatorv1.ProvisioningInstallInterface{InstallViaGNOI: &operatorv1.InstallViaGNOI{}}
	provisioning.MultiDPUOperationsSyncWaitTime = &metav1.Duration{Duration: patience}
	return errors.Join(world.lab.Apply(ctx, m), world.api.Create(ctx, policy), world.api.Create(ctx, m.UpgradeBFB))
}

// killer stands between the manager and the API server. It can have the
// manager die after a write has been stored and before the manager hears so.
type killer struct {
	lethal        atomic.Bool
	kills, writes atomic.Int32
	// tokens counts the requests for a token.
	tokens atomic.Int32
	mu     sync.Mutex
}

// disarm returns once no further kill can come.
func (k *killer) disarm() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.lethal.Store(false)
}

func (k *killer) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || strings.Contains(r.URL.Path, "/leases") {
			next.ServeHTTP(w, r)
			return
		}
		k.writes.Add(1)
		// No download can do without the token for its bf.cfg, so every other one is spared.
		if !k.lethal.Load() || (strings.HasSuffix(r.URL.Path, "/token") && k.tokens.Add(1)%2 == 0) {
			next.ServeHTTP(w, r)
			return
		}
		k.mu.Lock()
		defer k.mu.Unlock()
		scenariotest.DieAfter(next, w, r, func() bool {
			if !k.lethal.Load() {
				return false
			}
			k.kills.Add(1)
			world.lab.KillManager()
			return true
		})
	})
}

// agentTap is the same for one host's agent.
type agentTap struct {
	lethal        atomic.Bool
	kills, writes atomic.Int32
	// reads has the path and the field selector of each read.
	reads   sync.Map
	watches atomic.Int32
}

func tapOf(h *lab.Host) *agentTap {
	tap, _ := world.agents.LoadOrStore(h.Name, &agentTap{})
	return tap.(*agentTap)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (a *agentTap) wrap(h *lab.Host, next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodGet {
			a.reads.Store(r.URL.Path+"?"+r.URL.Query().Get("fieldSelector"), true)
			a.watches.Add(1)
			return next.RoundTrip(r)
		}
		a.writes.Add(1)
		response, err := next.RoundTrip(r)
		if err != nil || response.StatusCode >= http.StatusMultipleChoices || !a.lethal.Load() {
			return response, err
		}
		a.kills.Add(1)
		h.KillAgent()
		return nil, errors.Join(errors.New("killed"), response.Body.Close())
	})
}
