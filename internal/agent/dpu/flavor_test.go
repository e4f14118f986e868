package dpu_test

import (
	"io/fs"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
	"github.com/pitcrew/pitcrew/internal/agent/dpu"
	"github.com/pitcrew/pitcrew/internal/lab/arm"
)

const wholeFlavor = `
metadata:
  annotations: {provisioning.dpu.nvidia.com/num-of-trusted-sfs: "2"}
spec:
  grub: {kernelParameters: [iommu.passthrough=1, hugepagesz=2048kB hugepages=3072]}
  sysctl: {parameters: [net.ipv4.ip_forward=1, net.bridge.bridge-nf-call-iptables = 1, -no.such.key=1]}
  nvconfig: [{parameters: [PER_PF_NUM_SF=1, PF_TOTAL_SF=5, NUM_OF_VFS=2]}]
  hostNetworkInterfaceConfigs: [{portNumber: 1, nvconfig: {parameters: [NUM_OF_VFS=1]}}]
  containerdConfig: {registryEndpoint: "mirror.invalid:5000"}
  configFiles:
    - {path: /etc/site.conf, raw: "first\n", permissions: "0600"}
    - {path: /etc/site.conf, type: agent-applied, operation: append, contentFrom: {configMapKeyRef: {name: files, key: more}}}
    - {path: /etc/blob, type: agent-applied, contentFrom: {configMapKeyRef: {name: files, key: blob}}}
    - {path: /etc/absent, type: agent-applied, contentFrom: {configMapKeyRef: {name: absent, key: a, optional: true}}}
    - {path: /etc/apt/sources.list.d/site.list, raw: "deb http://site.invalid/ ./\n"}
  packages:
    - {name: chrony}
    - {name: lldpd, version: {value: "1.0.9"}}
    - {name: tool, version: {value: "2.0", matchPolicy: Exact}, repoFileRef: site.list}
  systemdServices:
    - {name: chrony, operation: EnableAndStart}
    - {name: lldpd.service, operation: Enable}
    - {name: tool, operation: Start}
  ovs:
    rawConfigScript: "_vsctl() {\r\n  ovs-vsctl --no-wait --timeout 15 \"$@\"\r\n}\r\n_vsctl --may-exist add-br br-sfc\r\n_vsctl --may-exist add-port br-sfc p0\r\n"
`

var repositories = map[string]arm.Repository{
	arm.ImageRepository:    {"chrony": {"4.2"}, "lldpd": {"1.0.8", "1.0.13"}, "tool": {"9.0"}},
	"http://site.invalid/": {"tool": {"2.0", "3.0"}},
}

func parseFlavor(t *testing.T, text string) *provisioningv1.DPUFlavor {
	f := &provisioningv1.DPUFlavor{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), f))
	return f
}

func (r *rig) file(path string) string {
	r.Helper()
	content, _, err := r.card.File(path)
	require.NoError(r, err)
	return string(content)
}

func (r *rig) exec(name string, args ...string) string {
	r.Helper()
	out, err := r.card.Exec(r.Context(), name, args...)
	require.NoError(r, err)
	return string(out)
}

func (r *rig) offerFiles() {
	r.create(&corev1.ConfigMap{ObjectMeta: r.named("files"), Data: map[string]string{"more": "second\n"}, BinaryData: map[string][]byte{"blob": {0, 0xff}}})
}

// expectWholeFlavor reads it all back from the card.
func (r *rig) expectWholeFlavor() {
	r.Helper()
	assert.Equal(r, "/boot/vmlinuz console=hvc0 iommu.passthrough=1 hugepagesz=2048kB hugepages=3072\n", r.file("/proc/cmdline"))
	assert.Equal(r, "1\n1\n", r.file("/proc/sys/net/ipv4/ip_forward")+r.file("/proc/sys/net/bridge/bridge-nf-call-iptables"))
	assert.Equal(r, []string{"2", "1"}, []string{r.card.NVConfig(0)["NUM_OF_VFS"], r.card.NVConfig(1)["NUM_OF_VFS"]})
	assert.Contains(r, r.file("/etc/containerd/config.toml"), `endpoint = ["https://mirror.invalid:5000"]`)
	assert.Contains(r, r.file("/etc/containerd/config.toml"), "sandbox_image")

	content, mode, err := r.card.File("/etc/site.conf")
	require.NoError(r, err)
	assert.Equal(r, "first\nsecond\n", string(content))
	assert.Equal(r, fs.FileMode(0o600), mode)
	assert.Equal(r, "\x00\xff", r.file("/etc/blob"))
	_, _, err = r.card.File("/etc/absent")
	assert.ErrorIs(r, err, fs.ErrNotExist)

	assert.Equal(r, []string{"4.2", "1.0.13", "2.0"}, []string{r.card.Package("chrony"), r.card.Package("lldpd"), r.card.Package("tool")})
	assert.True(r, r.card.Active("chrony.service") && r.card.Active("tool.service"))
	assert.Equal(r, "br-sfc\n", r.exec("ovs-vsctl", "list-br"))
	assert.True(r, r.card.HostRestricted())

	trust, addresses := map[int]string{}, map[string]bool{}
	for _, sf := range r.card.ScalableFunctions() {
		trust[sf.Number], addresses[sf.MAC] = sf.Trust, true
	}
	assert.Equal(r, map[int]string{0: "off", 1: "off", 2: "off", 101: "on", 102: "on"}, trust)
	for _, vf := range []string{"p0/smart_nic/vf0", "p0/smart_nic/vf1", "p1/smart_nic/vf0"} {
		addresses[strings.TrimSpace(r.file("/sys/class/net/"+vf+"/mac"))] = true
	}
	assert.Len(r, addresses, 8, "every function has its own address")
	assert.NotContains(r, addresses, "00:00:00:00:00:00")
	assert.NoError(r, r.card.Problem())
}

func TestAWholeFlavorTakesOneRebootAndComesBackWithoutTheAPIServer(t *testing.T) {
	r := newRigWith(t, arm.Config{Repositories: repositories}, parseFlavor(t, wholeFlavor))
	r.offerFiles()
	assert.Equal(t, provisioningv1.RebootMethodSystemLevelReset, r.firstBoot().RebootMethod)
	r.awaitCondition(dpu.ConditionRebootMethodChosen, dpu.ConditionRebootMethodChosen, "command line lacks iommu.passthrough=1")
	status := r.rebootHost(false)
	assert.Equal(t, provisioningv1.RebootMethodNoAction, status.RebootMethod)
	assert.True(t, meta.IsStatusConditionTrue(status.Conditions, dpu.ConditionGrubConfigured))
	r.expectWholeFlavor()
	assert.False(t, r.card.Active("lldpd.service"), "it is only enabled")
	functions := r.card.ScalableFunctions()

	commands := len(r.card.Commands())
	r.restartAgent()
	assert.Equal(t, []string{"kubelet --version"}, r.card.Commands()[commands:])

	r.away.Store(true)
	failures := r.count(&r.log, `"step"="Authenticated"`)
	r.card.PowerOff()
	r.card.PowerOn(true)
	r.await(&r.log, `"step"="Authenticated"`, failures+1)
	r.expectWholeFlavor()
	assert.Equal(t, functions, r.card.ScalableFunctions())
	assert.True(t, r.card.Active("lldpd.service"))
}

func TestEveryStepIsSafeToRepeat(t *testing.T) {
	r := newRigWith(t, arm.Config{Repositories: repositories}, parseFlavor(t, wholeFlavor))
	r.offerFiles()
	r.firstBoot()
	r.rebootHost(false)

	// As if the agent had died each time just before it noted a step as done.
	r.exec("systemctl", "stop", config.Unit)
	const state = config.StateDir + "/state.json"
	r.write(state, strings.Replace(r.file(state), `"done":`, `"forgotten":`, 1))
	commands := len(r.card.Commands())
	assert.Equal(t, provisioningv1.RebootMethodNoAction, r.restartAgent().RebootMethod)
	r.expectWholeFlavor()
	repeated := strings.Join(r.card.Commands()[commands:], "\n")
	assert.Contains(t, repeated, "update-grub")
	assert.NotContains(t, repeated, "apt-get")
}

func TestWhatTheCardCannotDoIsNamed(t *testing.T) {
	for _, tc := range []struct {
		condition, want, spec string
		afterReboot           bool
	}{
		{dpu.ConditionSysctlApplied, "cannot stat /proc/sys/no/such", `sysctl: {parameters: [no.such=1]}`, false},
		{dpu.ConditionConfigFilesWritten, "ConfigMap files has no key other", `configFiles: [{path: /a, type: agent-applied, contentFrom: {configMapKeyRef: {name: files, key: other}}}]`, false},
		{dpu.ConditionPackagesInstalled, `version "4.2" is installed, and the flavor asks for AtLeast 5`, `packages: [{name: chrony, version: {value: "5"}}]`, true},
		{dpu.ConditionPackagesInstalled, "unable to locate package chrony",
			`packages: [{name: chrony, repoFileRef: /site.list}], configFiles: [{path: /site.list, raw: "deb http://site.invalid/ ./"}]`, true},
		{dpu.ConditionServicesStarted, "unit nothing.service not found", `systemdServices: [{name: nothing, operation: Start}]`, true},
		{dpu.ConditionOVSConfigured, "no bridge named br-none", `ovs: {rawConfigScript: ovs-vsctl add-port br-none p0}`, true},
	} {
		t.Run(tc.want, func(t *testing.T) {
			r := newRigWith(t, arm.Config{Repositories: repositories}, parseFlavor(t, "spec: {"+tc.spec+"}"))
			r.offerFiles()
			r.flash()
			if tc.afterReboot {
				r.settled(1)
				r.card.PowerOn(false)
			}
			r.awaitCondition(tc.condition, failed, tc.want)
			assert.Zero(t, r.count(&r.requests, "secrets"), "it must not join")
		})
	}
}

func TestScriptsGiveLabelsAndOneThatFailsHoldsNothingUp(t *testing.T) {
	script := func(name, permissions, body string) provisioningv1.ConfigFile {
		return provisioningv1.ConfigFile{Path: config.LabelScriptsDir + "/" + name, Permissions: permissions, Raw: new("#!/bin/sh\n" + body + "\n")}
	}
	clock := frozen()
	r := newRigWith(t, arm.Config{AgentClock: clock}, &provisioningv1.DPUFlavor{Spec: provisioningv1.DPUFlavorSpec{ConfigFiles: []provisioningv1.ConfigFile{
		script("10-site", "0755", "echo zone=a; echo; echo empty="),
		script("20-rack", "0755", "cat /etc/rack"),
		script("README", "0644", "echo never=run"),
	}}})
	r.awaitRoles()
	r.firstBoot()
	status := r.rebootHost(false)
	assert.Equal(t, map[string]string{"zone": "a", "empty": ""}, status.NodeLabels)
	assert.NotNil(t, status.HostOSInit)
	r.awaitCondition(dpu.ConditionNodeLabelsRead, dpu.ReasonScriptFailed, "20-rack")

	r.write("/etc/rack", "rack=7\n")
	require.Eventually(t, func() bool { clock.Step(5 * time.Minute); return r.status().NodeLabels["rack"] == "7" }, patience, tick)
	assert.Nil(t, meta.FindStatusCondition(r.status().Conditions, dpu.ConditionNodeLabelsRead))
}

func (r *rig) write(path, content string) {
	r.Helper()
	require.NoError(r, r.card.PutFile(path, []byte(content)))
}
