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
	"sigs.k8s.io/controller-runtime/pkg/log"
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
	before, again := vendor.DeepCopy(), false
	if failure == nil {
		again, failure = r.survey(visit, vendor)
	}
	stages := r.stages(vendor, &vendor.Status.Conditions, storagev1.ConditionDPUStorageVendorReconciled)
	failure = report(stages, storagev1.ConditionDPUStorageVendorReconciled, failure)
	stages.Summarize()
	vendor.Status.ObservedGeneration = vendor.Generation
	result, err := retryAfter(failure, kube.UpdateStatus(ctx, r.Client, before, vendor))
	if again && err == nil {
		result.RequeueAfter = visitTimeout
	}
	return result, err
}

// survey reports whether a cluster failed in a way that no watch will end.
func (r *vendorReconciler) survey(ctx context.Context, vendor *storagev1.DPUStorageVendor) (again bool, err error) {
	if err := r.served(vendor); err != nil {
		return false, err
	}
	targets, err := r.clusters.Select(ctx, r.Cache, nil)
	if err != nil {
		return false, err
	}
	var having []storagev1.ObjectReference
	var lacking []string
	for _, target := range targets {
		ref := storagev1.ObjectReference{Namespace: target.Key().Namespace, Name: target.Key().Name}
		err := fmt.Errorf("DPUCluster %s is not connected", target.Key())
		if target.Cluster != nil {
			if _, err = driverOf(ctx, target.Cluster, vendor.Spec.StorageClassName); err == nil {
				err = r.deployDriver(ctx, target.Cluster)
			}
		}
		// A cluster that cannot be asked is taken to be as it was, and holds up no other.
		unknown := err != nil && !errors.As(err, &obstacle{})
		if err == nil || unknown && slices.Contains(vendor.Status.DPUClusters, ref) {
			having = append(having, ref)
		}
		if unknown && target.Cluster != nil {
			err, again = fmt.Errorf("DPUCluster %s: %w", target.Key(), err), true
			log.FromContext(ctx).Error(err, "Cannot set a cluster up for a storage vendor")
		}
		if err != nil {
			lacking = append(lacking, err.Error())
		}
	}
	switch vendor.Status.DPUClusters = having; {
	case len(targets) == 0:
		return again, pendingf("there is no DPUCluster")
	case len(having) == 0:
		return again, pendingf("%s", kube.Some(lacking))
	}
	return again, nil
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
