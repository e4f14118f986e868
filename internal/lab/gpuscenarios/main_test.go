package gpuscenarios

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

const (
	// The first hosts have a DPUNode, a NIC and a GPU. The others have only a GPU, which gpu.yaml does not select.
	fullHosts = 3
	hostCount = 25

	testLabel = "lab.pitcrew.dev/test"
)

// world is the lab that all tests share.
var world struct {
	once sync.Once
	err  error

	lab *lab.Lab
	// api goes to the API server, and cached is for polling.
	api    client.Client
	cached cache.Cache
	chaos  chaos
	// podWatches and profile show what the manager keeps in memory.
	podWatches podWatches
	profile    *controlplane.Port

	mu       sync.Mutex
	nextHost int
}

func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m, 32)) }

func startWorld() error {
	world.nextHost = fullHosts
	port, err := controlplane.ReservePort()
	if err != nil {
		return err
	}
	world.profile = port
	ctx, started, err := scenariotest.Start(lab.Options{
		Hosts: hostCount, DPUsPerHost: 2, HardwareTime: 2 * time.Second, MaxUnavailable: 1,
		InterceptManager: func(next http.Handler) http.Handler { return world.podWatches.wrap(world.chaos.wrap(next)) },
		ManagerArgs:      []string{"--profile-address", port.String()},
	})
	if err != nil {
		return err
	}
	world.lab = started
	scheme := kube.NewScheme()
	if world.api, err = client.New(world.lab.Config(), client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if err := useRealCRDs(ctx); err != nil {
		return err
	}
	bare := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:null,%q:null}}}`, gpuv1.GPULabel, nicv1.NICLabel))
	for _, host := range world.lab.Hosts()[fullHosts:] {
		if err := world.api.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host.Name}}, bare); err != nil {
			return err
		}
	}
	if world.cached, err = cache.New(world.lab.Config(), cache.Options{Scheme: scheme}); err != nil {
		return err
	}
	go func() { _ = world.cached.Start(ctx) }() // It ends with the tests.
	world.cached.WaitForCacheSync(ctx)
	return nil
}

// useRealCRDs puts KMM's own schemas in the place of the lab's, if they are at hand.
func useRealCRDs(ctx context.Context) error {
	dir := os.Getenv("PITCREW_REFERENCE_DIR")
	if dir == "" {
		return nil
	}
	for _, plural := range []string{"modules", "nodemodulesconfigs"} {
		text, err := os.ReadFile(filepath.Join(dir, "spec", "third-party-crds", "kmm.sigs.x-k8s.io_"+plural+".yaml"))
		if err != nil {
			return err
		}
		var original, installed apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(text, &original); err != nil {
			return err
		}
		if err := world.api.Get(ctx, client.ObjectKeyFromObject(&original), &installed); err != nil {
			return err
		}
		patch := client.MergeFrom(installed.DeepCopy())
		installed.Spec.Versions = original.Spec.Versions
		if err := world.api.Patch(ctx, &installed, patch); err != nil {
			return err
		}
	}
	return nil
}
