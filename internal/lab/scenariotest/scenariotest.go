// Package scenariotest runs a package of end-to-end tests that share one lab.
// The test binary stands in for pitcrew, which saves linking that.
package scenariotest

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/pitcrew/pitcrew/internal/cli"
	"github.com/pitcrew/pitcrew/internal/lab"
)

// asPitcrew is set for the processes that the tests start.
const asPitcrew = "PITCREW_TEST_AS_CLI"

// shared is the lab that Start started.
var shared struct {
	dir  string
	lab  *lab.Lab
	stop context.CancelFunc
}

// Main runs the tests, and then stops the lab if one of them started it. If they
// fail, or the manager has crashed, the lab's logs are kept.
//
// Tests that wait on simulated hardware need not go by the number of cores:
// parallel, unless it is zero, says how many run at once.
//
//	func TestMain(m *testing.M) { os.Exit(scenariotest.Main(m, 16)) }
func Main(m *testing.M, parallel int) int {
	if os.Getenv(asPitcrew) != "" {
		return cli.Main()
	}
	err := os.Setenv(asPitcrew, "1")
	if err == nil && parallel > 0 {
		err = flag.Set("test.parallel", strconv.Itoa(parallel))
	}
	if err != nil {
		fmt.Println("scenariotest:", err)
		return 1
	}
	log.SetLogger(logr.Discard())
	code := m.Run()
	if shared.lab != nil {
		if err := shared.lab.ManagerCrash(); err != nil {
			fmt.Println("the manager crashed:", err)
			code = 1
		}
		shared.stop()
		shared.lab.Stop()
	}
	if code != 0 && shared.dir != "" {
		fmt.Println("the lab's logs are in", shared.dir)
	} else {
		_ = os.RemoveAll(shared.dir) // It is a temporary folder.
	}
	return code
}

// Start starts the package's one lab, for which it fills in Dir and ManagerBinary.
// The context ends after the last test.
func Start(options lab.Options) (ctx context.Context, started *lab.Lab, err error) {
	ctx, shared.stop = context.WithCancel(context.Background())
	if options.ManagerBinary, err = os.Executable(); err != nil {
		return ctx, nil, err
	}
	if shared.dir, err = os.MkdirTemp("", "pitcrew-scenarios-"); err != nil {
		return ctx, nil, err
	}
	options.Dir = shared.dir
	shared.lab, err = lab.Start(ctx, options)
	return ctx, shared.lab, err
}
