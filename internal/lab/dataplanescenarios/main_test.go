package dataplanescenarios

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	maintenancev1 "github.com/pitcrew/pitcrew/api/maintenance/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/cli"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// asPitcrew makes the test binary stand in for pitcrew, which saves linking it.
const asPitcrew = "PITCREW_TEST_AS_CLI"

// world is the lab that all tests share.
var world struct {
	once sync.Once
	err  error
	dir  string
	lab  *lab.Lab
	api  client.WithWatch

	mu sync.Mutex
	// onWrite, if set, is called once the server has answered a write of the manager's.
	onWrite func(request string)
	// round counts the times that onWrite was set.
	round atomic.Int64
}

func TestMain(m *testing.M) {
	if os.Getenv(asPitcrew) != "" {
		os.Exit(cli.Main())
	}
	// The tests mostly wait for the Job controller, so more of them than there are cores can run at once.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	if err := os.Setenv(asPitcrew, "1"); err != nil {
		panic(err)
	}
	log.SetLogger(logr.Discard())
	code := m.Run()
	if world.lab != nil {
		if err := world.lab.ManagerCrash(); err != nil {
			fmt.Println("the manager crashed:", err)
			code = 1
		}
		world.lab.Stop()
	}
	if code != 0 && world.dir != "" {
		fmt.Println("the lab's logs are in", world.dir)
	} else {
		_ = os.RemoveAll(world.dir)
	}
	os.Exit(code)
}

func startWorld() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if world.dir, err = os.MkdirTemp("", "pitcrew-dataplane-"); err != nil {
		return err
	}
	world.lab, err = lab.Start(context.Background(), lab.Options{
		Dir: world.dir, Hosts: 2, HardwareTime: time.Second, ManagerBinary: self, InterceptManager: noteWrites,
	})
	if err != nil {
		return err
	}
	if world.api, err = client.NewWithWatch(world.lab.Config(), client.Options{Scheme: kube.NewScheme()}); err != nil {
		return err
	}
	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "tests"}}
	policy.Spec.Gather.Quiet = &metav1.Duration{Duration: 100 * time.Millisecond}
	return world.api.Create(context.Background(), policy)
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
