package component

import (
	"net"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
)

// Validate finds what the schema lets through, and no component could be made from. The order is always the same.
func Validate(s *operatorv1.DPFOperatorConfigSpec) field.ErrorList {
	problems := slices.Concat(checkPaths(orZero(s.Overrides)), checkResources(s), checkEndpoints(collectorOf(s)))
	for i := range All {
		if chart := All[i].section(s).chart; chart != "" {
			if _, _, _, err := splitChart(chart); err != nil {
				problems = append(problems, field.Invalid(All[i].path.Child("helmChart"), field.OmitValueType{}, err.Error()))
			}
		}
	}
	for i, name := range s.ImagePullSecrets {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			problems = append(problems, field.Invalid(specPath.Child("imagePullSecrets").Index(i), name, "must be the name of a Secret"))
		}
	}
	if text := orZero(s.Flannel).PodCIDR; text != "" {
		if cidr, err := netip.ParsePrefix(text); err != nil || !cidr.Addr().Is4() || cidr != cidr.Masked() || cidr.Bits() > 24 {
			problems = append(problems, field.Invalid(specPath.Child("flannel", "podCIDR"), text, "must be an IPv4 network no smaller than a /24, such as 10.244.0.0/14"))
		}
	}
	kata, kataPath := orZero(orZero(s.Security).Kata), specPath.Child("security", "kata")
	if name := kata.ContainerdConfigFileName; strings.Contains(name, "/") || name == "." || name == ".." {
		problems = append(problems, field.Invalid(kataPath.Child("containerdConfigFileName"), name, "must be the name of a file in /etc/containerd"))
	}
	problems = append(problems, metavalidation.ValidateLabels(kata.NodeSelector, kataPath.Child("nodeSelector"))...)
	slices.SortFunc(problems, func(a, b *field.Error) int { return strings.Compare(a.Error(), b.Error()) })
	return problems
}

func checkPaths(o *operatorv1.Overrides) (problems field.ErrorList) {
	for name, value := range map[string]string{
		"dpuCNIBinPath": o.DPUCNIBinPath, "dpuCNIPath": o.DPUCNIConfigPath, "dpuOpenvSwitchRunPath": o.DPUOpenvSwitchRunPath,
		"dpuOpenvSwitchBinPath": o.DPUOpenvSwitchBinPath, "dpuOpenvSwitchSystemSharedPath": o.DPUOpenvSwitchSystemSharedLibPath,
		"dpuOpenvSwitchSystemSharedLib64Path": o.DPUOpenvSwitchSystemSharedLib64Path, "dpuLinkerCachePath": o.DPULinkerCachePath, "dpuOptLibraryPath": o.DPUOptLibraryPath,
	} {
		// A kubelet would expand $(NAME) in an argument.
		if value != "" && (!path.IsAbs(value) || slices.Contains(strings.Split(value, "/"), "..") || strings.ContainsAny(value, "$:\n")) {
			problems = append(problems, field.Invalid(specPath.Child("overrides", name), value, `must be an absolute path without "..", "$" or ":"`))
		}
	}
	return problems
}

func checkResources(s *spec) (problems field.ErrorList) {
	monitoring := orZero(s.Monitoring)
	for name, container := range map[string]*operatorv1.DefaultOverridesConfiguration{
		"dpuDetector.daemon": orZero(s.DPUDetector).Daemon, "flannel.daemon": orZero(s.Flannel).Daemon, "multus.cni": orZero(s.Multus).CNI,
		"nvipam.controller": orZero(s.NVIPAM).Controller, "nvipam.node": orZero(s.NVIPAM).Node,
		"sriovDevicePlugin.deviceplugin": orZero(s.SRIOVDevicePlugin).DevicePlugin,
		"cniInstaller.installer":         orZero(s.CNIInstaller).Installer, "sfcController.controller": orZero(s.SFCController).Controller,
		"monitoring.kubeStateMetrics.daemon":       orZero(monitoring.KubeStateMetrics).Daemon,
		"monitoring.nodeProblemDetector.daemon":    orZero(monitoring.NodeProblemDetector).Daemon,
		"monitoring.openTelemetryCollector.daemon": collectorOf(s).Daemon,
	} {
		resources := orZero(orZero(container).Resources)
		requests, limits := orZero(resources.Requests), orZero(resources.Limits)
		for kind, pair := range map[string][2]*resource.Quantity{"cpu": {requests.CPU, limits.CPU}, "memory": {requests.Memory, limits.Memory}} {
			request, limit := orZero(pair[0]), orZero(pair[1])
			if request.Sign() < 0 || limit.Sign() < 0 || (pair[1] != nil && request.Cmp(*limit) > 0) {
				problems = append(problems, field.Invalid(specPath.Child(name, "resources"), field.OmitValueType{}, kind+" must not be negative, nor its request above its limit"))
			}
		}
	}
	return problems
}

// checkEndpoints does not repeat a value, which could hold a password.
func checkEndpoints(collector *operatorv1.OpenTelemetryCollectorConfiguration) (problems field.ErrorList) {
	for name, export := range map[string]*operatorv1.OpenTelemetryExport{"logging": collector.Logging, "metrics": collector.Metrics} {
		if export != nil && !isEndpoint(export.Endpoint) {
			problems = append(problems, field.Invalid(monitoringPath.Child("openTelemetryCollector", name, "endpoint"), field.OmitValueType{},
				"must be an http:// or https:// URL, or a host:port"))
		}
	}
	return problems
}

func isEndpoint(text string) bool {
	if !strings.Contains(text, "://") {
		host, port, err := net.SplitHostPort(text)
		return err == nil && host != "" && port != "" && isEndpoint("http://"+text)
	}
	parsed, err := url.Parse(text)
	return err == nil && parsed.Hostname() != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}
