package device

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpunodes,verbs=create;delete

func isHostless(device *provisioningv1.DPUDevice) bool {
	return device.Labels[provisioningv1.HostlessLabel] == "true"
}

// tendHostless gives a card that sits in no host a DPUNode to stand in for one, for as long as it has the label.
func (r *reconciler) tendHostless(ctx context.Context, device *provisioningv1.DPUDevice, around surroundings) error {
	name := provisioningv1.HostlessDPUNodeName(device.Name)
	create, remove := isHostless(device) && around.node == "" && device.DeletionTimestamp == nil, !isHostless(device) && around.node == name
	if !create && !remove {
		return nil
	}
	node, err := kube.Find[provisioningv1.DPUNode](ctx, r.Client, device.Namespace, name)
	switch {
	case err != nil:
	case create && node == nil:
		err = client.IgnoreAlreadyExists(r.Client.Create(ctx, hostlessNode(device)))
	case remove && node != nil && node.DeletionTimestamp == nil && metav1.IsControlledBy(node, device):
		err = client.IgnoreNotFound(r.Client.Delete(ctx, node))
	}
	if err != nil {
		return fmt.Errorf("DPUNode %s: %w", name, err)
	}
	return nil
}

func hostlessNode(device *provisioningv1.DPUDevice) *provisioningv1.DPUNode {
	return &provisioningv1.DPUNode{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: device.Namespace, Name: provisioningv1.HostlessDPUNodeName(device.Name),
			Labels:     map[string]string{provisioningv1.DPUEnabledLabel: "true", provisioningv1.HostlessLabel: "true"},
			Finalizers: []string{provisioningv1.DPUNodeFinalizer},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: provisioningv1.GroupVersion.String(), Kind: "DPUDevice", Name: device.Name, UID: device.UID, Controller: new(true),
			}},
		},
		Spec: provisioningv1.DPUNodeSpec{
			NodeRebootMethod: &provisioningv1.NodeRebootMethod{None: &provisioningv1.None{}},
			DPUs:             []provisioningv1.DPURef{{Name: device.Name}},
		},
	}
}
