package storage_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	provisioningv1 "github.com/pitcrew/pitcrew/api/provisioning/v1alpha1"
	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/lab/filestore"
	"github.com/pitcrew/pitcrew/internal/lab/snapsim"
)

// deviceOf returns what the host sees of an attachment, going only by its status.
func deviceOf(t require.TestingT, h *host, attachment *storagev1.DPUVolumeAttachment) snapsim.Device {
	told := attachment.Status.DPU
	for _, device := range h.visible() {
		if device.Address == told.PCIAddress && (told.NVMEAttrs != nil && device.UUID == told.NVMEAttrs.NamespaceUUID ||
			told.VirtioFSAttrs != nil && device.Tag == told.VirtioFSAttrs.FilesystemTag) {
			return device
		}
	}
	require.Fail(t, "the host does not see the device", "%+v is not among %+v", told, h.visible())
	return snapsim.Device{}
}

func forEachKind(t *testing.T, test func(rig, kind)) {
	t.Parallel()
	for name, k := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t), k)
		})
	}
}

// It runs alone, since every test shares the manager.
func TestAManagerThatDiesAfterEveryWriteLeaksNothing(t *testing.T) {
	r, k := newRig(t), kinds["hotplug pf"]
	h, warmUp := r.newHost(), r.newVolume(k)
	r.remove(r.attach(warmUp, h, k, ""))
	world.crashing.Store(true)
	defer world.crashing.Store(false)

	volume := r.newVolume(k)
	attachment := r.attach(volume, h, k, "")
	path := deviceOf(t, h, attachment).Path
	r.remove(attachment)
	r.assertClean(h)
	r.remove(volume)
	assert.NoFileExists(t, path)
	for _, object := range []client.Object{
		&corev1.PersistentVolumeClaim{ObjectMeta: named(volume.Name + "-pvc")}, &storagev1.Volume{ObjectMeta: named(volume.Name)},
		&storagev1.VolumeAttachment{ObjectMeta: named(attachment.Name)}, &storagev1.SVVolumeAttachment{ObjectMeta: named(attachment.Name)},
	} {
		assert.ErrorContains(t, world.cluster.Get(t.Context(), client.ObjectKeyFromObject(object), object), "not found")
	}
	assert.Greater(t, world.deaths.Load(), int32(12))
}

func TestANodeDriverThatDiesAfterEveryStepCarriesOn(t *testing.T) {
	forEachKind(t, func(r rig, k kind) {
		h, volume, killedAt := r.newHost(), r.newVolume(k), map[string]bool{}
		once := func(method string) bool {
			defer func() { killedAt[method] = true }()
			return !killedAt[method]
		}
		h.atEachStep(once)
		attachment := r.attach(volume, h, k, "")
		deviceOf(r, h, attachment)
		assert.Len(r, h.visible(), 1)

		h.atEachStep(nil)
		assert.GreaterOrEqual(r, len(killedAt), 5)
		clear(killedAt)
		h.atEachStep(once)
		r.remove(attachment)
		r.assertClean(h)
	})
}

func TestAnAttachmentThatIsDeletedAfterAnyStepLeaksNothing(t *testing.T) {
	forEachKind(t, func(r rig, k kind) {
		h, volume := r.newHost(), r.newVolume(k)
		for last := 1; ; last++ {
			attachment, steps, interrupted := attachmentOf(volume, h, k), 0, make(chan bool, 1)
			name := attachment.Name
			h.atEachStep(func(method string) bool {
				if steps++; steps != last {
					return false
				}
				// The driver finds the deletion when it is back.
				assert.NoError(r, world.api.Delete(context.Background(), &storagev1.DPUVolumeAttachment{ObjectMeta: named(name)}))
				assert.NoError(r, client.IgnoreNotFound(world.cluster.Delete(context.Background(), &storagev1.VolumeAttachment{ObjectMeta: named(name)})))
				interrupted <- method == "nvme_controller_resume" || method == "virtio_fs_doca_device_hotplug"
				return true
			})
			r.create(attachment)
			r.awaitGone(world.api, attachment)
			if r.assertClean(h); <-interrupted {
				assert.GreaterOrEqual(r, last, 5)
				return
			}
		}
	})
}

func TestADeviceReturnsAfterSNAPRestarts(t *testing.T) {
	forEachKind(t, func(r rig, k kind) {
		h := r.newHost()
		attachments := []*storagev1.DPUVolumeAttachment{r.attach(r.newVolume(k), h, k, "")}
		if k != kinds["static pf"] {
			attachments = append(attachments, r.attach(r.newVolume(k), h, k, ""))
		}
		before := h.visible()
		require.Len(r, before, len(attachments))
		world.site.SNAP(h.name).Restart()
		r.eventually(func(t *assert.CollectT) { assert.ElementsMatch(t, before, h.visible()) })

		world.site.SNAP(h.name).Restart()
		for _, attachment := range attachments {
			r.remove(attachment)
		}
		r.assertClean(h)
	})
}

func TestASingleWritersBytesMoveFromOneHostToTheNext(t *testing.T) {
	forEachKind(t, func(r rig, k kind) {
		first, second, volume := r.newHost(), r.newHost(), r.newVolume(k)
		file := func(h *host, attachment *storagev1.DPUVolumeAttachment) string {
			device := deviceOf(r, h, attachment)
			if device.Tag == "" {
				return device.Path
			}
			return filepath.Join(device.Path, "file")
		}
		holder := r.attach(volume, first, k, "")
		require.NoError(r, os.WriteFile(file(first, holder), []byte(volume.Name), 0o600))
		waiter := r.attach(volume, second, k, "takes one writer, and DPUVolumeAttachment "+holder.Name+" has it")
		assert.Empty(r, second.visible())

		r.remove(holder)
		r.await(waiter, &waiter.Status.Conditions, "")
		data, err := os.ReadFile(file(second, waiter))
		require.NoError(r, err)
		assert.Equal(r, volume.Name, string(data))
		r.assertClean(first)
	})
}

func TestASharedVolumeGoesToManyHostsButOnceToEach(t *testing.T) {
	t.Parallel()
	r, k, volume := newRig(t), kinds["vf"], volumeOf(corev1.PersistentVolumeBlock, corev1.ReadWriteMany)
	first, second := r.newHost(), r.newHost()
	r.create(volume)
	here, there := r.attach(volume, first, k, ""), r.attach(volume, second, k, "")
	assert.Equal(t, deviceOf(t, first, here).Path, deviceOf(t, second, there).Path)
	r.attach(volume, first, k, "already has the volume on this host")
}

func TestAnAttachedVolumeAndItsDPUStay(t *testing.T) {
	t.Parallel()
	r, k := newRig(t), kinds["vf"]
	h, volume := r.newHost(), r.newVolume(k)
	attachment, dpu := r.attach(volume, h, k, ""), &provisioningv1.DPU{ObjectMeta: named(h.name)}
	require.NoError(t, world.api.Delete(t.Context(), volume))
	require.NoError(t, world.api.Delete(t.Context(), dpu))
	r.await(volume, &volume.Status.Conditions, "in use by DPUVolumeAttachment "+attachment.Name)
	r.remove(r.attach(volume, r.newHost(), k, "is being deleted"))
	r.attach(r.newVolume(k), h, k, "DPU "+h.name+" is not Ready")
	require.NoError(t, world.api.Get(t.Context(), key(h.name), dpu))
	assert.FileExists(t, deviceOf(t, h, attachment).Path)

	r.remove(attachment)
	r.awaitGone(world.api, volume)
	r.awaitGone(world.api, dpu)
}

func TestAnAttachmentOnADeadDPUCanBeAbandoned(t *testing.T) {
	t.Parallel()
	r, k := newRig(t), kinds["vf"]
	h, volume := r.newHost(), r.newVolume(k)
	attachment := r.attach(volume, h, k, "")
	// No driver serves the name that the DPU now seems to have.
	world.hosts.Store("dead", &host{})
	device := &storagev1.VolumeAttachment{ObjectMeta: named(attachment.Name)}
	require.NoError(t, world.cluster.Patch(t.Context(), device, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"nodeName": "dead", "source": null}}`))))
	require.NoError(t, world.api.Delete(t.Context(), attachment))
	r.await(attachment, &attachment.Status.Conditions, "annotate the attachment with "+provisioningv1.AbandonAnnotation)

	abandon := `{"metadata": {"annotations": {"` + provisioningv1.AbandonAnnotation + `": "true"}}}`
	require.NoError(t, world.api.Patch(t.Context(), attachment, client.RawPatch(types.MergePatchType, []byte(abandon))))
	r.awaitGone(world.api, attachment)
	r.attach(volume, r.newHost(), k, "")
}

func TestWhatCannotBePresentedSaysWhy(t *testing.T) {
	t.Parallel()
	r, k := newRig(t), kinds["vf"]
	h := r.newHost()
	r.attach(r.newVolume(kinds["virtiofs"]), h, k, "needs functionType pf and hotplugFunction")

	odd := volumeOf(corev1.PersistentVolumeBlock, corev1.ReadWriteOnce)
	odd.Spec.Parameters = map[string]string{"num_queues": "many"}
	r.create(odd)
	r.remove(r.attach(odd, h, k, "nvme_controller_create: invalid parameters"))
	r.assertClean(h)

	var last *storagev1.DPUVolumeAttachment
	for range filestore.VirtualFunctions {
		last = r.attach(r.newVolume(k), h, k, "")
	}
	waiter := r.attach(r.newVolume(k), h, k, "no free NVMe function of type vf")
	r.remove(last)
	r.await(waiter, &waiter.Status.Conditions, "")
}
