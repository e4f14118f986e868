package nicscenarios

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

const hostCount = 3

// world is the lab that all tests share.
var world struct {
	once sync.Once
	err  error
	lab  *lab.Lab
	api  client.Client
	// release counts the driver versions that have been used.
	release int

	mu sync.Mutex
	// writes has the manager's writes, but for leases and events.
	writes []string
	// afterWrite, if set, is called once the server has answered such a write.
	afterWrite func()
}

func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m, 0)) }

func startWorld() error {
	ctx, started, err := scenariotest.Start(lab.Options{
		Hosts: hostCount, HardwareTime: time.Second, InterceptManager: noteWrites,
	})
	if err != nil {
		return err
	}
	world.lab = started
	world.api, err = client.New(world.lab.Config(), client.Options{Scheme: kube.NewScheme()})
	if err != nil {
		return err
	}
	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "tests"}}
	policy.Spec.Gather.Quiet = &metav1.Duration{Duration: 100 * time.Millisecond}
	return world.api.Create(ctx, policy)
}

func noteWrites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet || strings.Contains(r.URL.Path, "/leases") || strings.Contains(r.URL.Path, "/events") {
			next.ServeHTTP(w, r)
			return
		}
		world.mu.Lock()
		world.writes = append(world.writes, r.Method+" "+r.URL.Path)
		after := world.afterWrite
		world.mu.Unlock()
		next.ServeHTTP(w, r)
		if after != nil {
			after()
		}
	})
}
