package operand

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// The manager can grant only the rights that it has.
// +kubebuilder:rbac:groups="",resources=nodes,verbs=get;list;watch;update;patch
// +kubebuilder:rbac:groups="",resources=events,verbs=get;list;create;update
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=apps,resources=daemonsets,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=kmm.sigs.x-k8s.io,resources=nodemodulesconfigs;nodemodulesconfigs/status,verbs=get;delete

const (
	pluginRepository = "rocm/k8s-device-plugin"
	logsDir          = "/var/log/amd-test-runner"
)

var (
	nodeRule  = workload.Rule("", "nodes", "get list watch update")
	eventRule = workload.Rule("", "events", "get list create update")
)

func (s *stack) devicePlugin() {
	spec := &s.spec.DevicePlugin
	arguments := spec.DevicePluginArguments
	if s.spec.Driver.Passthrough() {
		arguments = kube.Merged(map[string]string{"resource_naming_strategy": "mixed"}, arguments)
	}
	args := []string{"-logtostderr=true", "-stderrthreshold=INFO", "-v=5", "-pulse=30"}
	for _, key := range slices.Sorted(maps.Keys(arguments)) {
		args = append(args, "-"+key+"="+arguments[key])
	}
	image := pluginRepository + ":latest"
	if s.openShift {
		image = pluginRepository + ":rhubi-latest"
	}
	s.add(daemon{
		component: DevicePlugin, account: "kmm-device-plugin",
		container: corev1.Container{
			Image: cmp.Or(spec.DevicePluginImage, image), ImagePullPolicy: spec.DevicePluginImagePullPolicy,
			WorkingDir: "/root", Command: []string{"./k8s-device-plugin"}, Args: args,
			Env: []corev1.EnvVar{workload.FieldEnv("DS_NODE_NAME", nodeNameField)},
		},
		mounts:     []workload.Mount{workload.HostPath("device-plugins", "/var/lib/kubelet/device-plugins", corev1.HostPathDirectory), healthMount},
		pullSecret: spec.ImageRegistrySecret, tolerations: spec.DevicePluginTolerations, policy: spec.UpgradePolicy,
	})
}

func (s *stack) nodeLabeller() {
	spec := &s.spec.DevicePlugin
	labels := []string{"vram", "cu-count", "simd-count", "device-id", "family", "product-name", "driver-version"}
	switch s.spec.Driver.DriverType {
	case gpuv1.DriverVFPassthrough:
		labels = []string{"device-id", "driver-version"}
	case gpuv1.DriverPFPassthrough:
		labels = []string{"device-id"}
	default:
	}
	var args []string
	for _, label := range slices.Concat(labels, spec.NodeLabellerArguments) {
		args = append(args, "-"+label)
	}
	s.add(daemon{
		component: NodeLabeller, account: NodeLabeller, rules: []rbacv1.PolicyRule{nodeRule},
		container: corev1.Container{
			Image: s.labellerImage(), ImagePullPolicy: spec.NodeLabellerImagePullPolicy,
			WorkingDir: "/root", Command: []string{"./k8s-node-labeller"}, Args: args,
			Env: []corev1.EnvVar{workload.FieldEnv("DS_NODE_NAME", nodeNameField)},
		},
		mounts:     []workload.Mount{devMount},
		pullSecret: spec.ImageRegistrySecret, tolerations: spec.NodeLabellerTolerations, policy: spec.UpgradePolicy,
	})
}

// labellerImage follows the tag of a stock plugin image.
func (s *stack) labellerImage() string {
	spec := &s.spec.DevicePlugin
	tag, stock := strings.CutPrefix(strings.TrimPrefix(spec.DevicePluginImage, "docker.io/"), pluginRepository+":")
	tag, _, _ = strings.Cut(tag, "@")
	switch {
	case spec.NodeLabellerImage != "":
		return spec.NodeLabellerImage
	case s.openShift:
		return "rocm/k8s-node-labeller:rhubi-latest"
	case stock:
		return pluginRepository + ":labeller-" + tag
	}
	return pluginRepository + ":labeller-latest"
}

func podIdentity() []corev1.EnvVar {
	return []corev1.EnvVar{workload.FieldEnv("POD_NAME", "metadata.name"), workload.FieldEnv("POD_NAMESPACE", "metadata.namespace")}
}

// withConfig adds the user's ConfigMap to the mounts, if there is one.
func withConfig(configMap, dir string, mounts ...workload.Mount) []workload.Mount {
	if configMap == "" {
		return mounts
	}
	return append(mounts, workload.ConfigMap("config", configMap, dir))
}

func (s *stack) testRunner() {
	spec := &s.spec.TestRunner
	logs := cmp.Or(spec.LogsLocation.MountPath, logsDir)
	mounts := withConfig(gpuv1.Name(spec.Config), "/etc/test-runner/", devMount, healthMount,
		workload.HostPath("logs", cmp.Or(spec.LogsLocation.HostPath, logsDir), corev1.HostPathDirectoryOrCreate).At(logs))
	for i, secret := range spec.LogsLocation.LogsExportSecrets {
		if slices.Index(spec.LogsLocation.LogsExportSecrets, secret) == i {
			mounts = append(mounts, workload.Secret(fmt.Sprint("logs-export-", i), secret.Name, "/etc/logs-export-secrets/"+secret.Name))
		}
	}
	s.add(daemon{
		component: TestRunner, account: TestRunner, rules: []rbacv1.PolicyRule{eventRule, workload.Rule("", "nodes", "patch")},
		container: corev1.Container{
			Image: cmp.Or(spec.Image, "docker.io/rocm/test-runner:v1.4.0"), ImagePullPolicy: spec.ImagePullPolicy,
			Env: append(podIdentity(), workload.FieldEnv("NODE_NAME", nodeNameField),
				// The kubelet would expand $(NAME) in the path.
				corev1.EnvVar{Name: "LOG_MOUNT_DIR", Value: strings.ReplaceAll(logs, "$", "$$")},
				corev1.EnvVar{Name: "TEST_TRIGGER", Value: "AUTO_UNHEALTHY_GPU_WATCH"}),
		},
		mounts: mounts, pullSecret: spec.ImageRegistrySecret, selector: spec.Selector, tolerations: spec.Tolerations, policy: spec.UpgradePolicy,
	})
}

func (s *stack) configManager() {
	spec := &s.spec.ConfigManager
	const manage = "get list watch create update delete"
	s.add(daemon{
		component: ConfigManager, account: "config-manager",
		rules: []rbacv1.PolicyRule{
			eventRule, nodeRule, workload.Rule("", "pods", manage), workload.Rule("apps", "daemonsets", manage),
			workload.Rule(kmm.GroupVersion.Group, "nodemodulesconfigs nodemodulesconfigs/status", "get delete"),
		},
		container: corev1.Container{
			Image: cmp.Or(spec.Image, "docker.io/rocm/device-config-manager:v1.4.0"), ImagePullPolicy: spec.ImagePullPolicy,
			Env: append(podIdentity(), workload.FieldEnv("DS_NODE_NAME", nodeNameField),
				corev1.EnvVar{Name: "KMM_DRIVER_ENABLED", Value: strconv.FormatBool(s.spec.Driver.UsesKMM())}),
		},
		mounts: withConfig(gpuv1.Name(spec.Config), "/etc/config-manager/", devMount,
			workload.HostPath("modules", "/lib/modules", corev1.HostPathDirectory),
			workload.HostPath("etc-systemd", "/etc/systemd", corev1.HostPathDirectory),
			workload.HostPath("run-systemd", "/run/systemd", corev1.HostPathDirectory),
			workload.HostPath("lib-systemd", "/usr/lib/systemd", corev1.HostPathDirectory),
			workload.HostPath("dbus", "/var/run/dbus", corev1.HostPathDirectory)),
		// It taints the Node while it partitions the GPUs, and must stay.
		tolerations: append(slices.Clone(spec.ConfigManagerTolerations),
			corev1.Toleration{Key: "amd-dcm", Operator: corev1.TolerationOpEqual, Value: "up", Effect: corev1.TaintEffectNoExecute}),
		pullSecret: spec.ImageRegistrySecret, selector: spec.Selector, policy: spec.UpgradePolicy,
	})
}

// Writes reports whether a Node's label is one that a component writes, and that should go when it does.
func Writes(component, label string) bool {
	switch component {
	case NodeLabeller:
		return strings.HasPrefix(label, "amd.com/gpu.") || strings.HasPrefix(label, "beta.amd.com/gpu.") ||
			label == "amd.com/compute-partitioning-supported" || label == "amd.com/memory-partitioning-supported" || label == "amd.com/compute-memory-partition"
	case TestRunner:
		return strings.HasPrefix(label, "testrunner.amd.com")
	}
	return false
}
