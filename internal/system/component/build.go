package component

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/kube/workload/cni"
)

// The images that a config need not name.
const (
	flannelImage         = "ghcr.io/flannel-io/flannel:v0.26.7"
	flannelCNIImage      = "ghcr.io/flannel-io/flannel-cni-plugin:v1.6.2-flannel1"
	multusImage          = "ghcr.io/k8snetworkplumbingwg/multus-cni:v4.1.4"
	nvipamImage          = "ghcr.io/mellanox/nvidia-k8s-ipam:v0.3.7"
	stateMetricsImage    = "registry.k8s.io/kube-state-metrics/kube-state-metrics:v2.15.0"
	problemDetectorImage = "registry.k8s.io/node-problem-detector/node-problem-detector:v0.8.20"
	collectorImage       = "docker.io/otel/opentelemetry-collector-contrib:0.123.0"
	kataImage            = "quay.io/kata-containers/kata-deploy:3.17.0"

	// DevicePluginImage serves hosts too.
	DevicePluginImage = "ghcr.io/k8snetworkplumbingwg/sriov-network-device-plugin:v3.9.0"
)

const (
	// prefix keeps our objects apart from those of a chart for the same program.
	prefix    = "pitcrew-"
	readVerbs = "get list watch"
)

// build is one component in the making.
type build struct {
	Site
	spec      *spec
	overrides *operatorv1.Overrides
	component *Component

	objects []client.Object
	err     error
}

// tree is a part of another program's configuration.
type tree = map[string]any

func (b *build) add(objects ...client.Object) { b.objects = append(b.objects, objects...) }

// start begins a workload, with an account of its own if it needs rights.
func (b *build) start(name string, rules ...rbacv1.PolicyRule) *workload.Builder {
	w := workload.New(b.Namespace, prefix+name, b.PullSecrets...)
	w.Pod.Labels = map[string]string{provisioningv1.ComponentLabel: b.component.Name}
	w.Pod.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "linux"}
	if len(rules) > 0 {
		w.Pod.Spec.ServiceAccountName = w.Name
		b.add(workload.Identity(b.Namespace, w.Name, w.Name, rules...)...)
	}
	return w
}

// container returns a privileged one, unless the config says otherwise with this image and small requests.
func (b *build) container(name, image string, overrides *operatorv1.DefaultOverridesConfiguration, older operatorv1.Image) corev1.Container {
	container := workload.Overridden(corev1.Container{
		Name: name, Image: image, SecurityContext: &corev1.SecurityContext{Privileged: new(true), RunAsUser: new(int64(0))},
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("32Mi")}},
	}, overrides, older)
	if container.Image == "" {
		b.err = errors.New("it runs pitcrew's own image: start the manager with --image")
	}
	return container
}

// file adds a ConfigMap, named like the workload, with the JSON that it reads at its start.
func (b *build) file(w *workload.Builder, files map[string]tree) {
	configMap := &corev1.ConfigMap{Data: map[string]string{}}
	configMap.Namespace, configMap.Name = b.Namespace, w.Name
	for key, content := range files {
		text, err := json.MarshalIndent(content, "", "  ")
		configMap.Data[key], b.err = string(text), errors.Join(b.err, err)
	}
	b.add(configMap)
	w.RestartOn(fmt.Append(nil, configMap.Data))
}

// daemonSet adds the workload, to run on every DPU from the moment that it joins.
func (b *build) daemonSet(w *workload.Builder) {
	pod := &w.Pod.Spec
	pod.HostNetwork, pod.PriorityClassName = true, "system-node-critical"
	pod.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	set := w.DaemonSet()
	// With one at a time, a single DPU that is down would hold up every update.
	set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("25%"))}
	b.add(set)
}

// deployment adds the workload, with its replicas on different DPUs if there are enough.
func (b *build) deployment(w *workload.Builder, replicas int32) {
	deployment := w.Deployment(replicas)
	deployment.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: deployment.Spec.Selector},
	}
	b.add(deployment)
}

func (b *build) cniBin() workload.Mount {
	return cni.Bin(cmp.Or(b.overrides.DPUCNIBinPath, cni.BinDir))
}

func (b *build) cniConfDir() string { return cmp.Or(b.overrides.DPUCNIConfigPath, cni.ConfDir) }

func nodeName(variable string) corev1.EnvVar { return workload.FieldEnv(variable, "spec.nodeName") }
