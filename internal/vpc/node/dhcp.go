package node

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// serveDHCP keeps the daemon of the CNI plugin dhcp running, which is the DHCP client of pods.
// It is killed rather than stopped, so that it releases no lease.
func (a *agent) serveDHCP(ctx context.Context) {
	if a.DHCPPlugin == "" {
		return
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	lastErr := ""
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := a.runDHCP(ctx)
		if ctx.Err() == nil && fmt.Sprint(err) != lastErr {
			log.FromContext(ctx).Error(err, "The DHCP daemon for pods is not running")
		}
		lastErr = fmt.Sprint(err)
	}, retry)
}

func (a *agent) runDHCP(ctx context.Context) error {
	if conn, err := (&net.Dialer{}).DialContext(ctx, "unix", a.DHCPSocket); err == nil {
		_ = conn.Close()
		return fmt.Errorf("another daemon listens on %s", a.DHCPSocket)
	}
	// The daemon does not start while a predecessor's socket is there. If it cannot be removed, the daemon says so.
	if info, err := os.Lstat(a.DHCPSocket); err == nil && info.Mode().Type() == os.ModeSocket {
		_ = os.Remove(a.DHCPSocket)
	}
	// A pod's first request comes before OVN knows its port, so it is soon repeated.
	cmd := exec.CommandContext(ctx, a.DHCPPlugin, "daemon", "-socketpath", a.DHCPSocket, "-timeout", "2s")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stderr, os.Stderr, tied()
	return cmd.Run()
}
