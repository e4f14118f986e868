package fleet

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// addTrustedHosts names the Nodes whose agent has yet to find their cards. Until it has, a DPUSet has nothing to wait for.
func (s *summary) addTrustedHosts(o Objects) {
	dpuNodes := byKey(o.DPUNodes)
	for _, config := range sorted(o.Configs) {
		if config.Spec.DeploymentMode != operatorv1.DeploymentModeHostTrusted {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(o.NodeStates)) {
			key := types.NamespacedName{Namespace: config.Namespace, Name: name}
			if o.NodeStates[name].Labels[provisioningv1.DPUEnabledLabel] == "true" && dpuNodes[key] == nil {
				s.block(KindDPUNode, &metav1.ObjectMeta{Namespace: key.Namespace, Name: name}, name, &lag{
					reason:  ReasonNotSeen,
					message: "the Node is labelled as having a DPU, and its agent in pod " + provisioningv1.HostAgentPodName(name) + " has not found one yet",
				})
			}
		}
	}
}
