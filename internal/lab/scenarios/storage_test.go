package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	storagev1 "github.com/pitcrew/pitcrew/api/storage/v1alpha1"
	"github.com/pitcrew/pitcrew/internal/kube"
	"github.com/pitcrew/pitcrew/internal/lab"
	"github.com/pitcrew/pitcrew/internal/lab/filestore"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
)

func TestDPFsVolumesAttachAndHoldOffAFlash(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(labtest.ReferenceDir(t), "examples", "dpf")
	f := newFleet(t, 2).apply().converge()
	f.create(&storagev1.DPUStorageVendor{
		ObjectMeta: metav1.ObjectMeta{Namespace: lab.Namespace, Name: "spdk-csi"},
		Spec:       storagev1.DPUStorageVendorSpec{StorageClassName: filestore.Name, PluginName: filestore.Name},
	})
	ours := strings.NewReplacer("dpu-node-${DPU1_SERIAL}", f.hosts[0].Name, "dpu-node-${DPU2_SERIAL}", f.hosts[1].Name, "${DPU1_SERIAL}", "0", "${DPU2_SERIAL}", "1")
	for _, name := range []string{"dpustoragepolicy-block.yaml", "dpuvolume-nvme.yaml", "dpuvolumeattachment-nvme.yaml"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		for _, document := range strings.Split(ours.Replace(string(data)), "---\n")[1:] {
			object := &unstructured.Unstructured{}
			require.NoError(t, yaml.Unmarshal([]byte(document), object))
			f.create(object)
		}
	}
	var attachments [2]*storagev1.DPUVolumeAttachment
	for host, suffix := range []string{"0", "1"} {
		f.await("the volume is attached", func() bool {
			a := find[storagev1.DPUVolumeAttachment](lab.Namespace, "test-volume-attachment-static-pf-"+suffix)
			attachments[host] = a
			return a != nil && kube.Unmet(a.Status.Conditions, a.Generation, storagev1.ConditionReady) == ""
		})
		device, err := os.Stat(world.lab.Path(lab.DevicesDir, f.dpuName(host, 0), attachments[host].Status.DPU.NVMEAttrs.NamespaceUUID))
		require.NoError(t, err)
		assert.EqualValues(t, 30<<30, device.Size())
	}

	f.useImage(1)
	held, _ := f.awaitFirst("a host waits for its volume", func(host int) bool {
		stop := f.stop(host)
		return stop != nil && stop.Status.Wait != nil && strings.Contains(stop.Status.Wait.Message, "it serves volumes")
	})
	f.never("the card is flashed", func() bool { return f.record(held).FlashesBegun > 1 })
	for _, attachment := range attachments {
		require.NoError(t, world.api.Delete(t.Context(), attachment))
	}
	f.converge()
	f.expect(held, counts{Drains: 2, Flashes: 2, Reboots: 2})
}
