//go:build linux

// Package netnstest gives tests network namespaces of their own. It needs root.
package netnstest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/containernetworking/plugins/pkg/ns"
	"github.com/safchain/ethtool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// Netns is a network namespace without a name, so that nothing outlasts the test binary.
type Netns struct {
	// Path is where other processes can open it.
	Path string

	handle ns.NetNS
	t      testing.TB
}

// New makes a namespace that lasts as long as the test.
func New(t testing.TB) *Netns {
	t.Helper()
	host, err := ns.GetCurrentNS()
	require.NoError(t, err)
	defer host.Close()
	n := &Netns{t: t}
	require.NoError(t, host.Do(func(ns.NetNS) error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("these tests need root: %w", err)
		}
		// IPv6 would add frames of its own to the counts. The kernel may lack it.
		_ = os.WriteFile("/proc/sys/net/ipv6/conf/default/disable_ipv6", []byte("1"), 0)
		// A new namespace has the host's filter, which would drop packets that a test expects the product to.
		for _, devices := range []string{"all", "default"} {
			if err := os.WriteFile("/proc/sys/net/ipv4/conf/"+devices+"/rp_filter", []byte("0"), 0); err != nil {
				return err
			}
		}
		n.handle, err = ns.GetCurrentNS()
		return err
	}))
	n.Path = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.handle.Fd())
	t.Cleanup(func() { assert.NoError(t, n.handle.Close()) })
	return n
}

// Do calls f inside. A socket that it opens stays there, and a goroutine that it starts does not.
func (n *Netns) Do(f func() error) error { return n.handle.Do(func(ns.NetNS) error { return f() }) }

// Command prepares a program to run inside.
func (n *Netns) Command(tool string, args ...string) *exec.Cmd {
	return exec.Command(labtest.Tool(n.t, "nsenter"), append([]string{"--net=" + n.Path, labtest.Tool(n.t, tool)}, args...)...)
}

// IP runs commands of iproute2, one to a line.
func (n *Netns) IP(format string, args ...any) {
	n.t.Helper()
	cmd := n.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(fmt.Sprintf(format, args...) + "\n")
	labtest.Output(n.t, cmd)
}

// Links describes the namespace's devices by name.
func (n *Netns) Links() map[string]string {
	n.t.Helper()
	links := map[string]string{}
	require.NoError(n.t, n.Do(func() error {
		all, err := net.Interfaces()
		for _, i := range all {
			links[i.Name] = fmt.Sprintf("mtu %d, %s, up %t", i.MTU, i.HardwareAddr, i.Flags&net.FlagUp != 0)
		}
		return err
	}))
	return links
}

// Cable joins two namespaces. The far end is up and takes any frame, and the near end is left down.
func (n *Netns) Cable(near string, to *Netns, far string) {
	n.t.Helper()
	n.IP("link add name %s type veth peer name %s mtu 9216 netns %s", near, far, to.Path)
	to.IP("link set dev %s up", far)
	require.NoError(n.t, to.Do(func() error {
		tool, err := ethtool.NewEthtool()
		if err != nil {
			return err
		}
		defer tool.Close()
		return tool.Change(far, map[string]bool{"tx-checksum-ip-generic": false})
	}))
}
