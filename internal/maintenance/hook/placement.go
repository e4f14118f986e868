package hook

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// keepOff keeps the pod away from hosts that are going down. Only its own is
// ruled out: the others may be all that there is, and they come back. A pod that
// the user has pinned to a Node goes there, whatever a stop has put on that Node.
func keepOff(spec *corev1.PodSpec, host Host) {
	if pinned(spec) {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Operator: corev1.TolerationOpExists})
		return
	}
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	if spec.Affinity.NodeAffinity == nil {
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	affinity := spec.Affinity.NodeAffinity
	terms := requiredTerms(spec)
	if len(terms) == 0 {
		terms = make([]corev1.NodeSelectorTerm, 1)
	}
	for i := range terms {
		terms[i].MatchFields = append(terms[i].MatchFields, noneOf(host.DPUNode.Name)...)
	}
	affinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: terms}
	affinity.PreferredDuringSchedulingIgnoredDuringExecution = append(affinity.PreferredDuringSchedulingIgnoredDuringExecution,
		corev1.PreferredSchedulingTerm{Weight: 100, Preference: corev1.NodeSelectorTerm{MatchFields: noneOf(host.Avoid...)}})
}

func requiredTerms(spec *corev1.PodSpec) []corev1.NodeSelectorTerm {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

// pinned reports whether the pod names the Nodes that it may run on.
func pinned(spec *corev1.PodSpec) bool {
	namesNodes := func(r corev1.NodeSelectorRequirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn && (r.Key == corev1.LabelHostname || r.Key == metav1.ObjectNameField)
	}
	return spec.NodeName != "" || spec.NodeSelector[corev1.LabelHostname] != "" ||
		slices.ContainsFunc(requiredTerms(spec), func(term corev1.NodeSelectorTerm) bool {
			return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields), namesNodes)
		})
}

// noneOf has a requirement for each Node, since one on a field takes a single value.
func noneOf(nodes ...string) []corev1.NodeSelectorRequirement {
	requirements := make([]corev1.NodeSelectorRequirement, len(nodes))
	for i, node := range nodes {
		requirements[i] = corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpNotIn, Values: []string{node}}
	}
	return requirements
}
