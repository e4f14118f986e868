//go:build root && linux

package chain_test

import (
	"os"
	"os/exec"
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

// daemon is a labtest.Daemon that a test stops with a signal of its choice.
type daemon struct {
	cmd  *exec.Cmd
	done <-chan struct{}
}

func startDaemon(t testing.TB, name string, cmd *exec.Cmd) *daemon {
	t.Helper()
	process, _ := labtest.Daemon(t, name, cmd)
	return &daemon{cmd, process.Done()}
}

// stop returns the exit code.
func (d *daemon) stop(signal os.Signal) int {
	_ = d.cmd.Process.Signal(signal) // It fails only if the process has ended.
	<-d.done
	return d.cmd.ProcessState.ExitCode()
}
