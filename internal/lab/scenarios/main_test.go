package scenarios

import (
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
	"github.com/pitcrew/pitcrew/internal/lab/bmc"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

const (
	// The first hosts have cards that differ from the rest.
	wrongPasswordHost = iota
	oldFirmwareHost
	smallCardHost
	// The next two make a mixed pair.
	otherSmallCardHost
	largeCardHost
	stuckSettingHost
	firstOrdinaryHost

	hostCount      = 76
	hardwareTime   = 5 * time.Second
	quietTime      = 2 * time.Second
	drainDeadline  = 15 * time.Second
	installTimeout = 90 * time.Second
	joinTokenTTL   = 20 * time.Second
	otherPassword  = "Set-by-someone-7"
)

// world is the lab that all tests share.
var world struct {
	once sync.Once
	err  error

	lab *lab.Lab
	// api goes to the API server, and cached is for polling.
	api, dpuCluster client.Client
	cached          client.Reader
	killer          killer

	mu       sync.Mutex
	nextHost int
}

func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m, 16)) }

// startWorld starts the lab with all of dpu.yaml but its DPUSet and DPUNodes.
func startWorld() error {
	world.nextHost = firstOrdinaryHost
	ctx, started, err := scenariotest.Start(lab.Options{
		Hosts: hostCount, DPUsPerHost: 2, HardwareTime: hardwareTime,
		ManagerArgs:      []string{"--join-token-ttl", joinTokenTTL.String()},
		InterceptManager: world.killer.wrap,
		Arm: func(host, _ int, c *arm.Config) {
			if host == stuckSettingHost {
				c.Firmware.Stuck = []string{"NUM_OF_VFS"}
			}
		},
		Card: func(host, card int, c *bmc.Config) {
			if card > 0 {
				return
			}
			switch host {
			case wrongPasswordHost:
				c.Password, c.Firmware = otherPassword, bmc.OldFirmware
			case oldFirmwareHost:
				c.Firmware = bmc.OldFirmware
			case smallCardHost, otherSmallCardHost:
				c.MemoryGiB = 16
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
	if world.dpuCluster, err = client.New(world.lab.DPUClusterConfig(), options); err != nil {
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
	policy.Spec.Deadlines.Drain = &metav1.Duration{Duration: drainDeadline}
	m := world.lab.Manifests()
	m.DPUSet, m.DPUNodes = nil, nil
	m.Config.Spec.ProvisioningController.OSInstallTimeout = &metav1.Duration{Duration: installTimeout}
	// A busy machine must not cut that wait short.
	m.Config.Spec.ProvisioningController.PreInstallAgentRegistrationTimeout = &metav1.Duration{Duration: patience / 2}
	// Discovery could not name this card, and would look again after each restart.
	unreadable := deviceFor(world.lab.Hosts()[wrongPasswordHost].Cards[0])
	return errors.Join(world.api.Create(ctx, unreadable), world.lab.Apply(ctx, m), world.api.Create(ctx, policy), world.api.Create(ctx, m.UpgradeBFB))
}
