package kube

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
)

// Cache indexes, for client.MatchingFields. Values are bare names: add
// client.InNamespace to keep to one namespace.
const (
	// IndexDPUNodeByName finds a DPUNode in any namespace.
	IndexDPUNodeByName = "name"
	// IndexDPUNodeByDevice finds the DPUNodes that list a DPUDevice.
	IndexDPUNodeByDevice = "device"
	// IndexDPUNodeByScript finds the DPUNodes that reboot by a ConfigMap's script.
	IndexDPUNodeByScript = "script"
	// IndexDPUByName finds a DPU in any namespace.
	IndexDPUByName = "name"
	// IndexDPUByDevice finds the DPUs of a DPUDevice.
	IndexDPUByDevice = "device"
	// IndexDPUByNode finds the DPUs of a DPUNode.
	IndexDPUByNode = "node"
	// IndexDPUByBFB finds the DPUs that name a BFB.
	IndexDPUByBFB = "bfb"
	// IndexDPUByFlavor finds the DPUs that name a DPUFlavor.
	IndexDPUByFlavor = "flavor"
)

func addIndexes(ctx context.Context, indexer client.FieldIndexer) error {
	return errors.Join(
		Index(ctx, indexer, IndexDPUNodeByName, func(n *provisioningv1.DPUNode) []string { return []string{n.Name} }),
		Index(ctx, indexer, IndexDPUNodeByDevice, func(n *provisioningv1.DPUNode) []string {
			names := make([]string, len(n.Spec.DPUs))
			for i, device := range n.Spec.DPUs {
				names[i] = device.Name
			}
			return names
		}),
		Index(ctx, indexer, IndexDPUNodeByScript, func(n *provisioningv1.DPUNode) []string {
			if method := n.Spec.NodeRebootMethod; method != nil && method.Script != nil {
				return []string{method.Script.Name}
			}
			return nil
		}),
		Index(ctx, indexer, IndexDPUByName, func(d *provisioningv1.DPU) []string { return []string{d.Name} }),
		Index(ctx, indexer, IndexDPUByDevice, func(d *provisioningv1.DPU) []string { return []string{d.Spec.DPUDeviceName} }),
		Index(ctx, indexer, IndexDPUByNode, func(d *provisioningv1.DPU) []string { return []string{d.Spec.DPUNodeName} }),
		Index(ctx, indexer, IndexDPUByBFB, func(d *provisioningv1.DPU) []string { return []string{d.Spec.BFB} }),
		Index(ctx, indexer, IndexDPUByFlavor, func(d *provisioningv1.DPU) []string { return []string{d.Spec.DPUFlavor} }),
	)
}

// Index adds a cache index with a typed function for its values.
func Index[T any, P interface {
	*T
	client.Object
}](ctx context.Context, indexer client.FieldIndexer, name string, values func(P) []string) error {
	return indexer.IndexField(ctx, P(new(T)), name, func(object client.Object) []string {
		typed, ok := object.(P)
		if !ok {
			return nil
		}
		return values(typed)
	})
}
