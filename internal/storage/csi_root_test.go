//go:build root && linux

package storage_test

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"os"
	"path/filepath"
	"testing"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/kubernetes-csi/csi-test/v5/pkg/sanity"
	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/gomega"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pitcrew/pitcrew/internal/hardware/socket"
	"github.com/pitcrew/pitcrew/internal/lab/labtest"
	"github.com/pitcrew/pitcrew/internal/storage/csi"
)

const volumeBytes = 32 << 20

var hotplugged = map[string]string{"policy": "standard", "functionType": "pf", "hotplugFunction": "true"}

func TestTheCSISanitySuitePasses(t *testing.T) {
	r := newRig(t)
	labtest.Tool(t, "mkfs.ext4")
	for name, setup := range map[string]struct {
		mode       csi.Mode
		access     string
		parameters map[string]string
	}{
		"NVMe block on a virtual function":    {csi.NVMe, "block", map[string]string{"policy": "standard"}},
		"NVMe filesystem on a hot-plugged PF": {csi.NVMe, "mount", hotplugged},
		"VirtioFS":                            {csi.VirtioFS, "mount", hotplugged},
	} {
		config, dir := sanity.NewTestConfig(), t.TempDir()
		config.Address, config.TargetPath, config.StagingPath = r.newMachine().serve(setup.mode), filepath.Join(dir, "target"), filepath.Join(dir, "staging")
		config.TestVolumeSize, config.TestVolumeAccessType, config.TestVolumeParameters, config.IdempotentCount = volumeBytes, setup.access, setup.parameters, 2
		ginkgo.Describe(name, func() { t.Cleanup(sanity.GinkgoTest(&config).Finalize) })
	}
	gomega.RegisterFailHandler(ginkgo.Fail)
	suite, reporter := ginkgo.GinkgoConfiguration()
	suite.RandomSeed, reporter.NoColor = 1, true
	ginkgo.RunSpecs(t, "CSI", suite, reporter)
}

// kubelet makes the calls that Kubernetes would for one volume on one host.
type kubelet struct {
	*machine
	spec.ControllerClient
	spec.NodeClient
	staging, target string
}

func (r rig) newKubelet() *kubelet {
	m := r.newMachine()
	connection, err := socket.Dial(m.serve(csi.NVMe))
	require.NoError(r, err)
	r.Cleanup(func() { connection.Close() })
	return &kubelet{m, spec.NewControllerClient(connection), spec.NewNodeClient(connection), filepath.Join(m.root, "staging"), filepath.Join(m.root, "target")}
}

func capabilityOf(block bool) *spec.VolumeCapability {
	c := &spec.VolumeCapability{AccessMode: &spec.VolumeCapability_AccessMode{Mode: spec.VolumeCapability_AccessMode_SINGLE_NODE_WRITER}}
	if c.AccessType = (&spec.VolumeCapability_Mount{Mount: &spec.VolumeCapability_MountVolume{}}); block {
		c.AccessType = &spec.VolumeCapability_Block{Block: &spec.VolumeCapability_BlockVolume{}}
	}
	return c
}

func (k *kubelet) provision(block bool) *spec.Volume {
	made, err := k.CreateVolume(k.Context(), &spec.CreateVolumeRequest{
		Name: fresh("pvc"), CapacityRange: &spec.CapacityRange{RequiredBytes: volumeBytes},
		VolumeCapabilities: []*spec.VolumeCapability{capabilityOf(block)}, Parameters: map[string]string{"policy": "standard"},
	})
	require.NoError(k, err)
	return made.Volume
}

func (k *kubelet) use(volume *spec.Volume, block bool) error {
	ctx, cancel := context.WithTimeout(k.Context(), patience)
	defer cancel()
	id, capability := volume.VolumeId, capabilityOf(block)
	published, err := k.ControllerPublishVolume(ctx, &spec.ControllerPublishVolumeRequest{VolumeId: id, NodeId: k.name, VolumeCapability: capability, VolumeContext: volume.VolumeContext})
	if err == nil {
		_, err = k.NodeStageVolume(ctx, &spec.NodeStageVolumeRequest{VolumeId: id, PublishContext: published.PublishContext, StagingTargetPath: k.staging, VolumeCapability: capability})
	}
	if err == nil {
		_, err = k.NodePublishVolume(ctx, &spec.NodePublishVolumeRequest{
			VolumeId: id, PublishContext: published.PublishContext, StagingTargetPath: k.staging, TargetPath: k.target, VolumeCapability: capability,
		})
	}
	return err
}

func (k *kubelet) leave(volume *spec.Volume) {
	_, err := k.NodeUnpublishVolume(k.Context(), &spec.NodeUnpublishVolumeRequest{VolumeId: volume.VolumeId, TargetPath: k.target})
	require.NoError(k, err)
	_, err = k.NodeUnstageVolume(k.Context(), &spec.NodeUnstageVolumeRequest{VolumeId: volume.VolumeId, StagingTargetPath: k.staging})
	require.NoError(k, err)
	require.NoError(k, os.Remove(k.staging), "the kubelet removes the staging directory, which must be empty")
	_, err = k.ControllerUnpublishVolume(k.Context(), &spec.ControllerUnpublishVolumeRequest{VolumeId: volume.VolumeId, NodeId: k.name})
	require.NoError(k, err)
	k.assertClean(k.host)
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func checksum(t *testing.T, path string) [sha256.Size]byte {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return sha256.Sum256(data)
}

func TestDataWrittenOnOneHostIsReadOnAnother(t *testing.T) {
	for name, block := range map[string]bool{"block": true, "filesystem": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			first, second := r.newKubelet(), r.newKubelet()
			volume, data, file := first.provision(block), noise(volumeBytes), ""
			if !block {
				data, file = data[:volumeBytes/4], "file"
			}
			require.NoError(t, first.use(volume, block))
			require.NoError(t, os.WriteFile(filepath.Join(first.target, file), data, 0o600))
			assert.Equal(t, codes.FailedPrecondition, status.Code(second.use(volume, block)))
			_, err := first.DeleteVolume(t.Context(), &spec.DeleteVolumeRequest{VolumeId: volume.VolumeId})
			assert.Equal(t, codes.FailedPrecondition, status.Code(err))
			first.leave(volume)

			require.NoError(t, second.use(volume, block))
			assert.Equal(t, sha256.Sum256(data), checksum(t, filepath.Join(second.target, file)))
			second.leave(volume)
		})
	}
}

func TestADeviceThatHoldsAnythingIsNeverFormatted(t *testing.T) {
	k := newRig(t).newKubelet()
	volume, data := k.provision(true), append(make([]byte, volumeBytes-512), noise(512)...)
	require.NoError(t, k.use(volume, true))
	require.NoError(t, os.WriteFile(k.target, data, 0o600))
	k.leave(volume)

	require.ErrorContains(t, k.use(volume, false), "only a blank one is formatted")
	assert.Equal(t, sha256.Sum256(data), checksum(t, k.visible()[0].Path))
	k.leave(volume)
}
