//go:build root && linux

package chain_test

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/netnstest"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 2 * time.Minute

func eventually(t testing.TB, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 100*time.Millisecond)
}

// netns is a network namespace, with the test that it belongs to.
type netns struct {
	*netnstest.Netns
	t testing.TB
}

func newNetns(t testing.TB) *netns { return &netns{netnstest.New(t), t} }

func (n *netns) cable(near string, to *netns, far string) { n.Cable(near, to.Netns, far) }

var output = labtest.Output

// daemon is a process that ends with its test, or with the test binary.
type daemon struct{ cmd *exec.Cmd }

func startDaemon(t testing.TB, name string, cmd *exec.Cmd) *daemon {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), name)
	require.NoError(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, cmd.Start())
	d := &daemon{cmd}
	t.Cleanup(func() {
		if d.stop(syscall.SIGKILL); t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("The log of %s ends:\n%s", name, text[max(0, len(text)-3000):])
		}
	})
	return d
}

// stop returns the exit code.
func (d *daemon) stop(signal os.Signal) int {
	if d.cmd.ProcessState == nil {
		_ = d.cmd.Process.Signal(signal)
		_ = d.cmd.Wait()
	}
	return d.cmd.ProcessState.ExitCode()
}
