package privilege

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// templatePaths lead from each kind that the policy covers to what has a pod's metadata and spec.
var templatePaths = map[schema.GroupKind][]string{
	{Kind: "Pod"}:                        {},
	{Kind: "ReplicationController"}:      {"spec", "template"},
	{Group: "apps", Kind: "DaemonSet"}:   {"spec", "template"},
	{Group: "apps", Kind: "Deployment"}:  {"spec", "template"},
	{Group: "apps", Kind: "ReplicaSet"}:  {"spec", "template"},
	{Group: "apps", Kind: "StatefulSet"}: {"spec", "template"},
	{Group: "batch", Kind: "Job"}:        {"spec", "template"},
	{Group: "batch", Kind: "CronJob"}:    {"spec", "jobTemplate", "spec", "template"},
}

// PodTemplate returns a workload's pod template, not a copy of it, or nil if the object has none.
func PodTemplate(object *unstructured.Unstructured) map[string]any {
	path, found := templatePaths[object.GroupVersionKind().GroupKind()]
	if !found {
		return nil
	}
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	template, _ := value.(map[string]any)
	return template
}

// Needed reports whether an object is a workload with a privileged container.
func Needed(object *unstructured.Unstructured) bool {
	spec, _ := PodTemplate(object)["spec"].(map[string]any)
	for _, field := range []string{"containers", "initContainers"} {
		containers, _ := spec[field].([]any)
		for _, item := range containers {
			container, _ := item.(map[string]any)
			if privileged, _, _ := unstructured.NestedBool(container, "securityContext", "privileged"); privileged {
				return true
			}
		}
	}
	return false
}
