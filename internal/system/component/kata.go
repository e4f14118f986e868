package component

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/workload"
)

func buildKata(b *build) {
	section := b.spec.Security.Kata
	var shims []string
	for _, shim := range section.Shims {
		shims = append(shims, string(shim))
	}
	if shims = slices.Compact(slices.Sorted(slices.Values(shims))); len(shims) == 0 {
		shims = []string{string(operatorv1.KataShimQEMU)}
	}
	w := b.start("kata-deploy", workload.Rule("", "nodes", "get patch"), workload.Rule(nodev1.GroupName, "runtimeclasses", readVerbs))
	w.Pod.Spec.HostPID, w.Pod.Spec.NodeSelector = true, kube.Merged(w.Pod.Spec.NodeSelector, section.NodeSelector)

	main := b.container("kube-kata", kataImage, &operatorv1.DefaultOverridesConfiguration{ImageComponentConfig: *orZero(section.Daemon)}, "")
	main.Command = []string{"/opt/kata-artifacts/scripts/kata-deploy.sh", "install"}
	main.Env = []corev1.EnvVar{
		nodeName("NODE_NAME"), {Name: "SHIMS", Value: strings.Join(shims, " ")}, {Name: "DEFAULT_SHIM", Value: shims[0]},
		{Name: "CREATE_RUNTIMECLASSES", Value: "false"}, {Name: "CREATE_DEFAULT_RUNTIMECLASS", Value: "false"},
	}
	// The installer edits config.toml, whatever the node calls it.
	config := "/etc/containerd/" + cmp.Or(section.ContainerdConfigFileName, "config-mlnx.toml")
	b.daemonSet(w.Container(main,
		workload.HostPath("containerd", config, corev1.HostPathFile).At("/etc/containerd/config.toml"),
		workload.HostPath("host", "/", "").At("/host"),
	))
	for _, shim := range shims {
		b.add(&nodev1.RuntimeClass{
			ObjectMeta: metav1.ObjectMeta{Name: "kata-" + shim}, Handler: "kata-" + shim,
			Overhead: &nodev1.Overhead{PodFixed: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m"), corev1.ResourceMemory: resource.MustParse("160Mi")}},
			// The installer sets this once the runtime is there.
			Scheduling: &nodev1.Scheduling{NodeSelector: map[string]string{"katacontainers.io/kata-runtime": "true"}},
		})
	}
}
