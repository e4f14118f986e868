// Package set serves DPUSets. For each device it keeps the DPU that a set asks
// for, and it speaks for that DPU to the coordinator, so that the change on a
// host outlasts the DPU that an upgrade deletes.
package set

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/dpu/node"
	"github.com/pitcrew/pitcrew/internal/kube"
)

const setKind = "DPUSet"

// Selects reports whether a set wants a DPU for a device of a node.
func Selects(set *provisioningv1.DPUSet, dpuNode *provisioningv1.DPUNode, device *provisioningv1.DPUDevice) bool {
	return set.DeletionTimestamp == nil && dpuNode.DeletionTimestamp == nil && device.DeletionTimestamp == nil &&
		set.Namespace == dpuNode.Namespace && set.Namespace == device.Namespace &&
		node.Lists(dpuNode, device.Name) && device.Labels[provisioningv1.DPUNodeNameLabel] == dpuNode.Name &&
		kube.Matches(set.Spec.DPUNodeSelector, dpuNode) &&
		kube.Matches(set.Spec.DPUDeviceSelector, device) &&
		kube.Matches(&metav1.LabelSelector{MatchLabels: set.Spec.DPUSelector}, device)
}

// skips reports whether a set passes over a device that it selects. has is the device's DPU, or nil. A DPU
// that the set already has stays, since astraEnabled is no reason to take a card out of service.
func skips(set *provisioningv1.DPUSet, device *provisioningv1.DPUDevice, has *provisioningv1.DPU) bool {
	return ptr.Deref(set.Spec.DPUTemplate.Spec.AstraEnabled, false) && device.Status.DPUType != provisioningv1.DPUTypeBlueField4 &&
		(has == nil || !belongsTo(has, set))
}

// build returns the DPU that a set wants for a device, without a cluster. Its
// labels and annotations are yet to go through kube.SyncMetadata.
func build(set *provisioningv1.DPUSet, dpuNode string, device *provisioningv1.DPUDevice) *provisioningv1.DPU {
	template := set.Spec.DPUTemplate.DeepCopy()
	own := ptr.Deref(device.Spec.Cluster, provisioningv1.DPUDeviceClusterSpec{})
	cluster := ptr.Deref(template.Spec.Cluster, provisioningv1.ClusterSpec{})
	cluster.NodeLabels = kube.Merged(cluster.NodeLabels, own.NodeLabels)
	cluster.NodeAnnotations = kube.Merged(cluster.NodeAnnotations, own.NodeAnnotations)

	dpu := &provisioningv1.DPU{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: set.Namespace,
			Name:      provisioningv1.DPUName(dpuNode, device.Name),
			Labels: kube.Merged(set.Labels, device.Labels, map[string]string{
				provisioningv1.DPUSetNameLabel:          set.Name,
				provisioningv1.DPUSetNamespaceLabel:     set.Namespace,
				provisioningv1.DPUDeviceNameLabel:       device.Name,
				provisioningv1.DPUNodeNameLabel:         dpuNode,
				provisioningv1.DPUTemplateSpecHashLabel: kube.JSONHash(set.Spec.DPUTemplate.Spec),
			}),
			Annotations:     template.Annotations,
			Finalizers:      []string{provisioningv1.DPUFinalizer},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, provisioningv1.GroupVersion.WithKind(setKind))},
		},
		Spec: provisioningv1.DPUSpec{
			DPUNodeName:   dpuNode,
			DPUDeviceName: device.Name,
			SerialNumber:  device.Spec.SerialNumber,
			BFB:           template.Spec.BFB.Name,
			DPUFlavor:     template.Spec.DPUFlavor,
			NodeEffect:    template.Spec.NodeEffect,
			Cluster:       provisioningv1.K8sCluster{ClusterSpec: cluster},
			AstraEnabled:  template.Spec.AstraEnabled,
			SecureBoot:    template.Spec.SecureBoot,
		},
	}
	if software := template.Spec.BlueFieldSoftware; software != nil {
		dpu.Spec.BlueFieldSoftware = software.Name
	}
	return dpu
}

// unusable says why a set can neither make nor update the DPU of a device, or returns an empty reason.
func unusable(set *provisioningv1.DPUSet, device *provisioningv1.DPUDevice) (reason, message string) {
	template := set.Spec.DPUTemplate.Spec
	if template.Cluster == nil || device.Spec.Cluster == nil {
		return "", ""
	}
	for _, pair := range [][2]map[string]string{
		{template.Cluster.NodeLabels, device.Spec.Cluster.NodeLabels},
		{template.Cluster.NodeAnnotations, device.Spec.Cluster.NodeAnnotations},
	} {
		for _, key := range slices.Sorted(maps.Keys(pair[0])) {
			if value, ok := pair[1][key]; ok && value != pair[0][key] {
				return provisioningv1.ReasonClusterMetadataConflict, fmt.Sprintf("the set and DPUDevice %s give %s different values", device.Name, key)
			}
		}
	}
	return "", ""
}

// drift returns how a DPU differs from the wanted one in ways that need a flash, or nil.
func drift(has, wants *provisioningv1.DPUSpec) *provisioningv1.DPUOutdated {
	flag := func(b *bool) string {
		if b == nil {
			return "unset"
		}
		return fmt.Sprint(*b)
	}
	var reason string
	var fields []string
	for _, f := range []struct{ reason, name, has, wants string }{
		{provisioningv1.ReasonOutdatedBFB, "BFB", has.BFB, wants.BFB},
		{provisioningv1.ReasonOutdatedDPUFlavor, "DPUFlavor", has.DPUFlavor, wants.DPUFlavor},
		{provisioningv1.ReasonOutdatedSecureBoot, "SecureBoot", flag(has.SecureBoot), flag(wants.SecureBoot)},
		{provisioningv1.ReasonOutdatedBlueFieldSoftware, "BlueFieldSoftware", has.BlueFieldSoftware, wants.BlueFieldSoftware},
	} {
		if f.has != f.wants {
			reason = cmp.Or(reason, f.reason)
			fields = append(fields, fmt.Sprintf("%s: %s -> %s", f.name, f.has, f.wants))
		}
	}
	if reason == "" {
		return nil
	}
	return &provisioningv1.DPUOutdated{Reason: reason, Message: "the set now asks for " + strings.Join(fields, ", ")}
}

// collisionLabel marks a DPU that another set would also like to have.
func collisionLabel(set string) string {
	const room = validation.DNS1123LabelMaxLength - len("collision-dpuset-")
	if len(set) > room {
		hash := kube.ShortHash([]byte(set))
		set = set[:room-len(hash)] + hash
	}
	return provisioningv1.CollisionLabelPrefix + set
}
