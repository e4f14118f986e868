package driver

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
)

// defaultVersion is the newest that any of the systems needs.
func defaultVersion(systems map[string]system) string {
	newest := ""
	for _, s := range systems {
		newest = max(newest, s.defaultVersion())
	}
	return newest
}

// keptVersion is the release of amdgpu that a Module has, or "". It stands in for the
// default, so that neither a new Node nor a new manager starts an upgrade.
func keptVersion(current *kmm.Module) string {
	if current == nil || current.Spec.ModuleLoader == nil || current.Spec.ModuleLoader.Container.Modprobe.ModuleName != amdgpu {
		return ""
	}
	for _, entry := range current.Spec.ModuleLoader.Container.KernelMappings {
		if entry.Build == nil {
			continue
		}
		if i := slices.IndexFunc(entry.Build.BuildArgs, func(a kmm.BuildArg) bool { return a.Name == versionArg }); i >= 0 {
			return entry.Build.BuildArgs[i].Value
		}
	}
	return ""
}

// offeredVersion returns the Module's version, which is normally the driver's.
//
// KMM reloads the driver at once, under running workloads, on every Node that has
// the Module's version and something else loaded. So an edit that keeps the release,
// such as new parameters, gets a version of its own and rolls out as an upgrade.
func offeredVersion(in Input, module *kmm.Module, release string) string {
	if in.Current != nil && strings.HasPrefix(in.Current.Version()+"-", release+"-") && loadsTheSame(in.Current, module) {
		return in.Current.Version()
	}
	for _, node := range in.Nodes {
		kernel, held := kmm.Kernel(node), in.Modules[node.Name].Wanted(client.ObjectKeyFromObject(module))
		if held == nil || held.Config.KernelVersion != kernel || module.Mapping(kernel) == nil {
			continue
		}
		// An older KMM does not record the version.
		if held.Version != release && (held.Version != "" || !strings.HasSuffix(held.Config.ContainerImage, "-"+release)) {
			continue
		}
		config := held.Config
		if in.Current != nil && in.Current.Version() == release && in.Current.Mapping(kernel) != nil {
			config = in.Current.Config(kernel)
		}
		if !equality.Semantic.DeepEqual(config, module.Config(kernel)) {
			spec := &in.Config.Spec.Driver
			return release + "-" + kube.JSONHash(struct {
				Image    string
				TLS      kmm.TLSOptions
				Modprobe kmm.Modprobe
			}{spec.Image, tlsOptions(spec.ImageRegistryTLS), module.Spec.ModuleLoader.Container.Modprobe})
		}
	}
	return release
}

// loadsTheSame compares the Modules themselves, so that no change in how the suffix is made starts an upgrade.
func loadsTheSame(current, module *kmm.Module) bool {
	shared := false
	for _, entry := range module.Spec.ModuleLoader.Container.KernelMappings {
		if current.Mapping(entry.Literal) == nil {
			continue
		}
		if shared = true; !equality.Semantic.DeepEqual(current.Config(entry.Literal), module.Config(entry.Literal)) {
			return false
		}
	}
	return shared
}
