package nicscenarios

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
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

const (
	hostCount = 3
	// asPitcrew makes the test binary stand in for pitcrew, which saves linking it.
	asPitcrew = "PITCREW_TEST_AS_CLI"
)

// world is the lab that all tests share.
var world struct {
	once sync.Once
	err  error
	dir  string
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

func TestMain(m *testing.M) {
	if os.Getenv(asPitcrew) != "" {
		os.Exit(cli.Main())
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
	if world.dir, err = os.MkdirTemp("", "pitcrew-nic-"); err != nil {
		return err
	}
	world.lab, err = lab.Start(context.Background(), lab.Options{
		Dir: world.dir, Hosts: hostCount, HardwareTime: time.Second, ManagerBinary: self, InterceptManager: noteWrites,
	})
	if err != nil {
		return err
	}
	world.api, err = client.New(world.lab.Config(), client.Options{Scheme: kube.NewScheme()})
	if err != nil {
		return err
	}
	policy := &maintenancev1.MaintenancePolicy{ObjectMeta: metav1.ObjectMeta{Name: "tests"}}
	policy.Spec.Gather.Quiet = &metav1.Duration{Duration: 100 * time.Millisecond}
	return world.api.Create(context.Background(), policy)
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
