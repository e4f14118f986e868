package driver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
)

const (
	// LoaderAccount is the ServiceAccount of KMM's pods.
	LoaderAccount = "amd-gpu-operator-kmm-module-loader"

	amdgpu = "amdgpu"
	gim    = "gim"

	versionArg = "DRIVERS_VERSION"
	maxTag     = 128
)

var amdgpuFiles = []string{"amdkcl", "amdttm", amdgpu, "amdxcp", "amd-sched", "amddrm_buddy", "amddrm_ttm_helper"}

// Input is what a Module is made from.
type Input struct {
	Config *gpuv1.DeviceConfig
	// Nodes are the DeviceConfig's, in the order of their names.
	Nodes []*corev1.Node
	// Modules has each Node's NodeModulesConfig, if it has one.
	Modules map[string]*kmm.NodeModulesConfig
	// Current is the Module in the cluster, or nil.
	Current *kmm.Module
	// StopTaints are the taints that a stop may put on those Nodes.
	StopTaints []corev1.Taint
	// Images moves the base image of a build. The driver's own repository is where KMM pushes, and stays.
	Images kube.Images
}

// Driver is the objects for KMM.
type Driver struct {
	Module      *kmm.Module
	Dockerfiles []*corev1.ConfigMap
	// Unsupported says, by name, why a Node can have no driver.
	Unsupported map[string]string
}

// Objects returns the Dockerfiles, and then the Module that needs them.
func (d Driver) Objects() []client.Object {
	var objects []client.Object
	for _, file := range d.Dockerfiles {
		objects = append(objects, file)
	}
	if d.Module != nil {
		objects = append(objects, d.Module)
	}
	return objects
}

// Describe returns the objects for a DeviceConfig that uses KMM. It fails if no Node can have the driver.
func Describe(in Input) (Driver, error) {
	config, spec := in.Config, &in.Config.Spec.Driver
	if len(in.Nodes) == 0 {
		return Driver{}, errors.New("spec.selector matches no Node; are Node Feature Discovery's labels there?")
	}
	systems, unsupported := survey(in)
	if len(systems) == 0 {
		first := in.Nodes[0].Name
		return Driver{}, fmt.Errorf("no Node can have the driver; %s: %s", first, unsupported[first])
	}
	version := cmp.Or(spec.Version, keptVersion(in.Current), defaultVersion(systems))

	driver := Driver{Unsupported: unsupported}
	container := kmm.Container{Modprobe: modprobe(in, version)}
	for _, node := range establishedFirst(in, systems) {
		system, supported := systems[node.Name]
		kernel := kmm.Kernel(node)
		if !supported || slices.ContainsFunc(container.KernelMappings, func(k kmm.KernelMapping) bool { return k.Literal == kernel }) {
			continue
		}
		entry := mapping(config, system, kernel, version)
		container.KernelMappings = append(container.KernelMappings, entry)

		name := entry.Build.DockerfileConfigMap.Name
		if !slices.ContainsFunc(driver.Dockerfiles, func(c *corev1.ConfigMap) bool { return c.Name == name }) {
			text, err := system.dockerfile(container.Modprobe.ModuleName, baseRegistry(in, system))
			if err != nil {
				return Driver{}, err
			}
			driver.Dockerfiles = append(driver.Dockerfiles, &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: name}, Data: map[string]string{kmm.DockerfileKey: text},
			})
		}
	}
	slices.SortFunc(container.KernelMappings, func(a, b kmm.KernelMapping) int { return cmp.Compare(a.Literal, b.Literal) })

	driver.Module = &kmm.Module{
		ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: config.Name},
		Spec: kmm.ModuleSpec{
			Selector:     config.NodeSelector(),
			Tolerations:  Tolerations(spec, in.StopTaints),
			ModuleLoader: &kmm.ModuleLoader{Container: container, ServiceAccountName: LoaderAccount},
		},
	}
	if gpuv1.Name(spec.ImageRegistrySecret) != "" {
		driver.Module.Spec.ImageRepoSecret = spec.ImageRegistrySecret
	}
	driver.Module.Spec.ModuleLoader.Container.Version = offeredVersion(in, driver.Module, version)
	return driver, nil
}

// baseRegistry returns what comes before the name of the base image.
func baseRegistry(in Input, s system) string {
	registry := cmp.Or(in.Config.Spec.Driver.ImageBuild.BaseImageRegistry, "docker.io")
	image := "/ubuntu"
	if s.family == coreOS {
		image = "/ubi9/ubi-minimal"
	}
	return strings.TrimSuffix(in.Images.Mirrored(registry+image), image)
}

// establishedFirst puts the Nodes first whose OS their kernel's image is built for already.
// Two releases can share a kernel, and a newcomer must not change the image of the others.
func establishedFirst(in Input, systems map[string]system) []*corev1.Node {
	var established, others []*corev1.Node
	for _, node := range in.Nodes {
		if in.Current != nil && strings.Contains(in.Current.Image(kmm.Kernel(node)), ":"+systems[node.Name].String()+"-") {
			established = append(established, node)
		} else {
			others = append(others, node)
		}
	}
	return append(established, others...)
}

// survey sorts the Nodes into those that a driver can be built for and those that it cannot.
func survey(in Input) (systems map[string]system, unsupported map[string]string) {
	systems, unsupported = map[string]system{}, map[string]string{}
	openShift := slices.ContainsFunc(in.Nodes, OpenShift)
	for _, node := range in.Nodes {
		switch system, err := systemOf(node); {
		case err != nil:
			unsupported[node.Name] = err.Error()
		case len(tag(&in.Config.Spec.Driver, system, kmm.Kernel(node), cmp.Or(in.Config.Spec.Driver.Version, system.defaultVersion()))) > maxTag:
			unsupported[node.Name] = fmt.Sprintf("its kernel and the version make an image tag of more than %d characters", maxTag)
		case openShift && system.family != coreOS:
			unsupported[node.Name] = "its OS needs a DeviceConfig of its own, apart from the CoreOS Nodes"
		case kmm.Kernel(node) == "":
			unsupported[node.Name] = "it reports no kernel version"
		case system.family == coreOS && in.Config.Spec.Driver.DriverType == gpuv1.DriverVFPassthrough:
			unsupported[node.Name] = "GIM is built only for Ubuntu"
		default:
			systems[node.Name] = system
		}
	}
	return systems, unsupported
}

func tag(spec *gpuv1.DriverSpec, s system, kernel, version string) string {
	if spec.DriverType == gpuv1.DriverVFPassthrough {
		kernel += "-" + string(gpuv1.DriverVFPassthrough)
	}
	return s.String() + "-" + kernel + "-" + version
}

func mapping(config *gpuv1.DeviceConfig, s system, kernel, version string) kmm.KernelMapping {
	spec := &config.Spec.Driver
	registry := "image-registry:5000"
	if s.family == coreOS {
		registry = "image-registry.openshift-image-registry.svc:5000"
	}
	entry := kmm.KernelMapping{
		Literal:        kernel,
		ContainerImage: cmp.Or(spec.Image, registry+"/$MOD_NAMESPACE/amdgpu_kmod") + ":" + tag(spec, s, "${KERNEL_FULL_VERSION}", version),
		RegistryTLS:    tlsOptions(spec.ImageRegistryTLS),
		Build: &kmm.Build{
			DockerfileConfigMap:  corev1.LocalObjectReference{Name: s.String() + "-" + config.Name + "-" + config.Namespace},
			BaseImageRegistryTLS: tlsOptions(spec.ImageBuild.BaseImageRegistryTLS),
			BuildArgs: []kmm.BuildArg{
				{Name: versionArg, Value: version},
				{Name: "REPO_URL", Value: strings.TrimSuffix(cmp.Or(spec.AMDGPUInstallerRepoURL, "https://repo.radeon.com"), "/")},
			},
		},
	}
	if sign := spec.ImageSign; gpuv1.Name(sign.KeySecret) != "" && gpuv1.Name(sign.CertSecret) != "" {
		entry.Sign = &kmm.Sign{KeySecret: *sign.KeySecret, CertSecret: *sign.CertSecret, UnsignedImageRegistryTLS: entry.RegistryTLS}
		files := amdgpuFiles
		if spec.DriverType == gpuv1.DriverVFPassthrough {
			files = []string{gim}
		}
		for _, file := range files {
			entry.Sign.FilesToSign = append(entry.Sign.FilesToSign, s.modulesDir()+file+".ko")
		}
	}
	return entry
}

func tlsOptions(tls gpuv1.RegistryTLS) kmm.TLSOptions {
	return kmm.TLSOptions{Insecure: ptr.Deref(tls.Insecure, false), InsecureSkipTLSVerify: ptr.Deref(tls.InsecureSkipTLSVerify, false)}
}

func modprobe(in Input, version string) kmm.Modprobe {
	spec := &in.Config.Spec.Driver
	user := spec.KernelModuleConfig
	probe := kmm.Modprobe{ModuleName: gim, DirName: "/opt", Parameters: user.Parameters}
	if len(user.LoadArgs)+len(user.UnloadArgs) > 0 {
		probe.Args = &kmm.ModprobeArgs{Load: user.LoadArgs, Unload: user.UnloadArgs}
	}
	if spec.DriverType == gpuv1.DriverVFPassthrough {
		return probe
	}
	probe.ModuleName, probe.FirmwarePath = amdgpu, "firmwareDir/updates"
	if !slices.ContainsFunc(in.Nodes, OpenShift) {
		probe.ModulesLoadingOrder = []string{amdgpu, "amdttm", "amdkcl"}
	}
	virtual := slices.ContainsFunc(in.Nodes, func(n *corev1.Node) bool { return n.Labels[gpuv1.VirtualGPULabel] == "true" })
	// No Node that joins or leaves may have every other one reloaded, so the choice stands for the release.
	mask := []string{"ip_block_mask=0x7f"}
	if keptVersion(in.Current) == version {
		if current := in.Current.Spec.ModuleLoader.Container.Modprobe.Parameters; len(current) == 0 || slices.Equal(current, mask) {
			virtual = len(current) > 0
		}
	}
	if virtual && len(probe.Parameters) == 0 {
		probe.Parameters = mask
	}
	return probe
}

// Tolerations returns those of the pods that work on the driver. KMM leaves a
// Node alone that has any other taint, so they cover all that a stop puts there.
func Tolerations(spec *gpuv1.DriverSpec, stopTaints []corev1.Taint) []corev1.Toleration {
	all := append(slices.Clone(spec.Tolerations),
		corev1.Toleration{Key: gpuv1.UpgradeTaint, Operator: corev1.TolerationOpEqual, Value: "true", Effect: corev1.TaintEffectNoSchedule},
		corev1.Toleration{Key: "amd-dcm", Operator: corev1.TolerationOpEqual, Value: "up"},
		corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule},
	)
	var keys []string
	for _, taint := range stopTaints {
		if taint.Key != gpuv1.UpgradeTaint && taint.Key != "" {
			keys = append(keys, taint.Key)
		}
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		all = append(all, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists})
	}
	return all
}
