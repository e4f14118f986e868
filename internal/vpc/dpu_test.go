//go:build root && linux

package vpc_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev/sysfstest"
	"github.com/pitcrew/pitcrew/internal/lab/child"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/lab/netnstest"
)

const (
	uplinkMTU = 9000
	// dhcpPlugin is from Debian's containernetworking-plugins.
	dhcpPlugin = "/usr/lib/cni/dhcp"
	systemID   = "given-by-ovs-ctl"
)

// dpu is a network namespace with an Open vSwitch, an ovn-controller and both agents, and a sysfs that describes one BlueField.
type dpu struct {
	*netnstest.Netns
	t         testing.TB
	name, dir string
	cluster   cluster
	sysfs     sysfstest.PF
	// pf and vf are the host's functions.
	pf, vf *station

	database, vswitchd, controller, agent *child.Process
}

func newDPU(t testing.TB, name string, c cluster) *dpu {
	// The name of a test's own directory is too long for a socket.
	dir, err := os.MkdirTemp("", "ovn")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	d := &dpu{Netns: netnstest.New(t), t: t, name: name, dir: dir, cluster: c, sysfs: sysfstest.New(t).PF("0000:03:00.0", sysfstest.BlueField3, "c0ffee", "p0")}
	d.IP("link set lo up")
	d.relay(strings.TrimSuffix(strings.TrimPrefix(c.config.Host, "https://"), "/"))
	d.pf, d.vf = d.function("pf0hpf", "c1pf0", "pf"), d.function("pf0vf0", "c1pf0vf0", "vf0")
	labtest.Output(t, d.tool("ovsdb-tool", "create"))
	d.startOVS()
	d.vsctl("add-br br-sfc -- set Bridge br-sfc datapath_type=netdev fail_mode=secure")
	return d
}

// relay lets the DPU reach one of the test's own servers, at the same address on its loopback.
func (d *dpu) relay(address string) {
	var listener net.Listener
	require.NoError(d.t, d.Do(func() (err error) {
		listener, err = net.Listen("tcp", address)
		return err
	}))
	d.t.Cleanup(func() { assert.NoError(d.t, listener.Close()) })
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", address); err != nil {
				_ = near.Close()
			} else {
				go pass(far, near)
				go pass(near, far)
			}
		}
	}()
}

// function cables a station to a new representor.
func (d *dpu) function(representor, portName, function string) *station {
	s := newStation(d.t, d.name+" "+function, netnstest.New(d.t))
	d.Cable(representor, s.Netns, "eth0")
	d.sysfs.Representor(representor, portName)
	d.sysfs.HostAddress(function, s.link().HardwareAddr.String())
	return s
}

func (d *dpu) tool(name string, args ...string) *exec.Cmd {
	cmd := d.Command(name, args...)
	cmd.Env = append(os.Environ(), "OVS_SYSLOG_METHOD=null")
	for _, variable := range []string{"RUNDIR", "LOGDIR", "DBDIR", "SYSCONFDIR"} {
		cmd.Env = append(cmd.Env, "OVS_"+variable+"="+d.dir, "OVN_"+variable+"="+d.dir)
	}
	return cmd
}

func (d *dpu) start(name string, cmd *exec.Cmd) *child.Process {
	process, _ := labtest.Daemon(d.t, d.name+"-"+name, cmd)
	return process
}

// startOVS sets the system-id, as a package's start script does each time.
func (d *dpu) startOVS() {
	d.database = d.start("ovsdb-server", d.tool("ovsdb-server", "--remote=punix:"+d.dir+"/db.sock"))
	eventually(d.t, func(t *assert.CollectT) {
		assert.NoError(t, d.tool("ovs-vsctl", "--no-wait", "init", "--", "set", "Open_vSwitch", ".", "external_ids:system-id="+systemID).Run())
	})
	d.vswitchd = d.start("ovs-vswitchd", d.tool("ovs-vswitchd", "--disable-system", "--unixctl="+d.dir+"/vswitchd.ctl"))
}

func (d *dpu) startController() {
	d.controller = d.start("ovn-controller", d.tool("ovn-controller", "unix:"+d.dir+"/db.sock"))
}

// program returns the path of this binary under a name.
func (d *dpu) program(name string) string {
	self, err := os.Executable()
	require.NoError(d.t, err)
	path := filepath.Join(d.t.TempDir(), name)
	require.NoError(d.t, os.Symlink(self, path))
	return path
}

func (d *dpu) runAgent(name, user string, args ...string) *child.Process {
	return d.start("agent-"+name, d.tool(d.program("pitcrew"), append([]string{
		"agent", name, "--node-name", d.name, "--ovs-run-dir", d.dir, "--sysfs", string(d.sysfs.Sysfs), "--kubeconfig", d.cluster.kubeconfig(user),
	}, args...)...))
}

// startAgent runs that of VPCs, with the rights that its DaemonSet has.
func (d *dpu) startAgent() {
	d.agent = d.runAgent("vpc", agentUser, "--dhcp-plugin", labtest.Tool(d.t, dhcpPlugin), "--dhcp-socket", d.dir+"/dhcp.sock")
}

func (d *dpu) vsctl(words string) string {
	d.t.Helper()
	return strings.TrimSpace(labtest.Output(d.t, d.tool("ovs-vsctl", strings.Fields(fmt.Sprintf("--timeout=%.0f %s", patience.Seconds(), words))...)))
}

func (d *dpu) state() *ovs.State {
	d.t.Helper()
	state, err := ovs.Client{RunDir: d.dir}.Read(d.t.Context())
	require.NoError(d.t, err)
	return state
}

// settle empties the datapath's cache, which otherwise follows the flows in the background.
func (d *dpu) settle() {
	labtest.Output(d.t, d.tool("ovs-appctl", "--target="+d.dir+"/vswitchd.ctl", "revalidator/purge"))
}

// flows returns those of br-int.
func (d *dpu) flows(t require.TestingT) []ovs.Installed {
	flows, err := ovs.Client{RunDir: d.dir}.Flows(d.t.Context(), "br-int", ovs.Cookies{})
	require.NoError(t, err)
	return flows
}

func (d *dpu) routes() string { return labtest.Output(d.t, d.Command("ip", "route")) }
