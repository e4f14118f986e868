//go:build root && linux

package chain_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pitcrew/pitcrew/internal/chain/cni"
	"github.com/pitcrew/pitcrew/internal/chain/flows"
	"github.com/pitcrew/pitcrew/internal/chain/ports"
	"github.com/pitcrew/pitcrew/internal/cli"
	"github.com/pitcrew/pitcrew/internal/hardware/ovs"
	"github.com/pitcrew/pitcrew/internal/hardware/switchdev/sysfstest"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

// The test binary is also the program under test, when it is run under one of that program's names.
func TestMain(m *testing.M) {
	if name := filepath.Base(os.Args[0]); name == "pitcrew" || name == cni.Name {
		os.Exit(cli.Run())
	}
	os.Exit(labtest.Main(m))
}

func pitcrew(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, args...)
	cmd.Args[0] = "pitcrew"
	return cmd
}

// dpu is a network namespace with an Open vSwitch of its own, and a sysfs that describes one BlueField.
type dpu struct {
	*netns
	name, dir string
	ovs       ovs.Client
	pf0       sysfstest.PF

	database, vswitchd *daemon
}

var dpus atomic.Int32

func newDPU(t testing.TB) *dpu {
	t.Helper()
	// The name of a test's own directory is too long for a socket.
	dir, err := os.MkdirTemp("", "ovs")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(dir)) })
	d := &dpu{
		netns: newNetns(t), name: fmt.Sprintf("dpu-%d", dpus.Add(1)), dir: dir, ovs: ovs.Client{RunDir: dir},
		pf0: sysfstest.New(t).PF("0000:03:00.0", sysfstest.BlueField3, "c0ffee", "p0"),
	}
	output(t, d.tool("ovsdb-tool", "create"))
	d.startOVS()
	d.addBridge(ports.Bridge)
	return d
}

func (d *dpu) tool(name string, args ...string) *exec.Cmd {
	cmd := d.Command(name, args...)
	cmd.Env = os.Environ()
	for _, variable := range []string{"OVS_RUNDIR", "OVS_LOGDIR", "OVS_DBDIR", "OVS_SYSCONFDIR"} {
		cmd.Env = append(cmd.Env, variable+"="+d.dir)
	}
	return cmd
}

func (d *dpu) startOVS() {
	d.t.Helper()
	d.database = startDaemon(d.t, "ovsdb-server", d.tool("ovsdb-server", "--remote=punix:"+d.dir+"/db.sock", "-vsyslog:off"))
	eventually(d.t, func(t *assert.CollectT) { assert.NoError(t, d.tool("ovs-vsctl", "--no-wait", "init").Run()) })
	d.startVswitchd()
}

// startVswitchd runs the switch, under another program if one is given.
func (d *dpu) startVswitchd(under ...string) {
	words := slices.Concat(under, []string{"ovs-vswitchd", "--disable-system", "--unixctl=" + d.dir + "/vswitchd.ctl", "-vsyslog:off"})
	d.vswitchd = startDaemon(d.t, "ovs-vswitchd", d.tool(words[0], words[1:]...))
}

func (d *dpu) stopOVS() {
	d.vswitchd.stop(syscall.SIGKILL)
	d.database.stop(syscall.SIGKILL)
}

func (d *dpu) vsctl(format string, args ...any) string {
	d.t.Helper()
	words := append([]string{fmt.Sprintf("--timeout=%.0f", patience.Seconds())}, strings.Fields(fmt.Sprintf(format, args...))...)
	return strings.TrimSpace(output(d.t, d.tool("ovs-vsctl", words...)))
}

func (d *dpu) ofctl(args ...string) string {
	d.t.Helper()
	return output(d.t, d.tool("ovs-ofctl", append([]string{"--protocols=OpenFlow14"}, args...)...))
}

func (d *dpu) addBridge(name string) {
	d.t.Helper()
	d.vsctl("add-br %s -- set Bridge %[1]s datapath_type=netdev fail_mode=secure", name)
}

// settle waits until the datapath's cache reflects the flows, which the switch sees to in the background.
func (d *dpu) settle() {
	d.t.Helper()
	for range 3 {
		output(d.t, d.tool("ovs-appctl", "--target="+d.dir+"/vswitchd.ctl", "revalidator/wait"))
	}
}

func (d *dpu) state() *ovs.State {
	d.t.Helper()
	state, err := d.ovs.Read(d.t.Context())
	require.NoError(d.t, err)
	return state
}

func (d *dpu) ourFlows(t require.TestingT) []ovs.Installed {
	installed, err := d.ovs.Flows(d.t.Context(), ports.Bridge, flows.Ours)
	require.NoError(t, err)
	return installed
}

// remember returns a check that the switch and the devices are as they are now. The switch updates its database in the background.
func (d *dpu) remember() (unchanged func(...any)) {
	d.settle()
	found := d.picture()
	return func(message ...any) {
		d.t.Helper()
		eventually(d.t, func(t *assert.CollectT) { assert.Equal(t, found, d.picture(), message...) })
	}
}

// picture is all that can be configured of the switch and the devices, in the words of their own tools.
func (d *dpu) picture() []string {
	d.t.Helper()
	text := d.ofctl("--no-stats", "--names", "dump-flows", ports.Bridge) + d.vsctl(`--format=csv --no-headings
		-- --columns=name,ports,external_ids,other_config list Bridge
		-- --columns=name,external_ids list Port
		-- --columns=name,type,options,mtu,mtu_request,external_ids list Interface`)
	lines := strings.Split(text, "\n")
	for name, link := range d.Links() {
		lines = append(lines, name+": "+link)
	}
	slices.Sort(lines)
	return lines
}
