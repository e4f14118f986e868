package ovs

import (
	"context"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

const (
	minRedial = 100 * time.Millisecond
	maxRedial = 2 * time.Second
)

// Watch calls changed whenever a port or a bridge may have changed, a flow has left the
// bridge's table 0, or a daemon has stopped or started. It returns when ctx ends.
func (c Client) Watch(ctx context.Context, bridge string, changed func()) {
	var monitors sync.WaitGroup
	follow := func(tool string, args ...string) {
		monitors.Go(func() { monitor(ctx, changed, tool, args) })
	}
	follow("ovsdb-client", "--format=json", "monitor", c.database(), "Open_vSwitch", "Interface", "name,type,ofport,error,mtu,admin_state,external_ids")
	follow("ovsdb-client", "--format=json", "monitor", c.database(), "Open_vSwitch", "Bridge", "name,fail_mode")
	follow("ovs-ofctl", append([]string{"--unixctl=none"}, c.ofctl("monitor", bridge, "watch:!initial,!add,!modify,!actions,table=0")...)...)
	monitors.Wait()
}

// monitor keeps a tool running. The tools print something on connecting and exit on losing the connection.
func monitor(ctx context.Context, changed func(), tool string, args []string) {
	// A tied child dies with the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for delay := minRedial; ; delay = min(2*delay, maxRedial) {
		started := time.Now()
		cmd := exec.CommandContext(ctx, tool, args...)
		cmd.Stdout = &notifier{changed}
		cmd.Stderr, cmd.SysProcAttr = cmd.Stdout, tied()
		_ = cmd.Run() // The caller learns what is wrong from its next read.
		changed()
		if time.Since(started) > maxRedial {
			delay = minRedial
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

type notifier struct{ changed func() }

func (n *notifier) Write(p []byte) (int, error) {
	n.changed()
	return len(p), nil
}
