package hostplugin

import (
	"cmp"
	"encoding/json"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	noderesourcesv1 "github.com/pitcrew/pitcrew/api/noderesources/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/hardware/vfpool"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
	"github.com/pitcrew/pitcrew/internal/system/component"
)

const componentName = "node-sriov-device-plugin"

func daemonSetName(group string) string { return componentName + "-" + group }

// daemonSet returns the plugin for the hosts that have the same ranges.
func (p *pass) daemonSet(group string, ranges []vfpool.Range) *appsv1.DaemonSet {
	text, _ := json.Marshal(ranges) //nolint:errchkjson // Strings and numbers always encode.
	config := workload.Scratch("config", "/etc/pcidp")
	w := workload.New(p.Namespace, daemonSetName(group), p.config.Spec.ImagePullSecrets...)
	w.InitContainer(corev1.Container{
		Name: "config", Image: cmp.Or(string(p.settings.InitImage), p.Images.Own),
		Args: []string{"agent", "vf-config", string(text)}, SecurityContext: workload.Unprivileged(),
	}, config)
	w.Container(corev1.Container{
		Name: "kube-sriovdp", Image: cmp.Or(string(p.settings.Image), component.DevicePluginImage),
		SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
	}, append(component.DevicePluginMounts(), config)...)

	w.Pod.Labels = map[string]string{provisioningv1.ComponentLabel: componentName}
	pod := &w.Pod.Spec
	pod.HostNetwork, pod.PriorityClassName = true, "system-node-critical"
	pod.NodeSelector = map[string]string{noderesourcesv1.PluginLabel: group}
	pod.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	// A plugin that stops removes its sockets, so the next must not have made its own by then.
	pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
		TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: w.Pod.Labels},
	}}}}
	set := w.DaemonSet()
	set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateDaemonSet{MaxUnavailable: new(intstr.FromString("25%"))}
	workload.Mirror(p.Images, set)
	return set
}
