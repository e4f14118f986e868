package spiffe

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	operatorv1 "github.com/pitcrew/pitcrew/api/operator/v1alpha1"
	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

const (
	entryCRD = "clusterstaticentries.spire.spiffe.io"
	// namespaceLabel goes with the device's name, since an entry has no namespace of its own.
	namespaceLabel = provisioningv1.Prefix + "dpudevice-namespace"
)

var entryKind = schema.GroupVersionKind{Group: "spire.spiffe.io", Version: "v1alpha1", Kind: "ClusterStaticEntry"}

func emptyEntry() *unstructured.Unstructured {
	entry := &unstructured.Unstructured{}
	entry.SetGroupVersionKind(entryKind)
	return entry
}

func entryName(device *provisioningv1.DPUDevice) string {
	return "dpu-agent-" + strings.ToLower(device.Spec.SerialNumber)
}

// entryFor gives the agent's identity to root on the one card that the SPIRE server has attested.
func entryFor(device *provisioningv1.DPUDevice, settings *operatorv1.SPIFFEConfiguration) *unstructured.Unstructured {
	entry := emptyEntry()
	entry.SetName(entryName(device))
	entry.SetLabels(map[string]string{provisioningv1.DPUDeviceNameLabel: device.Name, namespaceLabel: device.Namespace})
	entry.Object["spec"] = map[string]any{
		"spiffeID":    AgentID(settings.SPIRETrustDomain, device.Spec.SerialNumber),
		"parentID":    parentID(settings.SPIRETrustDomain, device.Spec.SerialNumber),
		"selectors":   []any{"unix:uid:0"},
		"x509SVIDTTL": "1h",
		"jwtSVIDTTL":  "2m",
		"hint":        "dpu-agent",
		"className":   settings.SPIREControllerManagerClassName,
	}
	return entry
}

// isFor also takes in an entry that another operator made, without the namespace.
func isFor(entry *unstructured.Unstructured, device *provisioningv1.DPUDevice) bool {
	labels := entry.GetLabels()
	return labels[provisioningv1.DPUDeviceNameLabel] == device.Name && (labels[namespaceLabel] == "" || labels[namespaceLabel] == device.Namespace)
}

// verdict is the device's condition. It is True if there is no reason.
type verdict struct{ reason, message string }

// judge reads what SPIRE's controller has made of an entry.
func judge(entry *unstructured.Unstructured) verdict {
	flag := func(name string) bool {
		value, _, _ := unstructured.NestedBool(entry.Object, "status", name)
		return value
	}
	subject := "ClusterStaticEntry " + entry.GetName()
	switch {
	case entry.GetDeletionTimestamp() != nil:
		return verdict{"EntryPending", subject + " is being deleted, and will be made again"}
	case flag("masked"):
		return verdict{"EntryMasked", subject + " is masked by another entry with the same IDs and selectors"}
	case flag("set"):
		return verdict{}
	}
	class, _, _ := unstructured.NestedString(entry.Object, "spec", "className")
	return verdict{"EntryPending", "the SPIRE controller manager of class " + class + " has not set " + subject + " on the server"}
}
