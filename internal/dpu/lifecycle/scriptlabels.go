package lifecycle

import (
	"k8s.io/apimachinery/pkg/util/validation"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// scriptLabels returns the labels from the card's own scripts. The prefix is added here,
// so that a card cannot give its Node a label that decides what is scheduled to it.
func scriptLabels(dpu *provisioningv1.DPU) map[string]string {
	labels := map[string]string{}
	if agent := dpu.Status.AgentStatus; agent != nil {
		for name, value := range agent.NodeLabels {
			if key := provisioningv1.ScriptLabelPrefix + name; len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) == 0 {
				labels[key] = value
			}
		}
	}
	return labels
}
