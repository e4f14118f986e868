// Package operand describes what runs on a DeviceConfig's Nodes beside the
// driver: the device plugin, the node labeller, the metrics exporter, the test
// runner and the config manager. What users write reaches them as arguments,
// and never as part of a script.
package operand

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/thirdparty/kmm"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

// A component's DaemonSet is named after the DeviceConfig and one of these.
const (
	DevicePlugin    = "device-plugin"
	NodeLabeller    = "node-labeller"
	MetricsExporter = "metrics-exporter"
	TestRunner      = "test-runner"
	ConfigManager   = "device-config-manager"
)

const (
	accountPrefix = "amd-gpu-operator-"
	// UtilsAccount is the ServiceAccount of the pods that bind VFIO devices and reboot hosts.
	UtilsAccount = accountPrefix + "utils-container"

	nodeNameField = "spec.nodeName"
)

// Stack is the components of one DeviceConfig.
type Stack struct {
	// Objects are in the DeviceConfig's namespace, and its own.
	Objects []client.Object
	// Accounts has the rights of each ServiceAccount. A namespace's DeviceConfigs share the accounts.
	Accounts map[string][]rbacv1.PolicyRule
}

// Describe returns the components that a DeviceConfig enables.
func Describe(config *gpuv1.DeviceConfig, openShift bool) (Stack, error) {
	s := &stack{Stack: Stack{Accounts: map[string][]rbacv1.PolicyRule{}}, config: config, spec: &config.Spec, openShift: openShift}
	s.devicePlugin()
	if Runs(config, NodeLabeller) {
		s.nodeLabeller()
	}
	if Runs(config, TestRunner) {
		s.testRunner()
	}
	if Runs(config, ConfigManager) {
		s.configManager()
	}
	var err error
	if Runs(config, MetricsExporter) {
		err = s.metricsExporter()
	}
	return s.Stack, err
}

// Runs reports whether a DeviceConfig has a component.
func Runs(config *gpuv1.DeviceConfig, component string) bool {
	spec := &config.Spec
	switch component {
	case NodeLabeller:
		return isSet(spec.DevicePlugin.EnableNodeLabeller)
	case MetricsExporter:
		return isSet(spec.MetricsExporter.Enable)
	case TestRunner:
		return isSet(spec.TestRunner.Enable) && isSet(spec.MetricsExporter.Enable)
	case ConfigManager:
		return isSet(spec.ConfigManager.Enable)
	}
	return true
}

// Name returns the name of a component's objects.
func Name(config *gpuv1.DeviceConfig, component string) string { return config.Name + "-" + component }

// UtilsImage returns the image for work on the host itself.
func UtilsImage(config *gpuv1.DeviceConfig) string {
	return cmp.Or(config.Spec.CommonConfig.UtilsContainer.Image, "docker.io/rocm/gpu-operator-utils:latest")
}

// Expected counts the Nodes, among those given, that are sure to get a pod of a DaemonSet.
func Expected(set *appsv1.DaemonSet, nodes []*corev1.Node) int32 {
	selector, count := labels.SelectorFromValidatedSet(set.Spec.Template.Spec.NodeSelector), int32(0)
	for _, node := range nodes {
		if len(node.Spec.Taints) == 0 && selector.Matches(labels.Set(node.Labels)) {
			count++
		}
	}
	return count
}

func isSet(flag *bool) bool { return ptr.Deref(flag, false) }

// stack is a Stack in the making.
type stack struct {
	Stack
	config    *gpuv1.DeviceConfig
	spec      *gpuv1.DeviceConfigSpec
	openShift bool
}

// daemon is what differs between the components' DaemonSets.
type daemon struct {
	component, account string
	rules              []rbacv1.PolicyRule
	container          corev1.Container
	mounts             []workload.Mount
	pullSecret         *corev1.LocalObjectReference
	selector           map[string]string
	tolerations        []corev1.Toleration
	policy             *gpuv1.DaemonSetUpgradeSpec
	// extend adds further containers. It may be nil.
	extend func(*workload.Builder)
}

var (
	sysMount    = workload.HostPath("sys", "/sys", corev1.HostPathDirectory)
	devMount    = workload.HostPath("dev", "/dev", corev1.HostPathDirectory)
	healthMount = workload.HostPath("health", "/var/lib/amd-metrics-exporter", corev1.HostPathDirectoryOrCreate)
)

func privileged() *corev1.SecurityContext { return &corev1.SecurityContext{Privileged: new(true)} }

func (s *stack) add(d daemon) {
	b := workload.New(s.config.Namespace, Name(s.config, d.component))
	b.Pod.Labels = kube.Merged(s.podSelector(d.component), map[string]string{gpuv1.DriverUserLabel: "true"})
	pod := &b.Pod.Spec
	if gpuv1.Name(d.pullSecret) != "" {
		pod.ImagePullSecrets = []corev1.LocalObjectReference{*d.pullSecret}
	}
	pod.ServiceAccountName, pod.PriorityClassName, pod.Tolerations = accountPrefix+d.account, "system-node-critical", d.tolerations
	if s.Accounts[pod.ServiceAccountName] = d.rules; len(d.rules) == 0 {
		pod.AutomountServiceAccountToken = new(false)
	}

	pod.NodeSelector = kube.Merged(d.selector)
	if len(d.selector) == 0 {
		pod.NodeSelector = kube.Merged(s.config.NodeSelector())
	}
	// The labeller writes the blacklist, which may be what lets the driver load.
	if s.spec.Driver.UsesKMM() && d.component != NodeLabeller {
		pod.NodeSelector[kmm.ReadyLabel(client.ObjectKeyFromObject(s.config))] = ""
	}
	// No drain evicts these pods, and they may tolerate any taint. This makes them leave before the driver does.
	pod.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: gpuv1.UpgradingLabel, Operator: corev1.NodeSelectorOpDoesNotExist}},
		}},
	}}}

	s.initContainer(b, d.component)
	d.container.Name, d.container.SecurityContext = d.component+"-container", privileged()
	b.Container(d.container, slices.Concat([]workload.Mount{sysMount}, d.mounts)...)
	if d.extend != nil {
		d.extend(b)
	}

	set := b.DaemonSet()
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: s.podSelector(d.component)}
	set.Spec.UpdateStrategy = updateStrategy(d.policy)
	s.Objects = append(s.Objects, set)
}

// configLabel, on a component's pods, names their DeviceConfig.
const configLabel = "daemonset-name"

// LeavesFor reports whether a pod is a component's, which leaves a Node that gets these labels.
func LeavesFor(pod *corev1.Pod, nodeLabels map[string]string) bool {
	_, upgrading := nodeLabels[gpuv1.UpgradingLabel]
	return upgrading && pod.Labels[configLabel] != "" && pod.Labels[gpuv1.DriverUserLabel] == "true"
}

// podSelector is the AMD GPU Operator's, so that its DaemonSets can be taken over: a selector cannot be edited.
func (s *stack) podSelector(component string) map[string]string {
	selector := map[string]string{configLabel: s.config.Name}
	if component != DevicePlugin && component != NodeLabeller {
		selector["app.kubernetes.io/name"] = component
	}
	return selector
}

func updateStrategy(policy *gpuv1.DaemonSetUpgradeSpec) appsv1.DaemonSetUpdateStrategy {
	chosen := ptr.Deref(policy, gpuv1.DaemonSetUpgradeSpec{})
	if chosen.UpgradeStrategy == string(appsv1.OnDeleteDaemonSetStrategyType) {
		return appsv1.DaemonSetUpdateStrategy{Type: appsv1.OnDeleteDaemonSetStrategyType}
	}
	return appsv1.DaemonSetUpdateStrategy{
		Type:          appsv1.RollingUpdateDaemonSetStrategyType,
		RollingUpdate: &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromInt32(max(1, chosen.MaxUnavailable)))},
	}
}

// initContainer waits for the driver. The labeller's first brings the blacklist up to date.
func (s *stack) initContainer(b *workload.Builder, component string) {
	script := `until [ -d /sys/class/kfd ] && [ -d /sys/module/amdgpu/drivers ]; do echo "waiting for amdgpu"; sleep 2; done`
	switch s.spec.Driver.DriverType {
	case gpuv1.DriverVFPassthrough:
		script = `until [ -d /sys/module/gim/drivers ]; do echo "waiting for gim"; sleep 2; done`
	case gpuv1.DriverPFPassthrough:
		return
	default:
	}
	mounts := []workload.Mount{sysMount}
	if component == NodeLabeller {
		file := "/host-etc/modprobe.d/blacklist-amdgpu.conf"
		if s.openShift {
			file = "/host-etc/modprobe.d/blacklist-amdgpu-by-operator.conf"
		}
		blacklist := "rm -f " + file
		if isSet(s.spec.Driver.Blacklist) {
			blacklist = "mkdir -p /host-etc/modprobe.d; echo 'blacklist amdgpu' > " + file
		}
		script = "set -e; " + blacklist + "; " + script
		mounts = append(mounts, workload.HostPath("etc", "/etc", corev1.HostPathDirectory).At("/host-etc"))
	}
	b.InitContainer(corev1.Container{
		Name: "driver-init", Image: cmp.Or(s.spec.CommonConfig.InitContainerImage, "busybox:1.36"),
		Command: []string{"sh", "-c", script}, SecurityContext: privileged(),
	}, mounts...)
}
