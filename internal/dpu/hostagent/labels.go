package hostagent

import (
	"encoding/json"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const (
	// mirroredAnnotation lists, as JSON, the labels that a DPUNode has from its Node.
	// Each has the time since when the Node has been without it, or null.
	mirroredAnnotation = "pitcrew.dev/node-labels"
	// LabelGrace is how long a label outlasts the Node's. A DPUNode that a DPUSet no longer selects loses its DPUs.
	LabelGrace = 5 * time.Minute
)

// isProgress reports whether a label follows the steps of a driver's upgrade, and so says nothing of the machine.
func isProgress(key string) bool {
	return strings.HasPrefix(key, "nic.pitcrew.dev/") || strings.HasPrefix(key, "kmm.node.kubernetes.io/") ||
		strings.HasPrefix(key, "network.nvidia.com/") || strings.HasSuffix(key, "upgrade-state")
}

// mirrorLabels gives a DPUNode its Node's labels, and returns how soon one that the Node has lost is due to go.
// None goes while the Node lacks the label that its cards should earn it: feature discovery is evidently out.
func mirrorLabels(labels map[string]string, dpuNode *metav1.ObjectMeta, now time.Time) (again time.Duration) {
	var mirrored map[string]*metav1.Time
	if json.Unmarshal([]byte(dpuNode.Annotations[mirroredAnnotation]), &mirrored) != nil || mirrored == nil {
		mirrored = map[string]*metav1.Time{} // A damaged record only means that some labels stay.
	}
	for key, value := range labels {
		if !isProgress(key) {
			metav1.SetMetaDataLabel(dpuNode, key, value)
			mirrored[key] = nil
		}
	}
	for key, since := range mirrored {
		if _, present := labels[key]; present || labels[provisioningv1.DPUEnabledLabel] != "true" {
			mirrored[key] = nil
			continue
		}
		if since == nil {
			since = new(kube.Seconds(now))
			mirrored[key] = since
		}
		if left := since.Add(LabelGrace).Sub(now); left > 0 {
			again = kube.Sooner(again, left)
		} else {
			delete(mirrored, key)
			delete(dpuNode.Labels, key)
		}
	}
	text, _ := json.Marshal(mirrored) //nolint:errchkjson // A map of times always encodes.
	metav1.SetMetaDataAnnotation(dpuNode, mirroredAnnotation, string(text))
	return again
}
