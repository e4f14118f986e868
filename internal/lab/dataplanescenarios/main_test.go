package dataplanescenarios

import (
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/scenariotest"
)

// world is the lab that all tests share.
var world struct {
	once sync.Once
	err  error
	lab  *lab.Lab
	api  client.WithWatch

	mu sync.Mutex
	// onWrite, if set, is called once the server has answered a write of the manager's.
	onWrite func(request string)
	// round counts the times that onWrite was set.
	round atomic.Int64
}

func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m, 8)) }

func startWorld() error {
	ctx, started, err := scenariotest.Start(lab.Options{
		Hosts: 2, HardwareTime: time.Second, InterceptManager: noteWrites,
	})
	if err != nil {
		return err
	}
	world.lab = started
	if world.api, err = client.NewWithWatch(world.lab.Config(), client.Options{Scheme: kube.NewScheme()}); err != nil {
		return err
	}
	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "tests"}}
	policy.Spec.Gather.Quiet = &metav1.Duration{Duration: 100 * time.Millisecond}
	return world.api.Create(ctx, policy)
}

func noteWrites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		round := world.round.Load()
		next.ServeHTTP(w, r)
		world.mu.Lock()
		defer world.mu.Unlock()
		if round != world.round.Load() {
			return // A test may see a write's result, and move on, before the answer has come by here.
		}
		if world.onWrite != nil && r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && !strings.Contains(r.URL.Path, "/events") {
			world.onWrite(r.Method + " " + r.URL.Path)
		}
	})
}

// onWrite lasts until the next call, or the end of the test.
func onWrite(t *testing.T, see func(request string)) {
	set := func(see func(string)) {
		world.mu.Lock()
		defer world.mu.Unlock()
		world.onWrite = see
		world.round.Add(1)
	}
	set(see)
	t.Cleanup(func() { set(nil) })
}
