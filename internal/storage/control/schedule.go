package control

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// place is a vendor in one of its clusters.
type place struct {
	vendor  *storagev1.DPUStorageVendor
	cluster storagev1.ObjectReference
	driver  string
}

// scheduled takes a volume that may be nil, or whose state another controller has left half written.
func scheduled(volume *storagev1.DPUVolume) bool {
	return volume != nil && volume.Status.State != nil && volume.Status.State.DPUCluster != nil
}

// schedule records where a volume is to be, before anything is made there.
func (v *volumeVisit) schedule(ctx context.Context) error {
	if scheduled(v.volume) {
		return nil
	}
	policy, err := kube.Find[storagev1.DPUStoragePolicy](ctx, v.Cache, v.volume.Namespace, v.volume.Spec.DPUStoragePolicyName)
	if err != nil {
		return err
	}
	if policy == nil || policy.DeletionTimestamp != nil {
		return pendingf("DPUStoragePolicy %s does not exist, or is being deleted", v.volume.Spec.DPUStoragePolicyName)
	}
	places, err := v.places(ctx, policy)
	if err != nil {
		return err
	}

	v.scheduling.Lock()
	defer v.scheduling.Unlock()
	var volumes storagev1.DPUVolumeList
	if err := v.Client.List(ctx, &volumes, client.InNamespace(v.volume.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return err
	}
	chosen := choose(places, policy.Spec.SelectionAlgorithm, volumes.Items)
	decided := v.stored.DeepCopy()
	decided.Status.Phase, decided.Status.State = storagev1.DPUVolumePhasePending, &storagev1.DPUVolumeState{
		DPUCluster:                   &chosen.cluster,
		Parameters:                   kube.Merged(policy.Spec.Parameters, v.volume.Spec.Parameters),
		SelectedDPUStorageVendorName: chosen.vendor.Name,
		StorageVendorPluginName:      chosen.vendor.Spec.PluginName,
		StorageClassName:             chosen.vendor.Spec.StorageClassName,
		CSIDriverName:                chosen.driver,
		PersistentVolumeClaimRef:     &storagev1.ObjectReference{Namespace: v.volume.Namespace, Name: v.volume.Name + claimSuffix},
	}
	if err := v.Client.Status().Update(ctx, decided); err != nil {
		return err
	}
	v.stored, v.volume.ResourceVersion, v.volume.Status.State = decided, decided.ResourceVersion, decided.Status.State.DeepCopy()
	return nil
}

// places returns where the volume could be. If it has a claim already, as after a restore from a backup, that is the only one.
func (v *volumeVisit) places(ctx context.Context, policy *storagev1.DPUStoragePolicy) ([]place, error) {
	vendors, err := v.readyVendors(ctx, policy)
	if err != nil {
		return nil, err
	}
	var places []place
	var lacking error
	for _, vendor := range vendors {
		for _, ref := range vendor.Status.DPUClusters {
			cluster, err := v.reach(ref)
			if v.connecting(err) {
				return nil, err // It may have the claim.
			}
			if err != nil {
				lacking = err
				continue
			}
			driver, err := driverOf(ctx, cluster, vendor.Spec.StorageClassName)
			if err != nil {
				lacking = err
				continue
			}
			claim, err := kube.Find[corev1.PersistentVolumeClaim](ctx, cluster.Client, v.volume.Namespace, v.volume.Name+claimSuffix)
			switch here := (place{vendor, ref, driver.Name}); {
			case err != nil:
				return nil, err
			case claim == nil:
				places = append(places, here)
			case claim.Annotations[volumeAnnotation] == v.volume.Name && ptr.Deref(claim.Spec.StorageClassName, "") == vendor.Spec.StorageClassName:
				return []place{here}, nil
			default:
				lacking = v.notOurs(cluster, claim)
			}
		}
	}
	if len(places) == 0 {
		return nil, cmp.Or(lacking, pendingf("no vendor of DPUStoragePolicy %s is in any cluster", policy.Name))
	}
	return places, nil
}

// choose picks a vendor by the algorithm, and then any of its places.
func choose(places []place, algorithm storagev1.SelectionAlgorithm, volumes []storagev1.DPUVolume) place {
	var vendors []string
	for _, p := range places {
		vendors = append(vendors, p.vendor.Name)
	}
	slices.Sort(vendors)
	vendors = slices.Compact(vendors)
	vendor := vendors[rand.IntN(len(vendors))]
	if algorithm != storagev1.SelectionAlgorithmRandom {
		counts := map[string]int{}
		for i := range volumes {
			if state := volumes[i].Status.State; state != nil {
				counts[state.SelectedDPUStorageVendorName]++
			}
		}
		vendor = slices.MinFunc(vendors, func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
	}
	places = slices.DeleteFunc(slices.Clone(places), func(p place) bool { return p.vendor.Name != vendor })
	return places[rand.IntN(len(places))]
}
