package cardscenarios

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/redfish"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

// Each test has hosts of its own. A host's first card is a BlueField-4, and its second a BlueField-3.
const (
	threeHost = iota
	fourHost
	mixedHost
	downgradeHost
	stuckHost
	restartHost
	deletionHost
	heldHost
	eastWestHost
	hostlessHost
	killedHost
	killedHostlessHost
	hostCount
)

// world is the lab that all tests share.
var world struct {
	once sync.Once
	err  error

	lab *lab.Lab
	// api goes to the API server, and cached is for polling.
	api    client.Client
	cached client.Reader

	// lethal, if set, says whether the manager's next write is to be its last.
	lethal  atomic.Pointer[func() bool]
	killing sync.Mutex
	kills   atomic.Int32
	// settings is held for writing by a test that changes the DPFOperatorConfig.
	settings sync.RWMutex
}

func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m, 16)) }

// startWorld starts the lab with all of dpu.yaml but its DPUSet and DPUNodes.
func startWorld() error {
	ctx, started, err := scenariotest.Start(lab.Options{
		Hosts: hostCount, DPUsPerHost: 2, HardwareTime: 2 * time.Second, InterceptManager: killAfterWrites,
		Card: func(host, card int, c *bmc.Config) {
			if card == 0 {
				c.Generation = redfish.BlueField4
			}
			c.NICMode = (host == mixedHost && card == 1) || (card == 0 && (host == hostlessHost || host >= killedHost))
			c.SecureBoot = host == hostlessHost
			if host == deletionHost {
				c.TransferTime = time.Hour
			}
		},
		Arm: func(host, _ int, c *arm.Config) {
			c.Hostless = host == hostlessHost || host == killedHostlessHost
			if host == eastWestHost && c.BlueField4 {
				c.Firmware.EastWestNICs = 8
			}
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
	policy.Spec.Gather.Quiet = &metav1.Duration{Duration: time.Second}
	m := world.lab.Manifests()
	m.DPUSet, m.DPUNodes = nil, nil
	// Two cards of a host must meet in one stop, however slow the machine.
	m.Config.Spec.ProvisioningController.MultiDPUOperationsSyncWaitTime = &metav1.Duration{Duration: patience}
	return errors.Join(world.lab.Apply(ctx, m), world.api.Create(ctx, policy))
}

// killAfterWrites can have the manager die after a write has been stored, and before it hears so.
func killAfterWrites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if lethal := world.lethal.Load(); lethal == nil || r.Method == http.MethodGet || strings.Contains(r.URL.Path, "/leases") || !(*lethal)() {
			next.ServeHTTP(w, r)
			return
		}
		world.killing.Lock()
		defer world.killing.Unlock()
		scenariotest.DieAfter(next, w, r, func() bool {
			world.kills.Add(1)
			world.lab.KillManager()
			return true
		})
	})
}
