// Package vfio decides when a Node's GPUs are bound to VFIO for passthrough, or
// given back, and describes the pod that does it.
package vfio

import (
	_ "embed"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	gpuv1 "github.com/pitcrew/pitcrew/api/gpu/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/gpu/operand"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

//go:embed bind.sh
var script string

// taskAnnotation says on a worker which binding it is for.
const taskAnnotation = "gpu.pitcrew.dev/binding"

var (
	virtualFunctions  = []string{"7410", "74b5", "74b9", "7461", "73ae"}
	physicalFunctions = []string{"74a5", "74a2", "74b6", "74a8", "74a0", "74a1", "74a9", "74bd", "740f", "7408", "740c"}
)

// Binding is devices that are, or are about to be, bound on a Node. Its text is kept
// in an annotation of the Node, written before the work begins, so that it can be undone.
type Binding string

// Wanted returns the binding that a DeviceConfig asks for on a Node, or "". The
// version is that of the driver, whose reload makes new virtual functions.
func Wanted(config *gpuv1.DeviceConfig, node *corev1.Node, version string) Binding {
	spec := &config.Spec.Driver
	if !spec.Enabled() || !spec.Passthrough() {
		return ""
	}
	var ids []string
	for _, id := range spec.VFIOConfig.DeviceIDs {
		ids = append(ids, strings.TrimPrefix(strings.ToLower(id), "0x"))
	}
	switch {
	case len(ids) > 0:
	case spec.DriverType == gpuv1.DriverVFPassthrough:
		ids = virtualFunctions
	default:
		ids = physicalFunctions
	}
	return Binding(node.Status.NodeInfo.BootID + "/" + strings.Join(slices.Compact(slices.Sorted(slices.Values(ids))), ",") + "/" + version)
}

// Recorded returns the binding that a Node has a record of, or "".
func Recorded(config *gpuv1.DeviceConfig, node *corev1.Node) Binding {
	return Binding(node.Annotations[config.VFIOReadyLabel()])
}

// Again returns the binding as it would be made in the Node's current boot.
func (b Binding) Again(node *corev1.Node) Binding {
	_, rest, recorded := strings.Cut(string(b), "/")
	if !recorded {
		return ""
	}
	return Binding(node.Status.NodeInfo.BootID + "/" + rest)
}

func (b Binding) parts() (boot string, ids []string) {
	boot, rest, _ := strings.Cut(string(b), "/")
	list, _, _ := strings.Cut(rest, "/")
	return boot, strings.Split(list, ",")
}

// Plan is what should be so for one Node.
type Plan struct {
	// Record is the Node's annotation, and Ready whether it has the label.
	Record Binding
	Ready  bool
	// Action is what a worker should be doing for Record, or "" if there should be none.
	Action string
}

// Decide takes a Node one step towards the wanted binding. The worker may be nil.
func Decide(config *gpuv1.DeviceConfig, node *corev1.Node, worker *corev1.Pod, wanted Binding) Plan {
	recorded := Recorded(config, node)
	boot, _ := recorded.parts()
	succeeded := func(action string) bool {
		return Does(worker, Plan{Record: recorded, Action: action}) && worker.Status.Phase == corev1.PodSucceeded
	}
	unbinding := Does(worker, Plan{Record: recorded, Action: gpuv1.UnloadVFIO})
	switch {
	case recorded == "" || boot != node.Status.NodeInfo.BootID:
		// A reboot unbinds everything. A worker from before must be gone first, or its success would count again.
		if wanted == "" || worker != nil {
			return Plan{}
		}
		return Plan{Record: wanted, Action: gpuv1.LoadVFIO}
	case succeeded(gpuv1.UnloadVFIO):
		return Plan{}
	case recorded != wanted || unbinding:
		return Plan{Record: recorded, Action: gpuv1.UnloadVFIO}
	case metav1.HasLabel(node.ObjectMeta, config.VFIOReadyLabel()) || succeeded(gpuv1.LoadVFIO):
		return Plan{Record: recorded, Ready: true}
	}
	return Plan{Record: recorded, Action: gpuv1.LoadVFIO}
}

// Does reports whether a worker, which may be nil, is the one that a plan needs.
func Does(worker *corev1.Pod, plan Plan) bool {
	return worker != nil && worker.Status.Phase != corev1.PodFailed &&
		worker.Labels[gpuv1.WorkerActionLabel] == plan.Action && worker.Annotations[taskAnnotation] == string(plan.Record)
}

// WorkerName returns the name of a Node's worker.
func WorkerName(config *gpuv1.DeviceConfig, node string) string {
	name := "worker-" + config.Name + "-" + node
	if len(name) > validation.DNS1123SubdomainMaxLength {
		return "worker-" + config.Name + "-" + kube.ShortHash([]byte(node))
	}
	return name
}

// Worker returns the pod for a plan that has an action.
func Worker(config *gpuv1.DeviceConfig, node string, plan Plan, tolerations []corev1.Toleration) *corev1.Pod {
	utils := &config.Spec.CommonConfig.UtilsContainer
	_, ids := plan.Record.parts()
	container := func(name, action string) corev1.Container {
		return corev1.Container{
			Name: name, Image: operand.UtilsImage(config), ImagePullPolicy: utils.ImagePullPolicy,
			Command: []string{"sh", "-c", script, "bind"}, Args: append([]string{action}, ids...),
			SecurityContext:          &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}
	}
	sys := workload.HostPath("sys", "/sys", corev1.HostPathDirectory)
	b := workload.New(config.Namespace, WorkerName(config, node))
	if plan.Action == gpuv1.LoadVFIO && config.Spec.Driver.DriverType == gpuv1.DriverVFPassthrough {
		b.InitContainer(container("wait-for-functions", "wait"), sys)
	}
	b.Container(container("worker", plan.Action), sys,
		workload.HostPath("dev", "/dev", corev1.HostPathDirectory), workload.HostPath("modules", "/lib/modules", corev1.HostPathDirectory))

	spec := b.Pod.Spec
	spec.NodeName, spec.RestartPolicy, spec.Tolerations = node, corev1.RestartPolicyOnFailure, tolerations
	spec.ServiceAccountName, spec.AutomountServiceAccountToken = operand.UtilsAccount, new(false)
	if gpuv1.Name(utils.ImageRegistrySecret) != "" {
		spec.ImagePullSecrets = []corev1.LocalObjectReference{*utils.ImageRegistrySecret}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: b.Namespace, Name: b.Name,
			Labels: map[string]string{gpuv1.WorkerActionLabel: plan.Action}, Annotations: map[string]string{taskAnnotation: string(plan.Record)},
		},
		Spec: spec,
	}
}
