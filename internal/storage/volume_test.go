package storage_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/filestore"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/storage/control"
)

func (r rig) newVendor(name, class, text string) *storagev1.DPUStorageVendor {
	vendor := &storagev1.DPUStorageVendor{ObjectMeta: named(name), Spec: storagev1.DPUStorageVendorSpec{StorageClassName: class, PluginName: filestore.Name}}
	r.create(vendor)
	r.await(vendor, &vendor.Status.Conditions, text)
	return vendor
}

func TestVolumesAreSpreadOverTheVendorsThatAreReady(t *testing.T) {
	t.Parallel()
	r, prefix := newRig(t), fresh("vendor")
	policy := &storagev1.DPUStoragePolicy{ObjectMeta: named(prefix), Spec: storagev1.DPUStoragePolicySpec{
		DPUStorageVendors: []string{prefix + "-b", prefix + "-a", prefix + "-down"}, Parameters: map[string]string{"num_queues": "4", "mdts": "7"},
	}}
	r.create(policy)
	r.await(policy, &policy.Status.Conditions, prefix+"-b does not exist")
	first := r.newVendor(prefix+"-a", filestore.Name, "")
	r.newVendor(prefix+"-b", filestore.Name, "")
	r.newVendor(prefix+"-down", "missing", "has no StorageClass missing")
	require.NoError(t, world.cluster.Get(t.Context(), key(control.NodeDriverName), &appsv1.DaemonSet{}))

	var volumes []*storagev1.DPUVolume
	for range 6 {
		volume := volumeOf(corev1.PersistentVolumeBlock, corev1.ReadWriteOnce)
		volume.Spec.DPUStoragePolicyName, volume.Spec.Parameters = policy.Name, map[string]string{"num_queues": "16"}
		r.create(volume)
		volumes = append(volumes, volume)
	}
	counts := map[string]int{}
	for _, volume := range volumes {
		r.await(volume, &volume.Status.Conditions, "")
		counts[volume.Status.State.SelectedDPUStorageVendorName]++
	}
	assert.Equal(t, map[string]int{prefix + "-a": 3, prefix + "-b": 3}, counts)
	var announced storagev1.Volume
	require.NoError(t, world.cluster.Get(t.Context(), key(volumes[0].Name), &announced))
	assert.Equal(t, map[string]string{"num_queues": "16", "mdts": "7"}, announced.Spec.StorageParameters)

	require.NoError(t, world.api.Delete(t.Context(), first))
	require.NoError(t, world.api.Delete(t.Context(), policy))
	r.await(first, &first.Status.Conditions, "in use by DPUVolume")
	r.await(policy, &policy.Status.Conditions, "in use by DPUVolume")
	for _, volume := range volumes {
		r.remove(volume)
	}
	r.awaitGone(world.api, first)
	r.awaitGone(world.api, policy)
	assert.NoError(t, world.cluster.Get(t.Context(), key(control.NodeDriverName), &appsv1.DaemonSet{}), "other vendors need it")
}

func TestAClaimIsNeitherTakenFromOthersNorMadeAnew(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.newVendor(fresh("vendor"), filestore.Name, "")
	volume := volumeOf(corev1.PersistentVolumeBlock, corev1.ReadWriteOnce)
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: named(volume.Name + "-pvc"), Spec: corev1.PersistentVolumeClaimSpec{
		StorageClassName: new(filestore.Name), AccessModes: volume.Spec.AccessModes, Resources: volume.Spec.Resources, VolumeMode: &volume.Spec.VolumeMode,
	}}
	require.NoError(t, world.cluster.Create(t.Context(), claim))
	r.create(volume)
	r.await(volume, &volume.Status.Conditions, "is not this volume's")

	handOver := `{"metadata": {"annotations": {"pitcrew.dev/volume": "` + volume.Name + `"}}}`
	require.NoError(t, world.cluster.Patch(t.Context(), claim, client.RawPatch(types.MergePatchType, []byte(handOver))))
	r.await(volume, &volume.Status.Conditions, "")
	assert.Equal(t, "pvc-"+string(claim.UID), volume.Status.State.VolumeInfo.VolumeName)

	require.NoError(t, world.cluster.Delete(t.Context(), claim))
	require.NoError(t, world.cluster.Get(t.Context(), key(claim.Name), claim))
	require.Contains(t, claim.Finalizers, storagev1.DPUVolumeFinalizer)
	require.NoError(t, world.cluster.Patch(t.Context(), claim, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))))
	r.await(volume, &volume.Status.Conditions, "a new one would be empty")
}

func TestBadVolumesAreRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	require.ErrorContains(t, world.api.Create(t.Context(), volumeOf("", corev1.ReadWriteOncePod)), "only ReadWriteOnce")
	volume := volumeOf("", corev1.ReadWriteOnce)
	volume.Spec.Resources.Requests = nil
	require.ErrorContains(t, world.api.Create(t.Context(), volume), "requests.storage is required")
	plugged := kind{function: storagev1.FunctionTypeConfig{FunctionType: "vf", HotplugFunction: true}}
	require.ErrorContains(t, world.api.Create(t.Context(), attachmentOf(volume, &host{name: "a"}, plugged)), "only a pf")

	volume = volumeOf("", corev1.ReadWriteOnce)
	volume.Namespace = labtest.Namespace(t, world.api)
	r.create(volume)
	r.await(volume, &volume.Status.Conditions, "only in namespace "+namespace)
	resize := client.RawPatch(types.MergePatchType, []byte(`{"spec": {"resources": {"requests": {"storage": "1Gi"}}}}`))
	require.ErrorContains(t, world.api.Patch(t.Context(), volume, resize), "immutable")
}
