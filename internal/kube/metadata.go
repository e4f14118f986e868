package kube

import (
	"encoding/json"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// SyncMetadata puts labels and annotations on an object in memory, and takes off
// those that an earlier call put there and this one does not. It leaves others alone.
func SyncMetadata(object *metav1.ObjectMeta, wantedLabels, wantedAnnotations map[string]string) {
	syncKeys(object, &object.Labels, wantedLabels, provisioningv1.LastAppliedLabelsAnnotation)
	syncKeys(object, &object.Annotations, wantedAnnotations, provisioningv1.LastAppliedAnnotationsAnnotation)
}

func syncKeys(object *metav1.ObjectMeta, current *map[string]string, wanted map[string]string, record string) {
	// A damaged record only means that nothing is pruned this once.
	var applied map[string]string
	if json.Unmarshal([]byte(object.Annotations[record]), &applied) == nil {
		for key := range applied {
			delete(*current, key)
		}
	}
	if len(wanted) == 0 {
		delete(object.Annotations, record)
		return
	}
	*current = Merged(*current, wanted)
	text, _ := json.Marshal(wanted) //nolint:errchkjson // A map of strings always encodes.
	metav1.SetMetaDataAnnotation(object, record, string(text))
}

// Merged returns the maps laid over one another in a new map. The last wins.
func Merged(layers ...map[string]string) map[string]string {
	sum := map[string]string{}
	for _, layer := range layers {
		maps.Copy(sum, layer)
	}
	return sum
}

// Matches reports whether a selector takes an object. A nil selector takes all, and an invalid one none.
func Matches(selector *metav1.LabelSelector, object metav1.Object) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(object.GetLabels()))
}
