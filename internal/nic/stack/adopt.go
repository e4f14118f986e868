package stack

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	nicv1 "github.com/pitcrew/pitcrew/api/nic/v1alpha1"
)

// PlatformOfPod returns the platform that the Network Operator made a driver pod for, and whether
// the pod says. It does not rely on the Node's labels, which may have gone with that operator's chart.
func PlatformOfPod(pod *corev1.Pod, node *corev1.Node) (Platform, bool) {
	value := func(label string) string {
		if selected := pod.Spec.NodeSelector[label]; selected != "" {
			return selected
		}
		return node.Labels[label]
	}
	p := Platform{value(nicv1.OSLabel), value(nicv1.OSVersionLabel), value(nicv1.KernelLabel), value(corev1.LabelArchStable)}
	return p, p.OS != "" && p.Version != "" && p.Kernel != "" && p.Arch != ""
}

// AdoptedRevision returns the revision of a driver pod that the Network Operator made. It is the current one if the pod has
// the policy's version and environment. The pool's image is the pod's, and the rest of what a revision covers is taken on trust.
func AdoptedRevision(driver *nicv1.OFEDDriverSpec, pool Pool, pod *corev1.Pod) string {
	images := []string{driver.Name() + ":" + pool.SourceTag(driver.Version), driver.Name() + ":" + pool.PrecompiledTag(driver.Version)}
	lacks := func(wanted corev1.EnvVar) bool {
		return !slices.ContainsFunc(pod.Spec.Containers[0].Env, func(v corev1.EnvVar) bool {
			return v.Name == wanted.Name && equality.Semantic.DeepDerivative(wanted, v)
		})
	}
	if !slices.Contains(images, pool.Image) || slices.ContainsFunc(driver.Env, lacks) {
		return "adopted"
	}
	return Revision(driver, pool)
}
