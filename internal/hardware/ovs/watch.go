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
	c.watch(ctx, changed, append([]string{"ovs-ofctl", "--unixctl=none"}, c.ofctl("monitor", bridge, "watch:!initial,!add,!modify,!actions,table=0")...))
}

// WatchDatabase is Watch with the settings of the switch as a whole in place of flows. It does not see ovs-vswitchd stop.
func (c Client) WatchDatabase(ctx context.Context, changed func()) {
	c.watch(ctx, changed, c.tableMonitor("Open_vSwitch", "external_ids,ssl"))
}

func (c Client) tableMonitor(table, columns string) []string {
	return []string{"ovsdb-client", "--format=json", "monitor", c.database(), "Open_vSwitch", table, columns}
}

func (c Client) watch(ctx context.Context, changed func(), further []string) {
	var monitors sync.WaitGroup
	for _, command := range [][]string{
		c.tableMonitor("Interface", "name,type,ofport,error,mtu,admin_state,external_ids"), c.tableMonitor("Bridge", "name,fail_mode"), further,
	} {
		monitors.Go(func() { monitor(ctx, changed, command[0], command[1:]) })
	}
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
