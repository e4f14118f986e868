package image

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus;dpusets,verbs=get;list;watch

// users names the DPUSets that refer to a BFB and the DPUs that have yet to install it.
func users(ctx context.Context, cache client.Reader, image *provisioningv1.BFB) ([]string, error) {
	var sets provisioningv1.DPUSetList
	if err := cache.List(ctx, &sets, client.InNamespace(image.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var dpus provisioningv1.DPUList
	if err := cache.List(ctx, &dpus, client.InNamespace(image.Namespace), client.MatchingFields{kube.IndexDPUByBFB: image.Name}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var names []string
	for i := range sets.Items {
		if neededBy(&sets.Items[i]) == image.Name {
			names = append(names, "DPUSet "+sets.Items[i].Name)
		}
	}
	if len(names) > 0 {
		// A set's DPUs come and go, and naming them would cost a write each time.
		return names, nil
	}
	for i := range dpus.Items {
		if neededBy(&dpus.Items[i]) == image.Name {
			names = append(names, "DPU "+dpus.Items[i].Name)
		}
	}
	return names, nil
}

// neededBy returns the name of the BFB that a DPUSet or a DPU still needs, if any.
func neededBy(object client.Object) string {
	switch user := object.(type) {
	case *provisioningv1.DPUSet:
		return user.Spec.DPUTemplate.Spec.BFB.Name
	case *provisioningv1.DPU:
		if user.Status.Phase != provisioningv1.DPUReady && !meta.IsStatusConditionTrue(user.Status.Conditions, provisioningv1.DPUCondOSInstalled) {
			return user.Spec.BFB
		}
	}
	return ""
}
