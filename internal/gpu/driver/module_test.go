package driver

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
)

const (
	jammy = "Ubuntu 22.04.5 LTS"
	rhcos = "Red Hat Enterprise Linux CoreOS 416.94.202410090804-0"
)

// input has a Node for each OS, with a kernel of its own.
func input(t *testing.T, driver string, systems ...string) Input {
	t.Helper()
	in := Input{Config: &gpuv1.DeviceConfig{}, Modules: map[string]*kmm.NodeModulesConfig{}}
	in.Config.Namespace, in.Config.Name = "amd", "gpus"
	require.NoError(t, yaml.UnmarshalStrict([]byte("{enable: true, "+driver+"}"), &in.Config.Spec.Driver))
	for i, system := range systems {
		node := &corev1.Node{}
		node.Name = string(rune('a' + i))
		node.Status.NodeInfo = corev1.NodeSystemInfo{OSImage: system, KernelVersion: "6.8.0-" + node.Name}
		in.Nodes = append(in.Nodes, node)
	}
	return in
}

func describe(t *testing.T, in Input) Driver {
	t.Helper()
	driver, err := Describe(in)
	require.NoError(t, err)
	return driver
}

func TestTheModuleCarriesEveryDriverField(t *testing.T) {
	driver := describe(t, input(t, `version: "7.0", image: mirror/$MOD_NAME, imageRegistrySecret: {name: login}, imageRegistryTLS: {insecure: true},
		imageBuild: {baseImageRegistry: mirror/base, baseImageRegistryTLS: {insecureSkipTLSVerify: true}}, amdgpuInstallerRepoURL: "http://mirror/amd/",
		imageSign: {keySecret: {name: key}, certSecret: {name: cert}}, tolerations: [{key: mine, operator: Exists}],
		kernelModuleConfig: {loadArgs: [-v], unloadArgs: [-r], parameters: [noretry=1]}`, jammy))
	var want kmm.ModuleSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(strings.ReplaceAll(`
selector: {feature.node.kubernetes.io/amd-gpu: "true"}
imageRepoSecret: {name: login}
tolerations:
- {key: mine, operator: Exists}
- {key: amd-gpu-driver-upgrade, operator: Equal, value: "true", effect: NoSchedule}
- {key: amd-dcm, operator: Equal, value: up}
- {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
moduleLoader:
  serviceAccountName: amd-gpu-operator-kmm-module-loader
  container:
    version: "7.0"
    modprobe: {moduleName: amdgpu, dirName: /opt, firmwarePath: firmwareDir/updates, modulesLoadingOrder: [amdgpu, amdttm, amdkcl],
      args: {load: [-v], unload: [-r]}, parameters: [noretry=1]}
    kernelMappings:
    - literal: 6.8.0-a
      containerImage: mirror/$MOD_NAME:ubuntu-22.04-${KERNEL_FULL_VERSION}-7.0
      registryTLS: {insecure: true}
      build:
        dockerfileConfigMap: {name: ubuntu-22.04-gpus-amd}
        baseImageRegistryTLS: {insecureSkipTLSVerify: true}
        buildArgs: [{name: DRIVERS_VERSION, value: "7.0"}, {name: REPO_URL, value: "http://mirror/amd"}]
      sign:
        keySecret: {name: key}
        certSecret: {name: cert}
        unsignedImageRegistryTLS: {insecure: true}
        filesToSign: ["@amdkcl.ko", "@amdttm.ko", "@amdgpu.ko", "@amdxcp.ko", "@amd-sched.ko", "@amddrm_buddy.ko", "@amddrm_ttm_helper.ko"]
`, "@", "/opt/lib/modules/${KERNEL_FULL_VERSION}/updates/dkms/")), &want))
	assert.Equal(t, want, driver.Module.Spec)
	assert.Equal(t, "mirror/gpus:ubuntu-22.04-6.8.0-a-7.0", driver.Module.Image("6.8.0-a"))
	assert.Equal(t, 2, strings.Count(driver.Dockerfiles[0].Data[kmm.DockerfileKey], "FROM mirror/base/ubuntu:22.04"))
}

func TestGIMIsSignedAndBuiltOverTLSLikeAnyOtherDriver(t *testing.T) {
	module := describe(t, input(t, `driverType: vf-passthrough, version: 8.1.0.K, imageSign: {keySecret: {name: k}, certSecret: {name: c}}`, jammy)).Module
	assert.Equal(t, kmm.Modprobe{ModuleName: "gim", DirName: "/opt"}, module.Spec.ModuleLoader.Container.Modprobe)
	assert.Equal(t, "image-registry:5000/amd/amdgpu_kmod:ubuntu-22.04-6.8.0-a-vf-passthrough-8.1.0.K", module.Image("6.8.0-a"))
	assert.Equal(t, []string{"/opt/lib/modules/${KERNEL_FULL_VERSION}/updates/dkms/gim.ko"}, module.Mapping("6.8.0-a").Sign.FilesToSign)
	assert.Zero(t, module.Mapping("6.8.0-a").Build.BaseImageRegistryTLS)
}

func TestTheDefaultVersionFollowsTheOSAndThenStays(t *testing.T) {
	for system, want := range map[string]string{
		"Ubuntu 20.04.6 LTS": "6.1.3", "Ubuntu 22.04 LTS": "6.1.3", "Ubuntu 22.04.4 LTS": "6.1.3", jammy: "6.3.3", "Ubuntu 24.04.1 LTS": "6.3.3", rhcos: "6.2.2",
	} {
		assert.Equal(t, want, describe(t, input(t, "", system)).Module.Version(), system)
	}
	in := input(t, "", "Ubuntu 22.04.4 LTS", "Ubuntu 24.04 LTS")
	in.Current = describe(t, input(t, "", "Ubuntu 22.04.4 LTS")).Module
	assert.Equal(t, "6.1.3", describe(t, in).Module.Version())
}

func TestANodeThatCanHaveNoDriverHoldsUpNoOther(t *testing.T) {
	driver := describe(t, input(t, "", "Red Hat Enterprise Linux 9.4 (Plow)", jammy, "Ubuntu 23.10"))
	assert.Len(t, driver.Module.Spec.ModuleLoader.Container.KernelMappings, 1)
	assert.Len(t, driver.Unsupported, 2)
	assert.Contains(t, driver.Unsupported["a"], "Plow")

	_, err := Describe(input(t, "", "Fedora CoreOS 40.20240701"))
	require.ErrorContains(t, err, "Fedora")
	_, err = Describe(input(t, ""))
	require.ErrorContains(t, err, "matches no Node")
	in := input(t, "", jammy)
	in.Nodes[0].Status.NodeInfo.KernelVersion = strings.Repeat("6", 120)
	_, err = Describe(in)
	require.ErrorContains(t, err, "128 characters")
}

func TestAVirtualGPUGetsItsMaskUnlessThereAreParameters(t *testing.T) {
	for fields, want := range map[string]string{"": "ip_block_mask=0x7f", "kernelModuleConfig: {parameters: [a=1]}": "a=1"} {
		in := input(t, fields, jammy, jammy)
		in.Nodes[1].Labels = map[string]string{gpuv1.VirtualGPULabel: "true"}
		assert.Equal(t, []string{want}, describe(t, in).Module.Spec.ModuleLoader.Container.Modprobe.Parameters)
	}
}

func TestNoEditGivesALoadedVersionAnotherMeaning(t *testing.T) {
	var current *kmm.Module
	held := map[string]*kmm.NodeModulesConfig{}
	offer := func(fields string) string {
		in := input(t, fields, jammy)
		in.Current, in.Modules = current, held
		current = describe(t, in).Module
		return current.Version()
	}
	load := func() {
		held["a"] = &kmm.NodeModulesConfig{Spec: kmm.NodeModulesConfigSpec{Modules: []kmm.WantedModule{
			{Namespace: "amd", Name: "gpus", Version: current.Version(), Config: current.Config("6.8.0-a")},
		}}}
	}
	const tuned = `version: "7.0", kernelModuleConfig: {parameters: [a=1]}`
	assert.Equal(t, "7.0", offer(tuned))
	assert.Equal(t, "7.0", offer(`version: "7.0"`), "nothing is loaded yet")
	load()
	assert.Equal(t, "7.0", offer(`version: "7.0", tolerations: [{operator: Exists}], amdgpuInstallerRepoURL: "http://mirror"`))
	reload := offer(tuned)
	assert.Regexp(t, `^7\.0-[0-9a-f]{8}$`, reload)
	assert.NotContains(t, []string{"7.0", reload}, offer(`version: "7.0", image: mirror/amdgpu`))
	assert.Equal(t, "7.0", offer(`version: "7.0"`), "a revert leaves the Node as it is")
	assert.Equal(t, "7.1", offer(`version: "7.1"`))
	assert.Equal(t, reload, offer(tuned), "the Node still has 7.0 without the parameter")

	current.Spec.ModuleLoader.Container.Version = "7.0-olderhash"
	load()
	assert.Equal(t, "7.0-olderhash", offer(tuned), "a manager that hashes otherwise starts no upgrade")
}

func TestEveryCommandOfEveryDockerfileParsesAndQuotesItsArguments(t *testing.T) {
	for _, in := range []Input{
		input(t, "", "Ubuntu 20.04 LTS"), input(t, "", jammy), input(t, "", rhcos), input(t, "driverType: vf-passthrough, version: v", "Ubuntu 24.04 LTS"),
	} {
		text := strings.ReplaceAll(describe(t, in).Dockerfiles[0].Data[kmm.DockerfileKey], "\\\n", "")
		commands := regexp.MustCompile(`(?m)^RUN (.*)$`).FindAllStringSubmatch(text, -1)
		require.NotEmpty(t, commands)
		for _, command := range commands {
			output, err := exec.CommandContext(t.Context(), "sh", "-n", "-c", command[1]).CombinedOutput()
			require.NoError(t, err, "%s: %s", command[1], output)
			assert.NotContains(t, regexp.MustCompile(`"[^"]*"`).ReplaceAllString(command[1], ""), "$", command[1])
		}
		assert.Regexp(t, `(?m)^COPY .* /opt/lib/modules/\$\{KERNEL_FULL_VERSION\}/kernel$`, text)
		assert.Equal(t, in.Config.Spec.Driver.DriverType == "", strings.Contains(text, " /firmwareDir/updates/amdgpu"))
	}
}

func TestANodeThatJoinsChangesNothingForTheOthers(t *testing.T) {
	in := input(t, `version: "7.0"`, "Ubuntu 24.04 LTS", jammy)
	newcomer, nodes := in.Nodes[0], in.Nodes
	newcomer.Labels, newcomer.Status.NodeInfo.KernelVersion = map[string]string{gpuv1.VirtualGPULabel: "true"}, "6.8.0-b"
	in.Nodes = nodes[1:]
	in.Current = describe(t, in).Module
	in.Nodes = nodes
	assert.Equal(t, in.Current, describe(t, in).Module)

	in.Config.Spec.Driver.Version = "7.1"
	assert.NotEmpty(t, describe(t, in).Module.Spec.ModuleLoader.Container.Modprobe.Parameters)
}

func TestAMirrorMovesTheBaseImageAndLeavesTheModule(t *testing.T) {
	for system, want := range map[string]string{jammy: "FROM mirror.test/library/ubuntu:22.04", rhcos: "FROM mirror.test/ubi9/ubi-minimal"} {
		in := input(t, `version: "7.0"`, system)
		plain := describe(t, in)
		in.Images.Mirror = "mirror.test"
		mirrored := describe(t, in)
		assert.Contains(t, mirrored.Dockerfiles[0].Data[kmm.DockerfileKey], want)
		assert.Equal(t, plain.Module, mirrored.Module)
	}
}
