package arm_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/dpu/flavor"
	"github.com/pitcrew/pitcrew/internal/hardware/bfb"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
)

const (
	patience = time.Minute
	tick     = 10 * time.Millisecond
	p0       = "0000:03:00.0"
)

var image = bfb.Info{Versions: bfb.Versions{DOCA: "3.2.1", BSP: "4.13.1"}}

// journal records callbacks.
type journal struct {
	mu     sync.Mutex
	events []string
}

func (j *journal) add(event string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, event)
}

func (j *journal) expect(t *testing.T, want ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		j.mu.Lock()
		defer j.mu.Unlock()
		assert.Equal(t, want, j.events)
	}, patience, tick)
}

func start(t *testing.T, c arm.Config) (*arm.Machine, *journal) {
	j := &journal{}
	c.OnFlashBegun = func() { j.add("begun") }
	c.OnFlashed = func(i bfb.Info) { j.add("flashed " + i.Versions.DOCA) }
	c.OnFlashCut = func() { j.add("cut") }
	c.OnKubelet = func(_ string, up bool) { j.add(fmt.Sprint("kubelet ", up)) }
	m := arm.New(c)
	t.Cleanup(m.Close)
	return m, j
}

func awaitOS(t *testing.T, m *arm.Machine) {
	t.Helper()
	require.Eventually(t, func() bool { running, _ := m.OS(); return running }, patience, tick)
}

func awaitProblem(t *testing.T, m *arm.Machine, want string) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.ErrorContains(t, m.Problem(), want) }, patience, tick)
}

func flash(t *testing.T, bfcfg string) *arm.Machine {
	m, _ := start(t, arm.Config{})
	m.Halt()
	m.Install(image, []byte(bfcfg))
	awaitOS(t, m)
	return m
}

func run(t *testing.T, m *arm.Machine, line string) (string, error) {
	words := strings.Fields(line)
	out, err := m.Exec(t.Context(), words[0], words[1:]...)
	return string(out), err
}

func file(t *testing.T, m *arm.Machine, path string) string {
	t.Helper()
	content, _, err := m.File(path)
	require.NoError(t, err)
	return string(content)
}

// render makes a bf.cfg whose agent, once it runs, stops at its CA.
func render(t *testing.T, spec provisioningv1.DPUFlavorSpec, url string, binary []byte) string {
	bfcfg, err := flavor.Render(flavor.Input{
		Flavor: &provisioningv1.DPUFlavor{Spec: spec}, Hostname: "dpu-1", AgentURL: url, AgentSHA256: fmt.Sprintf("%x", sha256.Sum256(binary)),
		Agent: config.Agent{Server: "https://127.0.0.1:1", CA: []byte("none"), Token: "t", Namespace: "ns", Name: "dpu-1", UID: "u"},
	})
	require.NoError(t, err)
	return string(bfcfg)
}

const agentRan = "the CA holds no PEM certificate"

func serve(t *testing.T, answer func(request int32) []byte) string {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(answer(requests.Add(1))) }))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnInstallReplacesTheOS(t *testing.T) {
	m, events := start(t, arm.Config{})
	running, version := m.OS()
	assert.True(t, running)
	assert.Equal(t, arm.FactoryVersion, version)

	m.Halt()
	running, version = m.OS()
	assert.False(t, running)
	assert.Empty(t, version)

	m.Install(image, []byte("A=1\n"))
	events.expect(t, "begun", "flashed 3.2.1")
	awaitOS(t, m)
	assert.Equal(t, image.Versions, m.Versions())
	assert.Equal(t, "A=1\n", string(m.BFCfg()))
	assert.NoError(t, m.Problem())
}

func TestAnInterruptedInstallLeavesNoOS(t *testing.T) {
	for name, interrupt := range map[string]func(*arm.Machine){"power": (*arm.Machine).PowerOff, "restart": (*arm.Machine).Restart, "halt": (*arm.Machine).Halt} {
		t.Run(name, func(t *testing.T) {
			m, events := start(t, arm.Config{InstallTime: time.Hour})
			m.Halt()
			m.Install(image, nil)
			interrupt(m)
			m.PowerOn(true)
			want := []string{"begun", "cut"}
			if name == "halt" {
				want = append(want, "begun")
			}
			events.expect(t, want...)
			_, version := m.OS()
			assert.Empty(t, version)
		})
	}
}

func TestAPowerCutDuringTheTransferSpoilsOnlyThatInstall(t *testing.T) {
	m, events := start(t, arm.Config{})
	m.Halt()
	m.PowerOff()
	m.PowerOn(false)
	m.Install(image, nil)
	m.Halt()
	m.Install(image, nil)
	events.expect(t, "begun", "cut", "begun", "flashed 3.2.1")
}

func TestACallbackMayDriveTheMachine(t *testing.T) {
	var m *arm.Machine
	done := make(chan struct{})
	m = arm.New(arm.Config{OnFlashed: func(bfb.Info) { m.PowerOff(); close(done) }})
	m.Install(image, nil)
	<-done
	m.Close()
	running, version := m.OS()
	assert.False(t, running)
	assert.Contains(t, version, "3.2.1")
}

func TestEachBootTakesItsTimeAndHasItsOwnID(t *testing.T) {
	const bootTime = 50 * time.Millisecond
	m, _ := start(t, arm.Config{BootTime: bootTime})
	ids := map[string]bool{file(t, m, "/proc/sys/kernel/random/boot_id"): true}
	for _, reboot := range []func(){m.Restart, func() { m.PowerOff(); m.PowerOn(false) }} {
		began := time.Now()
		reboot()
		awaitOS(t, m)
		assert.GreaterOrEqual(t, time.Since(began), bootTime)
		ids[file(t, m, "/proc/sys/kernel/random/boot_id")] = true
	}
	assert.Len(t, ids, 3)
}

func TestTheFirstBootFollowsTheFlavor(t *testing.T) {
	const text = "$(reboot) `id` '\"\\\r\nPITCREW_EOF\n{{ x }}"
	url := serve(t, func(int32) []byte { return arm.AgentStandIn() })
	m := flash(t, render(t, provisioningv1.DPUFlavorSpec{
		BFCfgParameters: []string{"ubuntu_PASSWORD='$6$salt$hash'", "X=$(reboot)"},
		ConfigFiles: []provisioningv1.ConfigFile{
			{Path: "/etc/new/it's \\", Raw: new(text), Permissions: "0640"},
			{Path: "/etc/new/it's \\", Raw: new("more"), Operation: provisioningv1.FileAppend},
		},
	}, url, arm.AgentStandIn()))
	awaitProblem(t, m, agentRan)

	content, mode, err := m.File("/etc/new/it's \\")
	require.NoError(t, err)
	assert.Equal(t, text+"more", string(content))
	assert.Equal(t, fs.FileMode(0o640), mode)
	assert.Equal(t, "dpu-1\n", file(t, m, "/etc/hostname"))
	assert.Contains(t, file(t, m, "/etc/shadow"), "ubuntu:$6$salt$hash:")
}

func TestADownloadWithTheWrongDigestIsNeverRun(t *testing.T) {
	second, proceed := make(chan struct{}), make(chan struct{})
	m := flash(t, render(t, provisioningv1.DPUFlavorSpec{}, serve(t, func(request int32) []byte {
		if request == 1 {
			return append(arm.AgentStandIn(), "tampered"...)
		}
		close(second)
		<-proceed
		return arm.AgentStandIn()
	}), arm.AgentStandIn()))
	<-second
	_, _, err := m.File(config.BinaryPath)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.NoError(t, m.Problem())
	close(proceed)
	awaitProblem(t, m, agentRan)
}

func TestARebootBeforeTheDownloadDoesNotLoseTheAgent(t *testing.T) {
	var rebooted atomic.Bool
	asked := make(chan struct{}, 100)
	m := flash(t, render(t, provisioningv1.DPUFlavorSpec{}, serve(t, func(int32) []byte {
		defer func() { asked <- struct{}{} }()
		if rebooted.Load() {
			return arm.AgentStandIn()
		}
		return nil
	}), arm.AgentStandIn()))
	<-asked
	m.PowerOff()
	rebooted.Store(true)
	m.PowerOn(false)
	awaitProblem(t, m, agentRan)
}

func TestOnlyAnArm64ProgramRuns(t *testing.T) {
	amd64 := arm.AgentStandIn()
	amd64[18] = 62
	for _, binary := range [][]byte{amd64, []byte("<html>")} {
		m := flash(t, render(t, provisioningv1.DPUFlavorSpec{}, serve(t, func(int32) []byte { return binary }), binary))
		awaitProblem(t, m, "not an arm64 ELF")
	}
}

func TestTheNetworkNeedsNetplanAndTakesOnlyLoopbackAddresses(t *testing.T) {
	url := serve(t, func(int32) []byte { return arm.AgentStandIn() })
	_, err := run(t, flash(t, ""), "curl --output /tmp/a "+url)
	assert.ErrorContains(t, err, "network is unreachable")

	// Were the guard to fail, this address would still lead only to the server above.
	m := flash(t, render(t, provisioningv1.DPUFlavorSpec{}, url, arm.AgentStandIn()))
	_, err = run(t, m, "curl --output /tmp/a "+strings.Replace(url, "127.0.0.1", "0.0.0.0", 1))
	assert.ErrorContains(t, err, "only loopback")
}

func TestBFCfgCannotReachTheRealMachine(t *testing.T) {
	dir := t.TempDir()
	secret := filepath.Join(dir, "real")
	require.NoError(t, os.WriteFile(secret, []byte("A=1"), 0o600))
	for script, want := range map[string]string{
		"touch " + dir + "/new":          "command not found",
		"/usr/bin/touch " + dir + "/new": "command not found",
		"echo a >" + dir + "/new":        "does not exist",
		"cat " + secret:                  "does not exist",
		". " + secret:                    "not simulated",
		"cat <(echo a)":                  "fifo",
		"if then":                        "bf.cfg:1",
	} {
		assert.ErrorContains(t, flash(t, script).Problem(), want, script)
	}
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, left, 1)
}

func TestCloudInitRefusesWhatItDoesNotKnow(t *testing.T) {
	for userData, want := range map[string]string{
		"hostname: a":                                              "does not start with #cloud-config",
		"#cloud-config\npackages: [vim]":                           `unknown field "packages"`,
		"#cloud-config\nruncmd: [[apt, x]]":                        "apt: command not found",
		"#cloud-config\nwrite_files: [{path: /a, encoding: gzip}]": `"gzip" is not simulated`,
		"#cloud-config\nwrite_files: [{path: /etc}]":               "is a directory",
	} {
		awaitProblem(t, flash(t, "bfb_modify_os() { d=/mnt/var/lib/cloud/seed/nocloud-net; mkdir -p $d; : >$d/meta-data; echo '"+userData+"' >$d/user-data; }"), want)
	}
}

func TestSettingsWaitForTheRightKindOfReboot(t *testing.T) {
	m, _ := start(t, arm.Config{})
	_, err := run(t, m, "mlxconfig -d "+p0+" -y set NUM_OF_VFS=0x2e INT_CPU_AUTO_SHUTDOWN=true")
	require.NoError(t, err)
	current := func() []string { c := m.NVConfig(0); return []string{c["NUM_OF_VFS"], c["INT_CPU_AUTO_SHUTDOWN"]} }

	m.Restart()
	assert.Equal(t, []string{"16", "False(0)"}, current())
	m.Install(image, nil)
	awaitOS(t, m)
	m.PowerOff()
	m.PowerOn(false)
	assert.Equal(t, []string{"46", "False(0)"}, current(), "staged settings outlive a flash")
	m.PowerOff()
	m.PowerOn(true)
	assert.Equal(t, []string{"46", "True(1)"}, current())
	assert.Equal(t, "16", m.NVConfig(1)["NUM_OF_VFS"])
}

func TestTheFirmwareToolsAreStrict(t *testing.T) {
	m, _ := start(t, arm.Config{Firmware: arm.Firmware{MFT: arm.OldMFT, SinglePort: true}})
	for _, line := range []string{
		"mlxconfig -d 0000:03:00.1 -y reset",
		"mlxconfig -d " + p0 + " set NUM_OF_VFS=1",
		"mlxconfig -d " + p0 + " -y set NUM_OF_VFS=1 NO_SUCH=1",
		"mlxconfig -d " + p0 + " -y set NUM_OF_VFS=128",
		"mlxconfig -d " + p0 + " -y set SRIOV_EN=2",
		"mlxconfig -d " + p0 + " -y --with_default set NUM_OF_VFS=1",
		"mlxfwreset -d " + p0 + " s --json",
		"mlxfwreset -d " + p0 + " reset --level 3 --type 0 --sync 1 -y",
	} {
		out, _ := run(t, m, line)
		assert.True(t, strings.HasPrefix(out, "-E- "), "%s: %s", line, out)
	}
	out, err := run(t, m, "mlxconfig -d "+p0+" -e q")
	require.NoError(t, err)
	assert.False(t, slices.ContainsFunc(strings.Split(out, "\n"), func(row string) bool { return strings.HasPrefix(row, "*") }), "a refused command staged something")
}
