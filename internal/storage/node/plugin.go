package node

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"

	"github.com/pitcrew/pitcrew/internal/hardware/socket"
	api "github.com/pitcrew/pitcrew/internal/hardware/storageplugin"
	"github.com/pitcrew/pitcrew/internal/kube"
)

// pluginTimeout allows for a connection to a storage system.
const pluginTimeout = time.Minute

var accessModes = map[corev1.PersistentVolumeAccessMode]api.AccessMode{
	corev1.ReadWriteOnce:    api.AccessMode_ACCESS_MODE_RWO,
	corev1.ReadOnlyMany:     api.AccessMode_ACCESS_MODE_ROX,
	corev1.ReadWriteMany:    api.AccessMode_ACCESS_MODE_RWX,
	corev1.ReadWriteOncePod: api.AccessMode_ACCESS_MODE_RWOP,
}

// plugin is a vendor's plugin that is ready, and able to serve the volume.
type plugin struct {
	*grpc.ClientConn
	api.StoragePluginServiceClient
	name, provider string
	can            []api.StoragePluginServiceCapability_RPC_Type
}

func (p *plugin) failed(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("plugin %s, %s: %s", p.name, doing, status.Convert(err).Message())
}

func (v *visit) connect(ctx context.Context) (*plugin, error) {
	p := &plugin{name: v.volume.VolumeSpecDPU.StorageVendorPluginName}
	if !filepath.IsLocal(p.name) {
		return nil, fmt.Errorf("%q cannot be the name of a plugin", p.name)
	}
	var err error
	if p.ClientConn, err = socket.Dial(api.Socket(v.Dir, p.name)); err != nil {
		return nil, err
	}
	p.StoragePluginServiceClient = api.NewStoragePluginServiceClient(p.ClientConn)
	needed := api.StoragePluginServiceCapability_RPC_TYPE_CREATE_DELETE_FS_DEVICE
	if v.block() {
		needed = api.StoragePluginServiceCapability_RPC_TYPE_CREATE_DELETE_BLOCK_DEVICE
	}
	if err = p.greet(ctx); err == nil && !slices.Contains(p.can, needed) {
		err = fmt.Errorf("it lacks the capability %s", needed)
	}
	if err != nil {
		p.Close()
		return nil, p.failed("on this DPU", err)
	}
	return p, nil
}

func (p *plugin) greet(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pluginTimeout)
	defer cancel()
	identity := api.NewIdentityServiceClient(p.ClientConn)
	info, err := identity.GetPluginInfo(ctx, &api.GetPluginInfoRequest{})
	if err != nil {
		return err
	}
	probe, err := identity.Probe(ctx, &api.ProbeRequest{})
	if err != nil {
		return err
	}
	if probe.Ready != nil && !probe.Ready.Value {
		return fmt.Errorf("%s %s is not ready", info.Name, info.VendorVersion)
	}
	capabilities, err := p.StoragePluginGetCapabilities(ctx, &api.StoragePluginGetCapabilitiesRequest{})
	if err != nil {
		return err
	}
	for _, capability := range capabilities.Capabilities {
		p.can = append(p.can, capability.GetRpc().GetType())
	}
	provider, err := p.GetSNAPProvider(ctx, &api.GetSNAPProviderRequest{})
	if p.provider = provider.GetProviderName(); err == nil && !filepath.IsLocal(p.provider) {
		return fmt.Errorf("%q cannot be the name of a SNAP provider", p.provider)
	}
	return err
}

func (v *visit) volumeID() string {
	if claim := v.volume.VolumeSpecDPU.CSIReference.PVCRef; claim != nil {
		return claim.Name
	}
	return v.volume.VolumeSpecDPU.ID
}

func (v *visit) parameters() map[string]string {
	return kube.Merged(v.volume.StoragePolicyParameters, v.volume.StorageParameters)
}

func (v *visit) createDevice(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, pluginTimeout)
	defer cancel()
	request := &api.CreateDeviceRequest{
		VolumeId:   v.volumeID(),
		VolumeMode: string(cmp.Or(v.volume.Request.VolumeMode, corev1.PersistentVolumeFilesystem)),
		PublishContext: kube.Merged(v.attachment.Spec.Parameters, map[string]string{
			"nv-volumeName": v.attachment.Spec.Source.VolumeRef.Name, "nv-volumeAttachmentName": v.attachment.Name,
		}),
		VolumeContext:     v.volume.VolumeSpecDPU.VolumeAttributes,
		StorageParameters: v.parameters(),
	}
	for _, mode := range v.volume.Request.AccessModes {
		request.AccessModes = append(request.AccessModes, accessModes[mode])
	}
	made, err := v.plugin.CreateDevice(ctx, request)
	if err == nil && made.DeviceName == "" {
		err = status.Error(codes.Internal, "it named no device")
	}
	return made.GetDeviceName(), v.plugin.failed("making the device", err)
}

// hasDevice takes any answer but success to mean that the device is gone, if the plugin did answer.
func (v *visit) hasDevice(ctx context.Context) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, pluginTimeout)
	defer cancel()
	_, err := v.plugin.GetDevice(ctx, &api.GetDeviceRequest{VolumeId: v.volumeID(), DeviceName: v.record.DeviceName})
	switch status.Code(err) {
	case codes.OK, codes.Unimplemented:
		return true, nil
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled:
		return false, v.plugin.failed("reading the device", err)
	}
	return false, nil
}

func (v *visit) deleteDevice(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pluginTimeout)
	defer cancel()
	name, err := v.record.DeviceName, error(nil)
	if name == "" {
		name, err = v.unrecordedDevice(ctx)
	}
	if err != nil || name == "" {
		return err
	}
	if _, err = v.plugin.DeleteDevice(ctx, &api.DeleteDeviceRequest{VolumeId: v.volumeID(), DeviceName: name}); status.Code(err) == codes.NotFound {
		return nil
	}
	return v.plugin.failed("deleting the device", err)
}

// unrecordedDevice finds a device that was made just before the driver died.
func (v *visit) unrecordedDevice(ctx context.Context) (string, error) {
	if !slices.Contains(v.plugin.can, api.StoragePluginServiceCapability_RPC_TYPE_LIST_DEVICES) {
		// Asking again names one that exists, so a refusal means that there is none.
		name, _ := v.createDevice(ctx)
		return name, ctx.Err()
	}
	for from := ""; ; {
		page, err := v.plugin.ListDevices(ctx, &api.ListDevicesRequest{StartingToken: from})
		if err != nil {
			return "", v.plugin.failed("listing devices", err)
		}
		for _, entry := range page.Entries {
			if entry.VolumeId == v.volumeID() {
				return entry.DeviceName, nil
			}
		}
		if from = page.NextToken; from == "" {
			return "", nil
		}
	}
}
