package servicescenarios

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
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	svcv1 "github.com/pitcrew/pitcrew/api/svc/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

const (
	hostCount = 12
	quietTime = 2 * time.Second
	zoneLabel = "lab.pitcrew.dev/zone"
)

// zones label the two DPUClusters.
var zones = []string{"a", "b"}

// world is the lab that all tests share.
var world struct {
	once sync.Once
	err  error

	lab *lab.Lab
	// api goes to the API server, and cached is for polling.
	api         client.Client
	cached      client.Reader
	dpuClusters []client.Client
	// The objects of deployment.yaml that each test makes its own copy of.
	template      *svcv1.DPUServiceTemplate
	configuration *svcv1.DPUServiceConfiguration
	deployment    *svcv1.DPUDeployment

	mu       sync.Mutex
	nextHost int
}

func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m, 16)) }

// startWorld starts the lab with a second DPUCluster, and all of deployment.yaml but the deployment and its service.
func startWorld() error {
	ctx, started, err := scenariotest.Start(lab.Options{Hosts: hostCount, DPUClusters: len(zones), HardwareTime: 2 * time.Second})
	if err != nil {
		return err
	}
	world.lab = started
	options := client.Options{Scheme: kube.NewScheme()}
	if world.api, err = client.New(world.lab.Config(), options); err != nil {
		return err
	}
	for _, config := range world.lab.DPUClusterConfigs() {
		c, err := client.New(config, options)
		if err != nil {
			return err
		}
		world.dpuClusters = append(world.dpuClusters, c)
	}
	informers, err := cache.New(world.lab.Config(), cache.Options{Scheme: options.Scheme})
	if err != nil {
		return err
	}
	go func() { _ = informers.Start(ctx) }() // It ends with the tests.
	informers.WaitForCacheSync(ctx)
	world.cached = informers

	objects, err := world.lab.ReadManifest(lab.DeploymentManifest)
	if err != nil {
		return err
	}
	m := world.lab.Manifests()
	second, login := m.Cluster, m.ClusterKubeconfig
	second.Name, second.Labels, second.Spec.Kubeconfig, login.Name = "second", map[string]string{zoneLabel: zones[1]}, "second", "second"
	if login.Data[provisioningv1.KubeconfigKey], err = controlplane.Kubeconfig(world.lab.DPUClusterConfigs()[1], "second", ""); err != nil {
		return err
	}
	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "tests"}}
	policy.Spec.Gather.Quiet = &metav1.Duration{Duration: quietTime}
	errs := []error{world.api.Create(ctx, login), world.api.Create(ctx, second), world.api.Create(ctx, policy)}
	for _, object := range objects {
		switch object := object.(type) {
		case *svcv1.DPUServiceTemplate:
			world.template = object
			continue
		case *svcv1.DPUServiceConfiguration:
			world.configuration = object
			continue
		case *svcv1.DPUDeployment:
			world.deployment = object
			continue
		case *provisioningv1.DPUCluster:
			object.Labels = map[string]string{zoneLabel: zones[0]}
		case *provisioningv1.DPUNode:
			object.Labels[hostLabel] = object.Name
		case *svcv1.DPUServiceIPAM:
			object.Spec.IPV4Subnet.BlocksPerDPUCluster = new(int32(hostCount))
		}
		errs = append(errs, world.api.Create(ctx, object))
	}
	return errors.Join(errs...)
}
