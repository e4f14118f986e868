package csi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// fallbackLimit is for hosts without virtual functions, which hot-plug physical ones.
	fallbackLimit = 30

	// A staging directory has the filesystem, and the address of the function to release.
	mountName, addressName = "mount", "function"
)

type node struct {
	csi.UnimplementedNodeServer
	Options
	limit atomic.Int64
}

// enableVFs is repeated, since SNAP may come up after its host.
func (n *node) enableVFs(ctx context.Context) {
	count, err := n.Host.enableVFs()
	if n.limit.Store(count); err != nil {
		log.FromContext(ctx).Error(err, "Volumes on virtual functions cannot be attached")
	}
}

func (n *node) NodeGetInfo(context.Context, *csi.NodeGetInfoRequest) (*csi.NodeGetInfoResponse, error) {
	return &csi.NodeGetInfoResponse{NodeId: n.NodeName, MaxVolumesPerNode: cmp.Or(n.limit.Load(), fallbackLimit)}, nil
}

func (n *node) NodeGetCapabilities(context.Context, *csi.NodeGetCapabilitiesRequest) (*csi.NodeGetCapabilitiesResponse, error) {
	staging := &csi.NodeServiceCapability_RPC{Type: csi.NodeServiceCapability_RPC_STAGE_UNSTAGE_VOLUME}
	return &csi.NodeGetCapabilitiesResponse{Capabilities: []*csi.NodeServiceCapability{{Type: &csi.NodeServiceCapability_Rpc{Rpc: staging}}}}, nil
}

func readersOnly(capability *csi.VolumeCapability) bool {
	return accessModes[capability.AccessMode.Mode] == corev1.ReadOnlyMany
}

func (n *node) device(ctx context.Context, published map[string]string) (string, error) {
	if published[uuidKey] == "" {
		return "", missing("publish_context " + uuidKey)
	}
	return n.Host.device(ctx, published[addressKey], published[uuidKey])
}

func (n *node) NodeStageVolume(ctx context.Context, request *csi.NodeStageVolumeRequest) (*csi.NodeStageVolumeResponse, error) {
	dir, capability := request.StagingTargetPath, request.VolumeCapability
	if dir == "" {
		return nil, missing("staging_target_path")
	}
	if err := n.Mode.supports(capability); err != nil {
		return nil, invalid(err)
	}
	source, filesystem, options := request.PublishContext[tagKey], "virtiofs", capability.GetMount().GetMountFlags()
	if readersOnly(capability) {
		options = append(slices.Clone(options), "ro")
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	if n.Mode == VirtioFS && source == "" {
		return nil, missing("publish_context " + tagKey)
	}
	if n.Mode == NVMe {
		if filesystem = cmp.Or(capability.GetMount().GetFsType(), "ext4"); filesystem != "ext4" && filesystem != "xfs" {
			return nil, invalid(fmt.Errorf("the filesystem is %q; use ext4 or xfs", filesystem))
		}
		err := os.WriteFile(filepath.Join(dir, addressName), []byte(request.PublishContext[addressKey]), 0o600)
		if err == nil {
			source, err = n.device(ctx, request.PublishContext)
		}
		if err == nil && capability.GetMount() != nil && !readersOnly(capability) {
			err = n.Host.formatIfBlank(ctx, source, filesystem)
		}
		if err != nil || capability.GetBlock() != nil {
			return &csi.NodeStageVolumeResponse{}, err
		}
	}
	err := n.mountOnce(source, filepath.Join(dir, mountName), filesystem, options)
	if n.Mode == NVMe && errors.Is(err, unix.EINVAL) {
		err = fmt.Errorf("%w; an option is wrong, or the device has something other than %s, and only a blank one is formatted", err, filesystem)
	}
	return &csi.NodeStageVolumeResponse{}, err
}

func (n *node) mountOnce(source, target, filesystem string, options []string) error {
	if !exists(target) {
		if err := os.MkdirAll(target, 0o750); err != nil {
			return err
		}
	}
	if mounted, err := mountinfo.Mounted(target); mounted || err != nil {
		return err
	}
	return n.Host.Mount(source, target, filesystem, options)
}

// unmount removes a mount and its mount point, but nothing that has been written there.
func unmount(target string) error {
	// The first says that nothing is mounted there.
	if err := unix.Unmount(target, 0); err != nil && !errors.Is(err, unix.EINVAL) && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("unmounting %s: %w", target, err)
	}
	if err := os.Remove(target); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (n *node) NodeUnstageVolume(_ context.Context, request *csi.NodeUnstageVolumeRequest) (*csi.NodeUnstageVolumeResponse, error) {
	dir := request.StagingTargetPath
	if dir == "" {
		return nil, missing("staging_target_path")
	}
	if err := unmount(filepath.Join(dir, mountName)); err != nil {
		return nil, err
	}
	if err := n.Host.release(attribute(dir, addressName)); err != nil {
		return nil, err
	}
	return &csi.NodeUnstageVolumeResponse{}, os.RemoveAll(filepath.Join(dir, addressName))
}

func (n *node) NodePublishVolume(ctx context.Context, request *csi.NodePublishVolumeRequest) (*csi.NodePublishVolumeResponse, error) {
	target, capability := request.TargetPath, request.VolumeCapability
	if target == "" {
		return nil, missing("target_path")
	}
	if err := n.Mode.supports(capability); err != nil {
		return nil, invalid(err)
	}
	if request.StagingTargetPath == "" {
		return nil, status.Error(codes.FailedPrecondition, "staging_target_path is required")
	}
	source, options, readOnly := filepath.Join(request.StagingTargetPath, mountName), []string{"bind"}, request.Readonly || readersOnly(capability)
	if capability.GetBlock() != nil {
		var err error
		if source, err = n.device(ctx, request.PublishContext); err == nil && !exists(target) {
			err = errors.Join(os.MkdirAll(filepath.Dir(target), 0o750), os.WriteFile(target, nil, 0o600))
		}
		// The mark is the whole host's, so one pod's wish does not set it. The kubelet holds that pod to it, by its device cgroup.
		if err == nil {
			err = setReadOnly(source, readersOnly(capability))
		}
		if err != nil {
			return nil, err
		}
	} else if mounted, _ := mountinfo.Mounted(source); !mounted {
		// The pod would write to the host's own disk.
		return nil, status.Errorf(codes.FailedPrecondition, "volume %s is not staged", request.VolumeId)
	}
	if readOnly {
		options = append(options, "ro")
	}
	return &csi.NodePublishVolumeResponse{}, n.mountOnce(source, target, "", options)
}

func (n *node) NodeUnpublishVolume(_ context.Context, request *csi.NodeUnpublishVolumeRequest) (*csi.NodeUnpublishVolumeResponse, error) {
	if request.TargetPath == "" {
		return nil, missing("target_path")
	}
	return &csi.NodeUnpublishVolumeResponse{}, unmount(request.TargetPath)
}
