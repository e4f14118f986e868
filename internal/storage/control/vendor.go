package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	kubestoragev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/kube/remote"
)

type vendorReconciler struct {
	shared
	// deploying keeps one vendor's removal of the node driver from crossing another's installation.
	deploying sync.Mutex
}

// Reconcile finds the clusters in which a vendor can be used, and gives them the node driver.
func (r *vendorReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	vendor, err := kube.Find[storagev1.DPUStorageVendor](ctx, r.Client, request.Namespace, request.Name)
	if err != nil || vendor == nil {
		return reconcile.Result{}, err
	}
	visit, cancel := context.WithTimeout(ctx, visitTimeout)
	defer cancel()
	var failure error
	if vendor.DeletionTimestamp != nil {
		if failure = r.release(visit, vendor); failure == nil {
			return reconcile.Result{}, r.setFinalizer(ctx, vendor, storagev1.DPUStorageVendorFinalizer, controllerutil.RemoveFinalizer)
		}
	} else if err := r.setFinalizer(ctx, vendor, storagev1.DPUStorageVendorFinalizer, controllerutil.AddFinalizer); err != nil {
		return reconcile.Result{}, err
	}
	before := vendor.DeepCopy()
	if failure == nil {
		failure = r.survey(visit, vendor)
	}
	stages := r.stages(vendor, &vendor.Status.Conditions, storagev1.ConditionDPUStorageVendorReconciled)
	failure = report(stages, storagev1.ConditionDPUStorageVendorReconciled, failure)
	stages.Summarize()
	vendor.Status.ObservedGeneration = vendor.Generation
	return retryAfter(failure, kube.UpdateStatus(ctx, r.Client, before, vendor))
}

func (r *vendorReconciler) survey(ctx context.Context, vendor *storagev1.DPUStorageVendor) error {
	if err := r.served(vendor); err != nil {
		return err
	}
	targets, err := r.clusters.Select(ctx, r.Cache, nil)
	if err != nil {
		return err
	}
	var having []storagev1.ObjectReference
	var lacking []string
	for _, target := range targets {
		ref := storagev1.ObjectReference{Namespace: target.Key().Namespace, Name: target.Key().Name}
		if target.Cluster == nil {
			// It is taken to be as it was, so that a restart changes nothing.
			if lacking = append(lacking, fmt.Sprintf("DPUCluster %s is not connected", target.Key())); slices.Contains(vendor.Status.DPUClusters, ref) {
				having = append(having, ref)
			}
			continue
		}
		_, err := driverOf(ctx, target.Cluster, vendor.Spec.StorageClassName)
		if known, ok := errors.AsType[obstacle](err); ok {
			lacking = append(lacking, known.message)
			continue
		}
		if err == nil {
			err = r.deployDriver(ctx, target.Cluster)
		}
		if err != nil {
			return fmt.Errorf("DPUCluster %s: %w", target.Key(), err)
		}
		having = append(having, ref)
	}
	switch vendor.Status.DPUClusters = having; {
	case len(targets) == 0:
		return pendingf("there is no DPUCluster")
	case len(having) == 0:
		return pendingf("%s", kube.Some(lacking))
	}
	return nil
}

// driverOf returns the CSIDriver of a StorageClass, or an obstacle.
func driverOf(ctx context.Context, cluster *remote.Cluster, className string) (*kubestoragev1.CSIDriver, error) {
	class, err := kube.Find[kubestoragev1.StorageClass](ctx, cluster.Client, "", className)
	switch {
	case err != nil:
		return nil, err
	case class == nil:
		return nil, pendingf("DPUCluster %s has no StorageClass %s", cluster.Key, className)
	case ptr.Deref(class.VolumeBindingMode, "") == kubestoragev1.VolumeBindingWaitForFirstConsumer:
		return nil, failuref("StorageClass %s of DPUCluster %s waits for a first consumer, and no pod will come; it must bind at once", className, cluster.Key)
	}
	return driverNamed(ctx, cluster, class.Provisioner)
}

func driverNamed(ctx context.Context, cluster *remote.Cluster, name string) (*kubestoragev1.CSIDriver, error) {
	driver, err := kube.Find[kubestoragev1.CSIDriver](ctx, cluster.Client, "", name)
	if err == nil && driver == nil {
		err = pendingf("DPUCluster %s has no CSIDriver %s", cluster.Key, name)
	}
	return driver, err
}

func (r *vendorReconciler) release(ctx context.Context, vendor *storagev1.DPUStorageVendor) error {
	if err := r.hasVolumes(ctx, vendor); err != nil {
		return err
	}
	return r.removeDriver(ctx, vendor)
}

func (r *vendorReconciler) hasVolumes(ctx context.Context, vendor *storagev1.DPUStorageVendor) error {
	return r.unused(ctx, vendor, func(v *storagev1.DPUVolume) bool {
		return v.Status.State != nil && v.Status.State.SelectedDPUStorageVendorName == vendor.Name
	})
}

// unused returns an obstacle while volumes use an object.
func (s shared) unused(ctx context.Context, object client.Object, uses func(*storagev1.DPUVolume) bool) error {
	var volumes storagev1.DPUVolumeList
	if err := s.Client.List(ctx, &volumes, client.InNamespace(object.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	var users []string
	for i := range volumes.Items {
		if uses(&volumes.Items[i]) {
			users = append(users, volumes.Items[i].Name)
		}
	}
	if slices.Sort(users); len(users) > 0 {
		return leavingf("it is in use by DPUVolume %s", kube.Some(users))
	}
	return nil
}
