package control

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

type policyReconciler struct{ shared }

// Reconcile says whether a policy can be used, and keeps it while volumes name it.
func (r policyReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	policy, err := kube.Find[storagev1.DPUStoragePolicy](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || policy == nil {
		return reconcile.Result{}, err
	}
	failure := r.served(policy)
	if policy.DeletionTimestamp != nil {
		failure = r.unused(ctx, policy, func(v *storagev1.DPUVolume) bool {
			return v.Spec.DPUStoragePolicyName == policy.Name && v.Status.State != nil
		})
		if failure == nil {
			return reconcile.Result{}, r.setFinalizer(ctx, policy, storagev1.DPUStoragePolicyFinalizer, controllerutil.RemoveFinalizer)
		}
	} else if err := r.setFinalizer(ctx, policy, storagev1.DPUStoragePolicyFinalizer, controllerutil.AddFinalizer); err != nil {
		return reconcile.Result{}, err
	}
	before := policy.DeepCopy()
	stages := r.stages(policy, &policy.Status.Conditions, storagev1.ConditionDPUStoragePolicyReconciled, storagev1.ConditionValid)
	_, invalid := r.readyVendors(ctx, policy)
	failure = errors.Join(report(stages, storagev1.ConditionDPUStoragePolicyReconciled, failure), report(stages, storagev1.ConditionValid, invalid))
	stages.Summarize()
	policy.Status.ObservedGeneration = policy.Generation
	return retryAfter(failure, kube.UpdateStatus(ctx, r.Client, before, policy))
}

// readyVendors returns at least one vendor, or an obstacle. One that is down leaves the others in use.
func (s shared) readyVendors(ctx context.Context, policy *storagev1.DPUStoragePolicy) ([]*storagev1.DPUStorageVendor, error) {
	var ready []*storagev1.DPUStorageVendor
	var unready []string
	for _, name := range policy.Spec.DPUStorageVendors {
		vendor, err := kube.Find[storagev1.DPUStorageVendor](ctx, s.Cache, policy.Namespace, name)
		if err != nil {
			return nil, err
		}
		if vendor == nil {
			return nil, pendingf("DPUStorageVendor %s does not exist", name)
		}
		if why := kube.Unmet(vendor.Status.Conditions, vendor.Generation, storagev1.ConditionReady); why != "" {
			unready = append(unready, "DPUStorageVendor "+name+": "+why)
		} else {
			ready = append(ready, vendor)
		}
	}
	if len(ready) == 0 {
		return nil, pendingf("%s", kube.Some(unready))
	}
	return ready, nil
}
