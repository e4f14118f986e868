package flavor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/agent/config"
)

type (
	spec       = provisioningv1.DPUFlavorSpec
	configFile = provisioningv1.ConfigFile
)

func input(s spec) Input {
	return Input{
		Flavor: &provisioningv1.DPUFlavor{Spec: s}, Hostname: "host-1-mt2400x00001", MTU: 9000,
		AgentURL: "http://127.0.0.1:1/agent?it's=$(touch%20ran)", AgentSHA256: strings.Repeat("ab", 32),
		Agent: config.Agent{Server: "https://127.0.0.1:1", CA: []byte("the CA\n"), Token: "the.token", Namespace: "ns", Name: "host-1-mt2400x00001", UID: "1234"},
	}
}

func withFiles(files ...configFile) spec { return spec{ConfigFiles: files} }

func fromConfigMap(path string) configFile {
	ref := &corev1.ConfigMapKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "files"}, Key: "key"}
	return configFile{Type: provisioningv1.ConfigFileTypeAgentApplied, Path: path, ContentFrom: &provisioningv1.ConfigFileContentSource{ConfigMapKeyRef: ref}}
}

func withNVConfig(parameter string) spec {
	return spec{NVConfig: []provisioningv1.NVConfig{{Parameters: []string{"SRIOV_EN=1", parameter}}}}
}

func TestValidateAndRenderRefuseTheSameFlavors(t *testing.T) {
	for _, tc := range []struct {
		spec spec
		want string
	}{
		{spec{BFCfgParameters: []string{"reboot"}}, `spec.bfcfgParameters[0]: Invalid value: "reboot"`},
		{withFiles(configFile{Path: "etc/a"}), "absolute"},
		{withFiles(configFile{Path: ""}), "absolute"},
		{withFiles(configFile{Path: "/etc/../a"}), `".."`},
		{withFiles(configFile{Path: "/etc/a/"}), "not a directory"},
		{withFiles(configFile{Path: "/"}), "not a directory"},
		{withFiles(configFile{Path: "/a\nPITCREW_EOF"}), "printable"},
		{withFiles(configFile{Path: "/" + strings.Repeat("a", 256)}), "255 between slashes"},
		{withFiles(configFile{Path: "/proc/sys/vm/swappiness"}), "/proc is not"},
		{withFiles(configFile{Path: "/etc//pitcrew/./agent.json"}), "would overwrite /etc/pitcrew/agent.json"},
		{withFiles(configFile{Path: "/var/lib/pitcrew/state.json"}), "would overwrite /var/lib/pitcrew"},
		{withFiles(configFile{Path: "/usr/local"}), "would overwrite"},
		{withFiles(configFile{Path: "/a"}, configFile{Path: "/a/b/c"}), "configFiles[1].path"},
		{withFiles(configFile{Path: "/a/b/c"}, configFile{Path: "/a"}), "both a file and a directory"},
		{withFiles(configFile{Path: "/a", Permissions: "rw-r--r--"}), "spec.configFiles[0].permissions"},
		{withFiles(configFile{Path: "/a", Permissions: "0688"}), "octal"},
		{withFiles(configFile{Path: "/a", Permissions: "77777"}), "octal"},
		{withFiles(configFile{Path: "/a", Operation: "prepend"}), "spec.configFiles[0].operation"},
		{spec{Grub: &provisioningv1.DPUFlavorGrub{KernelParameters: []string{"quiet", "a=$(b)"}}}, "spec.grub.kernelParameters[1]"},
		{spec{Grub: &provisioningv1.DPUFlavorGrub{KernelParameters: []string{strings.Repeat("a", 2000)}}}, "at most 1536 bytes"},
		{spec{Sysctl: &provisioningv1.DPUFlavorSysctl{Parameters: []string{"vm.swappiness"}}}, "spec.sysctl.parameters[0]"},
		{spec{Sysctl: &provisioningv1.DPUFlavorSysctl{Parameters: []string{"a=1\nb=2"}}}, "on one line"},
		{spec{Packages: []provisioningv1.PackageSpec{{Name: "--purge"}}}, "spec.packages[0].name"},
		{spec{Packages: []provisioningv1.PackageSpec{{Name: "curl-"}}}, "spec.packages[0].name"},
		{spec{Packages: []provisioningv1.PackageSpec{{Name: "curl", Version: &provisioningv1.PackageVersionSpec{Value: "latest"}}}}, "starts with a digit"},
		{spec{Packages: []provisioningv1.PackageSpec{{Name: "curl", RepoFileRef: new("doca.repo")}}}, ".list or .sources"},
		{spec{SystemdServices: []provisioningv1.SystemdServiceSpec{{Name: "--now"}}}, "spec.systemdServices[0].name"},
		{spec{ContainerdConfig: &provisioningv1.ContainerdConfig{RegistryEndpoint: new("ftp://mirror.invalid")}}, "registryEndpoint"},
		{spec{EWNICConfigurations: []provisioningv1.NicConfiguration{{RawNVConfig: []provisioningv1.NvConfigParam{{Name: "-d"}}}}}, "rawNvConfig[0]"},
		{spec{ScalableFunctions: &provisioningv1.ScalableFunctions{DMA: &provisioningv1.DMAScalableFunction{MACAddress: "01:00:00:00:00:01"}}}, "unicast"},
		{withFiles(configFile{Type: provisioningv1.ConfigFileTypeAgentApplied, Path: "/a"}), "configMapKeyRef: Required"},
		{withFiles(fromConfigMap(config.Path)), "would overwrite"},
		{withNVConfig("--db=x"), "NAME=VALUE"},
		{withFiles(configFile{Path: "/a", Raw: new(strings.Repeat("x", 100<<10))}), "the limit is 128 KiB"},
		{withFiles(configFile{Path: "/a", Raw: new(strings.Repeat("x", 1<<20))}), "the limit is 128 KiB"},
	} {
		in := input(tc.spec)
		assert.ErrorContains(t, Validate(in.Flavor).ToAggregate(), tc.want)
		_, err := Render(in)
		assert.ErrorContains(t, err, tc.want)
	}
}

func TestWhatTheAgentAppliesStaysOutOfBFCfg(t *testing.T) {
	want, err := Render(input(spec{}))
	require.NoError(t, err)
	s := withNVConfig("DELAY_HOST_OS_INIT=0x1")
	s.OVS = &provisioningv1.DPUFlavorOVS{RawConfigScript: new(strings.Repeat("x", MaxSize))}
	s.ConfigFiles = []configFile{fromConfigMap("/etc/later")}
	got, err := Render(input(s))
	require.NoError(t, err)
	assert.Equal(t, string(want), string(got))
}

func TestTheLargestValidFlavorRendersWithRealCredentials(t *testing.T) {
	sized := func(n int) Input { return input(withFiles(configFile{Path: "/a", Raw: new(strings.Repeat("x", n))})) }
	size := 96 << 10
	for len(Validate(sized(size).Flavor)) > 0 {
		size -= 256
	}
	assert.Greater(t, size, 85<<10)
	in := sized(size)
	in.Agent.CA, in.Agent.Token = make([]byte, 4<<10), strings.Repeat("t", 2<<10)
	bfcfg, err := Render(in)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(bfcfg), MaxSize)
}

func TestTheAnnotationLiftsTheSizeLimit(t *testing.T) {
	in := input(withFiles(configFile{Path: "/a", Raw: new(strings.Repeat("x", 2*MaxSize))}))
	for value, lifted := range map[string]bool{"": true, "true": true, "false": false} {
		in.Flavor.Annotations = map[string]string{provisioningv1.SkipBFCfgSizeCheckAnnotation: value}
		bfcfg, _ := Render(in)
		assert.Equal(t, lifted, len(bfcfg) > MaxSize, value)
		assert.Equal(t, lifted, len(Validate(in.Flavor)) == 0, value)
	}
}

func TestRenderNamesWhatIsWrongWithItsInput(t *testing.T) {
	for want, spoil := range map[string]func(*Input){
		"no flavor":    func(in *Input) { in.Flavor = nil },
		"hostname":     func(in *Input) { in.Hostname = "a\nb" },
		"MTU":          func(in *Input) { in.MTU = 12 },
		"HTTP URL":     func(in *Input) { in.AgentURL = "127.0.0.1:80/agent" },
		"SHA-256":      func(in *Input) { in.AgentSHA256 = "" },
		"has no token": func(in *Input) { in.Agent.Token = "" },
		"https URL":    func(in *Input) { in.Agent.Server = "http://127.0.0.1" },
	} {
		in := input(spec{})
		spoil(&in)
		_, err := Render(in)
		assert.ErrorContains(t, err, want)
	}
}

func BenchmarkRender(b *testing.B) {
	in := input(spec{BFCfgParameters: []string{"UPDATE_DPU_OS=yes", "ubuntu_PASSWORD='" + hash + "'"}, ConfigFiles: []configFile{{Path: "/a", Raw: new(strings.Repeat("x", 4096))}}})
	for b.Loop() {
		if _, err := Render(in); err != nil {
			b.Fatal(err)
		}
	}
}
