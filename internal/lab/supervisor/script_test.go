package supervisor_test

import (
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/pitcrew/pitcrew/internal/cli"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/controlplane"
	"github.com/pitcrew/pitcrew/internal/lab/supervisor"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"pitcrew": func() { os.Exit(cli.Main()) }})
}

func TestCommands(t *testing.T) {
	assets, err := controlplane.Assets(t.Context(), os.Stderr)
	require.NoError(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			// The path is too long for a Unix socket, and has a space.
			dir := filepath.Join(env.WorkDir, "my lab", strings.Repeat("d", 120))
			env.Setenv("LAB", dir)
			env.Setenv("KUBECONFIG", filepath.Join(dir, lab.KubeconfigFile))
			env.Setenv("KUBEBUILDER_ASSETS", assets)
			env.Setenv("HOME", env.WorkDir)
			// A script that fails leaves its lab up. One that starts none has nothing to stop.
			env.Defer(func() { _, _ = supervisor.Down(context.Background(), dir) })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"kill-supervisor": killSupervisor,
			"await-gone":      awaitGone,
		},
	})
}

func killSupervisor(ts *testscript.TestScript, _ bool, _ []string) {
	pid, err := lab.Runner(ts.Getenv("LAB"))
	ts.Check(err)
	if pid == 0 {
		ts.Fatalf("the lab is not running")
	}
	ts.Check(syscall.Kill(pid, syscall.SIGKILL))
}

// awaitGone waits until the API server of a kubeconfig refuses connections.
func awaitGone(ts *testscript.TestScript, _ bool, args []string) {
	config, err := clientcmd.BuildConfigFromFlags("", args[0])
	ts.Check(err)
	server, err := url.Parse(config.Host)
	ts.Check(err)
	ts.Check(wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		conn, err := net.Dial("tcp", server.Host)
		if err == nil {
			return false, conn.Close()
		}
		return errors.Is(err, syscall.ECONNREFUSED), nil
	}))
}
