//go:build root && linux

package kamaji

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/netnstest"
)

// vrrpNode runs keepalived as the DaemonSet would, beside a node port.
type vrrpNode struct {
	*netnstest.Netns
	healthy atomic.Bool
}

func (n *vrrpNode) start(t *testing.T, address string) {
	n.IP("link set dev lo up\nlink set dev eth0 mtu 1500 up\naddress add %s/24 dev eth0", address)
	port := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !n.healthy.Load() || r.URL.Path != "/livez" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	require.NoError(t, port.Listener.Close())
	require.NoError(t, n.Do(func() (err error) {
		port.Listener, err = net.Listen("tcp4", address+":30443")
		return err
	}))
	port.StartTLS()
	t.Cleanup(port.Close)

	objects := keepalived(workload.New("test", "keepalived"), "", &provisioningv1.KeepalivedSpec{VIP: "192.0.2.100", VirtualRouterID: 7, Interface: "eth0"}, 30443)
	dir := t.TempDir()
	for name, content := range objects[0].(*corev1.ConfigMap).Data {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(content, keepalivedDir, dir)), 0o644))
	}
	// Like a container, it has its own processes and its own /run.
	args := []string{"--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", `mount -t tmpfs none /run && exec "$@"`, "sh"}
	for _, arg := range objects[1].(*appsv1.DaemonSet).Spec.Template.Spec.Containers[0].Command {
		args = append(args, strings.ReplaceAll(arg, keepalivedDir, dir))
	}
	labtest.Tool(t, "keepalived")
	cmd := n.Command("unshare", args...)
	cmd.Env = []string{"NODE_IP=" + address, "PATH=" + os.Getenv("PATH")}
	labtest.Daemon(t, "keepalived", cmd)
}

func (n *vrrpNode) holdsAddress() bool {
	out, err := n.Command("ip", "address", "show", "dev", "eth0").Output()
	return err == nil && strings.Contains(string(out), "192.0.2.100/32")
}

func TestKeepalivedMovesTheAddressToANodeWhoseAPIServerAnswers(t *testing.T) {
	first, second := &vrrpNode{Netns: netnstest.New(t)}, &vrrpNode{Netns: netnstest.New(t)}
	first.Cable("eth0", second.Netns, "eth0")
	first.start(t, "192.0.2.1")
	second.start(t, "192.0.2.2")

	for _, holder := range []*vrrpNode{first, second} {
		first.healthy.Store(holder == first)
		second.healthy.Store(holder == second)
		require.Eventually(t, func() bool {
			return first.holdsAddress() == (holder == first) && second.holdsAddress() == (holder == second)
		}, 2*time.Minute, 250*time.Millisecond)
	}
}
