package image

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// +kubebuilder:rbac:groups=provisioning.dpu.nvidia.com,resources=dpus;dpusets,verbs=get;list;watch

// users names the DPUSets that refer to an image and the DPUs that still need it.
func users(ctx context.Context, cache client.Reader, image client.Object, neededBy func(client.Object) string) ([]string, error) {
	var sets provisioningv1.DPUSetList
	if err := cache.List(ctx, &sets, client.InNamespace(image.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var dpus provisioningv1.DPUList
	if err := cache.List(ctx, &dpus, client.InNamespace(image.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	var names []string
	for i := range sets.Items {
		if neededBy(&sets.Items[i]) == image.GetName() {
			names = append(names, "DPUSet "+sets.Items[i].Name)
		}
	}
	if len(names) > 0 {
		// A set's DPUs come and go, and naming them would cost a write each time.
		return names, nil
	}
	for i := range dpus.Items {
		if neededBy(&dpus.Items[i]) == image.GetName() {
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

// softwareNeededBy is neededBy for BlueFieldSoftware. The agent fetches NIC firmware from it after the install.
func softwareNeededBy(object client.Object) string {
	switch user := object.(type) {
	case *provisioningv1.DPUSet:
		if software := user.Spec.DPUTemplate.Spec.BlueFieldSoftware; software != nil {
			return software.Name
		}
	case *provisioningv1.DPU:
		if user.Status.Phase != provisioningv1.DPUReady && !meta.IsStatusConditionTrue(user.Status.Conditions, provisioningv1.DPUCondDPUClusterReady) {
			return user.Spec.BlueFieldSoftware
		}
	}
	return ""
}

// watchUsers has an image reconciled when an object comes to need it, or ceases to.
func watchUsers(neededBy func(client.Object) string) (handler.EventHandler, builder.Predicates) {
	needed := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, user client.Object) []reconcile.Request {
		if name := neededBy(user); name != "" {
			return kube.Request(user.GetNamespace(), name)
		}
		return nil
	})
	return needed, builder.WithPredicates(kube.Changed(func(old, updated client.Object) bool { return neededBy(old) != neededBy(updated) }))
}
