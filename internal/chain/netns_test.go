//go:build root && linux

package chain_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/containernetworking/plugins/pkg/ns"
	"github.com/safchain/ethtool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 2 * time.Minute

func eventually(t testing.TB, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 100*time.Millisecond)
}

// netns is a network namespace without a name, so that nothing outlasts the test binary.
type netns struct {
	ns.NetNS
	t    testing.TB
	path string
}

func newNetns(t testing.TB) *netns {
	t.Helper()
	host, err := ns.GetCurrentNS()
	require.NoError(t, err)
	defer host.Close()
	n := &netns{t: t}
	require.NoError(t, host.Do(func(ns.NetNS) error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("these tests need root: %w", err)
		}
		// IPv6 would add frames of its own to the counts. The kernel may lack it.
		_ = os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0)
		n.NetNS, err = ns.GetCurrentNS()
		return err
	}))
	n.path = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.Fd())
	t.Cleanup(func() { assert.NoError(t, n.Close()) })
	return n
}

func (n *netns) do(f func() error) error { return n.Do(func(ns.NetNS) error { return f() }) }

func (n *netns) command(tool string, args ...string) *exec.Cmd {
	return exec.Command(labtest.Tool(n.t, "nsenter"), append([]string{"--net=" + n.path, labtest.Tool(n.t, tool)}, args...)...)
}

// ip runs commands of iproute2, one to a line.
func (n *netns) ip(format string, args ...any) {
	n.t.Helper()
	cmd := n.command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(format, args...) + "\n")
	output(n.t, cmd)
}

// links describes the namespace's devices by name.
func (n *netns) links() map[string]string {
	n.t.Helper()
	links := map[string]string{}
	require.NoError(n.t, n.do(func() error {
		all, err := net.Interfaces()
		for _, i := range all {
			links[i.Name] = fmt.Sprintf("mtu %d, %s, up %t", i.MTU, i.HardwareAddr, i.Flags&net.FlagUp != 0)
		}
		return err
	}))
	return links
}

// cable joins two namespaces. The far end is up and takes any frame, and the near end is left down.
func (n *netns) cable(near string, to *netns, far string) {
	n.t.Helper()
	n.ip("link add name %s type veth peer name %s mtu 9216 netns %s", near, far, to.path)
	to.ip("link set dev %s up", far)
	require.NoError(n.t, to.do(func() error {
		tool, err := ethtool.NewEthtool()
		if err != nil {
			return err
		}
		defer tool.Close()
		return tool.Change(far, map[string]bool{"tx-checksum-ip-generic": false})
	}))
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	require.NoError(t, err, "%s: %s%s", cmd, out, &complaints)
	return string(out)
}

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
