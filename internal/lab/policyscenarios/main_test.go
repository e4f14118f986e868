package policyscenarios

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/nodemaintenance"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

const (
	hostCount = 64
	// Only the first hosts have hardware that the manifests select: a DPU, a NIC or a GPU, in every mixture that the bounds give.
	dpuHosts, nicHosts, firstGPUHost, equipped = 6, 5, 2, 8
)

// world is the lab that all tests share.
var world struct {
	once sync.Once
	err  error

	lab *lab.Lab
	// api goes to the API server, and cached is for polling.
	api    client.Client
	cached cache.Cache
	// stale has the manager hear of HostMaintenances and Nodes late.
	stale  atomic.Bool
	writes atomic.Int32
}

func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m, 0)) }

func startWorld() error {
	ctx, started, err := scenariotest.Start(lab.Options{
		Hosts: hostCount, Racks: 4, DPUsPerHost: 2, HardwareTime: time.Second, InterceptManager: intercept,
	})
	if err != nil {
		return err
	}
	world.lab = started
	scheme := kube.NewScheme()
	if err := nodemaintenance.AddToScheme(scheme); err != nil {
		return err
	}
	config := world.lab.Config()
	config.QPS = -1
	if world.api, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	for i, host := range world.lab.Hosts() {
		for label, has := range map[string]bool{nicv1.NICLabel: i < nicHosts, gpuv1.GPULabel: i >= firstGPUHost && i < equipped} {
			if has {
				continue
			}
			bare := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:null}}}`, label))
			if err := world.api.Patch(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: host.Name}}, bare); err != nil {
				return err
			}
		}
	}
	if world.cached, err = cache.New(world.lab.Config(), cache.Options{Scheme: scheme}); err != nil {
		return err
	}
	go func() { _ = world.cached.Start(ctx) }() // It ends with the tests.
	world.cached.WaitForCacheSync(ctx)
	return nil
}

func intercept(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Path; {
		case r.URL.Query().Get("watch") == "true" && (strings.HasSuffix(path, "/hostmaintenances") || strings.HasSuffix(path, "/nodes")):
			w = late{w}
		case r.Method != http.MethodGet && strings.Contains(path, "/maintenance.pitcrew.dev/"):
			world.writes.Add(1)
		}
		next.ServeHTTP(w, r)
	})
}

// late delays the events of a watch.
type late struct{ http.ResponseWriter }

func (l late) Unwrap() http.ResponseWriter { return l.ResponseWriter }

func (l late) Write(data []byte) (int, error) {
	if world.stale.Load() {
		time.Sleep(80 * time.Millisecond)
	}
	return l.ResponseWriter.Write(data)
}
